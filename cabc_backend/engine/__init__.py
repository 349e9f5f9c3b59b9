"""The compiled engine: batches of random forests and linear SVMs over one matrix. Arrays in, arrays out."""
