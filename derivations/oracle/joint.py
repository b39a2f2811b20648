"""The oracle for kernels of several predictors: a loss as written, differenced in mpmath.

An error is counted in ulps of |f| + Σₖ (1 + |ηₖ|)·|∂f/∂ηₖ|, the scale for one predictor summed
over all of them.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import mpmath as mp
import numpy as np
import sympy as sp

from derivations.catalog import Distribution
from derivations.domain import ends, onto, points
from derivations.errors import DerivationError
from derivations.evaluate import numeric
from derivations.links import ETA
from derivations.oracle import accuracy
from derivations.oracle.accuracy import Error, Evaluate
from derivations.oracle.scalar import (
    AGREEMENT,
    OFF_CENTRE,
    STEP,
    TINY,
    Exact,
    dither,
    from_either_tail,
)

# Forward differences with this relative step are exact to about 2⁻⁹⁶ of the scale.
JOINT_STEP = STEP**2
# Working precisions in bits, in close pairs, since it takes two to agree.
PRECISIONS = (512, 640, 1024, 1152, 1664, 1792, 3072, 3200, 6144, 6272)
# Kernels multiply up to six parameters together, so each must stay within e^±this of its ends.
PAIR_REACH = 100.0
# Predictors are drawn this many times over, so that enough are left within that reach.
SURPLUS = 8

# Exact values by name, each with its sensitivity.
Quantities = dict[str, tuple[Exact, Any]]
Loss = Callable[..., Any]
# From the values, gradients and Hessians of some losses, to named quantities.
Summary = Callable[[Exact, Exact, Exact], Mapping[str, Exact]]


def differences(losses: Sequence[Loss], eta: Sequence[float], summary: Summary) -> Quantities:
    """Quantities made from losses and their derivatives, at a precision that settles them."""
    previous = None
    for bits in PRECISIONS:
        with mp.workprec(bits):
            try:
                current = _at_precision(losses, eta, summary)
            except ZeroDivisionError:
                current = None
            if previous and current and all(_settled(previous[k], current[k]) for k in current):
                return current
        previous = current
    raise DerivationError(f"cannot evaluate the density at eta = {list(eta)!r} to any precision")


def _at_precision(losses: Sequence[Loss], eta: Sequence[float], summary: Summary) -> Quantities:
    axes = range(len(eta))
    steps = [mp.ldexp(JOINT_STEP, math.frexp(min(1.0, abs(x) or 1.0))[1]) for x in eta]
    lattice = [m for n in range(4) for m in itertools.combinations_with_replacement(axes, n)]
    # Half a step beside η, where the density as written may be 0/0.
    places = [[eta[k] + (moves.count(k) + 0.5) * steps[k] for k in axes] for moves in lattice]
    values = np.array([[loss(*place) for loss in losses] for place in places])
    table = dict(zip(lattice, values + dither(values), strict=True))

    def derivative(moves: tuple[int, ...], *by: int) -> Exact:
        if not by:
            return table[tuple(sorted(moves))]
        return (derivative((*moves, by[0]), *by[1:]) - derivative(moves, *by[1:])) / steps[by[0]]

    def quantities(*moves: int) -> Mapping[str, Exact]:
        hessian = [derivative(moves, a, b) for a in axes for b in range(a + 1)]
        gradient = [derivative(moves, a) for a in axes]
        return summary(derivative(moves), np.array(gradient), np.array(hessian))

    here, beside = quantities(), [quantities(k) for k in axes]
    return {
        name: (
            value,
            sum(abs(beside[k][name] - value) / steps[k] * (1 + abs(eta[k])) for k in axes),
        )
        for name, value in here.items()
    }


def _settled(old: tuple[Exact, Exact], new: tuple[Exact, Exact]) -> bool:
    gaps = abs(new[0] - old[0]) + STEP * abs(new[1] - old[1])
    sizes = abs(new[0]) + new[1] + TINY
    return all(gap <= AGREEMENT * size for gap, size in zip(gaps.flat, sizes.flat, strict=True))


def compare(
    exact: Quantities, computed: Mapping[str, np.ndarray], eta: Sequence[float], ys: Sequence[Any]
) -> Iterable[tuple[str, Error]]:
    """The error of each entry. The last axis of every array runs over the responses."""
    for name in filter(exact.__contains__, computed):
        wanted, sensitivity = exact[name]
        for index in np.ndindex(wanted.shape):
            # A fit steps back from an overflowed loss, and reads nothing else there.
            if abs(exact["loss"][0][index[-1]]) < accuracy.OVERFLOW:
                value = float(computed[name][index])
                size = accuracy.ulps(value, wanted[index], sensitivity[index])
                yield name, Error(size, list(eta), ys[index[-1]], value, float(wanted[index]))


@dataclass(frozen=True, eq=False)
class PairOracle:
    """A density of two parameters, each an expression in `links.ETA` of its own predictor.

    The loss is `log_base` less the log density. In an exponential family it is affine in T(y), so
    the expected curvature is that of the mixture of responses whose gradient is zero. Otherwise,
    the same holds for the first parameter alone, and the second's entry is left out.
    """

    entry: Distribution
    inverses: Sequence[sp.Expr]
    eta_ranges: Sequence[tuple[float, float]]
    log_base: sp.Expr
    is_exponential: bool

    def parameters(self, etas: Sequence[sp.Expr]) -> dict[sp.Symbol, sp.Expr]:
        """Each parameter, in the symbol for its predictor."""
        each = zip(self.entry.params, self.inverses, etas, strict=True)
        return {theta: inverse.xreplace({ETA: eta}) for theta, inverse, eta in each}

    @functools.cached_property
    def responses(self) -> list[float]:
        """Some values of y, of moderate size."""
        y = self.entry.y
        return sorted({float(point[y]) for point in points({y: self.entry.support})})

    @functools.cached_property
    def _functions(self) -> tuple[Any, ...]:
        y = self.entry.y
        links = [numeric(inverse, (ETA,)) for inverse in self.inverses]
        density = numeric(self.entry.density, (*self.entry.params, y))
        return links, density, numeric(sp.S(self.log_base), (y,))

    def _loss(self, y: float, *eta: Any) -> Any:
        links, density, log_base = self._functions
        thetas = (link(x) for link, x in zip(links, eta, strict=True))
        return mp.re(log_base(mp.mpf(y)) - mp.log(density(*thetas, mp.mpf(y))))

    def _at(self, eta: Sequence[float], ys: Sequence[float], orthogonal: bool) -> Quantities:
        anchors = [self.responses[k] for k in (0, len(self.responses) // 2, -1)]
        losses = [functools.partial(self._loss, y) for y in (*anchors, *ys)]
        return differences(losses, eta, functools.partial(self._summary, orthogonal))

    @functools.cached_property
    def _is_orthogonal(self) -> bool:
        """Whether the mixed information is zero, which differences show only to their own error."""
        spans = (sp.Interval.open(*span) for span in self.eta_ranges)
        eta = [float(onto(span, OFF_CENTRE**50)) for span in spans]
        own, mixed = self._at(eta, self.responses[:1], orthogonal=False)["expected"][0][:2, 0]
        return bool(abs(mixed) < AGREEMENT * own)

    def _summary(
        self, orthogonal: bool, loss: Exact, gradient: Exact, hessian: Exact
    ) -> Mapping[str, Exact]:
        other = gradient[1, :3] if self.is_exponential else np.array([0, 0, 1], object)
        shares = np.cross(gradient[0, :3], other)
        expected = hessian[:, :3] @ shares / shares.sum()
        expected[1] *= not orthogonal
        expected = np.repeat(expected[: 2 + self.is_exponential, None], len(loss) - 3, axis=1)
        found = {"loss": loss, "gradient": gradient, "observed": hessian, "deviance": 2 * loss}
        return {name: values[..., 3:] for name, values in found.items()} | {"expected": expected}

    def errors(
        self, evaluate: Evaluate, etas: Iterable[Sequence[float]], ys: Sequence[float]
    ) -> dict[str, Error]:
        """The worst error of each quantity that `evaluate` returns, over every η with every y."""
        found: list[tuple[str, Error]] = []
        for eta in etas:
            computed = evaluate(np.repeat(np.c_[list(eta)], len(ys), axis=1), np.array(ys))
            found += compare(self._at(eta, ys, self._is_orthogonal), computed, eta, ys)
        return accuracy.worst(found)

    def sample(self, reach: float, count: int, generator: np.random.Generator) -> list[list[float]]:
        """Valid pairs of predictors at every scale, at which both parameters are within reach."""
        columns = []
        for link, values, span in zip(
            self._functions[0], self.entry.params.values(), self.eta_ranges, strict=True
        ):
            limits = [float(end) for end in ends(values) if end.is_finite]
            with mp.workprec(PRECISIONS[0]):
                drawn = accuracy.sample_etas(span, reach, SURPLUS * count, generator).tolist()
                gaps = [[abs(link(mp.mpf(x)) - end) for end in limits] for x in drawn]
                kept = [all(abs(mp.log(gap)) <= PAIR_REACH for gap in each) for each in gaps]
            columns.append(list(itertools.compress(drawn, kept))[:count])
        return [list(pair) for pair in zip(*columns, strict=False)]

    def quick_check(self, evaluate: Evaluate) -> None:
        """Raise `DerivationError`, saying where, unless the kernels are right near the origin."""
        generator = np.random.default_rng(0)
        etas = self.sample(accuracy.QUICK_PAIR_REACH, accuracy.QUICK_POINTS // 2, generator)
        ys = accuracy.sample_responses(self.entry.support, generator)
        inner = [y for y in ys if mp.isfinite(_or_nan(self._loss, y, *map(mp.mpf, etas[0])))]
        accuracy.require_accurate(self.errors(evaluate, etas, inner), self.entry.name)


def _or_nan(function: Loss, *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except (ZeroDivisionError, ValueError):
        return mp.nan


def between_cuts(inverse: sp.Expr, eta: float, low: float | None, high: float | None) -> Quantities:
    """An ordered class with these cuts, or None for no cut. Derivatives are in η and each cut."""
    cuts = {side: cut for side, cut in ((-1, low), (1, high)) if cut is not None}
    symbols = sp.symbols(f"z:{len(cuts)}")
    mass = sp.S(int(high is None))
    for z, (side, cut) in zip(symbols, cuts.items(), strict=True):
        mass += side * from_either_tail(inverse)[cut > eta].xreplace({ETA: z})
    probability = numeric(mass, symbols)

    def loss(predictor: Any, *own: Any) -> Any:
        return -mp.log(probability(*(cut - predictor for cut in own)))

    def summary(value: Exact, gradient: Exact, hessian: Exact) -> Mapping[str, Exact]:
        found = {"loss": value, "gradient": gradient, "observed": hessian, "deviance": 2 * value}
        return found | {"mean": np.array([mp.exp(-value[0])])}

    return differences([loss], [eta, *cuts.values()], summary)
