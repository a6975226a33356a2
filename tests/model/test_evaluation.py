import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from support import plain_newton, problem

import logitkit

X, y = problem(200, 15)
DATA = pd.DataFrame(X).add_prefix("x").assign(y=y, w=np.arange(200) % 3 + 1)
MODEL = logitkit.fit("y ~ . - w", DATA[:120])


def test_weighted_measures_are_scikit_learns():
    new = DATA[120:]
    result, p, weights = MODEL.evaluate(new, weights="w", threshold=0.4), MODEL.predict(new), {"sample_weight": new.w}
    assert "training" not in result.basis
    for name, judge in {
        "auc": "roc_auc_score",
        "brier": "brier_score_loss",
        "log_loss": "log_loss",
        "average_precision": "average_precision_score",
    }.items():
        assert result[name] == pytest.approx(getattr(metrics, judge)(new.y, p, **weights))
    assert (result.confusion == metrics.confusion_matrix(new.y, p > 0.4, **weights)).all()
    assert result.calibration_slope == pytest.approx(
        plain_newton(logitkit.logit(p)[:, None], new.y.values, weight=new.w.values)[1]
    )
    repeated = MODEL.evaluate(new.loc[new.index.repeat(new.w)], threshold=0.4)
    assert (*result.auc_ci, *result.hosmer_lemeshow, result.lift()) == pytest.approx(
        (*repeated.auc_ci, *repeated.hosmer_lemeshow, repeated.lift())
    )


def test_thresholds_beat_every_other():
    result, p = MODEL.evaluate(DATA), MODEL.predict(DATA)
    cost = lambda t: ((p > t) & (y == 0)).sum() + 4 * ((p <= t) & (y == 1)).sum()  # noqa: E731
    assert cost(result.best_threshold(false_negative=4)) == min(map(cost, [0, *p]))
    youden = MODEL.evaluate(DATA, threshold=result.best_threshold())
    assert youden.sensitivity + youden.specificity - 1 == pytest.approx(result.ks)


def test_resampling_removes_optimism():
    rng = np.random.default_rng(0)
    noise = logitkit.fit("y ~ . - w", DATA.assign(y=rng.permutation(y)))
    apparent, crossed, corrected = noise.evaluate(), noise.evaluate(folds=10), noise.evaluate(bootstrap=40)
    assert crossed.auc < 0.56 and corrected.auc < apparent.auc - 0.07 and corrected.calibration_slope < 0.7
    assert "cross-validation" in crossed.basis and "bootstrap" in corrected.basis and crossed.n_obs == 200


def test_leaving_one_out_is_exact():
    data = DATA[:30]
    held = [logitkit.fit("y ~ x0", data.drop(k)).predict(data[k : k + 1])[0] for k in range(30)]
    assert logitkit.fit("y ~ x0", data).evaluate(folds=30).log_loss == pytest.approx(metrics.log_loss(data.y, held))


def test_several_classes():
    model = logitkit.fit("w ~ x0 + x1", DATA)
    result, p = model.evaluate(), model.predict(DATA)
    assert (result.auc, result.log_loss) == pytest.approx(
        (metrics.roc_auc_score(DATA.w, p, multi_class="ovr"), metrics.log_loss(DATA.w, p))
    )
    assert "Sensitivity" in str(result)
