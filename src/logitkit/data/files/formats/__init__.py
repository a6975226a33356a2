"""A reader for each format, and a line for it in `registry`."""
