"""The textbook's three functions, safe at any magnitude."""

from typing import Any

import numpy as np

from logitkit._support.checks import require_weights
from logitkit.errors import DataError


def sigmoid(z: Any) -> Any:
    """Turn log-odds into probabilities: `1 / (1 + exp(-z))`.

    Parameters
    ----------
    z : float or array
        Log-odds.

    Returns
    -------
    float or ndarray
        Probabilities, in the same shape.
    """
    from scipy.special import expit

    return expit(z)


def logit(p: Any) -> Any:
    """Turn probabilities into log-odds: `log(p / (1 - p))`.

    Parameters
    ----------
    p : float or array
        From 0 to 1.

    Returns
    -------
    float or ndarray
        Log-odds, in the same shape: -inf at 0 and +inf at 1.
    """
    from scipy import special

    if (outside := (np.asarray(p) < 0) | (np.asarray(p) > 1)).any():
        raise DataError(f"logit needs probabilities from 0 to 1; got {np.asarray(p)[outside].flat[0]}.")
    return special.logit(p)


def log_likelihood(y: Any, log_odds: Any, sample_weight: Any = None) -> float:
    """Give `Σ weight * (y log p + (1 - y) log(1 - p))`, where `p = sigmoid(log_odds)`.

    Parameters
    ----------
    y : array of shape (n_rows,)
        0 or 1, or a share of events between them.
    log_odds : float or array of shape (n_rows,)
        They may be infinite.
    sample_weight : array of shape (n_rows,), optional
        Multiplies each row's term.

    Returns
    -------
    float
        The log-likelihood.
    """
    from scipy import special

    y, z = (np.squeeze(np.asarray(values, np.float64)) for values in (y, log_odds))
    weight = np.asarray(1.0 if sample_weight is None else sample_weight, np.float64)
    if any(values.ndim and values.shape != y.shape for values in (z, weight)):
        raise DataError(f"y has shape {y.shape}, but log_odds has {z.shape} and sample_weight {weight.shape}.")
    if not ((y >= 0) & (y <= 1)).all():
        raise DataError("y must be 0 or 1, or a share of events between them.")
    require_weights("sample_weight", weight.ravel())
    # A term with no weight counts for nothing, even where its logarithm is infinite.
    parts = ((weight * y, z), (weight * (1 - y), -z))
    return float(sum(np.sum(share * special.log_expit(np.where(share > 0, side, 0.0))) for share, side in parts))
