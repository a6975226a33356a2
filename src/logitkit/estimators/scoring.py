"""A scikit-learn scorer as the judge of a fold."""

import inspect
from collections.abc import Mapping
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import _check_method_params

from logitkit._support.arrays import Array
from logitkit.solvers.objective import Objective


class Scoring(NamedTuple):
    estimator: Any
    scorer: Any
    X: Any
    classes: Array
    params: Mapping[str, Any]  # For the scorer, such as a weight for every row.

    def losses(self, coef: Array, test: Objective) -> Array:
        """The negated score of each matrix of coefficients. `test` counts how often each row is held out."""
        response = test.source.whole().response
        rows = np.arange(len(response.y)).repeat(response.weight.astype(np.intp))
        X = _safe_indexing(self.X, rows)
        y = self.classes[response.y[rows].astype(np.intp)]
        params = _check_method_params(self.X, self.params, rows)
        scorer = _told_the_classes(self.scorer, self.classes)
        trial = copy(self.estimator)
        trial.classes_ = self.classes
        losses = []
        for matrix in coef:
            trial._set_matrix(matrix)
            losses.append(-scorer(trial, X, y, **params))
        return np.array(losses)


def _told_the_classes(scorer: Any, classes: Array) -> Any:
    """Since a fold may lack some."""
    if not hasattr(scorer, "_score_func") or "labels" not in (
        takes := inspect.signature(scorer._score_func).parameters
    ):
        return scorer
    told = copy(scorer)
    event = {"pos_label": classes[1]} if len(classes) == 2 and "pos_label" in takes else {}
    told._kwargs = {"labels": classes, **event, **scorer._kwargs}
    return told
