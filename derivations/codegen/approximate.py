"""The last resort: polynomials, fitted with mpmath where no rewrite of a formula is accurate.

A stretch that reaches an end of the range is tried first as c·log z + zᵏ·P(z), in a variable z that
vanishes at that end. A bounded stretch is P(η) or exp(P(η)). What does not fit is cut in two.
"""

import functools
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import mpmath as mp
import sympy as sp

from derivations.codegen.grid import Grid
from derivations.codegen.printing import source
from derivations.evaluate import ULP

Function = Callable[[Any], Any]
Fit = tuple[float, float, str]

NODES = 26
WORKING_BITS = 160
# Chebyshev terms are dropped while they add up to less than this share of the function's scale.
TRUNCATION = ULP / 2
# The powers in a polynomial may add up to this many times that scale, or rounding would show.
MOST_CANCELLATION = 4
# The behaviour at an end is read off at these values of z, and then checked by the fit itself.
FAR = (2.0**-72, 2.0**-80, 2.0**-88)
POWER_DENOMINATOR = 12
NEGLIGIBLE = 1e-40
# Series in 1/η often diverge. In 1/(η + SHIFT) their polynomials reach much nearer to zero.
SHIFT = 4
# Cutting stops this far out and this near to a finite end, and at the spacing of the grid.
FARTHEST, NEAREST = 64.0, 2.0**-44
SMALL = 2.0**-4
# A bounded stretch whose distance from an end grows more than this much is fitted on a log scale.
WIDE = 3.0


@dataclass(frozen=True)
class _Variable:
    """A variable in which to fit: its text, and the maps from η and back."""

    text: str
    of_eta: Function
    to_eta: Function

    def then(self, name: str, forward: Function, back: Function) -> "_Variable":
        """A function of this variable."""
        text = f"{name}({self.text})"
        return _Variable(text, lambda x: forward(self.of_eta(x)), lambda z: self.to_eta(back(z)))


def _distance(name: str, origin: float, side: int) -> _Variable:
    """How far η lies from `origin`, on one side of it."""
    text = source(side * (sp.Symbol(name) - sp.Float(origin) if origin else sp.Symbol(name)))
    return _Variable(f"({text})", lambda x: side * (x - origin), lambda z: origin + side * z)


def approximations(function: Function, low: float, high: float, grid: Grid) -> list[Fit]:
    """Polynomial formulas for `function`, each with its interval, covering what they can."""
    if low < 0 < high:  # A removable singularity is well served by an interval around it.
        low, high = max(min(low, -0.25), grid.low), min(max(high, 0.25), grid.high)
    with mp.workprec(WORKING_BITS):
        return list(_cover(functools.cache(function), low, high, grid))


def _cover(function: Function, low: float, high: float, grid: Grid) -> Iterator[Fit]:
    name = grid.variable.name
    text, middle, hopeless = None, 0.0, False
    if grid.low < low and high < grid.high:
        variable = _scale(low, high, grid)
        ends = sorted(variable.of_eta(mp.mpf(end)) for end in (low, high))
        text, middle = _bounded(function, variable, *ends), variable.to_eta(sum(ends) / 2)
        hopeless = not any(mp.isfinite(function(mp.mpf(end))) for end in (low, high))
    elif (low, high) != (grid.low, grid.high):
        end, start = (low, high) if low == grid.low else (high, low)
        tails = (_tail(function, z, start) for z in _vanishing(name, end, start))
        text, middle = next(filter(None, tails), None), _towards(end, start)
    if text:
        yield low, high, text
        return
    usable = (grid.room >= NEAREST) & (abs(grid.points) <= FARTHEST)
    # Between its closest points to zero, the grid says nothing that a cut could use.
    usable &= (grid.points == 0) | (grid.room < SMALL) | (abs(grid.points) >= SMALL)
    cuts = grid.points[usable & (grid.points > low) & (grid.points < high)]
    if cuts.size and not hopeless:
        cut = float(min(cuts, key=lambda point: abs(point - middle)))
        yield from _cover(function, low, cut, grid)
        yield from _cover(function, cut, high, grid)


def _towards(end: float, start: float) -> float:
    """Where to try again for a tail, in strides that lengthen."""
    if math.isfinite(end):
        distance = abs(start - end)
        return end + math.copysign(min(distance / 2, distance**2), start - end)
    side = math.copysign(1, end)
    return side * 2.0 ** math.ceil(math.log2(max(1.5 * side * start, 1)))


def _scale(low: float, high: float, grid: Grid) -> _Variable:
    """η, or the log of its distance from an end that is close for the width of the stretch."""
    name = grid.variable.name
    for end, near, side in ((grid.low, low, 1), (grid.high, high, -1)):
        if high - low > WIDE * abs(near - end):
            return _distance(name, end, side).then("log", mp.log, mp.exp)
    return _distance(name, 0, 1)


def _vanishing(name: str, end: float, start: float) -> Iterator[_Variable]:
    """Variables that fall to zero as η goes from `start` to `end`."""
    side = 1 if end > start else -1
    if math.isfinite(end):
        yield (distance := _distance(name, end, -side))
        yield distance.then("sqrt", mp.sqrt, lambda z: z * z)
        return
    yield _distance(name, 0, -side).then("exp", mp.exp, mp.log)
    if side * start > 0:
        shifted = _distance(name, -side * SHIFT, side).then("1/", _reciprocal, _reciprocal)
        yield replace(shifted, text=f"({shifted.text})")


def _reciprocal(x: Any) -> Any:
    return 1 / x


def _vanishes(values: list[Any]) -> bool:
    """Whether a function is too small here to matter, and in places too small to compute."""
    return not all(values) and all(abs(value) < NEGLIGIBLE for value in values)


def _tail(function: Function, z: _Variable, start: float) -> str | None:
    """c·log z + zᵏ·P(z), from z = 0 to `start`."""
    if not mp.isfinite(function(z.to_eta(mp.mpf(FAR[0])))):
        return None
    far = [function(z.to_eta(mp.mpf(value))) for value in FAR]
    width = z.of_eta(mp.mpf(start))
    if not any(far) and _vanishes([*far, *(function(z.to_eta(width / 2**k)) for k in range(4))]):
        return "0.0"
    if not all(mp.isfinite(value) and value for value in far):
        return None
    step = mp.log(FAR[1] / FAR[0])
    slope, next_slope = (far[1] - far[0]) / step, (far[2] - far[1]) / step
    logarithmic = abs(slope) > abs(far[0]) / 2**20 and abs(slope - next_slope) < ULP * abs(slope)
    slope, power = (slope, 0) if logarithmic else (0, mp.log(abs(far[2] / far[1])) / step)
    simple = mp.nint(power * POWER_DENOMINATOR) / POWER_DENOMINATOR
    if abs(power) > POWER_DENOMINATOR or abs(power - mp.log(abs(far[1] / far[0])) / step) > 1 / 32:
        return None
    power = simple if abs(simple - power) < 2**-20 else power

    def remainder(value: Any) -> Any:
        return (function(z.to_eta(value)) - slope * mp.log(value)) / value**power

    values = [remainder(width * (1 + node) / 2) for node in _nodes()]
    scale = min(map(abs, values)) * (1 + abs(power)) + abs(slope) * (1 + abs(mp.log(width)))
    # Powers of z itself read best, but powers of a centred variable cancel less.
    for centre in (0.0, float(mp.fadd(width / 2, 0, prec=4))):
        if coefficients := _fit(values, 0, width, centre, scale):
            text = _polynomial(z.text, centre, coefficients)
            size = abs(int(power) if power == int(power) else float(power))
            text += f"{'*' if power > 0 else '/'}{z.text}{f'**{size}' * (size != 1)}" * bool(size)
            logarithm = re.sub(r"^log\(exp(.*)\)$", r"\1", f"log({z.text})")
            return f"{float(slope)!r}*{logarithm} + {text}" if slope else text
    return None


def _bounded(function: Function, x: _Variable, low: Any, high: Any) -> str | None:
    """P(x) or ±exp(P(x)), from x = low to x = high."""
    centre = float((low + high) / 2)
    points = [x.to_eta(centre + (high - low) / 2 * node) for node in _nodes()]
    if not all(mp.isfinite(function(point)) for point in points):
        return None
    values = [function(point) for point in points]
    if _vanishes(values):
        return "0.0"
    reach = [1 + abs(x.of_eta(point)) for point in points]

    def sensitivities(samples: list[Any]) -> list[Any]:
        steps = zip(reach, _nodes(), _nodes()[1:], samples, samples[1:], strict=False)
        return [r * abs((g - f) / (b - a)) * 2 / (high - low) for r, a, b, f, g in steps]

    ends = (centre - (high - low) / 2, centre + (high - low) / 2)
    scale = min(abs(v) + s for v, s in zip(values, sensitivities(values), strict=False))
    if coefficients := _fit(values, *ends, centre, scale):
        return _polynomial(x.text, centre, coefficients)
    if all(value * values[0] > 0 for value in values):
        logs = [mp.log(abs(value)) for value in values]
        if coefficients := _fit(logs, *ends, centre, 1 + min(sensitivities(logs))):
            return f"{'-' * (values[0] < 0)}exp({_polynomial(x.text, centre, coefficients)})"
    return None


@functools.cache
def _cosines() -> list[list[Any]]:
    """Row k holds the kth Chebyshev polynomial at the nodes."""
    angles = [mp.pi * (2 * node + 1) / (2 * NODES) for node in range(NODES)]
    return [[mp.cos(k * angle) for angle in angles] for k in range(NODES)]


def _nodes() -> list[Any]:
    return _cosines()[1]


def _fit(values: list[Any], low: Any, high: Any, centre: float, scale: Any) -> list[float] | None:
    """Coefficients of powers of (x − centre), or None if they would miss or cancel."""
    series = [2 * mp.fdot(row, values) / NODES for row in _cosines()]
    series[0] /= 2
    dropped = 0
    while len(series) > 1 and dropped + abs(series[-1]) < TRUNCATION * scale:
        dropped += abs(series.pop())
    if len(series) > NODES - 2:  # Both an odd and an even term must be seen to vanish.
        return None
    stretch, shift = mp.mpf(2) / (high - low), mp.mpf(2 * centre - low - high) / (high - low)
    powers = [mp.mpf(0)] * len(series)
    previous, current = [shift, stretch], [mp.mpf(1)]  # T₋₁ = T₁ starts the recurrence.
    for term in series:
        for k, coefficient in enumerate(current):
            powers[k] += term * coefficient
        triples = zip([*current, 0], [0, *current], [*previous, 0, 0], strict=False)
        previous, current = current, [2 * (shift * a + stretch * b) - c for a, b, c in triples]
    radius = max(high - centre, centre - low)
    sizes = [abs(coefficient) * radius**k for k, coefficient in enumerate(powers)]
    if sum(sizes) > MOST_CANCELLATION * scale:
        return None
    return [
        float(c) if size > ULP**2 * scale else 0.0 for c, size in zip(powers, sizes, strict=True)
    ]


def _polynomial(variable: str, centre: float, coefficients: list[float]) -> str:
    if len(coefficients) == 1:
        return f"({coefficients[0]!r})"
    shifted = f"{variable} {'-' if centre > 0 else '+'} {abs(centre)!r}" if centre else variable
    return f"polynomial({shifted}, {tuple(coefficients)!r})"
