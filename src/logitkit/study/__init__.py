"""A formula applied to data, and the estimates that come of it."""
