"""The last resort: polynomials, fitted with mpmath where no rewrite of a formula is accurate.

A stretch that reaches an end of the range is tried first as c·log z + zᵏ·P(z), in a variable z that
vanishes at that end. A bounded stretch is P(η) or exp(P(η)). What does not fit is cut in two.
"""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import mpmath as mp

from derivations.codegen.arithmetic import ULP
from derivations.codegen.grid import DISTANCES, Grid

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
# Series in 1/η often diverge. In 1/(η + SHIFT) their polynomials reach much nearer to zero.
SHIFT = 4
# Cutting stops this far out and this near to a finite end, and at the spacing of the grid.
FARTHEST, NEAREST = 64.0, 2.0**-24


@dataclass(frozen=True)
class _Variable:
    """A variable z that falls to zero at one end: its text, and the maps from η and back."""

    text: str
    log_text: str
    of_eta: Function
    to_eta: Function


def approximations(function: Function, low: float, high: float, grid: Grid) -> list[Fit]:
    """Polynomial formulas for `function`, each with its interval, covering what they can."""
    if low < 0 < high:  # A removable singularity is well served by an interval around it.
        low, high = max(min(low, -0.25), grid.low), min(max(high, 0.25), grid.high)
    with mp.workprec(WORKING_BITS):
        return list(_cover(functools.cache(function), low, high, grid))


def _cover(function: Function, low: float, high: float, grid: Grid) -> Iterator[Fit]:
    name = grid.variable.name
    text = None
    if grid.low < low and high < grid.high:
        text = _bounded(function, low, high, name)
    elif (low, high) != (grid.low, grid.high):
        end, start = (low, high) if low == grid.low else (high, low)
        tails = (_tail(function, z, start) for z in _variables(name, end, start))
        text = next(filter(None, tails), None)
    if text:
        yield low, high, text
    elif (cut := _cut(low, high, grid)) is not None:
        yield from _cover(function, low, cut, grid)
        yield from _cover(function, cut, high, grid)


def _cut(low: float, high: float, grid: Grid) -> float | None:
    """A point of the grid at which to divide a stretch: the roundest one near its middle."""
    inside = (grid.points > low) & (grid.points < high) & (grid.room >= NEAREST)
    unbounded = math.isinf(high - low)
    points = grid.points[inside & (abs(grid.points) <= (FARTHEST if unbounded else FARTHEST**2))]
    if not points.size or high - low <= NEAREST or (low < 0 < high and high - low < DISTANCES[0]):
        return None
    if low == -math.inf and high == math.inf:
        middle = 0.0
    elif unbounded:
        start, direction = (low, 1) if high == math.inf else (high, -1)
        middle = direction * 2.0 ** math.ceil(math.log2(max(1.5 * direction * start, 1)))
    else:
        middle = (low + high) / 2
    return float(min(points, key=lambda point: abs(point - middle)))


def _variables(name: str, end: float, start: float) -> Iterator[_Variable]:
    side = 1 if end > start else -1
    plus, minus = ("", "-")[::side]
    if math.isfinite(end):
        gap = f"({minus}({name} - {end!r}))" if end else f"({minus}{name})"
        yield _Variable(gap, f"log{gap}", lambda x: side * (end - x), lambda z: end - side * z)
        return
    if side * start > 0:
        size = f"({SHIFT} + {plus}{name})".replace("+ -", "- ")
        yield _Variable(
            f"(1/{size})",
            f"(-log{size})",
            lambda x: 1 / (SHIFT + side * x),
            lambda z: side * (1 / z - SHIFT),
        )
    yield _Variable(
        f"exp({minus}{name})",
        f"({minus}{name})",
        lambda x: mp.exp(-side * x),
        lambda z: -side * mp.log(z),
    )


def _tail(function: Function, z: _Variable, start: float) -> str | None:
    """c·log z + zᵏ·P(z), from z = 0 to `start`."""
    far = [function(z.to_eta(mp.mpf(value))) for value in FAR]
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

    width = z.of_eta(mp.mpf(start))
    values = [remainder(width * (1 + node) / 2) for node in _nodes()]
    scale = min(map(abs, values)) * (1 + abs(power)) + abs(slope) * (1 + abs(mp.log(width)))
    # Powers of z itself read best, but powers of a centred variable cancel less.
    for centre in (0.0, float(mp.fadd(width / 2, 0, prec=4))):
        if coefficients := _fit(values, 0, width, centre, scale):
            text = _polynomial(z.text, centre, coefficients)
            exponent = int(power) if power == int(power) else float(power)
            text = {0: text, 1: f"{z.text}*{text}"}.get(exponent, f"{z.text}**{exponent}*{text}")
            return f"{float(slope)!r}*{z.log_text} + {text}" if slope else text
    return None


def _bounded(function: Function, low: float, high: float, name: str) -> str | None:
    """P(η) or ±exp(P(η)) on an interval."""
    centre, radius = (low + high) / 2, (high - low) / 2
    points = [centre + radius * node for node in _nodes()]
    values = [function(point) for point in points]
    if not all(map(mp.isfinite, values)):
        return None

    def sensitivities(samples: list[Any]) -> list[Any]:
        steps = zip(points, points[1:], samples, samples[1:], strict=False)
        return [(1 + abs(a)) * abs((g - f) / (b - a)) for a, b, f, g in steps]

    scale = min(abs(v) + s for v, s in zip(values, sensitivities(values), strict=False))
    if coefficients := _fit(values, low, high, centre, scale):
        return _polynomial(name, centre, coefficients)
    if all(value * values[0] > 0 for value in values):
        logs = [mp.log(abs(value)) for value in values]
        if coefficients := _fit(logs, low, high, centre, 1 + min(sensitivities(logs))):
            return f"{'-' * (values[0] < 0)}exp({_polynomial(name, centre, coefficients)})"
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
