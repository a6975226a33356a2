"""Each term's share of a row's log-odds, from R's coefficients and the mean of each column."""

import pickle

import formulaic
import numpy as np
import pytest
from reference.r_answers import CASES, UNPENALISED, answers, cases, data_of, fitted, in_rs_order, numbers, same

import logitkit
from logitkit.errors import DataError, SettingError

ROW = {"age": 30, "lwt": 100, "race": 2, "smoke": 1, "ptl": 0, "ht": 1, "ui": 0}


def shares(name, position):
    """By term, for the complete row at that position; with several classes, a value for each."""
    case, data = CASES[name], in_rs_order(name)
    options, X = case["options"], formulaic.model_matrix(case["formula"].partition("~")[2], data)
    weight = next((data[options[role]] for role in ("weights", "sampling_weights", "trials") if role in options), None)
    coef = np.atleast_2d(numbers(name, "coef"))
    coef = coef if "Intercept" in case["terms"] else np.c_[0, coef]
    means = np.average(X, axis=0, weights=weight)
    parts = coef * (X.to_numpy()[position] - means)
    expected = {str(term): parts[:, columns].sum(axis=1) for term, columns in X.model_spec.term_indices.items()}
    expected["1"] = coef @ means
    if offset := options.get("offset"):
        expected[offset] = [data[offset].iloc[position]]
    return {"Baseline" if term == "1" else term: share for term, share in expected.items()}


@cases(*UNPENALISED)
def test_shares_are_measured_from_the_average_row(name):
    table, expected = fitted(name).explain(data_of(name).dropna().iloc[7].to_dict()), shares(name, 7)
    assert list(table.term[: len(expected)]) == list(expected)
    same(table.log_odds, np.transpose(list(expected.values())).ravel())


@cases("multinomial")
def test_each_class_but_the_first_has_its_own_shares(name):
    table = fitted(name).explain(data_of(name).iloc[0].to_dict())
    assert list(table["class"]) == list(np.repeat(answers(name)["classes"][1:], len(shares(name, 0))))


def test_the_baseline_is_the_mean_log_odds_of_the_rows_fitted():
    model = logitkit.fit("low ~ ns(age, 3) + C(race) * smoke", data_of("mle_birthwt"), method="ridge")
    table = model.explain(ROW)
    same(table.log_odds[0], model.predict(kind="log-odds").mean())
    same(logitkit.sigmoid(table.log_odds.sum()), model.predict_one(ROW))


def test_a_saved_or_pickled_model_remembers_the_average_row(tmp_path):
    model, row = fitted("mle_ucb_freq_weights"), data_of("mle_ucb_freq_weights").iloc[7].to_dict()
    model.save(tmp_path / "model.json")
    for copy in logitkit.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        same(copy.explain(row)["log_odds"], np.hstack(list(shares("mle_ucb_freq_weights", 7).values())))


@pytest.mark.parametrize(("row", "word"), [(ROW | {"age": None}, "age"), (ROW | {"race": 4}, "race"), ([30], "dict")])
def test_a_row_that_cannot_be_scored_is_not_explained(row, word):
    with pytest.raises(DataError, match=word):
        fitted("mle_birthwt").explain(row)


def test_a_streamed_model_knows_the_average_row(tmp_path):
    births = data_of("mle_birthwt")
    births.loc[births.index.repeat(100)].to_csv(tmp_path / "rows.csv")
    model = logitkit.fit(CASES["mle_birthwt"]["formula"], tmp_path / "rows.csv", memory="1MB")
    same(model.explain(births.iloc[7].to_dict())["log_odds"], np.hstack(list(shares("mle_birthwt", 7).values())))
    with pytest.raises(SettingError, match="rows"):
        model.influence()


@pytest.mark.parametrize("name", ["mle_birthwt", "multinomial_womenlf", "ordinal_housing"])
def test_a_frame_is_explained_as_each_of_its_rows_is(name):
    model, rows = fitted(name), data_of(name).iloc[[9, 3, 5]]
    table = model.explain(rows)
    assert table.index.tolist() == [9, 3, 5]
    for (_, row), (_, found) in zip(rows.iterrows(), table.iterrows(), strict=True):
        same(found, model.explain(row)["log_odds"])
    same(
        table.to_numpy().reshape(3, len(np.atleast_2d(model.coef)), -1).sum(axis=2).squeeze(),
        model.predict(rows, kind="log-odds"),
    )


def test_a_row_of_a_frame_that_has_no_prediction_has_no_shares():
    table = fitted("mle_birthwt").explain(data_of("mle_birthwt")[:2].assign(age=[20, None]))
    assert table.columns[0] == "Baseline"
    assert table.isna().sum(axis=1).tolist() == [0, table.shape[1]]
