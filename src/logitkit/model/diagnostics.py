"""How well a model fits, which terms overlap, and which rows move it."""

import math
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit.errors import SettingError
from logitkit.families.binary import margins
from logitkit.families.functions import sigmoid
from logitkit.fitting.covariances import MODEL_BASED
from logitkit.fitting.covariances.sandwich import leverages
from logitkit.fitting.result import Result
from logitkit.model.records import as_frame

_CERTAIN = 700.0  # Log-odds that stand for infinity, and whose exponential is still finite.
_JITTER = 1e-14  # Lets a singular correlation be inverted, to huge factors.


def pseudo_r2(result: Result) -> dict[str, float]:
    fitted, null, _ = result.logliks
    cox_snell = -math.expm1(min(2 * (null - fitted) / result.n_obs, _CERTAIN))
    most = -math.expm1(2 * null / result.n_obs)
    return {"mcfadden": 1 - fitted / null, "cox_snell": cox_snell, "nagelkerke": cox_snell / most}


def vif(result: Result) -> Any:
    """Fox and Monette's generalised factors."""
    result.require_inference("A variance inflation factor")
    positions = {term.name: result.positions_of(term) for term in result.schema.terms}
    positions = {name: own for name, own in positions.items() if len(own) and np.isfinite(result.root[own]).all()}
    every = np.concatenate([np.empty(0, np.intp), *positions.values()])
    root = _model_based_root(result)[every]
    root /= np.linalg.norm(root, axis=1, keepdims=True)
    correlation = root @ root.T
    inverse = np.linalg.inv(correlation + _JITTER * np.eye(len(root)))
    records = []
    for name, own in positions.items():
        is_own = np.isin(every, own)
        block = np.ix_(is_own, is_own)
        factor = math.exp(np.linalg.slogdet(correlation[block])[1] + np.linalg.slogdet(inverse[block])[1])
        records.append({"term": name, "vif": factor, "df": len(own), "scaled": factor ** (0.5 / len(own))})
    return as_frame(result, records, ["term", "vif", "df", "scaled"])


def _model_based_root(result: Result) -> Array:
    """Overlap is a matter of the columns, whichever errors were asked for."""
    if result.variance.is_model_based or result.variance.root is None:
        return result.root
    dataset, _, fit = result.training_for("With robust errors, a variance inflation factor")
    assert fit.optimum is not None
    return np.asarray(MODEL_BASED.variance(fit.optimum, dataset, result.n_obs).root)


def has_influence(result: Result) -> bool:
    return result.has_rows and result.family.has_leverage and result.training_for("Influence").fit.optimum is not None


def influence(result: Result) -> dict[str, Array]:
    from scipy.special import xlogy

    sample = result.rows_for("Influence")
    fit = result.training_for("Influence").fit
    if not result.family.has_leverage or fit.optimum is None:
        raise SettingError("Influence is given for an unpenalised binary model with finite estimates.")
    objective, x, _, root = fit.optimum
    block = objective.source.whole()
    y = sample.response.y
    weight = sample.response.weights() / sample.response.counts()
    leverage = leverages(result.family, x, root, block)
    z = margins(x, block)
    if fit.separation is not None:  # The rows that are predicted perfectly have no weight in the optimum.
        z = np.where(block.response.weights() > 0, z, np.where(y > 0, _CERTAIN, -_CERTAIN))
    p = sigmoid(z)
    q = sigmoid(-z)
    residual = y * q - (1 - y) * p
    with np.errstate(all="ignore"):
        pearson = np.nan_to_num(residual * np.sqrt(weight / (p * q)))
        loss = y * np.logaddexp(0, -z) + (1 - y) * np.logaddexp(0, z)
        excess_loss = np.maximum(loss + xlogy(y, y) + xlogy(1 - y, 1 - y), 0.0)
        cooks_distance = pearson**2 * leverage / (result.n_parameters * (1 - leverage) ** 2)
    return {
        "row": sample.rows.positions(),
        "fitted": p,
        "residual": residual,
        "pearson_residual": pearson,
        "deviance_residual": np.sign(residual) * np.sqrt(2 * weight * excess_loss),
        "leverage": leverage,
        "cooks_distance": cooks_distance,
    }
