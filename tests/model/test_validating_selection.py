"""Validation repeats a selection, and a figure says what was corrected."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import log_loss

import logitkit

rng = np.random.default_rng(4)
NOISE = pd.DataFrame(rng.normal(size=(40, 5))).add_prefix("x").assign(y=rng.integers(0, 2, 40))


@pytest.mark.parametrize("criterion", ["aic", "bic"])
def test_leaving_one_out_selects_without_that_row(criterion):
    by_hand = [logitkit.fit("y ~ .", NOISE.drop(k)).select(criterion, keep=["x0"]).predict(NOISE)[k] for k in range(40)]
    found = logitkit.fit("y ~ .", NOISE).select(criterion, keep=["x0"]).evaluate(folds=40)
    assert found.log_loss == pytest.approx(log_loss(NOISE.y, by_hand), rel=1e-6)


def test_a_figure_shows_the_corrected_auc_and_calls_its_curve_apparent():
    model = logitkit.fit("y ~ .", NOISE)
    corrected = model.evaluate(bootstrap=20)
    ax = model.plot.roc(corrected, Figure().subplots())
    assert ax.get_legend().get_texts()[0].get_text() == f"AUC {corrected.auc:.3f}, corrected for optimism"
    assert ax.get_title("right").splitlines()[1].startswith("Apparent")
    apparent = model.evaluate()
    np.testing.assert_allclose(ax.lines[-1].get_xydata(), [[1 - apparent.specificity, apparent.sensitivity]])
