"""The selection methods and their parts: arrays in, a ranking out."""
