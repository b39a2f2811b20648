"""The fitted distribution of each row, from scipy.stats, for simulation and quantile residuals."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats

from glmkit.aliases import Floats
from glmkit.errors import InputError
from glmkit.families.shape import is_paired
from glmkit.model import Model, Training

WHOLE = 1e-8  # A count this near an integer is one.
POISSON_THETA = 1e8  # times the mean. SciPy needs θ / (θ + mean) to stay clear of 1.


class Law:
    """Like a frozen distribution of SciPy's, which takes longer to build than to draw from."""

    def __init__(self, dist: Any, *shapes: Any, **scale: Any) -> None:
        self.dist, self.shapes, self.scale = dist, shapes, scale

    def cdf(self, y: Floats) -> Floats:
        return self.dist.cdf(y, *self.shapes, **self.scale)

    def sf(self, y: Floats) -> Floats:
        return self.dist.sf(y, *self.shapes, **self.scale)

    def pmf(self, y: Floats) -> Any:
        return self.dist.pmf(y, *self.shapes, **self.scale)

    def rvs(self, size: tuple[int, int], random_state: np.random.Generator) -> Any:
        return self.dist.rvs(*self.shapes, **self.scale, size=size, random_state=random_state)


class _Coin(Law):
    """SciPy draws these as binomials, which is several times slower."""

    def rvs(self, size: tuple[int, int], random_state: np.random.Generator) -> Any:
        return random_state.random(size) < self.shapes[0]


# SciPy's spelling of each family. A row of weight w is the average of w observations, so for counts
# this is the distribution of their total, and otherwise w is the weight over the dispersion.
_SPELLINGS: dict[str, Callable[..., Law]] = {
    "gaussian": lambda mean, w: Law(stats.norm, mean, w**-0.5),
    "gamma": lambda mean, w: Law(stats.gamma, w, scale=mean / w),
    "exponential": lambda mean, w: Law(stats.gamma, w, scale=mean / w),
    "inverse_gaussian": lambda mean, w: Law(stats.invgauss, mean / w, scale=w),
    "bernoulli": lambda mean, w: _Coin(stats.bernoulli, mean),
    "binomial": lambda mean, w: Law(
        stats.binom, whole("each row's trials", w).astype(np.int64), mean
    ),
    "poisson": lambda mean, w: Law(stats.poisson, w * mean),
    "negative_binomial": lambda mean, w, theta: _negative_binomial(w * mean, w * theta),
    "geometric": lambda mean, w: Law(stats.nbinom, w, 1 / (1 + mean)),
    "beta": lambda mean, w, precision: Law(stats.beta, mean * precision, (1 - mean) * precision),
}


def _negative_binomial(mean: Floats, theta: Floats) -> Law:
    theta = np.where(mean > 0, np.minimum(theta, POISSON_THETA * mean), 1.0)
    return Law(stats.nbinom, theta, theta / (theta + mean))


def whole(name: str, values: Floats) -> Floats:
    counts = np.rint(values)
    if (odd := np.abs(values - counts) > WHOLE * np.maximum(counts, 1)).any():
        raise InputError(
            f"this needs {name} to be a whole number, but one is {values[odd][0]:.12g}"
        )
    return counts


def fitted(
    model: Model, training: Training, eta: Floats, present: Any
) -> tuple[Law, Floats | float]:
    """The distribution of the `present` rows, and what y is multiplied by to follow it."""
    family = model.family
    if not (family.builtin and family.name in _SPELLINGS):
        raise InputError(f"scipy.stats has no distribution for the {family.name} family")
    if not model.dispersion > 0:
        raise InputError(f"this needs a positive dispersion, but the fit's is {model.dispersion}")
    w = training.observations.trials[present] / model.dispersion
    # A label is one observation, and so is a row whose weight multiplied its whole log density.
    if training.has_labels or model.theta is not None or is_paired(family):
        w = np.ones(len(w))
    second: list[Any] = list(family.constants.values())
    if is_paired(family) and family.weights_divide:
        w = np.exp(-eta[1, present])
    elif is_paired(family):
        second = [np.exp(eta[1, present])]
    law = _SPELLINGS[family.name](model.mean(eta)[0, present], w, *second)
    return law, w if hasattr(law.dist, "pmf") else 1.0
