"""From a `Dataset` to a `Result`: methods, covariances, diagnosis, paths and folds."""
