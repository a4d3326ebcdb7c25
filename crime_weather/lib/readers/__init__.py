"""Read a file as batches of text, whatever it was saved as."""
