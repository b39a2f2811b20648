"""The minimum of a quadratic plus a penalty. See `solve.penalised.penalty` for its form."""

import math
from typing import NamedTuple

import numpy as np

from glmkit.aliases import Floats, Indices
from glmkit.kernels.approach import WEAK_PIVOT
from glmkit.kernels.jit import entry, inline, inner, summing

# Where plain sweeps are slow, overshooting each coordinate's minimum by this factor is faster.
RELAXATION, PLAIN_SWEEPS = 1.5, 3
# A move costs a row of the Hessian, so it waits until it gains this share of the average one.
WORTHWHILE = 0.5
MOST_ROUNDS = 30
ENOUGH = 1e-3  # A round that adds less than this share to the model's fall is the last.
TIE = 1e-11  # A coefficient that is pushed only this share harder than the lasso holds it stays.
NO_MOVE = 1e-13  # A step of this share of the coefficients is rounding.
WORK_ROWS = 4


class Shape(NamedTuple):
    """A penalty, as compiled code takes it."""

    ridge: Floats
    lasso: Floats
    lower: Floats
    upper: Floats
    members: Indices  # the coefficients in order of their groups
    starts: Indices  # where each group starts among them


@summing
def dot(a: Floats, b: Floats, count: int) -> float:
    total = 0.0
    for k in range(count):
        total += a[k] * b[k]
    return total


@entry
def change(penalty: Shape, z: Floats, step: Floats) -> float:
    """The penalty at z + step less that at z, without cancellation."""
    ridge, lasso, _, _, members, starts = penalty
    total = 0.0
    for g in range(len(starts) - 1):
        before = after = rise = 0.0
        for at in range(starts[g], starts[g + 1]):
            j = members[at]
            squares = step[j] * (2 * z[j] + step[j])
            before, after, rise = before + z[j] ** 2, after + (z[j] + step[j]) ** 2, rise + squares
            total += ridge[j] * squares / 2
        if rise != 0.0:
            total += lasso[members[starts[g]]] * rise / (math.sqrt(before) + math.sqrt(after))
    return total


@inline
def _move(hessian: Floats, z: Floats, slope: Floats, j: int, value: float) -> None:
    """Set z[j], and keep `slope` the quadratic's gradient."""
    change, row = value - z[j], hessian[j]
    if change != 0.0:
        z[j] = value
        for other in range(len(slope)):
            slope[other] += change * row[other]


@inner
def _update_group(
    hessian: Floats,
    z: Floats,
    slope: Floats,
    ridge: Floats,
    lasso: float,
    group: Indices,
    scratch: Floats,
) -> float:
    """A proximal step, under a bound on the group's curvature. Returns at most twice the fall."""
    bound = squares = fall = 0.0
    for j in group:
        row = 0.0
        for other in group:
            row += abs(hessian[j, other])
        bound = max(bound, row)
    for j in group:
        scratch[j] = bound * z[j] - slope[j]
        squares += scratch[j] ** 2
    kept = max(1 - lasso / math.sqrt(squares), 0.0) if squares else 0.0
    for j in group:
        value = scratch[j] * kept / (bound + ridge[j]) if kept else 0.0
        fall += bound * (value - z[j]) ** 2
        _move(hessian, z, slope, j, value)
    return fall


@entry
def descend(
    hessian: Floats,
    z: Floats,
    slope: Floats,
    penalty: Shape,
    scratch: Floats,
    sweeps: int,
    accuracy: float,
    slightest: float,
) -> bool:
    """Sweep over the groups, updating z and slope.

    True if less than `accuracy` seems left to gain, and the last sweep gained under `slightest`.
    """
    ridge, lasso, lower, upper, members, starts = penalty
    last = worthwhile = 0.0
    for sweep in range(sweeps):
        fall, movable = 0.0, 0
        for g in range(len(starts) - 1):
            j = members[starts[g]]
            if starts[g + 1] > starts[g] + 1:
                group = members[starts[g] : starts[g + 1]]
                fall += _update_group(hessian, z, slope, ridge, lasso[j], group, scratch)
            elif hessian[j, j] + ridge[j] > 0:
                own = hessian[j, j] / (RELAXATION if sweep >= PLAIN_SWEEPS else 1.0)
                curvature, pull = own + ridge[j], own * z[j] - slope[j]
                value = math.copysign(max(abs(pull) - lasso[j], 0.0), pull) / curvature
                value = min(max(value, lower[j]), upper[j]) + 0.0  # which is never -0.0
                gain = curvature * (value - z[j]) ** 2
                fall, movable = fall + gain, movable + (gain > 0)
                if gain >= worthwhile or value == 0.0:
                    _move(hessian, z, slope, j, value)
        # The falls shrink about geometrically, so what is left is the sum of that series.
        if fall == 0.0 or (fall < min(last, slightest) and fall * last / (last - fall) < accuracy):
            return True
        last, worthwhile = fall, WORTHWHILE * fall / max(movable, 1)
    return False


@inner
def _solve_support(
    hessian: Floats, z: Floats, slope: Floats, penalty: Shape, work: Floats, chosen: Indices
) -> float:
    """Leave in work[0] Newton's step over the coefficients that are neither at 0 nor at a bound.

    Returns its decrement, or NaN if their Hessian is not plainly definite.
    """
    ridge, lasso, lower, upper, members, starts = penalty
    move, solved, inverse, count, decrement = work[0], work[1], work[2], 0, 0.0
    for g in range(len(starts) - 1):
        squares, first = 0.0, count
        for at in range(starts[g], starts[g + 1]):
            squares += z[members[at]] ** 2
        for at in range(starts[g], starts[g + 1]):
            j = members[at]
            move[j] = 0.0
            if not (lower[j] < z[j] < upper[j] and (squares > 0 or lasso[j] == 0)):
                continue
            # A row of Cholesky's factor. A norm's Hessian is (I − z zᵀ / ‖z‖²) / ‖z‖.
            tension = lasso[j] / math.sqrt(squares) if lasso[j] else 0.0
            chosen[count], row = j, work[WORK_ROWS + count]
            for k in range(count + 1):
                value = hessian[j, chosen[k]]
                if k >= first and tension:
                    value += tension * ((k == count) - z[j] * z[chosen[k]] / squares)
                row[k] = value
            for k in range(count):
                row[k] = (row[k] - dot(row, work[WORK_ROWS + k], k)) * inverse[k]
            pivot = row[count] + ridge[j] - dot(row, row, count)
            if not pivot > WEAK_PIVOT * (hessian[j, j] + ridge[j]):
                return np.nan
            inverse[count] = 1 / math.sqrt(pivot)
            pull = -slope[j] - (ridge[j] + tension) * z[j]
            solved[count] = (pull - dot(row, solved, count)) * inverse[count]
            decrement += solved[count] ** 2
            count += 1
    for i in range(count - 1, -1, -1):
        move[chosen[i]] = value = solved[i] * inverse[i]
        for k in range(i):
            solved[k] -= work[WORK_ROWS + i, k] * value
    return decrement


@inner
def _cut_short(z: Floats, move: Floats, penalty: Shape, target: Floats) -> float:
    """Go along the move until a group turns round or a bound is met. Returns the share taken."""
    _, lasso, lower, upper, members, starts = penalty
    length = 1.0
    for g in range(len(starts) - 1):
        squares = inward = 0.0
        for at in range(starts[g], starts[g + 1]):
            j = members[at]
            squares, inward = squares + z[j] ** 2, inward - z[j] * move[j]
        for at in range(starts[g], starts[g + 1]):
            j = members[at]
            target[j] = squares / inward if lasso[j] > 0 and inward > 0 else np.inf
            length = min(length, target[j])
            if move[j] != 0.0:  # A little too far, so that rounding cannot leave it short.
                room = (upper[j] if move[j] > 0 else lower[j]) - z[j]
                length = min(length, room / move[j] * (1 + TIE))
    for j in range(len(z)):
        value = 0.0 if target[j] <= length else z[j] + length * move[j]
        target[j] = min(max(value, lower[j]), upper[j])
    return length


@inner
def _is_held(z: Floats, slope: Floats, penalty: Shape) -> bool:
    """Whether every coefficient that is at 0 or at a bound should stay there."""
    ridge, lasso, lower, upper, members, starts = penalty
    for g in range(len(starts) - 1):
        squares = pushes = 0.0
        for at in range(starts[g], starts[g + 1]):
            j = members[at]
            push = -slope[j] - ridge[j] * z[j] - (math.copysign(lasso[j], z[j]) if z[j] else 0.0)
            if (push > 0 and z[j] < upper[j]) or (push < 0 and z[j] > lower[j]):
                if z[j] and not lower[j] < z[j] < upper[j]:
                    return False
                pushes += push**2 if lasso[j] or not lower[j] < z[j] < upper[j] else 0.0
            squares += z[j] ** 2
        if not squares and math.sqrt(pushes) > lasso[members[starts[g]]] * (1 + TIE):
            return False
    return True


@entry
def settle(
    hessian: Floats,
    z: Floats,
    slope: Floats,
    penalty: Shape,
    work: Floats,
    chosen: Indices,
    accuracy: float,
) -> bool:
    """Move z to the minimum of a small model, by solves on the support and descent between them.

    It is True only at a solve's end, where the optimality conditions hold for all the others.
    With False, z is still no worse. For m coefficients `work` is (m + WORK_ROWS, m).
    """
    move, target, size, fallen = work[0], work[3], len(z), 0.0
    piecewise_quadratic = len(penalty.starts) > size
    for attempt in range(MOST_ROUNDS):
        length = 0.0
        while length < 1:
            decrement = _solve_support(hessian, z, slope, penalty, work, chosen)
            if not decrement >= 0:
                break
            length = _cut_short(z, move, penalty, target)
            for j in range(size):
                move[j] = target[j] - z[j]
            rise, negligible = change(penalty, z, move), accuracy
            for j in range(size):
                rise += move[j] * (slope[j] + dot(hessian[j], move, size) / 2) if move[j] else 0.0
                negligible += hessian[j, j] * (NO_MOVE * z[j]) ** 2
            if rise < 0:
                fallen -= rise
                for j in range(size):
                    _move(hessian, z, slope, j, target[j])
            enough = piecewise_quadratic or decrement <= ENOUGH * fallen
            last = enough and length == 1 and rise < 0
            if (last or decrement <= negligible) and _is_held(z, slope, penalty):
                return True
            if not rise < 0:
                break
        descend(hessian, z, slope, penalty, move, 3 + attempt + size // 16, 0.0, 0.0)
    return False
