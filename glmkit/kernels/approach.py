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
def _copy(source: Floats, target: Floats) -> None:
    for i in range(len(source)):
        target[i] = source[i]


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
    For m coefficients, any steps need m + 2 vectors of that length at the end of `memory`.
    """
    size = coef.size if plan.steps else 0
    end = simd.address_of(memory) + 8 * len(memory)
    lower, end = simd.carve(end - 8 * size * (size + 2), size, size)
    vectors = simd.carve(end, 2, size)[0]
    step, safe = vectors[0], vectors[1]
    flat = simd.carve(simd.address_of(coef), 1, size)[0][0]
    _copy(flat, safe)  # the last point to go back to: the start, or one tried on all the rows
    left, every, taken, strayed = plan.steps, plan.every, 0, False
    moved = lowest = np.inf
    while True:
        fresh = not (plan.frugal and moved < STILL)
        curvature = request.curvature if fresh else 0
        asked = Request(request.score, curvature, 0, False, every, every) if left else request
        checksum = sweep(
            storage, memory, start, stop, response, asked, coef, totals, gradient, hessian
        )
        loss = totals[LOSS]
        if not (loss <= lowest + ROUNDING * totals[LOSS_SIZE] and loss < np.inf) and strayed:
            _copy(safe, flat)
            left, taken, strayed = 0, max(taken - 1, 0), False
        elif not left:
            return checksum, taken
        elif not loss < np.inf or (fresh and not _factorise(hessian, coef.shape[1], lower)):
            left = 0
        else:
            if every == 1:
                _copy(flat, safe)
                losses[taken], taken = loss, taken + 1
            last, moved = moved, _step(lower, gradient, coef, step)
            left, lowest, strayed = left - 1, loss, True
            if every > 1 and moved < SAMPLED:
                every, moved, lowest = 1, np.inf, np.inf
            elif every == 1 and moved * (moved if fresh else moved / last) < ARRIVED:
                left = 0
        if every > 1 and not left:  # A sample that has not settled misleads.
            _copy(safe, flat)
            every, strayed = 1, False
        _clear(totals, gradient, hessian)
