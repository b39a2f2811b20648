"""The shape of a family's loss in its predictors: where it is least, and where it levels off."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glmkit.families.base import Family
from glmkit.kernels.kernel import Floats

RAREST_SHARE = 1e-12  # stands in for a class that no row has


class Cone(NamedTuple):
    """Each row's margins: combinations of its predictors that decide whether its loss has a limit.

    The loss never rises along a direction that grows those marked `grows`, and holds the others.
    """

    kind: NDArray[np.integer]  # (rows,)
    margins: Floats  # (kinds, margins, predictors)
    grows: NDArray[np.bool_]  # (kinds, margins)


def recession_cone(family: Family, y: Floats) -> Cone:
    if family.response == "classes":  # A row's own class may pull away from each of the others.
        unit = np.eye(family.predictors)
        return Cone(y.astype(np.intp), unit[:, None] - unit, unit == 0)
    signs = np.array([-1.0, 1.0, 1.0]).reshape(3, 1, 1)
    return Cone(family.recession(y) + 1, signs, np.array([[True], [False], [True]]))


def limit_eta(family: Family, eta: Floats, drift: Floats, loose: Floats, zero: float) -> Floats:
    """The limit of η + t·drift, and NaN where `loose` shows that it is not determined."""
    if family.response == "classes":  # Only the classes that keep up with the leader remain.
        leading = drift >= drift.max(axis=0) - zero
        spread = np.where(leading, loose, -np.inf).max(axis=0) - np.where(
            leading, loose, np.inf
        ).min(axis=0)
        return np.where(spread > zero, np.nan, np.where(leading, eta, -np.inf))
    return np.where(
        np.abs(drift) > zero, drift * np.inf, np.where(np.abs(loose) > zero, np.nan, eta)
    )


def null_eta(
    family: Family, y: Floats, weights: Floats | None, fitted: NDArray[np.int64]
) -> Floats:
    """The best constant predictors (predictors,), or valid ones if there are none."""
    if family.response == "classes":
        counts = np.bincount(y.astype(np.intp), weights, family.predictors)
        eta = np.log(np.maximum(counts / counts.sum(), RAREST_SHARE))
        return eta - np.delete(eta, fitted).sum()
    statistic = family.statistic(y)
    if weights is None:
        return np.array([family.start(statistic.sum() / len(y))])
    total = statistic @ weights
    if not np.isfinite(total):  # A row without weight may hold anything.
        total = statistic[weights > 0] @ weights[weights > 0]
    return np.array([family.start(total / weights.sum())])


def mean_jacobian(family: Family, eta: Floats, dispersion: float) -> Floats:
    """The derivatives (means, predictors, rows) of `family.mean`, which are 0 in a limit."""
    if family.response != "classes":
        return np.where(np.isinf(eta), 0.0, family.mean_slope(eta, dispersion))[None]
    # Under the canonical link these are the curvature.
    curvature = family.evaluate(family.expected, eta, np.zeros(eta.shape[1]))
    order = np.arange(len(eta))
    later, earlier = np.maximum(order, order[:, None]), np.minimum(order, order[:, None])
    return curvature[later * (later + 1) // 2 + earlier]
