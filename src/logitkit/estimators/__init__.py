"""scikit-learn's protocol over the engine."""

from logitkit.estimators.logistic import LogisticRegression

__all__ = ["LogisticRegression"]
