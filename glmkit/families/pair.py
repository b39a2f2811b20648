"""A family with two linear predictors, each of which sets one of the density's parameters."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glmkit.aliases import Floats
from glmkit.families import numerical
from glmkit.families.base import Family, SeveralPredictors
from glmkit.kernels.kernel import kernel
from glmkit.kernels.records import PairCode, PairLinkCode, Range

# The rows of the generated `moments`.
MEAN, SLOPES, VARIANCE, PARAMETERS = 0, slice(1, 3), 3, slice(4, 6)
# Starting values come from about this many rows, evenly spaced.
START_ROWS = 2048
# The search for them ends when a step gains less than this share of a unit of loss a row.
START_GAIN, START_STEPS = 1e-4, 40

NARROW = 1e-5  # a variance over the squared mean


@dataclass(frozen=True, eq=False)
class PairFamily(SeveralPredictors):
    """`eta_range` is that of the first predictor. The loss is `log_base` less the log density.

    Attributes
    ----------
    parameter_names
        The density's parameters, in the order of the predictors that set them.
    weights_divide
        Whether the second predictor is a log dispersion, on which a prior weight w is an offset of
        −log w.
    single
        For a built-in family, gives its one-predictor form at a value of the second parameter.
    """

    code: PairCode = field(repr=False)
    link_code: PairLinkCode = field(repr=False)
    single: Callable[[float], Family] | None = field(repr=False)

    @property
    def parameter_names(self) -> tuple[str, str]:
        return self.code.parameters

    @property
    def weights_divide(self) -> bool:
        return self.code.weights_divide

    @property
    def expected_is_exact(self) -> bool:
        return self.code.expected_is_exact

    def fixed(self, value: float) -> Family:
        """The one-predictor family that has the second parameter as a constant, at this value."""
        if self.single is None:
            raise ValueError(f"the {self.name} family has no form with one predictor")
        return self.single(value)

    def log_base(self, y: Floats) -> Floats:
        """The term in y alone that the loss leaves out of the log density."""
        return self.evaluate(kernel(self.code.log_base, 1, 2), np.zeros((2, len(y))), y)[0]

    def unsupported(self, y: Floats) -> tuple[int, Range] | None:
        return numerical.first_outside(self.code.support, y, self._can_fit)

    def _can_fit(self, response: float) -> bool:
        y = np.array([response])
        loss = self.evaluate(self.score, np.c_[list(self.link_code.interior)], y)[0]
        return bool(np.isfinite([loss, self.log_base(y)]).all())

    def recession(self, y: Floats) -> NDArray[np.int8]:
        return self.fixed(1.0).recession(y) if self.single else np.zeros(len(y), np.int8)

    def _moments(self, eta: Floats) -> Floats:
        return self.evaluate(kernel(self.link_code.moments, PARAMETERS.stop, 2), eta, eta[0])

    def _response(self, eta: Floats) -> Floats:
        """E[y], its slopes and Var[y]: by quadrature where they have no closed form."""
        return self._moments(eta) if self.code.closed_moments else self._integrated(eta)

    def _integrated(self, eta: Floats) -> Floats:
        def log_density(at: Floats, y: Floats) -> tuple[Floats, Floats]:
            score = self.evaluate(self.score, at, y)
            return self.log_base(y) - score[0], np.vstack([-score[1:], y])

        return numerical.mean_and_covariances(log_density, eta, self.code.support)

    def mean(self, eta: Floats, dispersion: float = 1.0) -> Floats:
        return np.where(np.isnan(eta[:1]), np.nan, self._response(eta)[MEAN])

    def mean_gradient(self, eta: Floats) -> Floats:
        """The slope of E[y] in each predictor."""
        return self._response(eta)[SLOPES]

    def variance(self, eta: Floats) -> Floats:
        """Var[y]."""
        moments = self._response(eta)
        variance = moments[VARIANCE]
        # A closed form may be E[y²] − E[y]², which cancels for a narrow density.
        narrow = variance < NARROW * moments[MEAN] ** 2
        if self.code.closed_moments and not self.builtin and narrow.any():
            variance[narrow] = self._integrated(eta[:, narrow])[VARIANCE]
        return variance

    def parameters(self, eta: Floats) -> dict[str, Floats]:
        return dict(zip(self.parameter_names, self._moments(eta)[PARAMETERS], strict=True))

    def starts(self, y: Floats, weights: Floats | None) -> Floats:
        """Valid constant predictors near the best ones, by Fisher scoring on a sample of rows."""
        eta, free = np.array(self.link_code.interior), [0, 1]
        if self.code.first_is_mean:
            eta[0], free = self._inverse.roughly(float(np.average(y, weights=weights))), [1]
        rows = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
        rows = rows[:: 1 + len(rows) // START_ROWS]
        y, shares = y[rows], np.ones(len(rows)) if weights is None else weights[rows]
        shares = shares / shares.sum()

        def score(at: Floats) -> Floats:
            return self.evaluate(self.score, np.repeat(at[:, None], len(y), 1), y) @ shares

        with np.errstate(all="ignore"):
            for _ in range(START_STEPS):
                here = score(eta)
                information = self.evaluate(self.expected, eta[:, None], y[:1])[[[0, 1], [1, 2]], 0]
                step = _scoring_step(here[1:], information, free)
                promise = float(np.nan_to_num(-step @ here[1:]))
                moved = _along(lambda at: score(at)[0], eta, step, here[0], promise)
                if moved is eta:
                    break
                eta = moved
        return eta

    def eta_of_mean(self, target: float) -> float:
        """The first predictor that gives this E[y], or a valid one if none does."""
        found, inside = self._inverse.exactly(np.array([target]))
        return float(found[0]) if inside[0] else self.link_code.interior[0]

    @cached_property
    def _inverse(self) -> numerical.Inverse:
        """From E[y] to the first predictor."""
        first, second = self.link_code.interior

        def mean(eta: Floats) -> Floats:
            return self._moments(np.array([eta, np.full(len(eta), second)]))[MEAN]

        return numerical.Inverse(mean, self.eta_range, first)


def _scoring_step(gradient: Floats, information: Floats, free: list[int]) -> Floats:
    step, scale = np.zeros(2), np.sqrt(information.diagonal()[free])
    correlation = information[free][:, free] / scale / scale[:, None]
    if np.isfinite(correlation).all():
        inverse = np.linalg.pinv(correlation) if len(free) > 1 else correlation
        step[free] = -inverse @ (gradient[free] / scale) / scale
    return step


def _along(
    loss: Callable[[Floats], float], start: Floats, step: Floats, level: float, promise: float
) -> Floats:
    """The lowest of the points `start` + 2ᵏ·`step`, since a step can be far too long or short.

    `level` is the loss at the start, and `promise` is what the step would gain if it were linear.
    """
    best = start
    for factor in (0.5, 2.0):
        length, improved = (1.0, False) if factor < 1 else (factor, True)
        while length * promise > START_GAIN:
            found = loss(start + length * step)
            if -math.inf < found < level - START_GAIN:
                best, level, improved = start + length * step, found, True
            elif improved:
                break
            length *= factor
    return best


def pair_family(
    code: PairCode, link: str, single: Callable[[float], Family] | None = None, **origin: Any
) -> Family:
    """The family of a generated module under one of its links."""
    link_code = code.links[link]
    return PairFamily(
        name=code.name,
        link=link,
        constants=dict(code.fixed),
        constant_values=np.zeros(0),
        score=kernel(link_code.score, 3, 2),
        observed=kernel(link_code.observed, 3, 2),
        expected=kernel(link_code.expected, 3, 2),
        misfit=kernel(link_code.misfit, 2, 2),
        predictors=2,
        response="number",
        has_dispersion=False,
        has_likelihood=True,
        convex=False,
        quadratic=False,
        eta_range=link_code.eta_ranges[0],
        code=code,
        link_code=link_code,
        single=single,
        **origin,
    )
