"""Measures of predictions, from scikit-learn, SciPy and plain NumPy."""

import numpy as np
from scipy import optimize, stats
from scipy.special import expit, logit
from sklearn import metrics
from support import plain_newton


def binary_measures(y, p, weight=None, threshold=0.5):
    y, p = np.asarray(y, int), np.asarray(p)
    weight = np.ones(len(y)) if weight is None else np.asarray(weight, float)
    called, weighted = p > threshold, {"sample_weight": weight}
    fall_out, sensitivity, _ = metrics.roc_curve(y, p, **weighted)
    return {
        "accuracy": metrics.accuracy_score(y, called, **weighted),
        "auc": metrics.roc_auc_score(y, p, **weighted),
        "log_loss": metrics.log_loss(y, p, **weighted),
        "brier": metrics.brier_score_loss(y, p, **weighted),
        "sensitivity": metrics.recall_score(y, called, **weighted),
        "specificity": metrics.recall_score(y, called, pos_label=0, **weighted),
        "precision": metrics.precision_score(y, called, **weighted),
        "f1": metrics.f1_score(y, called, **weighted),
        "average_precision": metrics.average_precision_score(y, p, **weighted),
        "ks": np.abs(sensitivity - fall_out).max(),
        "calibration_slope": plain_newton(logit(p)[:, None], y, weight=weight)[1],
        "calibration_intercept": optimize.brentq(lambda a: weight @ (y - expit(logit(p) + a)), -20, 20),
    }


def class_measures(y, p, weight=None):
    """`y` holds positions among the columns of `p`."""
    called, weighted = p.argmax(axis=1), {"sample_weight": weight}
    rates = metrics.precision_recall_fscore_support(y, called, average=None, zero_division=np.nan, **weighted)
    tables = metrics.multilabel_confusion_matrix(y, called, **weighted)
    return {
        "accuracy": metrics.accuracy_score(y, called, **weighted),
        "auc": metrics.roc_auc_score(y, p, multi_class="ovr", **weighted),
        "log_loss": metrics.log_loss(y, p, **weighted),
        "brier": metrics.brier_score_loss(y, p, **weighted),
        "sensitivity": rates[1],
        "specificity": tables[:, 0, 0] / tables[:, 0].sum(axis=1),
        "precision": rates[0],
        "f1": rates[2],
        "confusion": metrics.confusion_matrix(y, called, **weighted),
    }


def has_measures(evaluation, expected):
    for name, value in expected.items():
        np.testing.assert_allclose(getattr(evaluation, name), value, rtol=1e-6, atol=1e-7, err_msg=name)


def risk_groups(y, p, count=10):
    """The size, mean risk and rate of each group between quantiles, closed on the right."""
    y, p = np.asarray(y), np.asarray(p)
    group = np.digitize(p, np.quantile(p, np.arange(1, count) / count), right=True)
    return np.transpose([[np.sum(group == k), p[group == k].mean(), y[group == k].mean()] for k in np.unique(group)])


def hosmer_lemeshow(y, p, lost=0):
    total, predicted, observed = risk_groups(y, p)
    counts = (np.r_[total * rate, total * (1 - rate)] for rate in (observed, predicted))
    statistic, df = stats.chisquare(*counts).statistic, len(total) - lost
    return statistic, df, stats.chi2.sf(statistic, df)


def auc_and_error(y, score):
    """DeLong's, from every pair of an event and another row."""
    y, score = np.asarray(y), np.asarray(score)
    wins = (np.sign(score[y == 1, None] - score[y == 0]) + 1) / 2
    return wins.mean(), np.hypot(stats.sem(wins.mean(axis=0)), stats.sem(wins.mean(axis=1)))


def lift(y, p, share):
    """Tied rows share their events, and a row at the edge counts in part."""
    y, p = np.asarray(y), np.asarray(p)
    rates = [y[p == each].mean() for each in np.sort(p)[::-1]]
    taken = np.clip(share * len(y) - np.arange(len(y)), 0, 1)
    return np.average(rates, weights=taken) / y.mean()
