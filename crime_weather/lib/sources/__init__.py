"""Find a source's files and read each as batches of text, whatever it was saved as."""
