"""Each JSON file holds R's answers for one model. README.md says how they are made."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rdatasets
from scipy import stats
from scipy.special import expit, logit

import logitkit

CASES = {path.stem: json.loads(path.read_text()) for path in sorted(Path(__file__).parent.glob("*.json"))}
LIKELIHOODS = ("mle", "multinomial", "ordinal", "conditional")
UNPENALISED = (*LIKELIHOODS, "survey", "firth")


def cases(*kinds, having="n"):
    """Runs a test with the `name` of each case of those kinds that has that answer."""
    names = [name for name, case in CASES.items() if case["kind"] in kinds and having in case["expected"]]
    assert names
    return pytest.mark.parametrize("name", names)


def answers(name):
    return CASES[name]["expected"]


@cache
def data_of(name):
    case = CASES[name]
    if counts := case.get("counts"):
        rows = [list(map(int, row)) for row, count in counts["rows"].items() for _ in range(count)]
        return pd.DataFrame(rows, columns=counts["columns"])
    data = rdatasets.data(*case["rdatasets"])
    return data.assign(**{column: data.eval(rule) for column, rule in case.get("prepare", {}).items()})


def in_rs_order(name):
    """The complete rows, with each column of text as a category whose levels come as they do in R's terms."""
    data = data_of(name).dropna()
    for column in data.select_dtypes(["object", "string"]):
        terms = CASES[name]["terms"]
        places = {term.removeprefix(f"{column}[T.")[:-1]: k for k, term in enumerate(terms)}
        data[column] = pd.Categorical(data[column], sorted(set(data[column]), key=lambda level: places.get(level, -1)))
    return data


@cache
def fitted(name, clustered=False, **more):
    """The model is shared between tests, so they must not change it."""
    case = CASES[name]
    options = case["options"] | {"method": "firth" if case["kind"] == "firth" else "ml"}
    if not clustered:
        options.pop("cluster", None)
    return logitkit.fit(case["formula"], data_of(name), event=case.get("event"), **options | more)


def plain(value):
    """Nested dicts as nested lists."""
    return [plain(item) for item in value.values()] if isinstance(value, dict) else value


def numbers(name, field):
    return np.array(plain(answers(name)[field]))


def same(got, expected, tolerance=1e-6):
    got, expected = np.asarray(got, float), np.asarray(plain(expected), float)
    np.testing.assert_allclose(got, expected, rtol=tolerance, equal_nan=False, strict=True)


def limits(estimate, se, level=0.95):
    return np.stack(stats.norm.interval(level, estimate, se), axis=-1)


def risk_limits(risk, se, level=0.95):
    """Symmetric in the log-odds."""
    return expit(limits(logit(risk), se / (risk * (1 - risk)), level))


def two_sided(estimate, se):
    return 2 * stats.norm.sf(np.abs(np.divide(estimate, se)))


def stacked(records):
    """The estimates and errors of R's effects or risks, with the classes of each together."""
    return (np.hstack([record[field] for record in records]) for field in ("estimate", "se"))
