"""Predictions for new rows, with standard errors by the delta method."""

import numpy as np

from glmkit.data.coding import Rows
from glmkit.data.columns import Floats
from glmkit.data.design import CHUNK_ENTRIES
from glmkit.errors import InputError
from glmkit.inference.variances import row_variances
from glmkit.inference.wald import critical_value
from glmkit.model import Model


def predict(model: Model, rows: Rows, scale: str) -> Floats:
    """The means or the linear predictors (outputs, rows)."""
    if scale not in ("response", "link"):
        raise InputError(f"scale must be 'response' or 'link', not {scale!r}")
    eta = model.eta(rows)
    return eta if scale == "link" else model.mean(eta)


@np.errstate(all="ignore")
def with_errors(model: Model, rows: Rows, scale: str, level: float) -> dict[str, Floats]:
    """Each prediction with its standard error and confidence interval, all (outputs, rows)."""
    from scipy import special

    family, estimate, eta = model.family, predict(model, rows, scale), model.eta(rows)
    critical = critical_value(level, model.df_tests)
    of_shares = scale == "response" and family.predictors > 1
    se = _share_errors(model, rows, eta) if of_shares else _link_errors(model, rows)
    se = np.where(np.isfinite(eta), se, np.nan)
    if scale == "link":
        ends = [eta + s * critical * se for s in (-1, 1)]
    elif of_shares:  # Map an interval of each class's log odds, so that it stays within 0 and 1.
        width = np.where(se == 0, 0.0, critical * se / (estimate * (1 - estimate)))
        ends = [special.expit(special.logit(estimate) + s * width) for s in (-1, 1)]
    else:  # Likewise, the interval of η.
        ends = [model.mean(np.clip(eta + s * critical * se, *family.eta_range)) for s in (-1, 1)]
        se = se * np.abs(model.mean_jacobian(eta)[0])
    return {"estimate": estimate, "se": se, "lower": np.minimum(*ends), "upper": np.maximum(*ends)}


def _link_errors(model: Model, rows: Rows) -> Floats:
    fitted, root = model.estimate.fitted, model.root("a standard error")
    variance = np.zeros((model.family.predictors, rows.design.rows))
    for k, block in zip(fitted, np.split(root, len(fitted)), strict=True):
        variance[k] = row_variances(rows.design, block)
    return np.sqrt(variance)


def _share_errors(model: Model, rows: Rows, eta: Floats) -> Floats:
    """The standard errors of the class probabilities."""
    design, fitted, root = rows.design, model.estimate.fitted, model.root("a standard error")
    # For each of the covariance's independent directions, how far the coefficients move.
    moves = root.T.reshape(root.shape[1] * len(fitted), design.columns)
    variance, step = np.zeros(eta.shape), max(1, CHUNK_ENTRIES // max(len(moves), 1))
    for start in range(0, design.rows, step):
        at = slice(start, min(start + step, design.rows))
        change = design.times(moves, at.start, at.stop).reshape(
            root.shape[1], len(fitted), at.stop - start
        )
        jacobian = model.mean_jacobian(eta[:, at])[:, fitted]
        change = np.einsum("mki,dki->dmi", jacobian, change)
        variance[:, at] = np.einsum("dmi,dmi->mi", change, change)
    return np.sqrt(variance)
