"""From the files' first rows and the options to a plan: evidence, rules, one decision."""
