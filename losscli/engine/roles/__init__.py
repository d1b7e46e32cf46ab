"""Small pure rules that tell, from the first rows of a file, what each column is for."""
