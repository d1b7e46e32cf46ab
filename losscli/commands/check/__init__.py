"""`check`: pass or fail?"""
