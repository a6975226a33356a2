"""The variables of a formula: as written, and once the data has given them levels or knots."""

import ast
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.trees import Tree, number
from logitkit._support.wording import listed
from logitkit.data.formula.bases import BASES
from logitkit.data.formula.expressions import Call, leaves, renamed
from logitkit.data.formula.summaries import ColumnSummary, level_counts, levels_of
from logitkit.data.tables.columns import Labels, require_exact
from logitkit.data.tables.levels import default_reference, positions
from logitkit.errors import DataError, FormulaError, SettingError
from logitkit.matrix.sources.parts import Parts

MOST_LEVELS = 1_000_000  # Each is a Python object with a name.
POOLED = "(other)"


class Numeric(NamedTuple):
    name: str
    tree: Tree  # What the basis, if there is one, is a function of.
    columns: dict[str, Tree]  # By the label that follows the name.


class Factor(NamedTuple):
    name: str
    tree: Tree
    levels: list[Any]
    reference: int = 0
    pools: bool = False  # Whether its last level stands for every level that it lacks.

    def positions(self, found: Sequence[Any]) -> Array:
        """Where each of the levels `found` stands, or -1."""
        places = positions(found, self.levels)
        return np.where(places < 0, len(self.levels) - 1, places) if self.pools else places


Variable = Numeric | Factor


class VariableSpec(NamedTuple):
    name: str
    tree: Tree
    function: str | None = None  # "C" or a basis.
    options: Any = None

    @classmethod
    def parse(cls, text: str, resolve: Callable[[str], str]) -> VariableSpec:
        if text[0] == "`":
            return cls(name := resolve(text[1:-1]), ("column", name))
        call = Call(text[1:-1] if text[0] == "{" else text)
        node = call.node
        function = None
        options = None
        if isinstance(node, ast.Call) and (called := ast.unparse(node.func)) in ("offset", "cbind", "factor", "strata"):
            instead = {"cbind": "the argument trials", "factor": "C()"}.get(called, f"the argument {called}")
            raise FormulaError(f"In place of {called}(), use {instead}.")
        if isinstance(node, ast.Call) and node.args and (called in BASES or called == "C"):
            function = called
            options = _options(call, node, called)
            node = node.args[0]
        tree = renamed(call.tree(node), resolve)
        if tree[0] == "column" and isinstance(node, ast.Call) and ast.unparse(node.func) == "I":
            tree = ("+", tree, number(0))  # So that its cells are read as numbers, however they look.
        if not any(leaves(tree)):
            raise FormulaError(f"{text} uses no column.")
        return cls(call.text(call.node), tree, function, options)

    @property
    def is_plain(self) -> bool:
        """Whether it is a column, taken as whatever it holds."""
        return self.tree[0] == "column" and self.function is None

    def roles(self) -> dict[str, str | None]:
        """How each column is to be read."""
        if self.tree[0] == "column" and self.function in (None, "C"):
            return {self.tree[1]: self.function and "label"}
        return {leaf[1]: "label" if leaf[0] == "is" else "number" for leaf in leaves(self.tree)}

    def learn(
        self, parts: Parts, label_columns: set[str], reference: Any = None, repeats: Sequence[str] = ()
    ) -> Variable:
        """`repeats` are the columns that say how many observations a row stands for."""
        for _, name, text in (leaf for leaf in leaves(self.tree) if leaf[0] == "is"):
            find_level(text, levels_of(("column", name), parts).levels, name)
        if self.function == "C" or (self.tree[0] == "column" and self.tree[1] in label_columns):
            labels = levels_of(self.tree, parts)
            require_exact(self.name, labels)
            if (least := (self.options or {}).get("min_count")) is None:
                return self._factor(labels, reference)
            return self._pooled(labels, level_counts(self.tree, parts, repeats), least, reference)
        if reference is not None:
            raise SettingError(f"{self.name} holds numbers, so it has no reference level. Write C({self.name}).")
        with np.errstate(all="ignore"):
            # If a value is not finite, the design will name its row.
            if self.function is None or not np.isfinite((values := ColumnSummary(self.tree, parts, repeats)).mean):
                return Numeric(self.name, self.tree, {"": self.tree})
        try:
            return Numeric(self.name, self.tree, BASES[self.function](self.tree, values, **self.options))
        except (TypeError, ValueError) as error:
            raise FormulaError(f"In {self.name}: {error}") from None

    def _pooled(self, labels: Labels, counts: Mapping[Any, float], least: Any, reference: Any) -> Factor:
        if isinstance(least, bool) or not isinstance(least, int) or least < 1:
            raise FormulaError(f"In {self.name}: min_count must be a whole number of 1 or more.")
        if min(counts.values()) >= least:
            return self._factor(labels, reference)
        common = [level for level in labels.levels if counts[level] >= least and level != POOLED]
        if not common:
            raise DataError(f"In {self.name}, no level has {least:,} rows. The most is {max(counts.values()):,.0f}.")
        reference = self.options.get("reference") if reference is None else reference
        is_own = reference not in (None, POOLED)
        if is_own and labels.levels[find_level(reference, labels.levels, self.name)] not in common:
            raise DataError(f"In {self.name}, the reference {reference!r} is so rare that it is pooled. Name another.")
        if reference != POOLED:
            factor = self._factor(labels._replace(levels=common), reference)
        else:
            plain = self._replace(options=self.options | {"reference": None})
            factor = plain._factor(labels._replace(levels=common), None)._replace(reference=len(common))
        return factor._replace(levels=[*factor.levels, POOLED], pools=True)

    def _factor(self, labels: Labels, reference: Any) -> Factor:
        options = self.options or {}
        levels = labels.levels
        if len(levels) > MOST_LEVELS:
            raise DataError(f"{self.name} has {len(levels):,} levels, and the limit is {MOST_LEVELS:,}.")
        if (order := options.get("levels")) is not None:
            places = positions(levels, list(order))
            if places.min() < 0:
                raise FormulaError(f"{self.name} does not list the level {levels[places.argmin()]!r}.")
            levels = [levels[k] for k in places.argsort()]
        reference = options.get("reference") if reference is None else reference
        if reference is not None:
            return Factor(self.name, self.tree, levels, find_level(reference, levels, self.name))
        # A file's codes give an order, but were not chosen with a comparison in mind.
        first_is_meant = labels.has_own_order and not labels.numbers
        position = 0 if order is not None else default_reference(levels, first_is_meant=first_is_meant)
        return Factor(self.name, self.tree, levels, position)


def find_level(level: Any, levels: list[Any], name: str) -> int:
    if (place := int(positions([level], levels)[0])) < 0:
        raise DataError(
            f"{name} has no level {level!r} in the rows used. Its levels are {listed(map(repr, levels), 20)}."
        )
    return place


def _factor_options(
    x: object, values: object, reference: Any = None, levels: Any = None, min_count: Any = None
) -> None:
    """The signature of `C`."""


def _options(call: Call, node: ast.Call, function: str) -> dict[str, Any]:
    def literal(argument: ast.expr) -> Any:
        if isinstance(argument, ast.Call) and ast.unparse(argument.func) in ("Treatment", "contr.treatment"):
            inner = [*argument.args, *(keyword.value for keyword in argument.keywords)]
            return literal(inner[0]) if inner else None
        return ast.literal_eval(argument)

    try:
        named = {str(keyword.arg): literal(keyword.value) for keyword in node.keywords}
        bound = inspect.signature(BASES.get(function, _factor_options)).bind(
            0, 0, *map(literal, node.args[1:]), **named
        )
    except TypeError, ValueError:
        allowed = list(inspect.signature(BASES.get(function, _factor_options)).parameters)[2:]
        raise FormulaError(
            f"In {call.text(node)}: {function} takes plain values for {listed(allowed) or 'nothing'}."
        ) from None
    return dict(list(bound.arguments.items())[2:])
