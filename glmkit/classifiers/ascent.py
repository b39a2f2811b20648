"""Maximises the SVM's dual one row's pull at a time, which suits wide sparse data.

There many rows end on the margin, so Newton's steps are many and each is dear. The classes must
pull equally, and the intercept is the multiplier of that constraint. Where rows are nearly parallel
the ascent crawls, and then it gives up.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from glmkit.aliases import Floats
from glmkit.classifiers.base import Examples
from glmkit.classifiers.hinge import Certificate, Problem
from glmkit.classifiers.steps import WIDEST_FACTORISED
from glmkit.data.columns import Sparse
from glmkit.kernels import ascent as kernels
from glmkit.kernels.pulls import CORNER

NARROWEST = 300  # columns. With fewer, Newton's steps are cheap.
STIFFNESS = 0.1  # against unequal pulls, as a share of the average row's squared length
SETTLED = 0.25  # A row is set aside when this share of the worst fault would not move it.
LOOK_AGAIN = 0.1  # Rows that were set aside return once the gap has fallen to this share.
# It gives up if that takes this many visits to each row: fewer if Newton's steps can be factorised.
PATIENCE, BRIEF_PATIENCE = 3000, 100
LEAST_VISITS = 0.02  # An epoch counts as at least this many.


@dataclass(frozen=True, eq=False)
class _SparseProblem(Problem):
    """Products straight from the matrix, which take no time to set up and skip idle rows."""

    part: Sparse

    def margins(self, coef: Floats) -> Floats:
        first = int(self.design.intercept)
        return self.signs * (self.part.matrix @ coef[first:] + coef[:first].sum())

    def pulled(self, pulls: Floats) -> tuple[Floats, Floats]:
        first, forces = int(self.design.intercept), self.signed * pulls
        sums, squares = np.zeros((2, self.design.columns))
        sums[:first], squares[:first] = forces.sum(), self.shares @ pulls
        kernels.add_pulled(self.part.arrays, forces, sums[first:], squares[first:])
        return sums, squares


def _best_intercept(problem: Problem, slopes: Floats) -> float:
    """The loss has a kink in the intercept for each row, and is least at a quantile of those."""
    kinks = problem.signs * (CORNER - problem.margins(np.append(0.0, slopes)))
    share = problem.shares @ (problem.signs > 0)
    return float(np.quantile(kinks, share, weights=problem.shares, method="inverted_cdf"))


@np.errstate(all="ignore")
def maximise(examples: Examples, alpha: float, tol: float) -> Certificate | None:
    """A solution whose relative duality gap is at most `tol`, if the ascent soon finds one."""
    design, part = examples.design, examples.design.parts[-1]
    if not isinstance(part, Sparse) or design.columns < NARROWEST:
        return None
    problem = _SparseProblem(design, examples.signs, examples.shares, alpha, part)
    coef, (pulls, lengths) = np.zeros(design.columns), np.zeros((2, design.rows))
    kernels.squared_lengths(part.arrays, lengths)
    if not np.isfinite(typical := float(problem.shares @ lengths)):
        return None
    stiffness = STIFFNESS * (typical or alpha) * design.intercept
    fixed = part.arrays, problem.signs, problem.shares / alpha, lengths, stiffness
    slopes, every = coef[design.intercept :], np.flatnonzero(problem.shares)

    active = every.copy()
    multiplier = intercept = imbalance = visits = 0.0
    worst, mark = np.inf, 1.0
    patience = PATIENCE if design.columns > WIDEST_FACTORISED else BRIEF_PATIENCE
    for epoch in itertools.count(1):
        whole = len(active) == len(every)
        visits += max(len(active) / len(every), LEAST_VISITS)
        settled = SETTLED * worst
        kept, worst, slack = kernels.epoch(*fixed, epoch, settled, active, pulls, slopes, intercept)
        active, last = active[:kept], imbalance
        imbalance = float(problem.signed @ pulls) * design.intercept
        multiplier += stiffness * imbalance / alpha
        if imbalance == last != 0 and not slack:  # No row is near enough to the margin to give way.
            multiplier, active = _best_intercept(problem, slopes), every.copy()
        intercept = multiplier + stiffness * imbalance / alpha

        dual = float(problem.shares @ pulls - alpha * (slopes @ slopes) / 2)
        gap = (alpha * slack + abs(imbalance)) / dual if dual > 0 else np.inf
        if gap <= tol * (2 if whole else 0.5):
            coef[: design.intercept] = multiplier
            if (found := problem.certify(coef, pulls, epoch)).gap <= tol:
                return found
        if gap <= LOOK_AGAIN * mark:
            mark, visits = gap, 0.0
        if visits > patience or not np.isfinite(dual):
            break
        if not whole and (not visits or gap <= tol / 2):
            active, worst = every.copy(), np.inf
    return None
