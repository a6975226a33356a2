"""A model as one SQL expression, which gives the right probability, NULL or an error, and never another number."""
