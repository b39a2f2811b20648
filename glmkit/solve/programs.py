"""Linear programs over many rows, solved on the few that matter.

Each asks for a direction z that makes every margin aᵢᵀz positive. Rows that the last answer
violates are added until there are none.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import linprog

from glmkit.data.columns import Floats
from glmkit.solve.problem import Problem

Indices = NDArray[np.intp]

FIRST_ROWS, ROWS_PER_UNKNOWN = 200, 4  # the rows added in each round
MOST_ROUNDS = 100


def positive_direction(
    rows: Callable[[Indices], Floats], margins: Callable[[Floats], Floats], guess: Floats
) -> tuple[Floats | None, Indices]:
    """A short z with every margin positive, or else some rows that no z can make positive.

    `rows(i)` gives the vectors aᵢ, and `margins(z)` all of aᵢᵀz, with 0 for what is only rounding.
    """
    batch = FIRST_ROWS + ROWS_PER_UNKNOWN * len(guess)
    values = margins(guess)
    fallback = guess if (values > 0).all() else None
    chosen = np.argsort(values)[:batch]
    for _ in range(MOST_ROUNDS):
        matrix = rows(chosen)
        matrix = sparse.csr_array(
            matrix / np.abs(matrix).max(axis=1, keepdims=True, initial=1e-300)
        )
        if (direction := _shortest(matrix)) is None:
            return fallback, chosen[_stuck(matrix)]
        values = margins(direction)
        if (values > 0).all():
            return direction, chosen[:0]
        if not len(new := np.setdiff1d(np.argsort(values)[:batch], chosen)):
            break
        chosen = np.concatenate([chosen, new])
    return fallback, np.flatnonzero(values <= 0)


def _shortest(matrix: sparse.csr_array) -> Floats | None:
    """The z of least 1-norm with Az ≥ 1, which leaves out the columns that are not needed."""
    rows, columns = matrix.shape
    both = sparse.hstack([-matrix, matrix])
    result = linprog(np.ones(2 * columns), A_ub=both, b_ub=-np.ones(rows))
    return result.x[:columns] - result.x[columns:] if result.success else None


def _stuck(matrix: sparse.csr_array) -> NDArray[np.bool_]:
    """The rows that are 0 for every z with Az ≥ 0: maximise Σt subject to Az ≥ t and 0 ≤ t ≤ 1."""
    rows, columns = matrix.shape
    result = linprog(
        np.repeat([0.0, -1.0], [columns, rows]),
        A_ub=sparse.hstack([-matrix, sparse.eye_array(rows)]),
        b_ub=np.zeros(rows),
        bounds=[(None, None)] * columns + [(0, 1)] * rows,
    )
    return result.x[columns:] < 0.5 if result.success else np.zeros(rows, bool)


def inside_range(problem: Problem, size: float) -> Floats:
    """Coefficients that put η strictly inside the family's range, if any do; η is of this `size`.

    With coef = size · b / s, the conditions on (b, s) are homogeneous.
    """
    design, present = problem.design, np.flatnonzero(problem.row_weights)
    offset = np.zeros(len(present)) if problem.offset is None else problem.offset[0, present]
    edges = [
        (s, e) for s, e in zip((1, -1), problem.family.eta_range, strict=True) if np.isfinite(e)
    ]
    # A last condition, on no row, keeps s positive.
    row = np.concatenate([np.tile(present, len(edges)), present[:1]])
    sign = np.concatenate([*(np.full(len(present), s) for s, _ in edges), [0.0]])
    room = np.concatenate([*(s * (offset - edge) / size for s, edge in edges), [1.0]])

    def rows(chosen: Indices) -> Floats:
        values = design.take(row[chosen]).times(np.eye(design.columns))
        return np.vstack([values * sign[chosen], room[chosen]]).T

    def margins(z: Floats) -> Floats:
        return sign * design.times(z[None, :-1])[0, row] + room * z[-1]

    z, _ = positive_direction(rows, margins, np.append(np.zeros(design.columns), 1.0))
    return np.zeros(problem.shape) if z is None else size * z[None, :-1] / z[-1]
