"""Finds the columns that depend on earlier ones, and repairs those that nearly do.

This is Gram–Schmidt, carried out on XᵀWX wherever that is accurate. A column too close to the
earlier ones for that is replaced by its residual on them, formed from the rows themselves. The
result is as accurate as a QR factorisation, but only the troublesome columns are ever expanded.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from glmkit.aliases import Floats, Indices, Mask
from glmkit.data.sources import Source
from glmkit.solve.cholesky import factorise
from glmkit.solve.objective import EPSILON

# Column x is aliased if its residual x − Σcⱼxⱼ is below this share of ‖x‖ + Σ|cⱼ|‖xⱼ‖: rounding
# the data could explain it. Aliased columns stay under a tenth of this, others exceed it tenfold.
ALIASED = 300 * EPSILON
# A residual whose square is below this share of the squares it came from is formed explicitly.
WEAK = 1e-6
MOST_ROUNDS = 8  # Each round gains at least three digits.


class Rows(Protocol):
    """A block of a matrix X that is never formed, under the inner product aᵀWb."""

    def gram(self) -> tuple[Floats, float]:
        """XᵀWX, and the sum of the weights."""

    def combine(self, t: Floats) -> Floats:
        """Xt."""

    def weigh(self, z: Floats) -> Floats:
        """Wz."""

    def project(self, v: Floats) -> Floats:
        """Xᵀv."""


@dataclass(frozen=True)
class Reduction:
    """Independent, well-conditioned combinations of the columns, and those that vanish."""

    kept: Indices
    combinations: Floats  # (columns, columns): X @ combinations[:, j] takes the place of column j
    formed: list[int]  # the columns that are replaced so
    null: Floats  # (aliased, columns)
    orthonormal: Floats  # (columns, kept): X @ this is orthonormal
    blur: Floats  # each column's norm before centring, which sets the size of its rounding


# Given combinations t for some columns, the products of the last Xt with each column or its own Xt.
Measure = Callable[[dict[int, Floats]], Floats]


def reduce(
    rows: Source[Rows], cancelled: Floats, groups: Indices | None = None, drop: bool = True
) -> Reduction:
    """Take the columns in order, comparing each with the earlier ones in its group.

    `cancelled` is how much centring took from each. Without `drop` the rank is already settled, and
    only the conditioning is repaired.
    """
    gram, weight = rows.total(_gram)
    size = len(gram)
    # Rounding in the data bears on its rank, and not on how well it can be conditioned.
    blur = np.sqrt(gram.diagonal()) + cancelled * np.sqrt(weight if drop else 0.0)
    related = np.ones((size, size), bool) if groups is None else groups == groups[:, None]
    gram, nonzero = gram * related, np.flatnonzero(gram.diagonal() > 0)
    if (orthonormal := _plainly_independent(gram, nonzero, blur)) is not None:
        kept, same = nonzero if drop else np.arange(size), np.eye(size)
        return Reduction(kept, same, [], np.delete(same, kept, 0), orthonormal, blur)

    known: dict[bytes, Floats] = {}
    if (
        drop and not rows.in_memory
    ):  # Most weak columns are aliased, and one pass can show them all.
        asked: list[dict[int, Floats]] = []

        def vanishing(formed: dict[int, Floats]) -> Floats:
            asked.append(formed)
            return np.zeros(size)

        _orthogonalise(gram.copy(), blur, related, drop, vanishing)
        known = dict(zip(map(_key, asked), rows.total(_products, asked), strict=True))

    def measure(formed: dict[int, Floats]) -> Floats:
        found = known.get(_key(formed))
        return rows.total(_products, [formed])[0] if found is None else found

    return _orthogonalise(gram, blur, related, drop, measure)


def _gram(rows: Rows) -> tuple[Floats, float]:
    return rows.gram()


def _key(formed: dict[int, Floats]) -> bytes:
    return b"".join(t.tobytes() for t in formed.values())


def _products(rows: Rows, questions: Sequence[dict[int, Floats]]) -> tuple[Floats, ...]:
    """The answer to each question of a `Measure`."""

    def answer(formed: dict[int, Floats]) -> Floats:
        *earlier, (last, t) = formed.items()
        weighted = rows.weigh(values := rows.combine(t))
        products = rows.project(weighted)
        products[last] = np.vdot(values, weighted)
        for j, other in earlier:
            products[j] = np.vdot(rows.combine(other), weighted)
        return products

    return tuple(map(answer, questions))


def _orthogonalise(
    gram: Floats, blur: Floats, related: Mask, drop: bool, measure: Measure
) -> Reduction:
    size = len(gram)
    combinations = np.eye(size)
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
            rounding = (ALIASED * np.abs(combination) @ blur) ** 2
            strong = square > WEAK * (residual**2 @ gram.diagonal())
            if strong or not gram[j, j] > 0 or (attempt and gram[j, j] <= rounding):
                break
            formed[j] = combinations[:, j] = combination
            gram[j] = gram[:, j] = measure(dict(formed)) * related[j]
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
    orthonormal = combinations @ basis[:, :rank]
    return Reduction(kept, combinations, list(formed), vanishing, orthonormal, blur)


def _plainly_independent(gram: Floats, nonzero: Indices, blur: Floats) -> Floats | None:
    """The orthonormalising matrix, if one factorisation shows that no non-zero column is weak."""
    orthonormal = np.zeros((len(gram), len(nonzero)))
    if len(nonzero):
        if (factor := factorise(gram[np.ix_(nonzero, nonzero)])) is None:
            return None
        orthonormal[nonzero] = factor.inverse_root()
    strong = WEAK * (gram.diagonal() @ orthonormal**2) < 1
    return orthonormal if (strong & (ALIASED * blur @ np.abs(orthonormal) < 1)).all() else None
