"""What the page of each analysis says, in the order of the reader's questions."""
