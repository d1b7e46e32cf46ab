"""`rank`: which of many models is best, and which cannot be told from it?"""
