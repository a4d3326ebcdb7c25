"""Finds a source's files and reads each as batches of text, whatever it was saved as."""
