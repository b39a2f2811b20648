"""Predictions for new rows, with standard errors by the delta method."""

import numpy as np

from glmkit.data.coding import Rows
from glmkit.data.columns import Floats
from glmkit.data.design import CHUNK_ENTRIES
from glmkit.errors import InputError
from glmkit.families.shape import mean_jacobian
from glmkit.inference.wald import critical_value
from glmkit.model import Model


def predict(model: Model, rows: Rows, scale: str) -> Floats:
    """The means or the linear predictors (outputs, rows)."""
    if scale not in ("response", "link"):
        raise InputError(f"scale must be 'response' or 'link', not {scale!r}")
    eta = model.eta(rows)
    return eta if scale == "link" else model.family.mean(eta)


@np.errstate(all="ignore")
def with_errors(model: Model, rows: Rows, scale: str, level: float) -> dict[str, Floats]:
    """Each prediction with its standard error and confidence interval, all (outputs, rows)."""
    from scipy import special

    family, estimate, eta = model.family, predict(model, rows, scale), model.eta(rows)
    se = np.where(np.isfinite(eta), _standard_errors(model, rows, eta, scale), np.nan)
    width = critical_value(level, model.df_tests) * se
    if scale == "link":
        ends = eta - width, eta + width
    elif family.predictors == 1:  # Map the interval of η, so that it stays within the mean's range.
        width /= np.abs(family.mean_slope(eta))
        ends = tuple(family.mean(np.clip(eta + s * width, *family.eta_range)) for s in (-1, 1))
    else:  # Likewise, through each probability's log odds.
        width /= estimate * (1 - estimate)
        ends = tuple(special.expit(special.logit(estimate) + s * width) for s in (-1, 1))
    return {"estimate": estimate, "se": se, "lower": np.minimum(*ends), "upper": np.maximum(*ends)}


def _standard_errors(model: Model, rows: Rows, eta: Floats, scale: str) -> Floats:
    design, fitted, root = rows.design, model.estimate.fitted, model.root("a standard error")
    # For each of the covariance's independent directions, how far the coefficients move.
    moves = root.T.reshape(root.shape[1] * len(fitted), design.columns)
    variance, step = np.zeros(eta.shape), max(1, CHUNK_ENTRIES // max(len(moves), 1))
    for start in range(0, design.rows, step):
        at = slice(start, min(start + step, design.rows))
        change = design.times(moves, at.start, at.stop).reshape(
            root.shape[1], len(fitted), at.stop - start
        )
        if scale == "link":
            variance[fitted, at] = np.einsum("dki,dki->ki", change, change)
        else:
            change = np.einsum(
                "mki,dki->dmi", mean_jacobian(model.family, eta[:, at])[:, fitted], change
            )
            variance[:, at] = np.einsum("dmi,dmi->mi", change, change)
    return np.sqrt(variance)
