"""The verbs: Python values in, frozen results out. Nothing here prints or exits."""
