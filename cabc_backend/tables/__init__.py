"""From a user's table to the checked arrays that the methods work on, with the fate of every column."""
