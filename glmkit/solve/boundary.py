"""Optima on the edge of the valid range, such as a fitted probability of 1 under the log link.

Only a response on the edge of its support lets its mean reach the edge. Nudging every response
inwards by τ therefore adds a logarithmic barrier, with no new formula, and τ is taken to zero.
"""

from dataclasses import dataclass, replace

import numpy as np

from glmkit.aliases import Floats
from glmkit.errors import ConvergenceError
from glmkit.families import Family
from glmkit.solve.basis import Basis
from glmkit.solve.newton import TOLERANCE, Goal
from glmkit.solve.problem import Block, Problem
from glmkit.solve.stint import Stint, advance

NUDGES = 10.0 ** -np.arange(1, 14)  # The last leaves 1 − τ three digits.
MOST_STINTS = 10  # for each nudge
TOUCHING = 1e-10  # A row this near the edge, relative to the largest η, is on it.


def touches(problem: Problem, coef: Floats) -> bool:
    """Whether some row's η is on the edge, with nothing in its own loss to hold it off."""
    if not problem.has_edge:
        return False
    sample = problem.sample
    present, eta = sample.row_weights > 0, sample.eta(coef)[0]
    size = np.abs(eta).max(where=present, initial=0.0)
    low, high = problem.family.eta_range
    if problem.in_memory and min(eta.min() - low, high - eta.max()) > TOUCHING * max(size, 1.0):
        return False
    return problem.total(_touches, coef, max(size, not sample.y[present].any())) > 0


def _touches(block: Block, coef: Floats, size: float) -> int:
    family, present = block.family, block.row_weights > 0
    every, y = block.eta(coef)[:, present], block.y[present]
    (low, high), count = family.eta_range, 0
    for edge, inside in ((low, np.nextafter(low, high)), (high, np.nextafter(high, low))):
        near = np.abs(every[0] - edge) <= TOUCHING * size
        on_edge = np.vstack([np.full(near.sum(), inside), every[1:, near]])
        slope = family.evaluate(family.score, on_edge, y[near])[1]
        count += int(np.count_nonzero(slope * np.sign(inside - edge) >= -TOUCHING))
    return count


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
            if stint.settled or (stint.run.converged and nudge > NUDGES[-1]):
                break
        else:
            return None
        path.append(stint.coef)
    working = stint.basis.problem.map(_Nudged.undone)
    return Stint(replace(stint.basis, problem=working), stint.run, on_boundary=True)


def require_finite_edge(family: Family) -> None:
    """Explain a run that was stopped by an edge where the mean is infinite. No barrier helps."""
    for edge in filter(np.isfinite, family.eta_range) if family.predictors == 1 else ():
        if np.isinf(family.mean(np.array([[edge]]))).any():
            raise ConvergenceError(
                f"the {family.name} fit did not converge: its steps lead to η = {edge:g} for some "
                f"row, where the {family.link} link makes the mean infinite. Use the log link"
            )


def goal(nudge: float) -> Goal:
    """The barrier's own scale for the decrement is √τ."""
    return Goal(tolerance=min(nudge**0.5 / 10, TOLERANCE if nudge < 1e-9 else 1.0))


def nudged(problem: Problem, nudge: float) -> Problem:
    """Each row mixed with a little of the average response, however light the row is."""
    family, sample, tally = problem.family, problem.sample, problem.tally
    centre = family.mean(sample.null_eta[:, None])
    return problem.map(_Nudged.of, nudge, centre[0, 0], tally.weight / tally.rows)


@dataclass(eq=False, kw_only=True)
class _Nudged(Block):
    exact: Block

    @classmethod
    def of(cls, block: Block, nudge: float, centre: float, average: float) -> "_Nudged":
        weights = block.row_weights
        added = nudge * (weights + average) * (weights > 0)
        y = block.y + np.nan_to_num(added / (weights + added)) * (centre - block.y)
        shape = block.design, block.family, block.fitted, block.free, block.anchored
        return cls(*shape, y, weights + added, block.offset, block.extras, exact=block)

    def undone(self) -> Block:
        """The true responses, with whatever columns these rows have been given since."""
        return replace(self.exact, design=self.design, free=self.free)
