"""How a family uses its predictors, and the starts, ranges and slopes that follow from that.

There are four shapes: one predictor; a pair, of which the second sets the spread; a predictor for
each class; and one predictor with a cut between each two ordered classes.
"""

from typing import TypeGuard

import numpy as np
from numpy.typing import NDArray

from glmkit.aliases import Floats
from glmkit.families.base import Family
from glmkit.families.classes import OrderedFamily
from glmkit.families.pair import PairFamily
from glmkit.families.scalar import ScalarFamily

RAREST_SHARE = 1e-12  # stands in for a class that no row has
# What stands for an infinite η in a pair's kernels, whose exponentials must not overflow.
FAR_PAIRED = 60.0


def is_categorical(family: Family) -> bool:
    """Whether the response is one of several classes, each with its own probability."""
    return family.response in ("classes", "ordered")


def has_labels(family: Family) -> bool:
    """A label's best fit has no loss, so its deviance needs no kernel of its own."""
    return family.response == "binary" or is_categorical(family)


def is_paired(family: Family) -> TypeGuard[PairFamily]:
    """Whether the response is a number whose density has a second predictor."""
    return family.predictors > 1 and isinstance(family, PairFamily)


def bounded(family: Family, eta: Floats) -> Floats:
    """Predictors that kernels can take. Those on the edge of the range may round to beyond it."""
    if not is_paired(family):
        return np.clip(eta, *family.eta_range)
    second = np.where(np.isinf(eta[1]), np.copysign(FAR_PAIRED, eta[1]), eta[1])
    return np.stack([np.clip(eta[0], *family.eta_range), second])


def null_eta(
    family: Family, y: Floats, weights: Floats | None, fitted: NDArray[np.int64]
) -> Floats:
    """Constant predictors (predictors,) at or near the best, or valid ones if there are none."""
    if is_categorical(family):
        counts = np.bincount(y.astype(np.intp), weights, family.predictors)
        shares = np.maximum(counts / counts.sum(), RAREST_SHARE)
        if isinstance(family, OrderedFamily):
            return np.append(0.0, family.cuts(shares.cumsum()[:-1] / shares.sum()))
        return np.log(shares) - np.log(np.delete(shares, fitted)).sum()
    if is_paired(family):
        return family.starts(y if weights is None else np.where(weights > 0, y, 0.0), weights)
    statistic = family.statistic(y)
    if weights is None:
        return np.array([family.rough_start(float(np.add.reduce(statistic)) / len(y))])
    total = statistic @ weights
    if not np.isfinite(total):  # A row without weight may hold anything.
        total = statistic[weights > 0] @ weights[weights > 0]
    return np.array([family.rough_start(total / weights.sum())])


def mean_ends(family: Family) -> tuple[float, float]:
    """The ends of the support, between which every mean lies."""
    if isinstance(family, ScalarFamily | PairFamily):
        return family.code.support.low, family.code.support.high
    return 0.0, 1.0


def mean_jacobian(family: Family, eta: Floats, dispersion: float) -> Floats:
    """The derivatives (means, predictors, rows) of `family.mean`, which are 0 in a limit."""
    if family.response == "classes":  # Under the canonical link these are the curvature.
        curvature = family.evaluate(family.expected, eta, np.zeros(eta.shape[1]))
        order = np.arange(len(eta))
        later, earlier = np.maximum(order, order[:, None]), np.minimum(order, order[:, None])
        return curvature[later * (later + 1) // 2 + earlier]
    if isinstance(family, OrderedFamily):
        return family.mean_jacobian(eta)
    if is_paired(family):
        return np.where(np.isinf(eta[0]), 0.0, family.mean_gradient(bounded(family, eta)))[None]
    return np.where(np.isinf(eta), 0.0, family.mean_slope(eta, dispersion))[None]
