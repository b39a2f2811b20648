"""Stand-ins for missing closed forms: the inverse of a mean, and E[y] by quadrature."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from glmkit.aliases import Floats, Mask
from glmkit.kernels.records import Range

# Given η, which is (predictors, n), and y: the log density, and a row for each of some functions.
LogDensity = Callable[[Floats, Floats], tuple[Floats, Floats]]

# A mean is tabulated at these distances from zero and from the ends of η, to bracket its inverse.
DISTANCES = 2.0 ** np.concatenate(
    [np.arange(-200, -4, 2), np.arange(-4, 10, 0.125), np.arange(10, 200)]
)
# Each step of false position gains more digits than the last; this many is never reached.
MOST_STEPS = 60

# The trapezoid rule runs on a logarithmic scale, on which y spans the floats from −700 to 700.
REACH = 700.0
# No mean is this large unless it is infinite.
FAR = 1e100
# Each zoom keeps the nodes within e⁻⁴⁵ of the peak. Five resolve a peak of relative width 1e-6.
NEGLIGIBLE, ZOOMS, ZOOM_NODES, FINAL_NODES = 45.0, 5, 129, 1025
# A series is summed term by term near its start, and integrated beyond. The two are blended so
# smoothly, over about BLEND terms, that the integral equals its share of the sum to rounding.
DIRECT_TERMS, BLEND = 256, 4.0
ROWS_AT_ONCE = 256


def contains(values: Range, x: Any) -> Any:
    """Whether a number, or each in an array, is in a range."""
    if values.points:
        return np.isin(x, values.points)
    inside = values.bounds(x)
    if values.step > 1:
        origin = values.low if math.isfinite(values.low) else values.high
        x = (x - origin) / values.step
    return inside & (x == np.rint(x)) if values.step else inside


def first_outside(
    support: Range, y: Floats, can_fit: Callable[[float], bool]
) -> tuple[int, Range] | None:
    """The first row outside a support, less any end that has no finite likelihood; and that set."""
    if not support.is_discrete:
        least, most = y.min(), y.max()
        ends = zip(support.closed, (least, most), (support.low, support.high), strict=True)
        low, high = (shut and (reached != end or can_fit(end)) for shut, reached, end in ends)
        support = Range(support.low, support.high, (low, high))
        if support.bounds(least) and support.bounds(most):
            return None
    allowed = contains(support, y)
    return None if allowed.all() else (int(allowed.argmin()), support)


class Inverse:
    """From the values of a monotone `mean` back to η."""

    def __init__(
        self, mean: Callable[[Floats], Floats], valid: tuple[float, float], interior: float
    ) -> None:
        table = np.unique(
            np.add.outer([0.0, interior, *valid], np.concatenate([-DISTANCES, DISTANCES]))
        )
        table = table[(table > valid[0]) & (table < valid[1])]
        means = mean(table)
        table, means = table[np.isfinite(means)], means[np.isfinite(means)]
        if means[0] == means[-1]:  # An even link, whose positive half serves.
            table, means = table[table > 0], means[table > 0]
        centre = min(int(np.searchsorted(table, interior)), len(table) - 2)
        if means[centre] > means[centre + 1] or means[0] > means[-1]:
            table, means = table[::-1], means[::-1]
        means = np.maximum.accumulate(means)
        self.mean, self.table, self.means, self.interior = mean, table, means, interior

    def roughly(self, target: float) -> float:
        """An η whose mean is near the target, or some valid η if none has it."""
        inside = self.means[0] < target < self.means[-1]
        return float(np.interp(target, self.means, self.table)) if inside else self.interior

    def exactly(self, targets: Floats) -> tuple[Floats, Mask]:
        """The η at which the mean takes each target, and whether there is one.

        Where there is none, the η is far towards the end at which the mean comes nearest.
        """
        mean, table, means = self.mean, self.table, self.means
        inside = (targets > means[0]) & (targets < means[-1])
        goals = targets.clip(means[0], means[-1])
        upper = np.searchsorted(means, goals).clip(1, len(means) - 1)
        a, b, at_a, at_b = (
            table[upper - 1],
            table[upper],
            means[upper - 1] - goals,
            means[upper] - goals,
        )
        b = np.where(at_a == 0, a, b)
        active = np.flatnonzero((at_a != 0) & (at_b != 0))
        for _ in range(MOST_STEPS):  # False position, with the Illinois rule against a stuck end.
            if not active.size:
                break
            last, at_last = b[active], at_b[active]
            new = last - at_last / (at_last - at_a[active]) * (last - a[active])
            at_new = mean(new) - goals[active]
            crossed = (at_new > 0) != (at_last > 0)
            a[active] = np.where(crossed, last, a[active])
            at_a[active] = np.where(crossed, at_last, at_a[active] / 2)
            b[active], at_b[active] = new, at_new
            active = active[(new != last) & (np.abs(at_new) > np.spacing(np.abs(goals[active])))]
        return b, inside


def mean_and_covariances(log_density: LogDensity, eta: Floats, support: Range) -> Floats:
    """E[y], and then its covariance with each function. With the score, that is its slope in η.

    E[y] is infinite where its integral diverges.
    """
    distinct, rows = np.unique(eta, axis=1, return_inverse=True)
    chunks = np.array_split(distinct, 1 + distinct.shape[1] // ROWS_AT_ONCE, axis=1)
    rows = rows.ravel()
    with np.errstate(all="ignore"):
        return np.hstack([_moments(log_density, chunk, support) for chunk in chunks])[:, rows]


def _moments(log_density: LogDensity, eta: Floats, support: Range) -> Floats:
    def at(y: Floats) -> tuple[Floats, Floats]:
        logs, slopes = log_density(np.repeat(eta, y.shape[1], axis=1), y.ravel())
        logs = np.where(logs < np.inf, logs, -np.inf)
        return logs.reshape(y.shape), slopes.reshape(len(slopes), *y.shape)

    parts = [_nodes(at, eta.shape[1], *piece, support.step) for piece in _rays(support)]
    y, log_weights = (np.hstack([part[i] for part in parts]) for i in (0, 1))
    logs, slopes = at(y)
    logs += log_weights
    mass = np.exp(logs - logs.max(axis=1, keepdims=True, initial=-np.inf))
    mass /= mass.sum(axis=1, keepdims=True)
    mean = np.sum(mass * y, axis=1, where=mass != 0)
    slopes = slopes - np.sum(mass * slopes, axis=2, where=mass != 0, keepdims=True)
    slope = np.sum(mass * (y - mean[:, None]) * slopes, axis=2, where=mass != 0)
    diverges = sum(part[2] for part in parts)
    return np.vstack([mean + diverges, np.where(diverges == 0, slope, np.nan)])


def _never_falls(y: Floats, logs: Floats) -> Mask:
    """Whether each row of an integrand is level or rising where it, or y, leaves the floats."""
    rows, last = np.arange(len(y)), -1 - np.isfinite(logs)[:, :0:-1].argmax(axis=1)
    return (np.abs(y[rows, last]) > FAR) & (logs[rows, last] > logs[rows, last - 1] - 1 / REACH)


def _rays(support: Range) -> list[tuple[Any, float]]:
    """The support as stretches, each from an origin over a signed length; or as its points."""
    if support.points:
        return [(np.array(support.points), 0.0)]
    length = support.high - support.low
    if support.step and math.isfinite(length):
        return [(np.arange(support.low, support.high + 1, support.step, dtype=float), 0.0)]
    if math.isfinite(length):
        return [(support.low, length)]
    if math.isfinite(support.low) or math.isfinite(support.high):
        return [(support.low, length) if math.isfinite(support.low) else (support.high, -length)]
    return [(0.0, length), (-float(support.step), -length)]


def _nodes(
    at: Callable[[Floats], tuple[Floats, Floats]], rows: int, origin: Any, length: float, step: int
) -> tuple[Floats, Floats, Any]:
    """Responses and log weights for one stretch, and ±∞ in the rows whose mean diverges there."""
    if not length:
        return np.tile(origin, (rows, 1)), np.zeros((rows, len(origin))), 0.0
    side = math.copysign(1.0, length)

    def place(x: Floats) -> tuple[Floats, Floats]:
        """y, and the log of dy/dx times this stretch's share of the density there."""
        if math.isfinite(length):
            log_share = -np.logaddexp(0, -x)
            return origin + length * np.exp(log_share), 2 * log_share - x
        blend = np.logaddexp(0, (DIRECT_TERMS - np.exp(x)) / BLEND) if step else 0.0
        return origin + side * (step or 1) * np.exp(x), x - blend

    low, high = np.full(rows, 0.0 if step else -REACH), np.full(rows, REACH)
    for _ in range(ZOOMS):
        x = np.linspace(low, high, ZOOM_NODES, axis=1)
        y, log_weights = place(x)
        logs = at(y)[0] + log_weights
        tilted = logs + np.log1p(np.abs(y))
        kept = sum(v >= v.max(axis=1, keepdims=True) - NEGLIGIBLE for v in (logs, tilted)) > 0
        spacing = x[:, 1] - x[:, 0]
        low = np.maximum(low, x.min(axis=1, where=kept, initial=REACH) - spacing)
        high = np.minimum(high, x.max(axis=1, where=kept, initial=-REACH) + spacing)
    diverges = np.where(_never_falls(y, tilted), side * np.inf, 0.0)
    y, log_weights = place(np.linspace(low, high, FINAL_NODES, axis=1))
    log_weights = log_weights + np.log((high - low) / (FINAL_NODES - 1))[:, None]
    if step:
        terms = np.arange(2.0 * DIRECT_TERMS)
        shares = -np.logaddexp(0, (terms - DIRECT_TERMS) / BLEND)
        y = np.hstack([y, np.tile(origin + side * step * terms, (rows, 1))])
        log_weights = np.hstack([log_weights, np.tile(shares, (rows, 1))])
    return y, log_weights, diverges
