"""Newton steps towards an optimum of a small problem, without leaving compiled code.

Python's overhead on one step is ten times the step itself. These only find a start: they give up on
anything hard, and `solve/newton.py` judges whatever they reach.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glmkit.aliases import Floats
from glmkit.kernels import simd
from glmkit.kernels.blocks import Storage
from glmkit.kernels.jit import entry, inline, inner
from glmkit.kernels.sweep import (
    CURVATURE,
    LOSS,
    LOSS_SIZE,
    SCORE_SQUARES,
    WEIGHT,
    Request,
    Response,
    sweep,
)

ROUNDING = 1e-13  # of the loss
# A pivot below this share of its diagonal entry shows columns that need more care.
WEAK_PIVOT = 1e-6
# Steps are measured in a row's own standard deviations. After one of the first size the Hessian is
# nearly the final one, and after one of the second a sample has no more to tell.
STILL, SAMPLED = 1e-2, 0.15
MISLED = 0.1  # A sample's fit is dropped if it raises the loss of all the rows by this share.
LONGEST_STEP = 10  # times the coefficients: after a failed trial, or where the loss is not convex
VECTORS = 3  # of scratch, besides the factor


class Plan(NamedTuple):
    """How to step, and how the coefficients make those of the stored columns."""

    sweeps: int  # the most to spend
    every: int  # The first of them visit one block in this many.
    frugal: bool  # whether a Hessian costs enough to be worth using again
    accuracy: float  # the error at which to stop
    fallback: int  # the address of the curvature to use where the request's is not definite, or 0
    leap: float  # A later predictor's step is at most this plus its own size.
    entries: NDArray[np.int64]  # each a coefficient, a fitted predictor and a stored column
    shares: Floats  # how much of that coefficient goes to that column


NO_STEPS = Plan(0, 1, False, 0.0, 0, 0.0, np.empty((0, 3), np.int64), np.empty(0))


def shortening(promise: float, rise: float) -> float:
    """How much of a failed step to try next: near the least of the parabola that is known."""
    return min(max(promise / (2 * (rise + promise)), 0.1), 0.5)


_shortening = inline(shortening)


@inner
def fill(array: Floats, value: float) -> None:
    numbers = simd.doubles(simd.address_of(array))
    for i in range(array.size):
        numbers[i] = value


@inner
def _factorise(plan: Plan, hessian: Floats, lower: Floats) -> bool:
    """Cholesky's factor of the coefficients' Hessian, if it is plainly definite."""
    entries, shares = plan.entries, plan.shares
    fill(lower, 0.0)
    for e in range(len(shares)):
        i, a, row = entries[e, 0], entries[e, 1], entries[e, 2]
        for f in range(len(shares)):
            if entries[f, 0] <= i:
                stored = hessian[a * (a + 1) // 2 + entries[f, 1], row, entries[f, 2]]
                lower[i, entries[f, 0]] += shares[e] * shares[f] * stored
    for i in range(len(lower)):
        for j in range(i + 1):
            rest = lower[i, j]
            for k in range(j):
                rest -= lower[i, k] * lower[j, k]
            if i == j and not rest > WEAK_PIVOT * abs(lower[i, i]):
                return False
            lower[i, j] = np.sqrt(rest) if i == j else rest / lower[j, j]
    return True


@inner
def _solve(plan: Plan, lower: Floats, gradient: Floats, flat: Floats, step: Floats) -> float:
    """Fill in the step, and return the decrement."""
    entries, decrement = plan.entries, 0.0
    fill(step, 0.0)
    for e in range(len(entries)):
        step[entries[e, 0]] -= plan.shares[e] * gradient[entries[e, 1], entries[e, 2]]
    for i in range(len(step)):
        for k in range(i):
            step[i] -= lower[i, k] * step[k]
        step[i] /= lower[i, i]
        decrement += step[i] * step[i]
    for i in range(len(step) - 1, -1, -1):
        step[i] /= lower[i, i]
        for k in range(i):
            step[k] -= lower[i, k] * step[i]
    size = longest = later_size = later_longest = 0.0
    for e in range(len(entries)):
        now, move = abs(flat[entries[e, 0]]), abs(step[entries[e, 0]])
        size, longest = max(size, now), max(longest, move)
        if entries[e, 1]:
            later_size, later_longest = max(later_size, now), max(later_longest, move)
    share = min(LONGEST_STEP * (1 + size) / longest, (plan.leap + later_size) / later_longest)
    for i in range(len(step) if plan.fallback and share < 1 else 0):
        step[i] *= share
    return decrement


@inner
def _move(
    plan: Plan, origin: Floats, step: Floats, length: float, flat: Floats, coef: Floats
) -> None:
    """Set the coefficients, and those of the stored columns."""
    for i in range(len(flat)):
        flat[i] = origin[i] + length * step[i] if length else origin[i]
    fill(coef, 0.0)
    for e in range(len(plan.entries)):
        coef[plan.entries[e, 1], plan.entries[e, 2]] += plan.shares[e] * flat[plan.entries[e, 0]]


@entry
def approach_and_sweep(
    storage: Storage,
    memory: Floats,
    start: int,
    stop: int,
    response: Response,
    request: Request,
    plan: Plan,
    state: Floats,
    coef: Floats,
    totals: Floats,
    gradient: Floats,
    hessian: Floats,
) -> tuple[np.uint64, int, bool]:
    """Take the plan's steps, and `sweep` where they end.

    With any steps, `state` holds the m coefficients, which move, and then room for each step's
    starting loss; and `memory` ends in (m + VECTORS)·m numbers of scratch. Returns the checksum,
    the number of steps on all the rows, and whether they reached the plan's accuracy.
    """
    size = len(state) - plan.sweeps
    flat, losses = state[:size], state[size:]
    end = simd.address_of(memory) + 8 * (len(memory) - size * (size + VECTORS))
    lower, end = simd.carve(end, size, size)
    vectors = simd.carve(end, VECTORS, size)[0]
    step, origin, first = vectors[0], vectors[1], vectors[2]
    for i in range(size):
        origin[i] = first[i] = flat[i]
    left, every, taken, arrived, stand_in = plan.sweeps, plan.every, 0, False, False
    moved, lowest, length, spread, decrement = np.inf, np.inf, 0.0, 0.0, 0.0
    ceiling = np.inf  # a little above the average loss at the start, judging by the sample
    while True:
        fresh = not (plan.frugal and moved < STILL)
        curvature = plan.fallback if stand_in else request.curvature if fresh else 0
        asked = Request(request.score, curvature, 0, False, every, every) if left else request
        checksum = sweep(
            storage, memory, start, stop, response, asked, coef, totals, gradient, hessian
        )
        loss = totals[LOSS]
        valid = abs(loss) + totals[SCORE_SQUARES] < np.inf
        if every == 1 and lowest == np.inf and length and not loss <= ceiling * totals[WEIGHT]:
            length = 0.0  # Rows outside the sample are fitted badly, so it starts again without.
        elif length and not (valid and loss <= lowest + ROUNDING * totals[LOSS_SIZE]):
            share = _shortening(length * decrement, loss - lowest) if valid else 0.5
            left, length = max(left - 1, 0), length * share if left > 1 else 0.0
            moved, arrived, taken = np.inf, False, max(taken - (not left), 0)
        elif not left:
            return checksum, taken, arrived
        elif not valid:
            left = 0
        elif curvature and not _factorise(plan, hessian, lower):
            left, stand_in = 0 if stand_in or not plan.fallback else left - 1, True
        else:
            if every == 1:
                losses[taken], taken = loss, taken + 1
            elif not length:
                ceiling = (loss + MISLED * totals[LOSS_SIZE]) / totals[WEIGHT]
            if curvature:
                spread = totals[SCORE_SQUARES] / totals[CURVATURE] * (stop - start) / every
            decrement = _solve(plan, lower, gradient, flat, step)
            last, moved = moved, np.sqrt(decrement / spread) if decrement else 0.0
            error = moved * (1.0 if stand_in else moved if fresh else moved / last)
            arrived = every == 1 and error < plan.accuracy
            left, lowest, length, stand_in = 0 if arrived else left - 1, loss, 1.0, False
            for i in range(size):
                origin[i] = flat[i]
            if every > 1 and moved < SAMPLED:  # The whole way from the start is now one step.
                for i in range(size):
                    origin[i], step[i] = first[i], flat[i] + step[i] - first[i]
                every, moved, lowest = 1, np.inf, np.inf
        if every > 1 and not left:  # A sample that has not settled misleads.
            origin, length = first, 0.0
        _move(plan, origin, step, length, flat, coef)
        fill(totals, 0.0)
        fill(gradient, 0.0)
        fill(hessian, 0.0)
