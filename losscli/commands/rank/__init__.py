"""`rank`: which of many models is best, and which are not significantly worse?"""
