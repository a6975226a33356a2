"""scikit-learn's protocol over the engine."""

from logitkit.estimators.cross_validated import LogisticRegressionCV
from logitkit.estimators.logistic import LogisticRegression
from logitkit.estimators.path import fit_path

__all__ = ["LogisticRegression", "LogisticRegressionCV", "fit_path"]
