"""Plain Newton steps towards the optimum of a small, dense problem, without leaving compiled code.

Python's overhead on one step is ten times the step itself. These only find a start: they give up at
the first sign of trouble, and `solve/newton.py` judges whatever they reach.
"""

from typing import NamedTuple

import numpy as np

from glmkit.kernels import simd
from glmkit.kernels.blocks import Floats, Storage
from glmkit.kernels.jit import entry, inner
from glmkit.kernels.sweep import LOSS, LOSS_SIZE, Request, Response, sweep

ROUNDING = 1e-13  # of the loss
# A pivot below this share of its diagonal entry shows columns that need more care.
WEAK_PIVOT = 1e-6
# Steps are measured against 1 + |coefficient|. After one of the first size, the Hessian is nearly
# the final one. After the second, a sample has no more to tell. The third is as good as none.
STILL, SAMPLED, ARRIVED = 1e-2, 0.2, 1e-9


class Plan(NamedTuple):
    steps: int  # the most to take
    every: int  # The first of them visit one block in this many.
    frugal: bool  # whether a Hessian costs enough to be worth using again


NO_STEPS = Plan(0, 1, False)


@inner
def _clear(totals: Floats, gradient: Floats, hessian: Floats) -> None:
    for k in range(len(totals)):
        totals[k] = 0.0
    for k in range(len(gradient)):
        for j in range(gradient.shape[1]):
            gradient[k, j] = 0.0
    for pair in range(len(hessian)):
        for i in range(hessian.shape[1]):
            for j in range(hessian.shape[2]):
                hessian[pair, i, j] = 0.0


@inner
def _factorise(hessian: Floats, columns: int, lower: Floats) -> bool:
    """Cholesky's factor of the matrix whose blocks are in `hessian`, if it is plainly definite."""
    for i in range(len(lower)):
        a = i // columns
        for j in range(i + 1):
            rest = whole = hessian[a * (a + 1) // 2 + j // columns, i % columns, j % columns]
            for k in range(j):
                rest -= lower[i, k] * lower[j, k]
            if i == j and not rest > WEAK_PIVOT * abs(whole):
                return False
            lower[i, j] = np.sqrt(rest) if i == j else rest / lower[j, j]
    return True


@inner
def _step(lower: Floats, gradient: Floats, coef: Floats, step: Floats) -> float:
    """Solve for the step and take it. Returns its size."""
    columns, size = coef.shape[1], 0.0
    for i in range(len(step)):
        step[i] = -gradient[i // columns, i % columns]
        for k in range(i):
            step[i] -= lower[i, k] * step[k]
        step[i] /= lower[i, i]
    for i in range(len(step) - 1, -1, -1):
        step[i] /= lower[i, i]
        for k in range(i):
            step[k] -= lower[i, k] * step[i]
        size = max(size, abs(step[i]) / (1 + abs(coef[i // columns, i % columns])))
        coef[i // columns, i % columns] += step[i]
    return size


@entry
def approach_and_sweep(
    storage: Storage,
    memory: Floats,
    start: int,
    stop: int,
    response: Response,
    request: Request,
    plan: Plan,
    losses: Floats,
    coef: Floats,
    totals: Floats,
    gradient: Floats,
    hessian: Floats,
) -> tuple[np.uint64, int]:
    """Move `coef` as the plan says, and then `sweep` there.

    Returns the checksum and the number of steps on all the rows, whose starting `losses` it leaves.
    For m coefficients, any steps need m + 1 vectors of that length at the end of `memory`.
    """
    size, columns = coef.size if plan.steps else 0, coef.shape[1]
    end = simd.address_of(memory) + 8 * len(memory)
    lower, end = simd.carve(end - 8 * size * (size + 1), size, size)
    step = simd.carve(end, 1, size)[0][0]
    left, every, taken, moved, lowest = plan.steps, plan.every, 0, np.inf, np.inf
    while True:
        fresh = not (plan.frugal and moved < STILL)
        curvature = request.curvature if fresh else 0
        asked = Request(request.score, curvature, 0, False, every, every) if left else request
        checksum = sweep(
            storage, memory, start, stop, response, asked, coef, totals, gradient, hessian
        )
        if not left:
            return checksum, taken
        if not totals[LOSS] <= lowest + ROUNDING * totals[LOSS_SIZE]:
            for i in range(size if lowest < np.inf else 0):
                coef[i // columns, i % columns] -= step[i]
            left, taken = 0, max(taken - 1, 0)
        elif fresh and not _factorise(hessian, columns, lower):
            left = 0
        else:
            losses[taken], lowest, last = totals[LOSS], totals[LOSS], moved
            moved, left, taken = _step(lower, gradient, coef, step), left - 1, taken + (every == 1)
            if every > 1 and moved < SAMPLED:
                every, moved, lowest = 1, np.inf, np.inf
            elif every == 1 and moved * (moved if fresh else moved / last) < ARRIVED:
                left = 0
        _clear(totals, gradient, hessian)
