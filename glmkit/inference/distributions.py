"""The fitted distribution of each row, from scipy.stats, for simulation and quantile residuals."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats

from glmkit.data.columns import Floats
from glmkit.errors import InputError
from glmkit.model import Model, Training

WHOLE = 1e-8  # A count this near an integer is one.

# SciPy's spelling of each family. A row of weight w is the average of w observations, so for counts
# this is the distribution of their total, and otherwise w is the weight over the dispersion.
_SPELLINGS: dict[str, Callable[..., Any]] = {
    "gaussian": lambda mean, w: stats.norm(mean, w**-0.5),
    "gamma": lambda mean, w: stats.gamma(w, scale=mean / w),
    "exponential": lambda mean, w: stats.gamma(w, scale=mean / w),
    "inverse_gaussian": lambda mean, w: stats.invgauss(mean / w, scale=w),
    "bernoulli": lambda mean, w: stats.bernoulli(mean),
    "binomial": lambda mean, w: stats.binom(whole("each row's trials", w).astype(np.int64), mean),
    "poisson": lambda mean, w: stats.poisson(w * mean),
    "negative_binomial": lambda mean, w, theta: stats.nbinom(w * theta, theta / (theta + mean)),
    "geometric": lambda mean, w: stats.nbinom(w, 1 / (1 + mean)),
}


def whole(name: str, values: Floats) -> Floats:
    counts = np.rint(values)
    if (odd := np.abs(values - counts) > WHOLE * np.maximum(counts, 1)).any():
        raise InputError(
            f"this needs {name} to be a whole number, but one is {values[odd][0]:.12g}"
        )
    return counts


def fitted(
    model: Model, training: Training, mean: Floats, present: Any
) -> tuple[Any, Floats | float]:
    """The distribution of the `present` rows, and what y is multiplied by to follow it."""
    family = model.family
    if not (family.builtin and family.name in _SPELLINGS):
        raise InputError(f"scipy.stats has no distribution for the {family.name} family")
    if not model.dispersion > 0:
        raise InputError(f"this needs a positive dispersion, but the fit's is {model.dispersion}")
    w = training.observations.trials[present] / model.dispersion
    if training.has_labels:  # A label is one observation, whatever its weight.
        w = np.ones(len(w))
    law = _SPELLINGS[family.name](mean[present], w, **family.constants)
    return law, w if hasattr(law.dist, "pmf") else 1.0
