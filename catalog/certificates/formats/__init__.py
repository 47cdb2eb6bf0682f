"""A reader for each stored format. Each issues its certificate again, and compares that with the file."""
