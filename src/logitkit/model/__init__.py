"""The statistical model: what `logitkit fit` prints and what `LogisticRegression.model_` holds."""

from logitkit.model.model import Model

__all__ = ["Model"]
