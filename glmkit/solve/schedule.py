"""When a new Hessian is worth its cost, and from how many rows.

With a Hessian from m of the rows, each step shrinks the error by about √(coefficients / m). So a
few cheap passes can replace an exact Hessian. A sample that misleads shows itself in slow progress,
and each Hessian must use several times the rows of the last, which soon leads to all of them.
"""

import math

from glmkit.data.design import TALLEST_BLOCK
from glmkit.families.shape import is_paired
from glmkit.kernels.approach import NO_STEPS, Plan
from glmkit.solve.objective import Objective

GROWTH = 4  # Each Hessian takes at least this many times the rows of the one before.
STALENESS = 0.01  # No Hessian shrinks the error by more for long, as the curvature moves.
# After a fit to a sample: how much its Hessian would shrink the error, and how far that must go.
STALE_RATIO, TYPICAL_DISTANCE = 0.4, 1e7
ROWS_PER_COEFFICIENT = 15  # Fewer than this make no usable sample.
LEVEL_WEIGHT = 20  # A factor's level is seen in few rows, so it counts as many coefficients.
# Steps stay in compiled code up to this many coefficients, and nanoseconds for a step.
FEW_COEFFICIENTS, SHORT_STEP = 100, 4e5
PLANNED_SWEEPS = 10  # Coefficients that still move after these may be diverging.
# A second predictor's step is at most this plus its own size. Its loss may have a plateau, where a
# longer step would be accepted, far beyond the optimum.
LONGEST_LEAP = 3.0
PLANNED_ROWS_PER_COEFFICIENT = 60  # in the sample that the first of them use
FEWEST_BLOCKS = 32  # A sample must spread over sorted data.


def plan(objective: Objective, accuracy: float) -> Plan:
    """The steps that compiled code may take by itself, if the problem is small enough to gain."""
    problem, family = objective.problem, objective.problem.family
    short = objective.pass_cost + objective.hessian_cost < SHORT_STEP and problem.in_memory
    if not (objective.exact and short and 0 < problem.size <= FEW_COEFFICIENTS):
        return NO_STEPS
    every, fallback = 1, 0 if family.convex else family.expected.address
    if family.convex and objective.rows >= 8 * TALLEST_BLOCK:
        fewest = max(PLANNED_ROWS_PER_COEFFICIENT * demand(objective), 4 * TALLEST_BLOCK)
        every = max(int(objective.rows // fewest), 1)
    leap, frugal = LONGEST_LEAP if is_paired(family) else math.inf, objective.hessian_cost > 1e4
    if family.quadratic:
        return Plan(1, 1, False, math.inf, 0, leap, *objective.entries)
    sweeps = PLANNED_SWEEPS * (1 if family.convex else 4)
    return Plan(
        sweeps, every, frugal, accuracy / objective.rows**0.5, fallback, leap, *objective.entries
    )


def demand(objective: Objective) -> float:
    """The number of coefficients, weighted by how many rows each needs."""
    design, predictors = objective.problem.design, len(objective.problem.fitted)
    dense = design.dense
    return predictors * (dense + LEVEL_WEIGHT * (design.stored - dense))


def widest_stride(objective: Objective) -> int:
    """The thinnest usable sample, as one block in this many."""
    fewest = FEWEST_BLOCKS * objective.problem.design.storage.height
    return max(1, int(objective.rows / max(ROWS_PER_COEFFICIENT * demand(objective), fewest)))


def contraction(objective: Objective, stride: int) -> float:
    """How much a step should shrink the error, with a Hessian from one block in `stride`."""
    return min(0.9, STALENESS + math.sqrt(demand(objective) * (stride - 1) / objective.rows))


def next_stride(objective: Objective, last: int, ratio: float, distance: float) -> int:
    """The stride of the next Hessian, or 0 to keep the one that had stride `last`.

    The last step shrank the error by `ratio`, and it has to shrink `distance` times more.
    """
    if objective.hessian_cost + objective.factor_cost < objective.pass_cost / 4:
        return 1

    def cost(stride: int) -> float:
        shrink = contraction(objective, stride) if stride else ratio
        passes = math.log(max(distance, 1.0)) / -math.log(shrink) if 0 < shrink < 1 else math.inf
        hessian = objective.hessian_cost / stride + objective.factor_cost if stride else 0.0
        return passes * objective.pass_cost + hessian

    widest = max(1, min(last // GROWTH, widest_stride(objective)))
    return min([0, *{-(-widest // 2**k) for k in range(widest.bit_length() + 1)}], key=cost)


def first_stride(objective: Objective, every: int) -> int:
    """The stride of the Hessian that follows a fit to one block in `every`."""
    return next_stride(objective, GROWTH * every, STALE_RATIO, TYPICAL_DISTANCE)
