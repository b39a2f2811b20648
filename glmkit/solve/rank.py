"""Finds the columns that depend on earlier ones, and repairs those that nearly do.

This is Gram–Schmidt, carried out on XᵀWX wherever that is accurate. A column too close to the
earlier ones for that is replaced by its residual on them, formed from the rows themselves. The
result is as accurate as a QR factorisation, but only the troublesome columns are ever expanded.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from glmkit.data.columns import Floats
from glmkit.solve.cholesky import factorise
from glmkit.solve.objective import EPSILON

# Column x is aliased if its residual x − Σcⱼxⱼ is below this share of ‖x‖ + Σ|cⱼ|‖xⱼ‖: rounding
# the data could explain it. Aliased columns stay under a tenth of this, others exceed it tenfold.
ALIASED = 300 * EPSILON
# A residual whose square is below this share of the squares it came from is formed explicitly.
WEAK = 1e-6
MOST_ROUNDS = 8  # Each round gains at least three digits.


@dataclass(frozen=True)
class Columns:
    """The columns of a matrix X that is never formed, under the inner product aᵀWb."""

    gram: Floats  # XᵀWX
    blur: Floats  # each column's norm before centring, which sets the size of its rounding
    combine: Callable[[Floats], Floats]  # t to Xt
    weigh: Callable[[Floats], Floats]  # z to Wz
    project: Callable[[Floats], Floats]  # v to Xᵀv


@dataclass(frozen=True)
class Reduction:
    """Independent, well-conditioned combinations of the columns, and those that vanish."""

    kept: NDArray[np.intp]
    combinations: Floats  # (columns, columns): X @ combinations[:, j] takes the place of column j
    formed: dict[int, Floats]  # those products, for each column that was replaced
    null: Floats  # (aliased, columns)
    orthonormal: Floats  # (columns, kept): X @ this is orthonormal


def reduce(
    columns: Columns, groups: NDArray[np.intp] | None = None, drop: bool = True
) -> Reduction:
    """Take the columns in order, comparing each with the earlier ones in its group.

    Without `drop` the rank is already settled, and only the conditioning is repaired.
    """
    size = len(columns.gram)
    related = np.ones((size, size), bool) if groups is None else groups == groups[:, None]
    gram, combinations = columns.gram * related, np.eye(size)
    nonzero = np.flatnonzero(gram.diagonal() > 0)
    if (orthonormal := _plainly_independent(gram, nonzero, columns.blur)) is not None:
        kept = nonzero if drop else np.arange(size)
        return Reduction(kept, combinations, {}, np.delete(combinations, kept, 0), orthonormal)

    basis = np.zeros((size, size), order="F")  # in terms of the replaced columns
    formed: dict[int, Floats] = {}
    kept_columns: list[int] = []
    null, rank = [], 0
    for j in range(size):
        for attempt in range(MOST_ROUNDS):
            along = gram[j, :j] @ basis[:j, :rank]
            residual = np.zeros(size)
            residual[:j], residual[j] = -(basis[:j, :rank] @ along), 1.0
            square = gram[j, j] - along @ along
            combination = residual.copy()
            for k in formed:
                combination[:k] += residual[k] * combinations[:k, k]
            rounding = (ALIASED * np.abs(combination) @ columns.blur) ** 2
            strong = square > WEAK * (residual**2 @ gram.diagonal())
            if strong or not gram[j, j] > 0 or (attempt and gram[j, j] <= rounding):
                break
            formed[j], combinations[:, j] = columns.combine(combination), combination
            weighted = columns.weigh(formed[j])
            products = columns.project(weighted)
            products[list(formed)] = [np.vdot(other, weighted) for other in formed.values()]
            gram[j] = gram[:, j] = products * related[j]
        independent = strong and (square > rounding or not drop)
        if independent:
            basis[:, rank], rank = residual / np.sqrt(square), rank + 1
        else:
            formed.pop(j, None)
            combinations[:j, j] = 0.0
        if independent or not drop:
            kept_columns.append(j)
        else:
            null.append(combination)
    kept, vanishing = np.array(kept_columns, np.intp), np.reshape(null, (len(null), size))
    return Reduction(kept, combinations, formed, vanishing, combinations @ basis[:, :rank])


def _plainly_independent(gram: Floats, nonzero: NDArray[np.intp], blur: Floats) -> Floats | None:
    """The orthonormalising matrix, if one factorisation shows that no non-zero column is weak."""
    orthonormal = np.zeros((len(gram), len(nonzero)))
    if len(nonzero):
        if (factor := factorise(gram[np.ix_(nonzero, nonzero)])) is None:
            return None
        orthonormal[nonzero] = factor.inverse_root()
    strong = WEAK * (gram.diagonal() @ orthonormal**2) < 1
    return orthonormal if (strong & (ALIASED * blur @ np.abs(orthonormal) < 1)).all() else None
