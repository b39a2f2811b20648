"""The oracle for a family with one predictor: its density as written, differenced in mpmath.

Nothing here is derived or rewritten, so it cannot share a mistake with the generator. The loss is
−log f at the parameter that the inverse link gives, and its derivatives are differences at a
precision that grows until two evaluations agree. Two facts about exponential families supply the
rest: the loss at any y is a fixed mixture of the losses at two responses, and the gradient has
mean zero.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

import mpmath as mp
import numpy as np
import sympy as sp
from sympy.utilities.lambdify import implemented_function

from derivations.catalog import Distribution, ScalarEntry
from derivations.domain import onto, points
from derivations.errors import DerivationError
from derivations.evaluate import numeric
from derivations.links import ETA, Phi

QUANTITIES = ("loss", "gradient", "observed", "expected", "mean", "deviance", "pearson")

# Central differences with this relative step are exact to about 2⁻⁹⁶.
STEP = 2.0**-48
# At η = 0 a function and its slope may both vanish, so the step there is this much smaller.
STEP_AT_ZERO = 2.0**-8
# Two precisions must agree this well, which is 1/4096 of an ulp.
AGREEMENT = 2.0**-64
# Precisions are multiples of this, since mpmath builds tables anew for each.
BITS_STEP = 128
# Enough to resolve the smallest float64 beside the square of the largest, twice over.
MOST_BITS = 12_000
FLOAT_BITS = 2200  # From the smallest float64 to the largest.
TINY, HUGE = np.finfo(float).tiny, np.finfo(float).max
# The search for a saturated fit ends e^±1024 from the ends of the parameter's range.
SATURATION_STRIDES = tuple(2**k for k in range(11))
# A density may be 0/0 at a round value of its parameter, so the search starts beside the middle.
OFF_CENTRE = sp.Rational(1013, 1009)

# An object array of mpmath numbers.
Exact = np.ndarray

# Φ is slow at high precision, and each evaluation of a density asks for the same value again.
_ncdf = lru_cache(maxsize=4)(lambda x, bits: mp.ncdf(x))
_PHI = implemented_function("remembered_Phi", lambda x: _ncdf(x, mp.mp.prec))


class Oracle:
    """A scalar family under one link, at given constants.

    `parameter` is the density's parameter as an expression in `links.ETA`. `constants` gives a
    number to every other symbol but y, the dispersion's included. The loss is defined up to a
    term in y alone: that term is chosen so that it equals `loss`, in θ and y, at one fixed θ.

    Examples
    --------
    >>> from derivations.catalog import CATALOG
    >>> oracle = Oracle(CATALOG["poisson"], sp.exp(ETA), {}, (-math.inf, math.inf))
    >>> values, _ = oracle.at(0.0, [3.0])
    >>> round(float(values[QUANTITIES.index("gradient"), 0]), 12)
    -2.0
    """

    def __init__(
        self,
        entry: ScalarEntry,
        parameter: sp.Expr,
        constants: Mapping[sp.Symbol, Any],
        eta_range: tuple[float, float],
        loss: sp.Expr | None = None,
    ) -> None:
        exact = {symbol: sp.Rational(float(number)) for symbol, number in constants.items()}
        ((theta, values),) = entry.params.items()
        self.eta_range = eta_range
        self._pole_at_zero = parameter.xreplace({ETA: sp.S.Zero}).has(sp.zoo)
        self.support = entry.support.subs(exact)
        self.constants = exact
        self._numbers = [mp.mpf(float(number)) for number in exact.values()]
        written = as_written(entry, exact)
        self._is_density = isinstance(entry, Distribution)

        def function(argument: sp.Symbol, at: sp.Expr) -> Callable[..., Any]:
            return numeric(written.xreplace({theta: at}), (argument, entry.y, *exact))

        self._of_eta = [function(ETA, side) for side in from_either_tail(parameter)]
        self._of_position = function(ETA, onto(values.subs(exact), OFF_CENTRE * sp.exp(ETA)))
        fixed = {theta: onto(values.subs(exact), OFF_CENTRE)}
        self._pinned = None if loss is None else numeric(loss.xreplace(fixed), (entry.y,))
        self._level = cache(self._find_level)
        drawn = sorted({float(point[entry.y]) for point in points({entry.y: self.support})})
        self.responses, self._anchors = drawn, (drawn[0], drawn[-1])
        self._share, self._saturated = cache(self._find_share), cache(self._find_saturated)

    @property
    def knows_mean(self) -> bool:
        """Whether T(y) is linear in y. If not, the `mean` row is not E[y]."""
        low, high = self._anchors
        shares = [(self._share(y, BITS_STEP), (y - low) / (high - low)) for y in self.responses]
        return all(math.isclose(share, linear, abs_tol=1e-12) for share, linear in shares)

    def admits(self, eta: float) -> bool:
        """Whether the link gives a parameter at this η."""
        return self.eta_range[0] < eta < self.eta_range[1] and not (eta == 0 and self._pole_at_zero)

    def room(self, eta: float) -> float:
        """The distance to the nearer end of η's range, or 1 if it has no ends."""
        distance = min(abs(eta - end) for end in self.eta_range)
        return distance if math.isfinite(distance) else 1.0

    def at(self, eta: float, ys: Sequence[float], deviance: bool = True) -> tuple[Exact, Exact]:
        """The `QUANTITIES` and their slopes in η, each of shape (quantities, responses).

        The deviance is NaN if it is not asked for, or if there is no saturated fit.
        """
        step = (
            2.0 ** math.floor(math.log2(min(1.0, self.room(eta), abs(eta) or STEP_AT_ZERO))) * STEP
        )
        saturated = [self._saturated(y) if deviance else mp.nan for y in ys]
        # Tails lose about 1.44·|η| bits, and third differences three times the step's.
        bits = 80 - 3 * math.log2(step) + min(1.5 * abs(eta), FLOAT_BITS / 2)
        previous = None
        while bits < MOST_BITS:
            bits = math.ceil(bits / BITS_STEP) * BITS_STEP
            with mp.workprec(bits):
                # Far less than an ulp beside η, where the density as written may be 0/0.
                current = self._differences(mp.mpf(eta) + step * STEP, step, ys, saturated)
                if previous and current and _settled(previous, current, eta):
                    return current
            previous, bits = current, bits * (1.1 if previous is None and current else 1.4)
        raise DerivationError(f"cannot evaluate the density at eta = {eta!r} to any precision")

    def _evaluate(self, written: Callable[..., Any], x: Any, y: float) -> Any:
        """The loss. Its logarithm is taken here, where SymPy cannot rearrange it."""
        value = written(x, mp.mpf(y), *self._numbers)
        return -mp.re(mp.log(value) if self._is_density else value)

    def _mixture(self, losses: Sequence[Any], y: float) -> Any:
        share = self._share(y, mp.mp.prec)
        return (1 - share) * losses[0] + share * losses[1]

    def _find_share(self, y: float, bits: int) -> Any:
        """Where T(y) lies between the anchors' statistics, from how the loss responds to θ."""
        with mp.workprec(bits):
            low, high, own = (
                self._evaluate(self._of_position, mp.mpf(1), response)
                - self._evaluate(self._of_position, mp.mpf(0), response)
                for response in (*self._anchors, y)
            )
            return (own - low) / (high - low)

    def _find_level(self, y: float, bits: int) -> Any:
        """The term in y alone, by which the mixture of the anchors' losses is to be raised."""
        if self._pinned is None:
            return 0
        anchored = [self._evaluate(self._of_position, mp.mpf(0), a) for a in self._anchors]
        return mp.re(self._pinned(mp.mpf(y))) - self._mixture(anchored, y)

    def _differences(
        self, eta: Any, step: float, ys: Sequence[float], saturated: Sequence[Any]
    ) -> tuple[Exact, Exact] | None:
        """`at`, at the working precision; None if that is too low to give numbers."""
        written = self._of_eta[eta > 0]
        try:
            grid = [
                [self._evaluate(written, eta + i * step, y) for y in self._anchors]
                for i in (-1, 0, 1, 2)
            ]
            if not all(mp.isfinite(value) for row in grid for value in row):
                return None
            losses = np.array(grid) + dither(np.array(grid))
            here, beside = (self._stencil(losses[i : i + 3], step, ys, saturated) for i in (0, 1))
        except ZeroDivisionError:
            return None
        return here, (beside - here) / mp.mpf(step)

    def _stencil(
        self, losses: Exact, step: float, ys: Sequence[float], saturated: Sequence[Any]
    ) -> Exact:
        """The quantities at the middle of three values of η, from the anchors' losses there."""
        before, loss, after = losses
        gradient = (after - before) / (2 * step)
        observed = (after - 2 * loss + before) / step / step
        # The mixture of the anchors whose gradient is zero stands for the mean.
        balance = np.array([-gradient[1], gradient[0]]) / (gradient[0] - gradient[1])
        expected, mean = abs(mp.fdot(balance, observed)) + mp.eps, mp.fdot(balance, self._anchors)
        columns = []
        for y, least in zip(ys, saturated, strict=True):
            f, g, h = (self._mixture(pair, y) for pair in (loss, gradient, observed))
            loss_here = f + self._level(y, mp.mp.prec)
            columns.append([loss_here, g, h, expected, mean, 2 * (f - least), g * g / expected])
        return np.array(columns).T

    def _find_saturated(self, y: float) -> Any:
        """The least loss over the parameter's range, or its limit at an end."""

        def loss(t: Any) -> Any:
            at = [self._evaluate(self._of_position, mp.mpf(t), a) for a in self._anchors]
            return self._mixture(at, y)

        def slope(t: Any) -> Any:
            return loss(mp.mpf(t) + STEP**2) - loss(mp.mpf(t) - STEP**2)

        with mp.workprec(3 * BITS_STEP):
            downhill, near = (-1 if slope(0) > 0 else 1), 0
        for stride in SATURATION_STRIDES:
            with mp.workprec(BITS_STEP * (3 + stride // 32)):
                far = downhill * stride
                if downhill * slope(far) > mp.eps * (1 + abs(loss(far))) / STEP:
                    return loss(_root(slope, near, far))
                near = far
        with mp.workprec(2 * FLOAT_BITS):
            return _limit(*(loss(near + downhill * k) for k in range(3)))


def from_either_tail(inverse: sp.Expr) -> list[sp.Expr]:
    """An inverse link for η < 0, and for η > 0, where 1 − Φ(700) would need 100,000 digits."""
    return [inverse.replace(Phi, side) for side in (_PHI, lambda x: 1 - _PHI(-x))]


def as_written(entry: ScalarEntry, constants: Mapping[sp.Symbol, Any]) -> sp.Expr:
    """The density's factors that involve θ, or the quasi-likelihood ∫ (y − μ)/V(μ) dμ."""
    (theta,) = entry.params
    if isinstance(entry, Distribution):
        return entry.density.as_independent(theta, as_Add=False)[1]
    variance = entry.variance.subs(constants)
    return entry.y * sp.integrate(1 / variance, theta) - sp.integrate(theta / variance, theta)


def dither(losses: Exact) -> Exact:
    """Irregular errors in the last bit. Without them two precisions could agree on a lost term."""
    irregular = np.random.default_rng(mp.mp.prec).uniform(-8, 8, losses.shape).astype(object)
    return (1 + abs(losses)) * irregular * (+mp.eps)


def _settled(a: tuple[Exact, Exact], b: tuple[Exact, Exact], eta: float) -> bool:
    """Whether two evaluations agree, wherever float64 can hold the result."""
    values, slopes = b
    scale = abs(values) + (1 + abs(eta)) * abs(slopes)
    gaps = abs(values - a[0]) + STEP**0.5 * abs(slopes - a[1])
    return not any(
        gap > AGREEMENT * (size + TINY) and min(abs(old), abs(new)) < HUGE
        for gap, size, old, new in zip(gaps.flat, scale.flat, a[0].flat, values.flat, strict=True)
    )


def _root(function: Callable[[Any], Any], a: Any, b: Any) -> Any:
    """The root between a and b. Bisection first, since the function may grow exponentially."""
    positive = function(b) > 0
    while abs(b - a) > 1 / 64:
        middle = (a + b) / 2
        a, b = (a, middle) if (function(middle) > 0) == positive else (middle, b)
    return mp.findroot(lambda t: function(t) / STEP**2, (a, b), tol=STEP**2, verify=False)


def _limit(a: Any, b: Any, c: Any) -> Any:
    """The limit of a sequence that converges geometrically (Aitken's); NaN if it diverges."""
    if abs(c - b) < TINY * AGREEMENT:
        return c
    return c - (c - b) ** 2 / (c - 2 * b + a) if abs(c - b) < (1 - STEP) * abs(b - a) else mp.nan
