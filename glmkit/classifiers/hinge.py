"""Minimises the SVM's objective by the method of multipliers, and certifies the answer.

Each stage rounds the hinge's corner and minimises that by Newton's method. The next stage has a
narrower corner, moved for each row so that its pull carries over. That makes the stages converge
to the exact optimum while the corner still has some width.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmkit.aliases import Floats
from glmkit.classifiers.steps import newton_step
from glmkit.data.design import Design
from glmkit.errors import ConvergenceError, InputError
from glmkit.kernels import classifiers as kernels
from glmkit.kernels.pulls import CORNER

MOST_STEPS = 3000
MOST_TRIALS = 100  # in a line search
FLAT = 1e-6  # A line search ends when this share of the slope is left.
FIRST_WIDTH = 2.0  # Every row starts inside this corner, so the first step is least squares.
NARROWING, NARROWEST = 0.2, 1e-8
# A stage ends when Newton's method can gain only this share of what the rounding costs,
# times the largest pull: the gain is of second order in the pulls, and the cost of first.
SETTLED = 1e-2
# A stage that cuts that cost to this share of the last one's is not followed by a narrower one.
FAST = 0.02
# Aiming this far past the corner keeps rounding from leaving the rows on it with a loss, which
# would swamp the tiny objective of separable data. It costs at most twice this share.
OVERSHOOT = 1e-11
SUM_ROUNDING = 32 * np.finfo(float).eps  # relative to the size of the sum's terms


@dataclass(frozen=True, eq=False)
class Certificate:
    """Coefficients, and pulls which prove that no objective is under objective · (1 − gap)."""

    coef: Floats
    pulls: Floats
    objective: float
    gap: float
    iterations: int


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise Σ shares · hinge(signs · X coef) + Σ ridge · coef² / 2."""

    design: Design
    signs: Floats
    shares: Floats
    alpha: float

    @cached_property
    def ridge(self) -> Floats:
        return np.where(np.arange(self.design.columns) < self.design.intercept, 0.0, self.alpha)

    @cached_property
    def signed(self) -> Floats:
        return self.signs * self.shares

    def margins(self, coef: Floats) -> Floats:
        return self.signs * self.design.times(coef[None])[0]

    def pulled(self, pulls: Floats) -> tuple[Floats, Floats]:
        """The columns' sums under the signed pulls, and those of their squares under the pulls."""
        sums, squares = self.design.moments(np.array([self.signed * pulls, self.shares * pulls]))
        return sums[0], squares[1]

    def gradient(self, coef: Floats, pulls: Floats) -> Floats:
        return self.ridge * coef - self.design.transposed_times((self.signed * pulls)[None])[0]

    def objective(self, coef: Floats, shortfall: Floats, pulls: Floats) -> tuple[float, float]:
        """The objective, and the part of the duality gap that comes from the rows' pulls."""
        loss, slack = kernels.hinge_sums(shortfall, self.shares, pulls)
        return loss + float(self.ridge * coef @ coef) / 2, slack

    def certify(self, coef: Floats, pulls: Floats, iterations: int) -> Certificate:
        """The duality gap, computed afresh as a sum of terms that are never negative."""
        design, first = self.design, int(self.design.intercept)
        if design.intercept:  # The bound holds only if the two classes pull equally.
            second = self.signs > 0
            low, high = (float((self.shares * pulls) @ side) for side in (~second, second))
            if low != high:
                pulls = np.where(second == (high > low), min(low, high) / max(low, high), 1) * pulls
        objective, slack = self.objective(coef, CORNER - self.margins(coef), pulls)
        sums, squares = self.pulled(pulls)
        rounding = SUM_ROUNDING * np.sqrt(squares * (self.shares @ pulls))
        excess = np.maximum(np.abs(self.ridge * coef - sums) - rounding, 0.0)[first:]
        gap = slack + float(excess @ excess) / (2 * self.alpha)
        return Certificate(coef, pulls, objective, gap / objective, iterations)


class _Corner:
    """Where the rows stand on the rounded hinge.

    `shortfall` is updated rather than recomputed from the margins: it is small inside the corner,
    so the pulls keep all their digits however narrow that is.
    """

    def __init__(self, shares: Floats, target: float) -> None:
        self.shares, self.width = shares, FIRST_WIDTH
        self.shortfall = np.full(len(shares), target)
        self.moved, self.pulls, self.curvatures = np.zeros((3, len(shares)))
        self._refresh()

    def _refresh(self) -> None:
        kernels.rounded_hinge(self.shortfall, self.width, self.shares, self.pulls, self.curvatures)

    def advance(self, change: Floats) -> None:
        self.shortfall += change
        self._refresh()

    def restart(self, breadth: float, ceiling: float) -> None:
        """Carry the pulls over to a corner in which the largest spans this much of the margin.

        Pulls above `ceiling` are too large to be the optimum's, and are cut down to it.
        """
        pulls = np.minimum(self.pulls, ceiling) * (self.shares > 0)
        self.width = breadth / (pulls.max() or min(ceiling, 1.0))
        last, self.moved = self.moved, self.width * pulls
        self.advance(self.moved - last)

    def best_length(self, change: Floats, slope: float, penalty_curvature: float) -> float:
        """Where the objective is least along a line. Its slope is piecewise linear, and rises."""
        low, high, length = 0.0, np.inf, 1.0
        for _ in range(MOST_TRIALS):
            rise, curvature = kernels.along(self.shortfall, self.width, self.shares, change, length)
            left = slope + rise + length * penalty_curvature
            if abs(left) <= FLAT * -slope:
                break
            low, high = (length, high) if left < 0 else (low, length)
            length -= left / np.float64(curvature + penalty_curvature)
            if not low < length < high:
                length = 4 * low if high == np.inf else np.sqrt(low * high) if low else high / 16
        return float(length)


@np.errstate(all="ignore")
def minimise(problem: Problem, tol: float) -> Certificate:
    """A solution whose relative duality gap is at most `tol`."""
    coef, breadth, last_slack = np.zeros(problem.design.columns), FIRST_WIDTH, np.inf
    overshoot = min(OVERSHOOT, tol / 10)
    least_share = problem.shares[problem.shares > 0].min()
    corner = _Corner(problem.shares, CORNER + overshoot)
    for iteration in range(1, MOST_STEPS + 1):
        gradient = problem.gradient(coef, corner.pulls)
        step = newton_step(problem.design, corner.curvatures, problem.ridge, gradient)
        if not np.isfinite(slope := float(gradient @ step)):
            raise InputError("the squares of X's values overflow: rescale its columns")
        length = 0.0
        if slope < 0:
            change = -problem.margins(step)
            length = corner.best_length(change, slope, float(problem.ridge * step @ step))
            coef = coef + length * step
            corner.advance(length * change)

        shortfall = corner.shortfall - corner.moved - overshoot
        objective, slack = problem.objective(coef, shortfall, corner.pulls)
        gain = -slope * max(length, 1.0)
        # At the optimum, shares · pulls is at most twice the objective. That can be minute on
        # separable data, and a corner sized for larger pulls would then lose them in rounding.
        ceiling = 2 * objective / least_share
        if ceiling * corner.width < SETTLED * breadth:
            corner.restart(breadth, ceiling)
        elif slack <= tol * objective / 2:
            if gain <= tol * objective:
                found = problem.certify(coef, corner.pulls, iteration)
                if found.gap <= tol:
                    return found
                drift = CORNER - problem.margins(coef) - shortfall
                if np.abs(drift[corner.curvatures > 0]).max(initial=0.0) > overshoot / 2:
                    corner.advance(drift)
        elif gain <= SETTLED * slack * corner.pulls.max():
            if slack > FAST * last_slack or last_slack == np.inf:
                breadth = max(breadth * NARROWING, NARROWEST)
            corner.restart(breadth, 1.0)
            last_slack = slack
    raise ConvergenceError(
        f"the SVM's duality gap is {problem.certify(coef, corner.pulls, MOST_STEPS).gap:.2g} after "
        f"{MOST_STEPS:,} steps, and tol is {tol:g}. Raise tol or alpha, or rescale the columns"
    )
