"""Proximal Newton steps from alpha to alpha of a small problem, without leaving compiled code.

Python's overhead on one alpha is many times its arithmetic. Every step here has the exact Hessian
and an exact inner solve, so its size is the distance to the optimum. The walk stops at the first
sign of trouble, and leaves that alpha to `solve/penalised/walker.py`.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from glmkit.aliases import Floats, Indices, Mask
from glmkit.kernels import descent, linking, simd
from glmkit.kernels.approach import ROUNDING, Plan, approach_and_sweep, fill
from glmkit.kernels.blocks import Storage
from glmkit.kernels.descent import Shape, dot
from glmkit.kernels.jit import entry, inner
from glmkit.kernels.sweep import LOSS, LOSS_SIZE, SCORE_SQUARES, Request, Response

# A fit is promised within 1e-5·|coef| + 1e-6·max|coef|, and a path within 1e-6 of the objective.
OWN_SHARE, LARGEST_SHARE = 3e-6, 3e-7
PATH_ACCURACY = 2e-7
NO_GAIN = 1e-20  # of the objective
MOST_PASSES = 30  # for one alpha
WORK_ROWS = descent.WORK_ROWS + 6


class Rows(NamedTuple):
    """The arguments of `approach_and_sweep`. The plan has no steps, only entries and shares."""

    storage: Storage
    memory: Floats
    start: int
    stop: int
    response: Response
    request: Request
    plan: Plan
    state: Floats
    stored: Floats
    totals: Floats
    gradient: Floats
    hessian: Floats


class Goals(NamedTuple):
    """What to solve, and how well."""

    alphas: Floats
    precise: Mask  # whether the coefficients must be accurate, or just the objective
    scale: Floats  # of each coefficient, from standard units to the caller's
    is_slope: Mask
    least: float  # the loss at no deviance
    smallest: float  # An objective below this is lost in the loss's rounding.


class Start(NamedTuple):
    """The first point, whose arrays are overwritten. Only a parabola needs more than `coef`."""

    coef: Floats
    gradient: Floats
    hessian: Floats
    loss: float


_SWEPT = types.Tuple([types.uint64, types.int64, types.boolean])
_sweep_at, _settle_at = linking.caller(_SWEPT), linking.caller(types.boolean)
_ADDRESSES: dict[Any, tuple[int, int]] = {}


def addresses(rows: Rows, penalty: Shape) -> tuple[int, int]:
    """The code that `walk` calls. Its types vary only with the layout of the arrays given."""
    layouts = tuple(array.flags.num for array in (*rows.response[:4], *penalty))
    if layouts not in _ADDRESSES:
        vector, matrix = np.empty(1), np.empty((1, 1))
        scaled = penalty._replace(ridge=vector, lasso=vector)
        model = matrix, vector, vector, scaled, matrix, np.empty(1, np.intp), 0.0
        sweep = linking.address(approach_and_sweep, _SWEPT, *rows)
        _ADDRESSES[layouts] = sweep, linking.address(descent.settle, types.boolean, *model)
    return _ADDRESSES[layouts]


@entry
def error(coef: Floats, step: Floats, scale: Floats, is_slope: Mask) -> float:
    """How many times the promised accuracy a step is, in standard units and in the caller's."""
    worst = 0.0
    for scaled in range(2):
        largest = intercept = 0.0
        for j in range(len(coef)):
            size = abs(coef[j] + step[j]) * (scale[j] if scaled else 1.0)
            largest, intercept = max(largest, size * is_slope[j]), max(intercept, size)
        for j in range(len(coef)):
            if step[j] != 0.0:
                floor = (largest if largest else intercept) / (scale[j] if scaled else 1.0)
                allowed = OWN_SHARE * abs(coef[j] + step[j]) + LARGEST_SHARE * floor
                worst = max(worst, abs(step[j]) / allowed)
    return worst


@inner
def _evaluate(code: int, rows: Rows, coef: Floats, gradient: Floats, hessian: Floats) -> float:
    """The loss, which is NaN if anything overflowed, and its derivatives."""
    stored, totals, sums, grams = rows.stored, rows.totals, rows.gradient, rows.hessian
    entries, shares = rows.plan.entries, rows.plan.shares
    fill(stored, 0.0)
    fill(totals, 0.0)
    fill(sums, 0.0)
    fill(grams, 0.0)
    fill(gradient, 0.0)
    fill(hessian, 0.0)
    for e in range(len(shares)):
        stored[entries[e, 1], entries[e, 2]] += shares[e] * coef[entries[e, 0]]
    _sweep_at(code, rows)
    for e in range(len(shares)):
        j, a, column = entries[e, 0], entries[e, 1], entries[e, 2]
        gradient[j] += shares[e] * sums[a, column]
        for f in range(len(shares)):
            later, earlier = max(a, entries[f, 1]), min(a, entries[f, 1])
            value = grams[later * (later + 1) // 2 + earlier, column, entries[f, 2]]
            hessian[j, entries[f, 0]] += shares[e] * shares[f] * value
    return totals[LOSS] + 0 * totals[SCORE_SQUARES]


@entry
def walk(
    code: tuple[int, int],
    rows: Rows,
    unit: Shape,
    goals: Goals,
    start: Start,
    work: Floats,
    chosen: Indices,
    found: Floats,
    losses: Floats,
) -> int:
    """Solve the alphas in turn, and return how many were solved. `unit` is the penalty at 1.

    `code` is from `addresses`. With no rows, the loss is the parabola through the start. A row of
    `found` gets the coefficients, the deviance and the objective, and one of `losses` the objective
    at each point visited. For m coefficients `work` is (m + WORK_ROWS, m) zeros.
    """
    alphas, precise, scale, is_slope, least, smallest = goals
    coef, gradient, hessian, loss = start
    size = len(coef)
    ridge, lasso, z, slope, step, zeros = work[0], work[1], work[2], work[3], work[4], work[5]
    rest = simd.carve(simd.address_of(work[6]), len(work) - 6, size)[0]
    penalty = Shape(ridge, lasso, unit.lower, unit.upper, unit.members, unit.starts)
    if rows.stop:
        loss = _evaluate(code[0], rows, coef, gradient, hessian)
    for done in range(len(alphas)):
        for j in range(size):
            ridge[j], lasso[j] = alphas[done] * unit.ridge[j], alphas[done] * unit.lasso[j]
        passes = 0
        while True:
            objective = loss - least + descent.change(penalty, zeros, coef)
            losses[done, passes] = objective
            for j in range(size):
                z[j], slope[j] = coef[j], gradient[j]
            model = hessian, z, slope, penalty, rest, chosen, NO_GAIN * objective
            if not _settle_at(code[1], model):
                return done
            for j in range(size):
                step[j] = z[j] - coef[j]
            dearer, linear = descent.change(penalty, coef, step), dot(gradient, step, size)
            decrement, rise = -linear - dearer, (linear + dot(slope, step, size)) / 2
            if not objective - decrement / 2 > smallest:
                return done
            if decrement <= (NO_GAIN if precise[done] else PATH_ACCURACY) * objective or (
                precise[done] and error(coef, step, scale, is_slope) <= 1
            ):
                break
            before = loss
            while True:
                passes += 1
                if passes == MOST_PASSES:
                    return done
                if not rows.stop:
                    loss += rise
                    for j in range(size):
                        gradient[j] = slope[j]
                    break
                loss = _evaluate(code[0], rows, z, gradient, hessian)
                if loss - before + dearer <= ROUNDING * rows.totals[LOSS_SIZE]:
                    break
                for j in range(size):
                    step[j] /= 2
                    z[j] = coef[j] + step[j]
                dearer = descent.change(penalty, coef, step)
            for j in range(size):
                coef[j] = z[j]
        for j in range(size):
            found[done, j] = z[j]
        found[done, size] = max(2 * (loss + rise - least), 0.0)
        found[done, size + 1] = objective + rise + dearer
    return len(alphas)
