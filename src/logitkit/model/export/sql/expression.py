"""The arithmetic. Whatever could be NULL, fail or overflow is ruled out first, by the objections of its `Cells`."""

import math
from collections import Counter
from functools import reduce
from typing import Any

from sqlglot import Dialect, exp

from logitkit._support.arrays import Array
from logitkit._support.trees import Tree, number
from logitkit._support.wording import listed
from logitkit.data.formula.variables import Factor, find_level
from logitkit.errors import DataError, SettingError
from logitkit.fitting.result import Result
from logitkit.model.export.score import Program, Score
from logitkit.model.export.sql.cells import Cells, literal, spelt
from logitkit.model.export.sql.dialects import dialect_named

_ARITHMETIC = {"+": exp.Add, "-": exp.Sub, "*": exp.Mul}
_COMPARISONS = {"<": exp.LT, "<=": exp.LTE, ">": exp.GT, ">=": exp.GTE, "==": exp.EQ, "!=": exp.NEQ}
_FUNCTIONS = {"log": exp.Ln, "sqrt": exp.Sqrt, "abs": exp.Abs, "floor": exp.Floor, "sin": exp.Sin, "cos": exp.Cos}
_DOMAINS = {"log": "<=", "sqrt": "<"}  # How an operand that has no result compares with zero.
_MOST_EXPONENT = 700.0  # Of EXP, either way. Some engines fail where others overflow or underflow.
_MOST_CHARACTERS = 2_000_000  # Of one operation. Some repeat their operands, so nesting them grows without bound.
_MOST_ADDED = 50  # In one bracket, because databases limit the depth of an expression.
_ZERO = number(0)
_ONE = number(1)


def to_sql(result: Result, event: Any, dialect: str | None) -> str:
    """The probability of the class `event`, or with None, of the second of two."""
    classes = result.outcome.classes
    if event is None and len(classes) > 2:
        raise SettingError(f"Say with event which class's probability is wanted: {listed(map(repr, classes))}.")
    schema = result.schema
    if dated := [name for name in schema.roles if name in schema.meanings and schema.meanings[name].kind == "date"]:
        raise SettingError(f"Databases differ in how they count days, so fit with {dated[0]} as a number to write SQL.")
    program = Program.of(result)
    cells = Cells(dialect_named(dialect), schema.meanings, schema.known_levels)
    tree = program.probabilities[1 if event is None else find_level(event, classes, result.outcome.name)]
    probability = _Translator(cells, program).sql(tree)
    objections = "".join(f"\n  WHEN {objection} THEN NULL" for objection in cells.objections)
    return f"CASE{objections}\n  ELSE {probability}\nEND" if objections else probability


class _Translator:
    def __init__(self, cells: Cells, program: Program) -> None:
        self._cells = cells
        self._program = program
        self._known: dict[Tree, str] = {}

    def sql(self, tree: Tree) -> str:
        """Whole in itself, so that it needs no brackets."""
        if tree not in self._known:
            self._known[tree] = text = self._cells.sql(self._translated(tree))
            if len(text) > _MOST_CHARACTERS and self._is_in_formula(tree):
                raise DataError("The formula nests too deeply to be written as SQL.")
        return self._known[tree]

    def _is_in_formula(self, tree: Tree) -> bool:
        """And not made of whole scores, which may be of any length."""
        if tree[0] in ("score", "softmax", "column", "is", "number"):
            return tree[0] not in ("score", "softmax")
        return all(map(self._is_in_formula, tree[1:]))

    def _node(self, tree: Tree) -> exp.Expr:
        return spelt(self.sql(tree))

    def _compared(self, sign: str, left: Tree, right: Tree) -> exp.Expr:
        return _COMPARISONS[sign](this=self._node(left), expression=self._node(right))

    def _translated(self, tree: Tree) -> exp.Expr:
        object_if = self._cells.object_if
        match tree:
            case ("number", value):
                return literal(value)
            case ("column", name):
                return self._cells.number(name)
            case ("is", name, word):
                return _flag(self._cells.is_text(name, word))
            case ("score", k):
                return self._log_odds(self._program.scores[k])
            case ("softmax", k):
                others = (("-", ("score", j), ("score", k)) for j in range(self._program.n_predictors) if j != k)
                return _divided(literal(1), _total([literal(1), *map(self._bounded_exp, others)]))
            case ("sigmoid", z):
                return _divided(literal(1), _total([literal(1), self._bounded_exp(("-", _ZERO, z))]))
            case ("unless", test):
                object_if(self._compared("!=", test, _ZERO))
                return literal(0)
            case ("exp", x):
                object_if(self._compared(">", x, number(_MOST_EXPONENT)))
                return self._bounded_exp(x)
            case ("log2" | "log10" as name, x):
                return self._node(("/", ("log", x), number(math.log(int(name[3:])))))
            case ("log1p", x):
                return self._node(("log", ("+", _ONE, x)))
            case ("and" | "or" as sign, a, b):
                joined = exp.And if sign == "and" else exp.Or
                return _flag(joined(this=self._compared("!=", a, _ZERO), expression=self._compared("!=", b, _ZERO)))
            case ("minimum" | "maximum" as name, a, b):
                return self._extreme(name, a, b)
            case ("/", a, b):
                if b[0] != "number":
                    object_if(self._compared("==", b, _ZERO))
                return _divided(self._node(a), self._node(b))
            case ("**", a, b):
                return self._power(a, b)
            case (sign, a, b) if sign in _COMPARISONS:
                return _flag(self._compared(sign, a, b))
            case (sign, a, b):
                return exp.Paren(this=_ARITHMETIC[sign](this=self._node(a), expression=self._node(b)))
        name, operand = tree
        if name in _DOMAINS:
            object_if(self._compared(_DOMAINS[name], operand, _ZERO))
        return _FUNCTIONS[name](this=self._node(operand))

    def _power(self, base: Tree, exponent: Tree) -> exp.Expr:
        is_fixed = exponent[0] == "number"
        if not (is_fixed and exponent[1].is_integer()):
            is_fraction = ("!=", exponent, ("floor", exponent))
            self.sql(("unless", ("<", base, _ZERO) if is_fixed else ("and", ("<", base, _ZERO), is_fraction)))
        if not (is_fixed and exponent[1] >= 0):
            self.sql(("unless", ("and", ("==", base, _ZERO), ("<", exponent, _ZERO))))
        return exp.Pow(this=self._node(base), expression=self._node(exponent))

    def _extreme(self, name: str, a: Tree, b: Tree) -> exp.Expr:
        if self._cells.dialect.has_least:
            kind = exp.Least if name == "minimum" else exp.Greatest
            return kind(this=self._node(a), expressions=[self._node(b)], ignore_nulls=self._ignores_nulls)
        is_first = self._compared("<" if name == "minimum" else ">", a, b)
        return exp.Case(ifs=[exp.If(this=is_first, true=self._node(a))], default=self._node(b))

    @property
    def _ignores_nulls(self) -> bool:
        """As the engine's own function does, so that sqlglot adds nothing. No operand is NULL by then."""
        return bool(Dialect.get_or_raise(self._cells.dialect.sqlglot_name).LEAST_GREATEST_IGNORES_NULLS)

    def _bounded_exp(self, x: Tree) -> exp.Expr:
        low, high = number(-_MOST_EXPONENT), number(_MOST_EXPONENT)
        if not self._cells.dialect.fails_in_exp:
            return exp.Exp(this=self._node(x))
        if self._cells.dialect.has_least:
            return exp.Exp(this=self._node(("minimum", ("maximum", x, low), high)))
        ends = [
            exp.If(this=self._compared(sign, x, end), true=self._node(end)) for sign, end in (("<", low), (">", high))
        ]
        return exp.Exp(this=exp.Case(ifs=ends, default=self._node(x)))

    def _log_odds(self, score: Score) -> exp.Expr:
        # Without the cast, PostgreSQL would add up a model of factors as decimals.
        products: list[exp.Expr] = [exp.Cast(this=literal(score.constant), to=exp.DataType.build("double"))]
        for summand in score.summands:
            factors = [self._lookup(summand.factors, summand.table), *map(self._node, summand.trees)]
            products.append(reduce(lambda left, right: exp.Mul(this=left, expression=right), factors))
        return _total(products)

    def _lookup(self, factors: list[Factor], table: Array) -> exp.Expr:
        """Only the entries that differ from the default are spelt out, since most of a large table is the same."""
        choices = list(map(self._choice, factors))

        def entry(depth: int, part: Array) -> exp.Expr:
            if (part == part.flat[0]).all():
                return literal(float(part.flat[0]))
            subject, levels = choices[depth]
            keys = [each.tobytes() for each in part + 0.0]
            default = keys[-1] if factors[depth].pools else Counter(keys).most_common(1)[0][0]
            others = ((level, each) for level, each, key in zip(levels, part, keys, strict=False) if key != default)
            cases = [exp.If(this=spelt(level), true=entry(depth + 1, each)) for level, each in others]
            otherwise = entry(depth + 1, part[keys.index(default)])
            return exp.Case(this=spelt(subject), ifs=cases, default=otherwise) if cases else otherwise

        return entry(0, table)

    def _choice(self, factor: Factor) -> tuple[str, list[str]]:
        """What is compared, and with which levels. A row that has none of them is objected to, unless it is pooled."""
        own = factor.levels[: len(factor.levels) - factor.pools]
        if any(isinstance(level, str) for level in own):
            subject = self._cells.text(factor.tree[1])
            levels = [self._cells.string(str(level)) for level in own]
            if factor.pools:
                self._cells.admit_other_words(factor.tree[1], list(map(str, own)))
        else:
            subject = self._node(factor.tree)
            levels = list(map(literal, own))
        if not factor.pools:
            self._cells.object_if(exp.Not(this=exp.In(this=subject, expressions=levels)))
        return self._cells.sql(subject), list(map(self._cells.sql, levels))


def _flag(condition: exp.Expr) -> exp.Expr:
    return exp.Case(ifs=[exp.If(this=condition, true=literal(1))], default=literal(0))


def _divided(top: exp.Expr, bottom: exp.Expr) -> exp.Expr:
    return exp.Paren(this=exp.Div(this=top, expression=bottom, typed=True))


def _total(parts: list[exp.Expr]) -> exp.Expr:
    while True:
        groups = (parts[k : k + _MOST_ADDED] for k in range(0, len(parts), _MOST_ADDED))
        parts = [
            exp.Paren(this=reduce(lambda left, right: exp.Add(this=left, expression=right), group)) for group in groups
        ]
        if len(parts) == 1:
            return parts[0]
