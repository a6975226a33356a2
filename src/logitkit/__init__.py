"""Logistic regression that reaches the true optimum, says when there is none, and is fast."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from logitkit._support import forks as _forks  # noqa: F401 - it must see a fork that comes before any fit

if TYPE_CHECKING:
    from logitkit.estimators.cross_validated import LogisticRegressionCV
    from logitkit.estimators.logistic import LogisticRegression
    from logitkit.estimators.path import fit_path
    from logitkit.families.functions import log_likelihood, logit, sigmoid
    from logitkit.model.fitting import fit
    from logitkit.model.model import Model, load
    from logitkit.model.text_table import TextTable

__version__ = "0.1.0"
__all__ = [
    "LogisticRegression",
    "LogisticRegressionCV",
    "Model",
    "TextTable",
    "fit",
    "fit_path",
    "load",
    "log_likelihood",
    "logit",
    "sigmoid",
]

# Names load on first use, so that importing the package costs nothing.
_HOMES = {
    "LogisticRegression": "estimators.logistic",
    "LogisticRegressionCV": "estimators.cross_validated",
    "fit_path": "estimators.path",
    "Model": "model.model",
    "fit": "model.fitting",
    "load": "model.model",
    "TextTable": "model.text_table",
    "log_likelihood": "families.functions",
    "logit": "families.functions",
    "sigmoid": "families.functions",
}
_MODULES = ("errors", "metrics", "plots", "solvers")


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"logitkit.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'logitkit' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"logitkit.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]
