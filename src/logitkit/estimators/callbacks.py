"""scikit-learn's callbacks: a task for the fit, and within it one for each iteration."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from logitkit._support.arrays import Array
from logitkit.fitting.result import Result
from logitkit.solvers import Control


class _StopRequested(Exception):
    pass


class Tasks:
    """`data` is the X, y and metadata that a callback may ask for."""

    def __init__(self, estimator: Any, classes: Array, **data: Any) -> None:
        self._given = {"estimator": estimator, **data}
        self._classes = classes
        # As with scikit-learn's own, a last task is begun before it is known that there is no more to do.
        most = None if estimator.max_iter is None else max(estimator.max_iter, 1) + 1
        self._fit = estimator._init_callback_context(max_subtasks=most)
        self._iterations = 0

    def around(self, estimate: Callable[[Control], Result], control: Control) -> Result:
        self._fit.call_on_fit_task_begin(**self._given)
        self._begin(None)
        try:
            result = estimate(control._replace(watch=self._next))
        except _StopRequested:
            result = estimate(control._replace(max_iter=self._iterations))  # A fit repeats exactly.
        assert result.training is not None
        fit = result.training.fit
        while self._iterations < max(fit.iterations, 1):
            with suppress(_StopRequested):
                self._next(fit.family.centred(fit.coef))
        self._iteration.call_on_fit_task_end(estimator=self._given["estimator"])
        self._fit.call_on_fit_task_end(
            **self._given, reconstruction_attributes=self._state(fit.family.centred(fit.coef))
        )
        return result

    def _state(self, matrix: Array) -> dict[str, Any]:
        return {"intercept_": matrix[:, 0].copy(), "coef_": matrix[:, 1:].copy(), "classes_": self._classes}

    def _begin(self, state: dict[str, Any] | None) -> None:
        self._iteration = self._fit.subcontext(task_name="iteration")
        self._iteration.call_on_fit_task_begin(**self._given, reconstruction_attributes=state)

    def _next(self, matrix: Array) -> None:
        state = self._state(matrix)
        should_stop = self._iteration.call_on_fit_task_end(**self._given, reconstruction_attributes=state)
        self._iterations += 1
        self._begin(state)
        if should_stop:
            raise _StopRequested
