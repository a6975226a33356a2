"""What a formula's text stands for, and both sides of each limit on it."""

import numpy as np
import pytest
from formulaic import Formula

from logitkit.data.formula import parser
from logitkit.data.formula.expressions import Call, columns_of, evaluate, renamed
from logitkit.data.formula.parser import parse
from logitkit.data.formula.variables import VariableSpec
from logitkit.data.tables.columns import Labels, Numbers
from logitkit.errors import FormulaError

A, B = np.array([1.0, 2.0, 3.0, 0.0]), np.array([3.0, 2.0, 0.5, 4.0])
COLUMNS = {
    "a": Numbers(A),
    "b": Numbers(B),
    "gap": Numbers(np.array([np.nan, 2, 1, np.nan])),
    "sex": Labels(np.array([0, 1, 2, -1]), ["f", "m", "x"]),
}


def terms(text, dot=()):
    return [":".join(term).replace("`", "") for term in parse(text, dot).terms]


def refusal(call, *arguments):
    with pytest.raises(FormulaError) as caught:
        call(*arguments)
    return str(caught.value)


def tree(text):
    call = Call(text)
    return call.tree(call.node)


def test_terms_and_the_intercept_are_formulaics():
    for right in [
        *("a * b * c", "a / b", "(a + b) / c", "a / b / c", "a / (b + c)", "a:b:c + a", "a * b - a:b", "a * b - b:a"),
        *("(a + b + c)**1", "(a + b + c)**2", "(a + b + c + d)^3", "(a + b + c + d + e)**4", "a:a + b:a + a:b"),
        *("-1 + a", "+a", "a - 1", "a + 0", "0 + a + 1", "a - 0", "1 + a", "a - (a + b) + c", "(a + b):(c + d)"),
    ]:
        expected = [str(term) for term in Formula(f"y ~ {right}").rhs]
        assert ["1"] * parse(f"y ~ {right}", []).intercept + terms(f"y ~ {right}") == expected, right


def test_brackets_quotes_and_dots():
    assert terms("y~{a+b}+log( a )+`c)`:{(a)*b}") == ["{a + b}", "log(a)", "c):{a * b}"]
    assert terms("y ~ I(a == ')') + .b + `a＋b`") == ["I(a == ')')", ".b", "a＋b"]
    assert terms("y ~ .**2", ["a"]) == ["a"]
    assert terms("y ~ (a - a):b + (a - a)**2") == []
    assert parse("y ~ . - b", ["a", "b"], str.lower) == ("`y`", [("`a`",)], True, ["`b`"], True)
    assert parse("Y ~ `A` ", ["b"], str.lower) == ("`y`", [("`a`",)], True, ["`a`"], False)


def test_a_slip_is_quoted_from_where_it_starts():
    for text, message in [
        ("y ~ a +", "ends where a term"),
        ("y ~ (a", "ends where a term"),
        ("y ~ (a b", "from 'b'."),
        ("y ~ (a (", "from '('."),
        ("y a ~ b", "from 'a ~ b'."),
        ("y é ~ b", "from 'é ~ b'."),
        ("y ~ a $", "from '$'."),
        ("y ~ a " + "b" * 99, f"from {'b' * 40!r}."),
        ("y ~ a +log(" + "b" * 99, f"not closed in {'log(' + 'b' * 56!r}."),
        ("y ~ I(+" + "b" * 99 + " b)", f"understand {'I(+' + 'b' * 77!r} in"),
        ("y" * 99, f"got {'y' * 60!r}."),
        (5, "got '5'."),
        ("y ～ a", "full-width ～."),
        ("y ~ age**2", "write I(age**2)"),
        *((f"y ~ (a + b)**{power}", "whole number from 1 to 8") for power in ("0", "9", "10", "c", "1.5")),
    ]:
        assert message in refusal(parse, text, []), text


def test_eight_variables_may_interact_and_fifty_brackets_nest():
    assert terms("y ~ (a + b)**8") == ["a", "b", "a:b"]
    assert terms("y ~ " + ":".join("abcdefgh")) == [":".join("abcdefgh")]
    assert "at most 8 variables" in refusal(parse, "y ~ " + ":".join("abcdefghi"), [])
    assert terms("y ~ " + "(" * 50 + "a" + ")" * 50) == ["a"]
    assert "more than 50 deep" in refusal(parse, "y ~ " + "(" * 51 + "a" + ")" * 51, [])
    assert columns_of(tree("-" * 48 + "a")) == ["a"]
    assert "more than 50 deep" in refusal(Call, "-" * 51 + "a")


def test_the_longest_formula():
    assert terms("y ~ a".ljust(2_000_000)) == ["a"]
    assert "longer than 2,000,000" in refusal(parse, "y ~ a".ljust(2_000_001), [])


def test_terms_are_counted_without_their_repeats(monkeypatch):
    assert parser.MOST_TERMS == 100_000
    monkeypatch.setattr(parser, "MOST_TERMS", 300)
    names = [f"v{k}" for k in range(300)]
    assert terms("y ~ . + . + . + .", names) == terms("y ~ .", names) == names
    assert len(terms("y ~ .**2", names[:24])) == 24 * 25 // 2
    assert terms("y ~ . + a - a", names) == names
    assert "more than 300 terms" in refusal(parse, "y ~ . + a", names)
    assert "more than 300 terms" in refusal(parse, "y ~ .**2", names[:25])


def test_arithmetic_is_numpys():
    for text, expected in [
        ("-a + +b", B - A),
        ("a^2 * np.pi / 1.5", A**2 * np.pi / 1.5),
        ("not a", A == 0),
        ("~(a > 1)", A <= 1),
        ("(a >= 2) & (b < 2)", (A >= 2) & (B < 2)),
        ("a <= 1 or b == 2", (A <= 1) | (B == 2)),
        ("numpy.maximum(Q('a'), I(`b`))", np.maximum(A, B)),
        ("a + 9e299", A + 9e299),
        ("gap > a", [np.nan, 0, 0, np.nan]),
        ("gap == gap", [np.nan, 1, 1, np.nan]),
        ("a != gap", [np.nan, 0, 1, np.nan]),
        ("sex == 'm'", [0, 1, 0, 0]),
        ("sex != 'm'", [1, 0, 1, 1]),
        ("a == '2'", A == 2),
    ]:
        np.testing.assert_array_equal(evaluate(tree(text), COLUMNS), expected, text)


def test_only_the_listed_operations_are_allowed():
    for text in ("1e+300", "2e+300", "log(a, b)", "minimum(a)", "a % 2", "a < b < 3", "tan(a)"):
        assert refusal(tree, text).startswith(f"{text!r} is not allowed")
    message = refusal(tree, "f" * 99 + "(a)")
    assert message.startswith(f"{'f' * 80!r} is not allowed")
    assert "floor, minimum and maximum" in message


def test_renaming_touches_only_columns():
    assert renamed(tree("log(a + 2) * (sex == 'f')"), str.upper) == tree("log(A + 2) * (SEX == 'f')")


def test_a_variable_knows_its_options_and_how_its_columns_are_read():
    for text, function, options, roles, is_plain in [
        ("`a`", None, None, {"a": None}, True),
        ("Q('a')", None, None, {"a": None}, True),
        ("{a}", None, None, {"a": None}, True),
        ("I(a)", None, None, {"a": "number"}, False),
        ("{a * (b == 'f')}", None, None, {"a": "number", "b": "label"}, False),
        ("C(a)", "C", {}, {"a": "label"}, False),
        ("C(a > 1)", "C", {}, {"a": "number"}, False),
        ("C(a, Treatment('f', 'g'))", "C", {"reference": "f"}, {"a": "label"}, False),
        ("C(a, contr.treatment(base=2))", "C", {"reference": 2}, {"a": "label"}, False),
        ("C(a, Treatment(), [2, 1])", "C", {"reference": None, "levels": [2, 1]}, {"a": "label"}, False),
        ("poly(a, 3, raw=True)", "poly", {"degree": 3, "raw": True}, {"a": "number"}, False),
    ]:
        variable = VariableSpec.parse(text, str)
        assert (*variable[2:], variable.roles(), variable.is_plain) == (function, options, roles, is_plain), text
    np.testing.assert_array_equal(evaluate(VariableSpec.parse("I(a)", str).tree, COLUMNS), A)


def test_a_variable_that_cannot_be_made_says_what_to_write():
    for text, message in [
        ("offset(a)", "In place of offset(), use the argument offset."),
        ("cbind(a, b)", "use the argument trials."),
        ("factor(a)", "use C()."),
        ("I(2)", "uses no column"),
        ("C()", "is not allowed"),
        ("B(a)", "is not allowed"),
        ("ns(a, df=b)", "ns takes plain values for df and knots."),
        ("center(a, 2)", "plain values for nothing."),
        ("C(a, Sum())", "plain values for reference, levels and min_count."),
    ]:
        assert message in refusal(VariableSpec.parse, text, str), text
