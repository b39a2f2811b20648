"""The fitted distribution of each row, from scipy.stats, for simulation and quantile residuals."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats

from glmkit.data.columns import Floats
from glmkit.errors import InputError
from glmkit.model import Model
from glmkit.observations import Observations

WHOLE = 1e-8  # A count this near an integer is one.

# SciPy's spelling of each family, from its mean, the row's precision and the family's constants.
_SPELLINGS: dict[str, Callable[..., Any]] = {
    "gaussian": lambda mean, precision: stats.norm(mean, precision**-0.5),
    "bernoulli": lambda mean, precision: stats.bernoulli(mean),
    "binomial": lambda mean, precision: stats.binom(whole("the trials", precision), mean),
    "poisson": lambda mean, precision: stats.poisson(mean),
    "gamma": lambda mean, precision: stats.gamma(precision, scale=mean / precision),
    "exponential": lambda mean, precision: stats.expon(scale=mean),
    "inverse_gaussian": lambda mean, precision: stats.invgauss(mean / precision, scale=precision),
    "negative_binomial": lambda mean, precision, theta: stats.nbinom(theta, theta / (theta + mean)),
    "geometric": lambda mean, precision: stats.nbinom(1, 1 / (1 + mean)),
}


def whole(name: str, values: Floats) -> Floats:
    counts = np.rint(values)
    if (odd := np.abs(values - counts) > WHOLE * np.maximum(counts, 1)).any():
        raise InputError(f"this needs {name} to be whole numbers, but one is {values[odd][0]:.12g}")
    return counts


def fitted(
    model: Model, observations: Observations, mean: Floats, present: Any
) -> tuple[Any, Floats | float]:
    """The distribution of the `present` rows, and what y is multiplied by to follow it."""
    family = model.family
    if not (family.builtin and family.name in _SPELLINGS):
        raise InputError(f"scipy.stats has no distribution for the {family.name} family")
    counted = family.response == "proportion"
    precision = (observations.trials if counted else observations.single_weights)[present]
    distribution = _SPELLINGS[family.name](
        mean[present], precision / model.dispersion, **family.constants
    )
    return distribution, precision if counted else 1.0
