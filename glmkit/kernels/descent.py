"""Coordinate descent on a quadratic plus a penalty. See `solve.penalised.penalty` for its form."""

import math

import numpy as np
from numpy.typing import NDArray

from glmkit.kernels.blocks import Floats
from glmkit.kernels.jit import entry, inline, inner

Indices = NDArray[np.intp]

# Where plain sweeps are slow, overshooting each coordinate's minimum by this factor is faster.
RELAXATION, PLAIN_SWEEPS = 1.5, 3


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
    ridge: Floats,
    lasso: Floats,
    lower: Floats,
    upper: Floats,
    members: Indices,
    starts: Indices,
    scratch: Floats,
    sweeps: int,
    accuracy: float,
) -> bool:
    """Sweep over the groups, updating z and slope. True if less than `accuracy` is left to gain."""
    last = 0.0
    for sweep in range(sweeps):
        fall = 0.0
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
                fall += curvature * (value - z[j]) ** 2
                _move(hessian, z, slope, j, value)
        # The falls shrink about geometrically, so what is left is the sum of that series.
        if fall == 0.0 or (fall < last and fall * last / (last - fall) < accuracy):
            return True
        last = fall
    return False
