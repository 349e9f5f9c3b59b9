"""How far a selection can be believed: nested runs, permutations and substitutes."""
