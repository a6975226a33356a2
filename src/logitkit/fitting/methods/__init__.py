"""How estimates, p-values and intervals are made: one method a file, and a line here."""

from logitkit._support.checks import require_choice
from logitkit.errors import FileError
from logitkit.fitting.methods.base import Method
from logitkit.fitting.methods.firth import Firth
from logitkit.fitting.methods.maximum_likelihood import MaximumLikelihood
from logitkit.fitting.methods.online import Online
from logitkit.fitting.methods.penalized import Penalized
from logitkit.fitting.penalty import Penalty

METHODS: list[Method] = [
    MaximumLikelihood(),
    Firth(),
    Penalized(Penalty(l1_ratio=1.0, standardize=True)),
    Penalized(Penalty(l1_ratio=0.5, standardize=True)),
    Penalized(Penalty(l1_ratio=0.0, standardize=True)),
]
_ONLY_IN_FILES: list[Method] = [Online()]  # `logitkit.fit` does not offer these, but an estimator's model saves.


def as_method(method: str | Method) -> Method:
    """A name stands for the object with its defaults."""
    if isinstance(method, Method):
        return method
    require_choice("method", method, *(each.name for each in METHODS))
    return method_named(method)


def method_named(name: str) -> Method:
    by_name = {method.name: method for method in METHODS + _ONLY_IN_FILES}
    if name not in by_name:
        raise FileError(f"this version of logitkit has no method {name!r}")
    return by_name[name]
