"""The loops over a sparse matrix's rows in the SVM's dual ascent."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from glmkit.aliases import Floats
from glmkit.kernels import simd
from glmkit.kernels.jit import entry, inline, inner
from glmkit.kernels.pulls import CORNER

Matrix: TypeAlias = tuple[NDArray[np.int64], NDArray[np.int32], Floats]  # see `Sparse.arrays`

AHEAD = 6  # rows. They come in a random order, so each is fetched this long before its turn.
# Any multiple of the best move below 2 still gains, and going past it helps where rows overlap.
OVERRELAXATION = 1.4
# Knuth's linear congruential generator, whose high bits are random enough to order rows.
MULTIPLIER, INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)


@inner
def _shuffle(rows: NDArray[np.int64], seed: int) -> None:
    state, half = np.uint64(seed) * INCREMENT, np.uint64(32)
    for last in range(len(rows) - 1, 0, -1):
        state = state * MULTIPLIER + INCREMENT
        other = ((state >> half) * np.uint64(last + 1)) >> half
        rows[last], rows[other] = rows[other], rows[last]


@inline
def _row_times(matrix: Matrix, i: int, coef: Floats) -> float:
    starts, columns, values = matrix
    total = 0.0
    for e in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
        total += values[e] * coef[np.uint32(columns[e])]
    return total


@inline
def _add_row(matrix: Matrix, i: int, step: float, coef: Floats) -> None:
    starts, columns, values = matrix
    for e in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
        coef[np.uint32(columns[e])] += step * values[e]


@entry
def epoch(
    matrix: Matrix,
    signs: Floats,
    reach: Floats,
    lengths: Floats,
    stiffness: float,
    seed: int,
    settled: float,
    active: NDArray[np.int64],
    pulls: Floats,
    coef: Floats,
    intercept: float,
) -> tuple[int, float, float]:
    """Improve the pull of each `active` row, in a random order.

    A pull of 1 adds reach · sign · x to `coef`. Rows that are held at 0 or 1 by more than `settled`
    are set aside, and the rest are moved to the front. Returns how many those are, their largest
    fault, and their slack weighted by `reach`.
    """
    starts, columns, values = matrix
    kept, worst, slack = 0, 0.0, 0.0
    _shuffle(active, seed)
    for turn, i in enumerate(active):
        coming = active[min(turn + AHEAD, len(active) - 1)]
        for e in range(starts[coming], starts[coming + 1], simd.LANES):
            simd.prefetch(simd.address_of(values) + 8 * e)
            simd.prefetch(simd.address_of(columns) + 4 * e)
        shortfall, pull = CORNER - signs[i] * (intercept + _row_times(matrix, i, coef)), pulls[i]
        if (pull == 0.0 and shortfall <= 0.0) or (pull == 1.0 and shortfall >= 0.0):
            if abs(shortfall) > settled:
                continue
        else:
            worst = max(worst, abs(shortfall))
            slack += reach[i] * (max(shortfall, 0.0) - pull * shortfall)
            move = OVERRELAXATION * shortfall / (reach[i] * (lengths[i] + stiffness))
            pulls[i] = min(max(pull + move, 0.0), 1.0)
            step = (pulls[i] - pull) * signs[i] * reach[i]
            _add_row(matrix, i, step, coef)
            intercept += step * stiffness
        active[kept] = i
        kept += 1
    return kept, worst, slack


@entry
def squared_lengths(matrix: Matrix, lengths: Floats) -> None:
    starts, _, values = matrix
    for i in range(len(lengths)):
        total = 0.0
        for e in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            total += values[e] ** 2
        lengths[i] = total


@entry
def add_pulled(matrix: Matrix, forces: Floats, sums: Floats, squares: Floats) -> None:
    """Add the rows times their forces to `sums`, and their squares times |force| to `squares`."""
    starts, columns, values = matrix
    for i, force in enumerate(forces):
        if force != 0.0:
            for e in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
                sums[np.uint32(columns[e])] += force * values[e]
                squares[np.uint32(columns[e])] += abs(force) * values[e] ** 2
