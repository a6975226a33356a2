"""From a matrix and a vector of labels, as the estimators take them, to a `Dataset`."""
