"""The statistical model: what `logitkit.fit` returns and what `LogisticRegression.model_` holds."""

from logitkit.model.fitting import fit
from logitkit.model.model import Model, load

__all__ = ["Model", "fit", "load"]
