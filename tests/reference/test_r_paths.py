"""Penalised fits and their cross-validation, against glmnet."""

import numpy as np
from reference.r_answers import CASES, answers, cases, data_of, plain, same

import logitkit


def problem(name):
    case, data = CASES[name], data_of(name)
    settings = {key: case["options"][key] for key in ("l1_ratio", "standardize")}
    return data[case["terms"][1:]], data[case["formula"].split()[0]] == case["event"], settings


@cases("penalized")
def test_paths(name):
    (X, y, settings), points = problem(name), answers(name)["path"]
    path = logitkit.fit_path(X, y, lambdas=[point["lambda"] for point in points], **settings)
    assert path.terms == list(X.columns)
    same(np.c_[path.intercept, path.coef], [plain(point["coef"]) for point in points])
    same(path.n_nonzero, [point["n_nonzero"] for point in points])


@cases("penalized")
def test_the_estimator_at_each_point_of_a_path(name):
    X, y, settings = problem(name)
    for point in answers(name)["path"]:
        model = logitkit.LogisticRegression(C=1 / (len(y) * point["lambda"]), tol=1e-8, **settings).fit(X, y)
        same(np.r_[model.intercept_, model.coef_[0]], point["coef"])
        same(model.model_.deviance, point["deviance"])
        same(model.model_.df_resid, len(y) - 1 - point["n_nonzero"])


@cases("penalized", having="lambda_max")
def test_the_grid_starts_where_every_coefficient_is_zero(name):
    (X, y, settings), largest = problem(name), answers(name)["lambda_max"]
    path = logitkit.fit_path(X, y, n_lambdas=3, lambda_min_ratio=0.25, **settings)
    same(path.lambdas, largest * np.array([1, 0.5, 0.25]))


@cases("penalized", having="lambda_max")
def test_the_grid_ends_higher_with_more_columns_than_rows(name):
    X, y, settings = problem(name)
    few = np.r_[np.flatnonzero(y)[:2], np.flatnonzero(~y)[:2]]
    tall, wide = (logitkit.fit_path(X.iloc[rows], y.iloc[rows], **settings).lambdas for rows in (slice(None), few))
    assert len(tall) == len(wide) == 100
    same([tall[-1] / tall[0], wide[-1] / wide[0]], [1e-4, 1e-2])


@cases("penalized", having="cvm")
def test_cross_validation_keeps_the_order_of_the_lambdas_given(name):
    (X, y, settings), options, expected = problem(name), CASES[name]["options"], answers(name)
    order = np.random.default_rng(0).permutation(len(options["lambda"]))
    lambdas = np.take(options["lambda"], order)
    path = logitkit.fit_path(X, y, lambdas=lambdas, folds=data_of(name)[options["foldid"]], **settings)
    same(path.lambdas, lambdas)
    same(path.intercept, [expected["path"][k]["coef"]["Intercept"] for k in order])
    same(path.cv_mean, np.take(expected["cvm"], order))
    same(path.cv_se, np.take(expected["cvsd"], order))
    same([path.lambda_min, path.lambda_1se], [expected["lambda_min"], expected["lambda_1se"]])
