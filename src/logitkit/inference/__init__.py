"""What can be said of a fit: whether it exists, whether it is unique, and how precise it is."""
