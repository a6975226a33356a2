"""Stepwise choice of terms."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from logitkit._support.checks import require_choice
from logitkit._support.progress import tracked
from logitkit._support.wording import listed
from logitkit.data.dataset import Dataset
from logitkit.errors import SettingError
from logitkit.fitting.pipeline import estimate, refit
from logitkit.fitting.recipe import Recipe, Selection
from logitkit.fitting.result import Result
from logitkit.fitting.submodels import without_terms

_STEPS_PER_TERM = 10  # Each step lowers the criterion, so only rounding could go on so long.
_LEAST_GAIN = 1e-7  # In the criterion. Less is rounding.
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
    terms = full.schema.terms
    price = 2.0 if criterion == "aic" else math.log(full.n_obs)  # Of a parameter.
    parts = {term.name: {part.name for part in full.schema.within(term)} for term in terms}
    present = set(parts)
    score = 0.0  # Beside the full model's.
    for _ in shown(range(_STEPS_PER_TERM * len(terms))):
        neighbours = [names for names in _neighbours(parts, present, keep) if names or full.schema.intercept]
        omissions = [[term for term in terms if term.name not in names] for names in neighbours]
        scores = [2 * loss - price * df for loss, df in without_terms(full, omissions, "Selection")]
        if not scores or min(scores) > score - _LEAST_GAIN:
            break
        score = min(scores)
        present = neighbours[scores.index(score)]
    return full if len(present) == len(terms) else refit(full, [t for t in terms if t.name in present], "Selection")


def _neighbours(parts: dict[str, set[str]], present: set[str], keep: Sequence[str]) -> list[set[str]]:
    """The terms with one fewer or one more, such that every interaction has its `parts`, among which is itself."""
    needed = {part for name in present for part in parts[name] - {name}}
    removable = [name for name in parts if name in present and name not in needed and name not in keep]
    addable = [name for name, own in parts.items() if own - present == {name}]
    return [present ^ {name} for name in removable + addable]
