"""An ONNX graph from the raw columns, each a vector, to `probability`."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.trees import Tree
from logitkit.data.formula.variables import Factor
from logitkit.data.meanings.looking import MissingCodes
from logitkit.data.meanings.meaning import Meaning
from logitkit.errors import SettingError
from logitkit.fitting.result import Result
from logitkit.model.export.score import Program, Score, Summand

_OPERATORS = {"+": "Add", "-": "Sub", "*": "Mul", "/": "Div", "**": "Pow", "minimum": "Min", "maximum": "Max"}
_TESTS = {"<": "Less", "<=": "LessOrEqual", ">": "Greater", ">=": "GreaterOrEqual", "==": "Equal"}
# ONNX's numbers for its types.
_INT64 = 7
_STRING = 8
_DOUBLE = 11


class _Graph:
    def __init__(self, onnx: Any, program: Program, meanings: Mapping[str, Meaning]) -> None:
        self._meanings = meanings
        self._program = program
        self.onnx = onnx
        self.nodes: list[Any] = []
        self.inputs: dict[str, int] = {}
        self._known: dict[Any, str] = {}

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"logitkit/{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, value: Any, dtype: type = np.float64) -> str:
        return self.add("Constant", value=self.onnx.numpy_helper.from_array(np.array(value, dtype)))

    def column_of(self, vector: str) -> str:
        return self.add("Unsqueeze", vector, self.constant([1], np.int64))

    def _words(self, name: str, levels: list[str], other: int = 0, gaps: Sequence[str] = ()) -> str:
        """Positions from 1, 0 for the `gaps`, and `other` for any other text."""
        self.inputs[name] = _STRING
        keys = [*levels, *gaps]
        places = [*range(1, len(levels) + 1), *[0] * len(gaps)]
        found = self.add(
            "LabelEncoder", name, domain="ai.onnx.ml", keys_strings=keys, values_int64s=places, default_int64=other
        )
        return self.add("Cast", found, to=_DOUBLE)

    def expression(self, tree: Tree) -> str:
        if tree not in self._known:
            self._known[tree] = self._translated(tree)
        return self._known[tree]

    def _translated(self, tree: Tree) -> str:
        zero = ("number", 0.0)
        one = ("number", 1.0)
        match tree:
            case ("number", value):
                return self.constant(value)
            case ("column", name):
                self.inputs[name] = _DOUBLE
                return str(name)
            case ("score", k):
                return self._log_odds(self._program.scores[k])
            case ("softmax", k):
                return self.add("Gather", self._softmax, self.constant(k, np.int64), axis=1)
            case ("sigmoid", x):  # Runtimes have their own only in single precision.
                return self.expression(("/", one, ("+", one, ("exp", ("-", zero, x)))))
            case ("is", name, text):
                return self._words(name, [text])
            case ("log2" | "log10" as name, x):
                return self.expression(("/", ("log", x), ("number", math.log(int(name[3:])))))
            case ("unless", test):
                return self.expression(("/", zero, ("-", one, test)))
            case ("log1p", x):
                return self.expression(("log", ("+", one, x)))
            case ("cos", x):
                return self.expression(("sin", ("+", x, ("number", math.pi / 2))))
            case ("!=", a, b):
                return self.expression(("-", one, ("==", a, b)))
            case ("and" | "or" as sign, a, b):
                return self.expression(("!=", ("*" if sign == "and" else "+", ("abs", a), ("abs", b)), zero))
            case (sign, a, b) if sign in _TESTS:
                flag = self.add("Cast", self.add(_TESTS[sign], self.expression(a), self.expression(b)), to=_DOUBLE)
                return self.add("Add", flag, self.expression(("*", zero, ("+", a, b))))  # Keeps a NaN.
        return self.add(_OPERATORS.get(tree[0], tree[0].capitalize()), *map(self.expression, tree[1:]))

    def _position(self, factor: Factor) -> str:
        """From 1, and 0 where a row has no level."""
        levels = factor.levels[: len(factor.levels) - factor.pools]
        meaning = self._meanings.get(factor.tree[1], Meaning()) if factor.tree[0] == "column" else Meaning()
        other = len(factor.levels) * factor.pools
        if any(isinstance(level, str) for level in levels):
            words = list(map(str, levels))
            return self._words(factor.tree[1], words, other, sorted(meaning.gaps() - set(words)) if other else [])
        value = self.expression(factor.tree)
        position = self._position_among(value, np.array(levels, np.float64), other)
        if not factor.pools:
            return position
        # Only a value that is missing then has no level.
        is_value: Tree = ("==", factor.tree, factor.tree)
        for code in MissingCodes(meaning.missing).numbers:
            is_value = ("*", is_value, ("!=", factor.tree, ("number", code)))
        is_known = self.add("Equal", self.expression(is_value), self.constant(1))
        return self.add("Where", is_known, position, self.constant(0))

    def _position_among(self, value: str, levels: Array, other: int) -> str:
        """By binary search, so that memory does not grow with rows times levels."""
        order = np.argsort(levels)
        rounds = len(levels).bit_length()
        ascending = self.constant(np.append(levels[order], np.full(2**rounds - len(levels), np.inf)))
        found = self.constant(0, np.int64)
        for stride in 2 ** np.arange(rounds)[::-1]:
            further = self.add("Add", found, self.constant(stride, np.int64))
            is_reached = self.add("LessOrEqual", self.add("Gather", ascending, further), value)
            found = self.add("Where", is_reached, further, found)
        is_level = self.add("Equal", self.add("Gather", ascending, found), value)
        places = self.constant(np.pad(order + 1, (0, 2**rounds - len(levels))))
        return self.add("Where", is_level, self.add("Gather", places, found), self.constant(other))

    def _summand(self, summand: Summand) -> str:
        value = self.constant(summand.table if not summand.factors else 0.0)
        if summand.factors:
            table = np.pad(summand.table, (1, 0), constant_values=np.nan)
            for factor, size in zip(summand.factors, table.shape, strict=True):
                value = self.add("Add", self.add("Mul", value, self.constant(size)), self._position(factor))
            value = self.add("Gather", self.constant(table.ravel()), self.add("Cast", value, to=_INT64))
        return reduce(lambda left, tree: self.add("Mul", left, self.expression(tree)), summand.trees, value)

    def _log_odds(self, score: Score) -> str:
        total = self.constant(score.constant)
        for summand in score.summands:
            total = self.add("Add", total, self._summand(summand))
        return total

    def matrix_of(self, trees: list[Tree]) -> str:
        return self.add("Concat", *(self.column_of(self.expression(tree)) for tree in trees), axis=1)

    @cached_property
    def _softmax(self) -> str:
        return self.add("Softmax", self.matrix_of([("score", k) for k in range(self._program.n_predictors)]), axis=1)


def to_onnx(result: Result) -> Any:
    program = Program.of(result)
    try:
        import onnx
    except ImportError:
        raise SettingError("ONNX export needs an extra: pip install 'logitkit[onnx]'.") from None
    graph = _Graph(onnx, program, result.schema.meanings)
    trees = program.probabilities
    output, shape = (
        (graph.expression(trees[1]), ["rows"]) if len(trees) == 2 else (graph.matrix_of(trees), ["rows", "classes"])
    )
    if not graph.inputs or "probability" in graph.inputs:
        raise SettingError("An ONNX graph needs at least one predictor, and none called 'probability'.")
    helper = onnx.helper
    body = helper.make_graph(
        [*graph.nodes, helper.make_node("Identity", [output], ["probability"])],
        "logitkit",
        inputs=[helper.make_tensor_value_info(name, kind, ["rows"]) for name, kind in graph.inputs.items()],
        outputs=[helper.make_tensor_value_info("probability", _DOUBLE, shape)],
    )
    versions = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 2)]
    return helper.make_model(body, opset_imports=versions, ir_version=8, producer_name="logitkit")
