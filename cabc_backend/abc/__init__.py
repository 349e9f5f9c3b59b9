"""Computed ABC analysis: the curve, the sets, and the items of a table that are sorted into them."""
