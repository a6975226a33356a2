"""In real engines an export gives Python's number. Where it was not meant to run, it fails or gives NULL."""

import numpy as np
import pandas as pd
import pytest
import sqlglot
from databases import CONNECTIONS, ERRORS, Engine
from hypothesis import given, settings
from hypothesis import strategies as st
from support import command, quietly

import logitkit
from logitkit.errors import DataError, SettingError
from logitkit.model.export.sql.dialects import DIALECTS

rng = np.random.default_rng(0)
N, ODD = 500, "a \"b' 名%"
WORDS = ["it's", "IT'S", "it´s", "back\\", "é", "e", "名", "'; --"]
DATA = pd.DataFrame({"x": rng.normal(size=N), "size": rng.uniform(1, 9, N), "k": rng.integers(1, 4, N)})
DATA = DATA.assign(flag=rng.integers(2, size=N), truth=rng.random(N) < 0.5, race=rng.choice(["white", "black"], N))
DATA = DATA.assign(**{ODD: pd.Categorical(rng.choice(WORDS, N))}, smoker=rng.choice(["smoker", "other"], N))
DATA = DATA.assign(y=(DATA.x + rng.logistic(size=N) > 0) * 1, stage=rng.integers(3, size=N))
TERMS = [
    "x", "flag", "truth", "C(truth)", "C(k)", "race", "smoker", f"`{ODD}`", "race * x", "C(k):truth", "ns(size, 3)",
    "poly(x, 2)", "log(size)", "log2(k) + log1p(size)", "sqrt(size)", "I(k / 2)", "I(x / size)", "I(size**0.5 + x**2)",
    "I(size**x)", "exp(x)", "sin(x) + cos(size)", "C(floor(size / 3))", "maximum(x, 0) + minimum(k, size)", "abs(x)",
    "I(race == 'white')", "I(x > 0 and k != 2)", "I(x <= -1 or not flag)",
]  # fmt: skip
NEW = DATA[:25].astype({ODD: object})
EVERY_EXPORT = [None, "sqlite", "duckdb", "postgres", "mysql", "sqlserver", "bigquery", "snowflake", "spark"]


@pytest.fixture(scope="module", params=CONNECTIONS)
def engine(request):
    with CONNECTIONS[request.param]() as connection:
        yield Engine(request.param, connection)


def fit(terms, outcome="y", **how):
    with quietly():
        return logitkit.fit(f"{outcome} ~ {terms}", DATA, **how)


def meant_for(engine):
    return [engine.name] if engine.name == "mariadb" else [engine.name, None]


def check_same(engine, model, expected):
    for dialect in meant_for(engine):
        found = engine.scores(model.to_sql(model.classes[-1], dialect))
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-15, err_msg=f"{dialect}: {model.formula}")


def check_never_wrong(engine, model, expected, dialects=EVERY_EXPORT):
    for dialect in dialects:
        try:
            found = np.array(engine.scores(model.to_sql(dialect=dialect)))
        except ERRORS:
            continue
        scored = ~np.isnan(found)
        np.testing.assert_allclose(found[scored], np.array(expected)[scored], rtol=1e-9, err_msg=str(dialect))


def test_random_models_score_as_in_python(engine):
    rows = NEW.assign(x=NEW.x.where(NEW.index > 0), race=NEW.race.where(NEW.index != 1))
    engine.load(rows)
    families = [("y", {}), ("y", {"offset": "x"}), ("stage", {}), ("stage", {"order": [0, 1, 2]})]

    @settings(max_examples=25)
    @given(st.lists(st.sampled_from(TERMS), min_size=2, max_size=7, unique=True), st.sampled_from(families))
    def check(terms, family):
        model = fit(" + ".join(terms), family[0], **family[1])
        check_same(engine, model, model.predict(rows).reshape(len(rows), -1)[:, -1])

    check()


def test_every_term_at_once(engine):
    model = fit(" + ".join(TERMS), method="ridge")
    engine.load(NEW)
    check_same(engine, model, model.predict(NEW))


@pytest.mark.parametrize("terms", ["x + k", "race", "I(race == 'white')", "smoker", "truth", f"`{ODD}`", "I(k / 3)"])
def test_an_export_for_another_engine_or_table_gives_no_wrong_number(engine, terms):
    model = fit(terms)
    engine.load(NEW)
    check_never_wrong(engine, model, model.predict(NEW))
    engine.load(NEW[["y"]])
    check_never_wrong(engine, model, np.full(len(NEW), np.nan))


@pytest.mark.parametrize("column", ["x", "flag"])
@pytest.mark.parametrize(
    "text", ["NA", "", " ", "12abc", "1-2", "2020-01-05", "1,5", "1.2.3", "e5", ".", "-", "NaN", "--1"]
)
def test_text_is_a_number_only_if_all_of_it_is(engine, column, text):
    model, numbers = fit(column), ["2", "-1.5", ".5"] + ["+1e-1"] * (column == "x")
    expected = model.predict({column: list(map(float, numbers))})
    engine.load(pd.DataFrame({column: numbers}))
    np.testing.assert_allclose(engine.scores(model.to_sql(dialect=engine.name)), expected)
    engine.load(pd.DataFrame({column: [*numbers, text]}))
    check_never_wrong(engine, model, [*expected, np.nan])
    assert np.isnan(engine.scores(model.to_sql(dialect=engine.name))).tolist() == [False] * len(numbers) + [True]


@pytest.mark.parametrize("terms", ["truth", "C(truth)", "flag", "C(flag)"])
@pytest.mark.parametrize("cells", [[True, False], [1, 0], ["True", "false"]], ids=str)
def test_truths_may_be_booleans_or_numbers_or_words(engine, terms, cells):
    model, column = fit(terms), "truth" if "truth" in terms else "flag"
    engine.load(pd.DataFrame({column: cells}))
    check_same(engine, model, model.predict({column: [1, 0]}))


def test_an_extreme_or_impossible_row_stops_no_query(engine):
    engine.load(pd.DataFrame({"x": [1e6, -1e6, 1e300, 0, 0], "size": [1, 1, 1, 0, -1.0]}))
    check_same(engine, fit("x"), [1, 0, np.nan, *fit("x").predict({"x": [0, 0]})])
    for terms in "log(size) + sqrt(size)", "I(1 / size) + I(size**0.5)", "I(size**-1.5)":
        check_same(engine, fit(terms), [*fit(terms).predict({"size": [1] * 3}), np.nan, np.nan])
    model = fit("x", "stage")
    check_same(engine, model, [*model.predict({"x": [1e6, -1e6]})[:, -1], np.nan, *model.predict({"x": [0, 0]})[:, -1]])


def test_a_collation_that_ignores_case_and_accents_confuses_no_levels(engine):
    if engine.name == "postgres":
        engine.cursor.execute(
            "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
        )
    blind = {"sqlite": "NOCASE", "duckdb": "NOCASE.NOACCENT", "postgres": "blind", "mariadb": "utf8mb4_general_ci"}
    model = fit(f"`{ODD}`")
    engine.load(pd.DataFrame({ODD: [*WORDS, "E", "e "]}), **{ODD: f"VARCHAR(20) COLLATE {blind[engine.name]}"})
    expected = [*model.predict({ODD: WORDS}), np.nan, np.nan]
    check_never_wrong(engine, model, expected)
    np.testing.assert_allclose(engine.scores(model.to_sql(dialect=engine.name)), expected)


def test_a_comparison_with_a_word_leaves_gaps_and_other_spellings_unscored(engine):
    model = fit("I(race == 'white')", na_values=["Unknown"])
    engine.load(pd.DataFrame({"race": ["white", "green", "White", " white", "", "unknown", None]}))
    check_same(engine, model, [*model.predict({"race": ["white", "black"]}), *[np.nan] * 5])


def test_an_enum_of_numerals_is_not_read_as_its_positions(engine):
    if engine.name in ("duckdb", "mariadb"):
        engine.load(pd.DataFrame({"x": ["5", "7"]}), x="ENUM('5', '7')")
        check_never_wrong(engine, fit("x"), fit("x").predict({"x": [5, 7]}))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_is_written_in_its_own_grammar(dialect):
    text = fit(" + ".join(TERMS), method="ridge").to_sql(dialect=dialect)
    tree = sqlglot.parse_one(f"SELECT {text} FROM t", DIALECTS[dialect].sqlglot_name)
    assert {column.name for column in tree.find_all(sqlglot.exp.Column)} >= set(DATA) - {"y", "stage"}


def test_what_cannot_be_written_is_refused():
    with pytest.raises(SettingError, match="dialect must be"):
        fit("x").to_sql(dialect="oracle")
    model = logitkit.fit("y ~ Smoker", DATA.assign(Smoker=DATA.smoker.str.title()))
    with pytest.raises(SettingError, match="level of its own name"):
        model.to_sql()
    assert "`Smoker`" in model.to_sql(dialect="SQLite")
    with pytest.raises(DataError, match="nests too deeply"):
        fit("maximum(" * 20 + "x" + ", 0)" * 20).to_sql()


def test_the_command_takes_a_dialect(tmp_path):
    fit("x").save(tmp_path / "m.json")
    assert command("export", tmp_path / "m.json", "--to=sql", "--dialect=mysql").out.strip() == fit("x").to_sql(
        dialect="mysql"
    )
    assert command("export", tmp_path / "m.json", "--to=onnx", "--dialect=mysql").code == 2


def test_text_with_a_point_for_thousands_is_never_read_as_a_fraction(engine, tmp_path):
    lines = (f"{y};{size:.3f}\n" for y, size in zip(DATA.y, DATA["size"], strict=True))
    (tmp_path / "de.csv").write_text("y;size\n" + "".join(lines))
    model = logitkit.fit("y ~ size", tmp_path / "de.csv", decimal=",")
    engine.load(rows := pd.DataFrame({"size": ["1.500", "2.125", "1500"]}))
    check_never_wrong(engine, model, model.predict(rows))
    engine.load(rows := pd.DataFrame({"size": [1.125, 1500.0]}))
    check_same(engine, model, model.predict(rows))
