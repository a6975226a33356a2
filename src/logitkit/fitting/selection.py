"""Stepwise choice of terms."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from operator import attrgetter

from logitkit._support.checks import require_choice
from logitkit._support.progress import tracked
from logitkit._support.wording import listed
from logitkit.data.dataset import Dataset
from logitkit.data.formula.schema import Schema, Term
from logitkit.errors import SettingError
from logitkit.fitting.pipeline import estimate, refit
from logitkit.fitting.recipe import Recipe, Selection
from logitkit.fitting.result import Result

_STEPS_PER_TERM = 10  # Each step lowers the criterion, so only rounding could go on so long.
_LEAST_GAIN = 1e-9  # In the criterion. Less is rounding.
_MOST_NAMED = 30  # Terms, in a message.


def select(full: Result, criterion: str, keep: Sequence[str]) -> Result:
    require_choice("criterion", criterion, "aic", "bic")
    if not full.method.likelihoods_compare:
        raise SettingError("Selection needs plain maximum likelihood.")
    full.require_likelihood("Selection by AIC or BIC", "Choose the terms beforehand, or by term_tests.")
    full.rows_for("Selection")
    names = [term.name for term in full.schema.terms]
    keep = [keep] if isinstance(keep, str) else keep
    if unknown := set(keep) - set(names):
        raise SettingError(f"There is no term {min(unknown)!r}. They are {listed(names, _MOST_NAMED)}.")
    best = _stepwise(full, criterion, keep, lambda steps: tracked(steps, "Selection"))
    training = best.training_for("Selection")
    selections = (*training.recipe.selections, Selection(full.schema, criterion, keep))
    best = replace(best, training=training._replace(recipe=training.recipe._replace(selections=selections)))
    kept = {term.name for term in best.schema.terms}
    if not (gone := [name for name in names if name not in kept]):
        return best
    remark = f"by {criterion.upper()}, without {listed(gone, _MOST_NAMED)}; p-values do not allow for that"
    return replace(best, provenance=best.provenance.noting(("Selected", remark)))


def select_again(dataset: Dataset, recipe: Recipe) -> Result:
    """What the recipe's selections choose on other rows."""
    result = estimate(replace(dataset, schema=recipe.selections[0].among), recipe)
    for _, criterion, keep in recipe.selections:
        result = _stepwise(result, criterion, keep, iter)
    return result


def _stepwise(full: Result, criterion: str, keep: Sequence[str], shown: Callable[[range], Iterable[int]]) -> Result:
    score = attrgetter(criterion)
    best = full
    for _ in shown(range(_STEPS_PER_TERM * len(full.schema.terms))):
        neighbours = (refit(full, terms, "Selection") for terms in _neighbours(full.schema, best.schema, keep))
        rival = min(neighbours, key=score, default=best)
        if score(rival) > score(best) - _LEAST_GAIN:
            break
        best = rival
    return best


def _neighbours(full: Schema, present: Schema, keep: Sequence[str]) -> Iterator[list[Term]]:
    """The terms with one fewer or one more, such that every interaction has its parts."""
    now = {term.name for term in present.terms}
    removable = [term.name for term in present.outermost() if term.name not in keep]
    absent_parts = {term.name: {part.name for part in full.within(term)} - now for term in full.terms}
    addable = [name for name, absent in absent_parts.items() if absent == {name}]
    for name in removable + addable:
        terms = [term for term in full.terms if term.name in now ^ {name}]
        if terms or full.intercept:
            yield terms
