"""What is learnt from training rows before a method sees the values."""
