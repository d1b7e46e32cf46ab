"""`fit`: which linear coefficients minimise this loss?"""
