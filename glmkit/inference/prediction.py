"""Predictions for new rows, with standard errors by the delta method."""

from typing import Any

import numpy as np

from glmkit.aliases import Floats
from glmkit.data.coding import Rows
from glmkit.data.design import CHUNK_ENTRIES
from glmkit.data.variances import row_variances
from glmkit.errors import InputError
from glmkit.families import Family, shape
from glmkit.inference.wald import critical_value, limits_between
from glmkit.model import Model

SCALES, SECOND_SCALES = ("response", "link"), ("dispersion", "variance")


def complete(model: Model, rows: Rows, dispersion: Any, scale: str) -> Rows:
    """Encoded rows, joined with the second predictor's matrix if the model has one."""
    family, second = model.family, model.layout.second
    if second is None or not second.columns:
        if dispersion is not None:
            raise InputError("dispersion= is only for a model that was fitted with such a matrix")
        return model.layout.join(rows)
    if dispersion is None:
        if scale in SECOND_SCALES or (scale == "response" and _mean_uses_second(family)):
            raise InputError(
                "the model was fitted with a dispersion matrix: pass dispersion= for the new rows"
            )
        count = rows.design.rows if rows.kept is None else len(rows.kept)
        dispersion = np.zeros((count, len(second.columns)))
    return model.layout.join(second.attach(rows, dispersion))


def _mean_uses_second(family: Family) -> bool:
    return shape.is_paired(family) and not family.code.first_is_mean


def _linear(model: Model, scale: str) -> slice | None:
    """The predictors that a scale shows, if it shows any."""
    scales = SCALES + SECOND_SCALES * shape.is_paired(model.family)
    if scale not in scales:
        *others, last = map(repr, scales)
        raise InputError(f"scale must be {', '.join(others)} or {last}, not {scale!r}")
    first = slice(None if model.layout.free is None else 1)
    return {"link": first, "dispersion": slice(1, 2)}.get(scale)


@np.errstate(all="ignore")
def predict(model: Model, rows: Rows, scale: str) -> Floats:
    """The means, variances or linear predictors (outputs, rows)."""
    if (shown := _linear(model, scale)) is not None:
        return model.eta(rows, apart=model.layout.free is not None)[shown]
    family, eta = model.family, model.eta(rows)
    if scale == "variance" and shape.is_paired(family):
        return family.variance(shape.bounded(family, eta))[None]
    return model.mean(eta)


@np.errstate(all="ignore")
def with_errors(model: Model, rows: Rows, scale: str, level: float) -> dict[str, Floats]:
    """Each prediction with its standard error and confidence interval, all (outputs, rows)."""
    family, estimate, eta = model.family, predict(model, rows, scale), model.eta(rows)
    spans = np.array([-1, 1]) * critical_value(level, model.df_tests)
    if scale == "variance":
        raise InputError("se=True is not available for scale='variance': use scale='dispersion'")
    if (shown := _linear(model, scale)) is not None:
        se = np.where(np.isfinite(estimate), _link_errors(model, rows)[shown], np.nan)
        ends = [estimate + span * se for span in spans]
    elif shape.is_categorical(family):
        # Map an interval of each class's log odds, so that it stays within 0 and 1.
        certain = (
            ~np.isfinite(eta)
            if model.layout.free is None
            else np.isinf(eta).any(axis=0) & (estimate % 1 == 0)
        )
        se = np.where(certain, np.nan, _mean_errors(model, rows, eta))
        ends = list(limits_between((0.0, 1.0), estimate, se, model.df_tests, level))
    elif _mean_uses_second(family):
        se = np.where(np.isfinite(eta).all(axis=0), _mean_errors(model, rows, eta), np.nan)
        ends = [estimate + span * se for span in spans]
    else:  # Likewise, map the interval of η.
        se = np.where(np.isfinite(eta[:1]), _link_errors(model, rows)[:1], np.nan)
        moved = (np.vstack([eta[:1] + span * se, eta[1:]]) for span in spans)
        ends = [model.mean(shape.bounded(family, end)) for end in moved]
        se = se * np.abs(model.mean_jacobian(eta)[:, 0])
    return {"estimate": estimate, "se": se, "lower": np.minimum(*ends), "upper": np.maximum(*ends)}


def _link_errors(model: Model, rows: Rows) -> Floats:
    fitted, root = model.estimate.fitted, model.root("a standard error")
    variance = np.zeros((model.family.predictors, rows.design.rows))
    for k, block in zip(fitted, np.split(root, len(fitted)), strict=True):
        variance[k] = row_variances(rows.design, block)
    return np.sqrt(variance)


def _mean_errors(model: Model, rows: Rows, eta: Floats) -> Floats:
    """The standard errors of means that depend on several predictors."""
    design, fitted, root = rows.design, model.estimate.fitted, model.root("a standard error")
    # For each of the covariance's independent directions, how far the coefficients move.
    moves = root.T.reshape(root.shape[1] * len(fitted), design.columns)
    means = 1 if model.outcomes is None else len(model.outcomes)
    variance, step = np.zeros((means, design.rows)), max(1, CHUNK_ENTRIES // max(len(moves), 1))
    for start in range(0, design.rows, step):
        at = slice(start, min(start + step, design.rows))
        change = design.times(moves, at.start, at.stop).reshape(
            root.shape[1], len(fitted), at.stop - start
        )
        jacobian = model.mean_jacobian(eta[:, at])[:, fitted]
        change = np.einsum("mki,dki->dmi", jacobian, change)
        variance[:, at] = np.einsum("dmi,dmi->mi", change, change)
    return np.sqrt(variance)
