"""Optima on the edge of the valid range, such as a fitted probability of 1 under the log link.

Only a response on the edge of its support lets its mean reach the edge. Nudging every response
inwards by τ therefore adds a logarithmic barrier, with no new formula, and τ is taken to zero.
"""

from dataclasses import replace

import numpy as np

from glmkit.data.columns import Floats
from glmkit.families.shape import null_eta
from glmkit.solve.basis import Basis
from glmkit.solve.newton import TOLERANCE, Goal
from glmkit.solve.problem import Problem
from glmkit.solve.stint import Stint, advance

NUDGES = 10.0 ** -np.arange(1, 14)  # The last leaves 1 − τ three digits.
MOST_STINTS = 10  # for each nudge
TOUCHING = 1e-10  # A row this near the edge, relative to the largest η, is on it.


def has_edge(problem: Problem) -> bool:
    low, high = problem.family.eta_range
    return low > -np.inf or high < np.inf


def touches(problem: Problem, coef: Floats) -> bool:
    """Whether some row's η is on the edge, with nothing in its own loss to hold it off."""
    if not has_edge(problem):
        return False
    family, present = problem.family, problem.row_weights > 0
    every, y = problem.eta(coef)[:, present], problem.y[present]
    eta = every[0]
    low, high = family.eta_range
    for edge, inside in ((low, np.nextafter(low, high)), (high, np.nextafter(high, low))):
        near = np.abs(eta - edge) <= TOUCHING * max(np.abs(eta).max(), np.abs(y).max() == 0)
        on_edge = np.vstack([np.full(near.sum(), inside), every[1:, near]])
        slope = family.evaluate(family.score, on_edge, y[near])[1]
        if (slope * np.sign(inside - edge) >= -TOUCHING).any():
            return True
    return False


def follow_barrier(base: Basis) -> Stint | None:
    """The end of the barrier's path, or None if it could not be followed.

    It starts afresh, because a run that the edge has stopped is jammed against it.
    """
    problem = base.problem
    path: list[Floats] = []
    for nudge in NUDGES:
        eased = replace(base, problem=nudged(problem, nudge))
        # Near its end the path is linear in τ.
        starts = path[-1:] if len(path) < 2 else [path[-1] + (path[-1] - path[-2]) / 10, path[-1]]
        for _ in range(MOST_STINTS):
            stint = advance(eased, starts, goal(nudge))
            # The last step was never evaluated, and may cross the edge.
            stint = replace(stint, run=replace(stint.run, coef=stint.run.point.coef))
            starts = [stint.coef]
            if stint.run.converged:
                break
        else:
            return None
        path.append(stint.coef)
    working = replace(stint.basis.problem, y=problem.y, weights=problem.weights)
    return Stint(replace(stint.basis, problem=working), stint.run, on_boundary=True)


def goal(nudge: float) -> Goal:
    """The barrier's own scale for the decrement is √τ."""
    return Goal(tolerance=min(nudge**0.5 / 10, TOLERANCE if nudge < 1e-9 else 1.0))


def nudged(problem: Problem, nudge: float) -> Problem:
    """Each row mixed with a little of the average response, however light the row is."""
    family, weights = problem.family, problem.row_weights
    centre = family.mean(null_eta(family, problem.y, problem.weights, problem.fitted)[:, None])
    added = nudge * (weights + weights.mean()) * (weights > 0)
    y = problem.y + np.nan_to_num(added / (weights + added)) * (centre[0, 0] - problem.y)
    return replace(problem, y=y, weights=weights + added)
