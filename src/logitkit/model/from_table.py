"""Fits a table of numbers."""

from logitkit import engine, prediction
from logitkit.design import Response, as_design
from logitkit.model.model import Model
from logitkit.solvers import Auto, Control
from logitkit.sources import Block, InMemory
from logitkit.tables.numeric import numeric_problem
from logitkit.tables.table import Table


def fit_table(table: Table, target: str | None) -> tuple[Model, float]:
    """The unpenalised model, and its accuracy on these rows."""
    X, y, *labels = numeric_problem(table, target)
    fit = engine.fit(
        engine.build_objective(InMemory.split(Block(as_design(X, centred=True), Response(y)))), Auto(), Control()
    )
    log_odds, _ = prediction.log_odds(as_design(X, centred=False), fit.coef)
    return Model(fit, *labels), float(((log_odds > 0) == y).mean())  # type: ignore[arg-type]
