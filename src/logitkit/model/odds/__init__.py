"""Odds ratios: one for each coefficient, or for each real comparison, and the table of those."""
