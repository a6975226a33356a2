"""The pointwise mathematics of each family: from a row's margin to its loss and two derivatives."""
