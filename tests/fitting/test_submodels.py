"""Smaller models found from the full one, against fitting each by itself."""

import numpy as np
import pandas as pd
import pytest
from support import quietly

import logitkit
from logitkit.fitting import submodels

rng = np.random.default_rng(1)
N = 600
DATA = pd.DataFrame(rng.normal(size=(N, 4)) + rng.normal(size=(N, 1)), columns=list("uvwz"))
DATA = DATA.assign(g=rng.choice(list("abc"), N), h=rng.choice(list("de"), N), n=rng.integers(1, 4, N))
SCORE = 6 * DATA.u + 0.3 * DATA.v + (DATA.g == "a") + rng.logistic(size=N)
DATA = DATA.assign(y=(SCORE > 0) * 1, stage=np.digitize(SCORE, [-2, 2]), matched=np.arange(N) // 6, twice=2 * DATA.v)


@pytest.mark.parametrize(
    ("start", "terms", "options", "is_shared"),
    [
        ("y ~ 1", "u v w z g h", {}, True),
        ("y ~ 0", "u v w z", {"offset": "twice", "weights": "n"}, True),
        ("y ~ g + h + w", "u v g:h g:w ns(z,3)", {}, True),
        ("stage ~ 1", "u v w g", {}, True),
        ("stage ~ 1", "u v w g", {"order": [0, 1, 2]}, True),
        ("y ~ 1", "u v w g", {"strata": "matched"}, True),
        ("y ~ 0", "g h v", {}, False),
        ("y ~ 1", "u v twice g", {}, False),
    ],
)
def test_each_terms_test_is_that_of_two_fits(start, terms, options, is_shared, monkeypatch):
    def fit(terms):
        with quietly():
            return logitkit.fit(" + ".join([start, *terms]), DATA, **options)

    refits = []
    plain = submodels.refit
    monkeypatch.setattr(submodels, "refit", lambda *given: refits.append(1) or plain(*given))
    full = fit(terms := terms.split())
    found = {row.term.replace(" ", ""): row.statistic for row in full.term_tests().itertuples()}
    for term in terms:
        expected = 2 * (full.loglik - fit([other for other in terms if other != term]).loglik)
        assert found[term] == pytest.approx(expected, abs=1e-7)
    assert len(refits) <= 1 if is_shared else len(refits) == len(terms)


@pytest.mark.parametrize("criterion", ["aic", "bic"])
def test_no_neighbour_of_the_selected_model_is_better(criterion):
    terms = {*"uvwzgh"}
    chosen = logitkit.fit("y ~ u + v + w + z + g + h", DATA).select(criterion)
    kept = set(chosen.formula.removeprefix("y ~ ").split(" + "))
    assert {"u"} <= kept < terms
    for term in terms:
        neighbour = logitkit.fit(" + ".join(["y ~ 1", *kept ^ {term}]), DATA)
        assert getattr(neighbour, criterion) > getattr(chosen, criterion)
