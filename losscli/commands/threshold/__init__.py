"""`threshold`: where should the scores of two classes be cut?"""
