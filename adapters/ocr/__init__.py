"""Reading text from a picture of a window."""
