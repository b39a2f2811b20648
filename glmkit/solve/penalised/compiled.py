"""Which problems `kernels.walk` can take, and its arguments."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from glmkit.aliases import Floats, Mask
from glmkit.kernels import blocks, sweep, walk
from glmkit.kernels.approach import NO_STEPS
from glmkit.kernels.simd import TILE
from glmkit.solve.objective import Objective, Point
from glmkit.solve.penalised.hessians import SMALL
from glmkit.solve.penalised.penalty import Penalty
from glmkit.solve.problem import Block, Problem
from glmkit.solve.schedule import SHORT_STEP

Stage = tuple[float, bool]  # an alpha, and whether its coefficients themselves must be accurate


class Walked(NamedTuple):
    """A row for each stage that was solved."""

    coef: Floats
    deviance: Floats
    objective: Floats
    losses: Floats  # padded with NaN


def is_small(problem: Problem) -> bool:
    """Whether compiled code can solve its steps, and a step needs no care for an edge or a peak."""
    stored = len(problem.fitted) * problem.design.stored
    return problem.size > 0 and stored <= SMALL and problem.family.convex and not problem.has_edge


def is_short(problem: Problem) -> bool:
    """Whether a pass is too short to gain from threads, or from keeping an old Hessian."""
    objective = Objective(problem)
    return problem.in_memory and objective.pass_cost + objective.hessian_cost < SHORT_STEP


def solve(
    block: Block,
    penalty: Penalty,
    stages: Sequence[Stage],
    units: tuple[Floats, Mask],
    coef: Floats,
    least: float,
    smallest: float,
    anchor: Point | None,
) -> Walked:
    """A task. With an `anchor` at `coef`, the loss is its parabola and no row is read.

    See `walk.Goals` for the rest.
    """
    size, (alphas, precise) = len(coef), zip(*stages, strict=True)
    if anchor is None:
        start = walk.Start(coef.copy(), np.empty(size), np.empty((size, size)), 0.0)
    else:
        derivatives = anchor.gradient.copy(), anchor.hessian.copy()
        start = walk.Start(coef.copy(), *derivatives, anchor.sums[sweep.LOSS])
    goals = walk.Goals(np.array(alphas, np.float64), np.array(precise), *units, least, smallest)
    rows = _rows(block, block.design.rows if anchor is None else 0)
    work, chosen = np.zeros((size + walk.WORK_ROWS, size)), np.empty(size, np.intp)
    found = np.empty((len(stages), size + 2))
    losses = np.full((len(stages), walk.MOST_PASSES), np.nan)
    code = walk.addresses(rows, penalty.shape)
    done = walk.walk(code, rows, penalty.shape, goals, start, work, chosen, found, losses)
    return Walked(found[:done, :size], found[:done, size], found[:done, size + 1], losses[:done])


def _rows(block: Block, count: int) -> walk.Rows:
    design, family, fitted = block.design, block.family, len(block.fitted)
    width, (entries, shares) = design.stored + TILE, Objective(block).entries
    return walk.Rows(
        design.storage,
        blocks.workspace(design.storage, sweep.spare_rows(family.predictors)),
        0,
        count,
        block.response,
        sweep.Request(family.score.address, family.observed.address, 0, False, 1, 1),
        NO_STEPS._replace(entries=entries, shares=shares),
        np.empty(0),
        np.empty((fitted, design.stored)),
        np.zeros(sweep.SUMS),
        np.empty((fitted, width)),
        np.empty((fitted * (fitted + 1) // 2, width, width)),
    )
