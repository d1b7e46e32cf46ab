"""`diagnose`: why is the loss this large?"""
