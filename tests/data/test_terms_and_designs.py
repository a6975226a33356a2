"""The columns of a design, whichever way it is stored, and what a formula asks of a table."""

import numpy as np
import pytest
from scipy.sparse import issparse

from logitkit.data.files.reading import Reading
from logitkit.data.formula import encoding, schema, variables
from logitkit.data.formula.schema import MatrixSchema, Schema
from logitkit.data.formula.variables import Factor, Numeric, VariableSpec
from logitkit.data.opening import open_dataset
from logitkit.data.plan import Request
from logitkit.data.rows import Rows
from logitkit.data.specification import Specification
from logitkit.data.tables.columns import Entries, Labels, Numbers, SparseNumbers
from logitkit.data.tables.table import Table
from logitkit.errors import DataError, FormulaError, SettingError
from logitkit.matrix.matrices import dense
from logitkit.matrix.sources.held import Held
from logitkit.matrix.storage.coded import Coded

N = 24
rng = np.random.default_rng(4)
U, V = rng.normal(size=(2, N)) * (np.arange(N) % 6 == 1)
F, G = np.arange(N) % 5 - 1, np.arange(N) // 2 % 3  # -1 is a level that the model has not seen.
VARIABLES = [
    Numeric("u", ("column", "u"), {"": ("column", "u")}),
    Numeric("v", ("column", "v"), {"[1]": ("column", "v"), "[2]": ("exp", ("column", "v")), "[3]": ("number", 2.0)}),
    Factor("f", ("column", "f"), [0, 1, 2, 3], 1),
    Factor("g", ("column", "g"), [0, 1, 2], 2),
]
BY_NAME = {"Intercept": np.ones(N), "u": U, "v[1]": V, "v[2]": np.exp(V), "v[3]": np.full(N, 2.0)}
BY_NAME |= {f"{name}[{k}]": own == k for name, own in [("f", F), ("g", G)] for k in range(4)}


def columns(u=U, sparse=False):
    numbers = (lambda x: SparseNumbers.of(Entries.of(x))) if sparse else (lambda x: Numbers(x).examined())
    return {"u": numbers(u), "v": numbers(V), "f": Labels(F + 1, [9, 0, 1, 2, 3]), "g": Labels(G, [0, 1, 2])}


def model(terms, intercept=True, **options):
    return Schema(VARIABLES, [tuple(map("uvfg".index, term)) for term in terms.split()], intercept, **options)


def encoded(of, data, coded=False):
    return encoding.encode(of, data, N, "row {}".format, centred=False, coded=coded)


@pytest.mark.parametrize("storage", ["dummies", "codes", "sparse"])
def test_each_column_is_what_its_name_says(storage):
    for terms in ("u v f g uv fg", "f u v vf", "g fv gvf u", "v vu", "fg ugf", "f"):
        for of in (model(terms), model(terms, False), model(terms, every_level=True)):
            design = encoded(of, columns(sparse=storage == "sparse"), coded=storage == "codes")
            expected = [np.prod([BY_NAME[part] for part in name.replace("T.", "").split(":")], 0) for name in of.names]
            np.testing.assert_allclose(dense(design.matrix()), np.transpose(expected), err_msg=terms)


def test_a_layout_says_where_each_level_has_its_column():
    for reduced, shifts in [(True, {0: 0, 2: 3, 3: 6}), (False, {0: 0, 1: 3, 2: 6, 3: 9})]:
        (factor,), combinations, size = encoding.layout(model(""), ((1, False), (2, reduced)))
        assert (factor.shifts(), [shift for shift, _ in combinations], size) == (shifts, [0, 1, 2], 3 * len(shifts))
    assert isinstance(encoded(model("f"), columns(), coded=True), Coded)


def test_a_factor_that_cannot_be_computed_names_the_row():
    of = Schema([Factor("C(sqrt(u))", ("sqrt", ("column", "u")), [0.0])], [(0,)], True)
    with pytest.raises(DataError, match="cannot be computed in row 3"):
        encoded(of, columns(np.where(np.arange(N) == 3, -1.0, 0)))


def test_no_term_repeats_what_earlier_ones_span():
    for of, sizes in [
        (model("f g fg"), [3, 2, 6]),
        (model("fg"), [11]),
        (model("fg", False), [12]),
        (model("f g", False), [4, 2]),
        (model("f fg"), [3, 8]),
        (model("uf v vg"), [4, 3, 6]),
        (model("u uf ufg"), [1, 3, 8]),
        (model("u uv"), [1, 3]),
        (model("f fg", every_level=True), [4, 12]),
    ]:
        ends = np.cumsum([1, *sizes])
        assert [term.columns for term in of.terms] == list(map(range, ends[:-1], ends[1:], strict=True))
    assert model("f").names == ["Intercept", "f[T.0]", "f[T.2]", "f[T.3]"]
    assert model("gf", False).names[1:5] == ["g[0]:f[0]", "g[1]:f[0]", "g[2]:f[0]", "g[0]:f[1]"]


def test_terms_know_which_contain_them():
    of = model("u v f g uf fg ufg")
    assert [term.name for term in of.within(of.terms[4])] == ["u", "f", "u:f"]
    assert [term.name for term in of.outermost()] == ["v", "u:f:g"]
    assert [term.name for term in model("u f g uf").outermost()] == ["g", "u:f"]


def test_a_schema_knows_how_each_column_is_read():
    flag = ("==", ("is", "sex", "f"), ("number", 1.0))
    own = [Numeric("s", flag, {"": flag}), Factor("c", (">", ("column", "h"), ("number", 0.0)), [False, True])]
    of = Schema([*VARIABLES, *own, Factor("C(u)", ("column", "u"), [7])], [(k,) for k in (0, 3, 4, 5, 6)], True)
    assert of.roles == {"u": "number", "g": "label", "sex": "label", "h": "number"}
    assert of.known_levels == {"g": [0, 1, 2], "sex": ["f"], "u": [7]}


def test_a_matrix_has_a_term_for_each_column():
    unnamed, named = MatrixSchema(4, None, True), MatrixSchema(3, ["a", 5], True)
    assert unnamed.names == ["Intercept", "x1", "x2", "x3"]
    assert unnamed.names_in_messages == ["the intercept", "column 0", "column 1", "column 2"]
    assert named.names_in_messages == ["the intercept", "a", "5"]
    assert unnamed.terms == unnamed.with_terms(unnamed.terms).terms
    assert [term.name for term in unnamed.terms] == ["x1", "x2", "x3"]
    assert unnamed.with_terms([]).every_level


def test_only_mostly_empty_columns_stay_sparse():
    for n_filled, expected in [(7, True), (8, False), (20, False)]:  # With v's four, a quarter is twelve.
        design = encoded(model("u"), columns((np.arange(N) < n_filled) * 1.0, sparse=True))
        assert issparse(design.matrix()) == expected


@pytest.mark.parametrize("sparse", [False, True])
def test_a_value_may_reach_1e100_and_no_more(sparse):
    at_row_3 = np.arange(N) == 3
    assert encoded(model("u"), columns(np.where(np.arange(N) < 2, 1e100, 0), sparse)).n_rows == N
    for value in (-1.1e100, np.inf):
        with pytest.raises(DataError) as caught:
            encoded(model("v u"), columns(np.where(at_row_3, value, 0), sparse))
        assert f"u is {value:g} in row 3." in str(caught.value)


def test_codes_reach_the_last_of_very_many_columns():
    for n_levels in (65_533, 65_536):
        factor = Factor("f", ("column", "f"), list(range(n_levels)))
        data = {"f": Labels(np.arange(N) % 2, [0, n_levels - 1])}
        found = encoded(Schema([factor], [(0,)], True), data).matrix().tocoo()
        assert sorted(found.col[found.data != 0]) == [0] * N + [n_levels - 1] * (N // 2)


def test_the_size_of_a_design_is_limited(monkeypatch):
    assert (encoding.MOST_CELLS, variables.MOST_LEVELS) == (4_000_000_000, 1_000_000)
    for module, name, size, message in [
        (encoding, "MOST_CELLS", N * 13, "24 rows of 13 columns pass the limit of 311 cells"),
        (encoding, "_MOST_COMBINATIONS", 3, "more than 2 numeric columns"),
        (schema, "MOST_COLUMNS", 25, "With v:g the model has 25 columns, and the limit is 24"),
    ]:
        with monkeypatch.context() as patch:
            patch.setattr(module, name, size)
            encoded(model("v f uv vf vg"), columns())
            patch.setattr(module, name, size - 1)
            with pytest.raises((DataError, FormulaError), match=message):
                encoded(model("v f uv vf vg"), columns())


def learnt(formula, cells, **options):
    data = {"y": [0, 1] * len(cells), "x": cells * 2}
    with open_dataset(formula, data, Specification(**options), Reading()) as dataset:
        return dataset.schema.variables[0]


def test_a_factor_has_the_order_and_the_reference_that_it_is_given(monkeypatch):
    cells = ["yes", "no", "maybe"]
    assert learnt("y ~ x", cells)[2:4] == (["maybe", "no", "yes"], 1)
    assert learnt("y ~ C(x, levels=['yes', 'z', 'no', 'maybe'])", cells)[2:4] == (cells, 0)
    assert learnt("y ~ C(x, reference='maybe')", cells, reference={"x": "yes"}).reference == 2
    assert learnt("y ~ C(x > 1)", [1, 2]).levels[1] is True
    assert learnt("y ~ C(x, reference='maybe')", cells).reference == 0
    assert list(learnt("y ~ I(x == 'no')", cells).columns) == [""]
    monkeypatch.setattr(variables, "MOST_LEVELS", 3)
    for formula, own, options, message in [
        ("y ~ C(x, levels=['yes', 'maybe'])", cells, {}, "does not list the level 'no'"),
        ("y ~ I(x == 'z')", cells, {}, "x has no level 'z' in the rows used. Its levels are 'maybe', 'no' and 'yes'"),
        ("y ~ log(x)", [1, 2], {"reference": {"log(x)": 1}}, "holds numbers, so it has no reference"),
        ("y ~ x", [*cells, "z"], {}, "x has 4 levels, and the limit is 3"),
    ]:
        with pytest.raises((DataError, FormulaError, SettingError), match=message):
            learnt(formula, own, **options)
    assert len(learnt("y ~ x", cells).levels) == 3


def test_a_factor_has_the_levels_that_occur_in_any_part():
    def factor(*parts):
        held = Held([Rows({"x": labels}, 2, 2, None, None, {}) for labels in parts])
        return VariableSpec("x", ("column", "x")).learn(held, {"x"})[2:4]

    assert factor(Labels(np.arange(2), list("bdz")), Labels(np.arange(2), list("ady"))) == (list("abd"), 0)
    chosen = Labels(np.arange(2), ["yes", "no"], has_own_order=True)
    assert (factor(chosen), factor(chosen._replace(numbers=[1, 2]))) == ((["yes", "no"], 0), (["yes", "no"], 1))


def plan(formula, objections=(), **options):
    head = Table(["y", "a", "b", "c", "i"], 0, None, index=["i"])
    return Request.of(formula, head, Specification(**options)).plan(dict.fromkeys(objections, "constant"))


def test_a_columns_strongest_use_says_how_it_is_read():
    for formula, options, roles in [
        ("y ~ .", {}, {"y": None, "a": None, "b": None, "c": None}),
        ("y ~ .", {"factors": ["A"], "strata": "b"}, {"y": None, "a": "label", "b": "identifier", "c": None}),
        ("y ~ C(a)", {"strata": "a"}, {"y": None, "a": "identifier"}),
        ("y ~ log(a)", {"strata": "a"}, {"y": None, "a": "number"}),
        ("y ~ a", {"strata": "b", "offset": "b"}, {"y": None, "a": None, "b": "number"}),
        ("y ~ C(a) + log(a)", {"groupings": {"cluster": "a"}}, {"y": None, "a": "number"}),
        ("y ~ a", {"factors": ["y", "b"], "strata": "b"}, {"y": None, "a": None, "b": "identifier"}),
        ("y ~ C(a) + log(a)", {"factors": ["a"]}, {"y": None, "a": "number"}),
        ("y ~ a", {"trials": "B"}, {"y": "number", "a": None, "b": "number"}),
        ("y ~ a", {"reference": {"y": 1, "a": 2}}, {"y": None, "a": "label"}),
        ("I(y == 'f') ~ 1", {"trials": "b"}, {"y": "label", "b": "number"}),
    ]:
        assert plan(formula, **options).roles == roles, formula


def test_a_plan_has_each_variable_once():
    found = plan("y ~ . + C(a) + a:c", ["b", "c"], factors=["c"])
    assert [variable.name for variable in found.variables] == ["a", "c", "C(a)"]
    assert (found.left_out, found.plain_columns) == ({"b": "constant"}, ["a"])
    found = plan("y ~ . + C(a) + log(b)", ["b"])
    assert [variable.name for variable in found.variables] == ["C(a)", "c", "log(b)"]
    assert (found.products, found.left_out) == ([(0,), (1,), (2,)], {})
    assert plan("y ~ C(a > 1)", reference={"C(a > 1)": True}).references == {"C(a > 1)": True}
    assert plan("y ~ C(a) + ns(a) + C(b) + C(c)", reference={"b": 1, "a": 2}).references == {"C(b)": 1, "C(a)": 2}
    found = plan("I(y == 'p') ~ C(a, levels=['q', 'r']) + ns(b, 3) + c", event="s", reference={"c": "t"})
    assert found.spellings == set("pqrst")


def test_options_that_the_formula_has_no_use_for_are_refused():
    for formula, options, message in [
        ("y ~ 0", {}, "has no terms"),
        ("y ~ a + y", {}, "y is both the outcome and a predictor"),
        ("y ~ C(a) + C(c)", {"factors": ["b"]}, "factors names 'b'"),
        ("y ~ ns(b)", {"factors": ["b"]}, "factors names 'b'"),
        ("y ~ a + c", {"reference": {"b": 1}}, "reference names 'b'"),
    ]:
        with pytest.raises(FormulaError, match=message):
            plan(formula, **options)
