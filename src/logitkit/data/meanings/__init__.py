"""One meaning for each column: decided on all of its rows, kept in the model, and applied to new data."""
