"""For skl2onnx, which writes a softmax for scikit-learn's own class alone, and is therefore handed one."""

from collections.abc import Callable
from copy import copy
from typing import Any

from sklearn.linear_model import LogisticRegression

from logitkit.errors import SettingError


def on_twin(step: Callable[..., None], estimator: Any) -> Callable[..., None]:
    """A converter or a shape calculator, which will see scikit-learn's estimator with the same coefficients."""
    twin = LogisticRegression()
    twin.coef_ = copy(estimator).densify().coef_
    twin.intercept_ = estimator.intercept_
    twin.classes_ = estimator.classes_

    def run(*arguments: Any) -> None:
        operator = next(each for each in arguments if hasattr(each, "raw_operator"))
        if hasattr(container := arguments[-1], "get_options"):
            options = container.get_options(estimator, {})
            if options.get("zipmap") or options.get("output_class_labels"):
                raise SettingError("The probabilities are a matrix. zipmap and output_class_labels must be False.")
            container.options = {**(container.options or {}), id(twin): options}
        operator.raw_operator = twin
        try:
            step(*arguments)
        finally:
            operator.raw_operator = estimator

    return run
