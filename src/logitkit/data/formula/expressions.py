"""Arithmetic on columns, as a small tree that can be evaluated, saved and translated.

A tree is `("column", name)`, `("number", value)`, `("is", name, text)`, or an operation followed by its operands.
"""

import ast
import re
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np

from logitkit._support.trees import Tree, number
from logitkit._support.wording import listed
from logitkit.data.tables.columns import Columns, Numbers
from logitkit.data.tables.levels import level_key
from logitkit.errors import FormulaError

MOST_NESTING = 50  # Well within the recursion that Python allows.
_MOST_JOINED = 10  # Conditions, each of which nests the tree one deeper.

FUNCTIONS = {
    name: getattr(np, name)
    for name in ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos", "floor", "minimum", "maximum")
}
_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "**": np.power}
TESTS = {
    "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal, "==": np.equal, "!=": np.not_equal,
    "and": np.logical_and, "or": np.logical_or,
}  # fmt: skip
OPERATIONS: dict[str, Any] = FUNCTIONS | _ARITHMETIC | TESTS
_SIGNS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">",
    ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=", ast.And: "and", ast.BitAnd: "and", ast.Or: "or", ast.BitOr: "or",
}  # fmt: skip
_TOKEN = re.compile(r"""('[^']*'|"[^"]*")|(`[^`]*`)|(?<![\w.])([^\W\d][\w.]*)(?![\w.]|\s*(?:\(|=[^=]))|(\^)""")
_WORDS = ("True", "False", "and", "or", "not", "np.pi")


class Call:
    """The text of one variable, such as `log(x + 1)`, parsed with Python's grammar."""

    def __init__(self, text: str) -> None:
        self._names: list[str] = []

        def stand_in(match: re.Match[str]) -> str:
            if match[1] or match[3] in _WORDS:
                return match[0]
            self._names.append(match[0])
            return "**" if match[4] else f"_column{len(self._names) - 1}_"

        try:
            self.node = ast.parse(_TOKEN.sub(stand_in, text).strip(), mode="eval").body
        except SyntaxError, ValueError, RecursionError, MemoryError:
            raise FormulaError(f"Cannot understand {text[:80]!r} in the formula.") from None
        level: list[ast.AST] = [self.node]
        for _ in range(MOST_NESTING):
            level = [child for node in level for child in ast.iter_child_nodes(node)]
        if level:
            raise FormulaError(f"The formula nests more than {MOST_NESTING} deep.")

    def text(self, node: ast.AST) -> str:
        return re.sub(r"_column(\d+)_", lambda match: self._names[int(match[1])], ast.unparse(node))

    def tree(self, node: ast.AST) -> Tree:
        match node:
            case ast.Name():
                return ("column", self.text(node).strip("`"))
            case ast.Call(ast.Name("Q"), [ast.Constant(str(name))], []):
                return ("column", name)
            case ast.Call(ast.Name("I"), [inner], []) | ast.UnaryOp(ast.UAdd(), inner):
                return self.tree(inner)
            case ast.Attribute(ast.Name("np"), "pi"):
                return number(np.pi)
            case ast.Constant(int(value) | float(value)) if abs(value) < 1e300:
                return number(value)
            case ast.UnaryOp(ast.USub(), inner):
                return ("-", number(0), self.tree(inner))
            case ast.UnaryOp(ast.Not() | ast.Invert(), inner):
                return ("==", self.tree(inner), number(0))
            case ast.Compare(ast.Name() as name, [ast.Eq() | ast.NotEq() as sign], [ast.Constant(str(text))]):
                return (_SIGNS[type(sign)], ("is", self.tree(name)[1], text), number(1))
            case ast.BoolOp(sign, operands) if len(operands) <= _MOST_JOINED:
                return reduce(lambda left, right: (_SIGNS[type(sign)], left, right), map(self.tree, operands))
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]) if type(sign) in _SIGNS:
                return (_SIGNS[type(sign)], self.tree(left), self.tree(right))
            case ast.Call(function, operands, []):
                name = re.sub(r"^(np|numpy)\.", "", ast.unparse(function))
                if name in FUNCTIONS and len(operands) == FUNCTIONS[name].nin:
                    return (name, *map(self.tree, operands))
        raise FormulaError(
            f"{self.text(node)[:80]!r} is not allowed in a formula, which runs no code. It may use "
            "arithmetic, comparisons "
            f"and {listed(FUNCTIONS, 20)}, inside I, C, poly, ns, cr, bs, center or scale. "
            "Put a name that has brackets in back-quotes: `like (this)`."
        )


def leaves(tree: Tree) -> Iterator[Tree]:
    """The parts that read a column."""
    if tree[0] in ("column", "is"):
        yield tree
    elif tree[0] != "number":
        for operand in tree[1:]:
            yield from leaves(operand)


def columns_of(tree: Tree) -> list[str]:
    return [leaf[1] for leaf in leaves(tree)]


def renamed(tree: Tree, rename: Callable[[str], str]) -> Tree:
    if tree[0] in ("column", "is"):
        return (tree[0], rename(tree[1]), *tree[2:])
    return tree if tree[0] == "number" else (tree[0], *(renamed(operand, rename) for operand in tree[1:]))


def evaluate(tree: Tree, columns: Columns) -> Any:
    """An array, or a number if the tree reads no column."""
    match tree:
        case ("number", value):
            return value
        case ("column", name):
            column = columns[name]
            assert isinstance(column, Numbers)
            return column.values
        case ("is", name, text):
            labels = columns[name].as_labels()
            matches = [level == (text if isinstance(level, str) else level_key(text)) for level in labels.levels]
            return labels.mapped(np.array([*matches, False], np.float64))
    operands = [evaluate(operand, columns) for operand in tree[1:]]
    with np.errstate(all="ignore"):
        result = OPERATIONS[tree[0]](*operands)
    # A comparison would hide a value that could not be computed.
    return np.where(np.isnan(operands[0]) | np.isnan(operands[1]), np.nan, result) if tree[0] in TESTS else result
