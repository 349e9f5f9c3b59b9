"""What an analysis delivers: the result, its tables and wording, and the selection port."""
