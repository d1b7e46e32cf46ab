"""`curve`: how did training go?"""
