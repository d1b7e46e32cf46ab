"""`compute` and `per_sample`: how large is the loss, and where?"""
