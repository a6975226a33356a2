"""Whether an optimum exists, and whether it is unique."""
