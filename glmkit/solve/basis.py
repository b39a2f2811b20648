"""Working columns: combinations of the design's that are of size 1 and far from collinear."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular

from glmkit.data.arrays import require_finite
from glmkit.data.columns import Coded, Floats, Sparse, width
from glmkit.data.design import Design
from glmkit.solve import rank
from glmkit.solve.problem import Problem

SAMPLE_ROWS = 1000  # enough to learn a column's size
# Centring a column this many times its spread could pass off its rounding as information.
HEAVY_CENTRING = 1e6


@dataclass(frozen=True, eq=False)
class Basis:
    """A problem in working columns, which are the original design times `matrix`."""

    problem: Problem
    matrix: Floats  # (original columns, working columns); upper triangular in the rows `kept`
    kept: NDArray[np.intp]  # the original column that each working column stands for
    cancelled: Floats  # how much was subtracted from each working column, in its own units
    reach: Floats  # a bound on the size of each original column
    free: Any = None  # the original problem's mask, where columns have been dropped since

    def original(self, coef: Floats) -> Floats:
        """Working coefficients (..., working columns) as the original design's."""
        return coef @ self.matrix.T

    def working(self, coef: Floats) -> Floats:
        """The inverse of `original`."""
        return solve_triangular(self.matrix[self.kept], coef[:, self.kept].T, check_finite=False).T

    def blur(self, gram: Floats, total_weight: float) -> Floats:
        """The columns' norms before anything was subtracted from them."""
        return np.sqrt(gram.diagonal()) + self.cancelled * np.sqrt(total_weight)


def standardised(problem: Problem, every_row: bool = False) -> Basis:
    """Scale the columns by powers of two, and centre those far from zero. Both are exact."""
    design, weights = problem.design, problem.weights
    stride = 1 if every_row else max(1, design.rows // SAMPLE_ROWS)
    low, high = _extent(design, weights, stride)
    if stride > 1 and np.count_nonzero(~(low < high)) > design.intercept + len(design.later_ones):
        low, high = _extent(design, weights, 1)
    size = np.maximum(high, -low)
    if not size.max(initial=0.0) < np.inf:
        require_finite(design)
    shift = np.where(high - low < size / 2, low / 2 + high / 2, 0.0)
    if problem.free is None:
        shift[: 1 if design.intercept else None] = 0.0
    else:
        anchors = _anchors(design, problem.free)
        chosen = np.arange(len(size)) if design.chosen is None else design.chosen
        shift *= np.isin(np.arange(len(size)), chosen[anchors >= 0])
    scale = np.ldexp(1.0, 1 - np.frexp(np.maximum(high - shift, shift - low))[1])
    working = replace(problem, design=replace(design, shift=shift, scale=scale))
    if design.chosen is not None:
        shift, scale = shift[design.chosen], scale[design.chosen]
    matrix = np.diag(scale)
    matrix[slice(1) if problem.free is None else (anchors, np.arange(len(scale)))] -= shift * scale
    return Basis(
        working, matrix, np.arange(len(scale)), np.abs(shift * scale), np.abs(shift) + 2 / scale
    )


def _anchors(design: Design, free: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The intercept that each column may be centred on, or -1.

    That must be an earlier column, and free in every predictor that uses the centred one.
    """
    columns, anchors = np.arange(design.columns), np.full(design.columns, -1)
    for j in columns[design.is_ones]:
        anchors[(columns > j) & ~design.is_ones & (free <= free[:, [j]]).all(axis=0)] = j
    return anchors


def unchanged(base: Basis) -> Basis:
    """The basis for this one's working columns that leaves them as they are."""
    columns = len(base.kept)
    return Basis(
        base.problem, np.eye(columns), np.arange(columns), base.cancelled, np.ones(columns)
    )


def _extent(design: Design, weights: Floats | None, stride: int) -> tuple[Floats, Floats]:
    """Bounds on each column of the parts, over the rows with weight among one in `stride`."""
    (low, high), start = np.empty((2, sum(map(width, design.parts)))), int(design.intercept)
    low[:start] = high[:start] = 1.0
    present = None if weights is None or weights[::stride].all() else weights[::stride, None] > 0
    where: dict[str, Any] = {} if present is None else {"where": present}
    for part in design.parts[start:]:
        columns, start = slice(start, start + width(part)), start + width(part)
        if isinstance(part, Coded):
            size = 1.0 if part.values is None else np.abs(part.values).max()
            high[columns] = size * np.abs(part.contrast.data).max(initial=0.0)
            low[columns] = -high[columns]
        elif isinstance(part, Sparse):
            high[columns] = abs(part.matrix).max(axis=0).toarray()
            low[columns] = -high[columns]
        else:
            values = (part if part.ndim == 2 else part[:, None])[::stride]
            low[columns] = np.minimum.reduce(values, initial=np.inf, **where)
            high[columns] = np.maximum.reduce(values, initial=-np.inf, **where)
    return low, high


def independent(basis: Basis) -> tuple[Basis, Floats]:
    """Drop the aliased columns. Also returns the combinations of original columns that vanish."""
    present = (basis.problem.row_weights > 0).astype(np.float64)
    reduced, null = _reduced(basis, present, drop=True)
    matrix, kept = basis.matrix @ reduced.matrix, basis.kept[reduced.kept]
    base = Basis(reduced.problem, matrix, kept, reduced.cancelled, basis.reach, basis.problem.free)
    return base, basis.original(null)


def reweighted(basis: Basis, coef: Floats) -> Basis:
    """A basis for this one's columns that is well conditioned under the weights at `coef`."""
    problem, family = basis.problem, basis.problem.family
    curvature = family.evaluate(family.expected, problem.eta(coef), problem.y)
    weights = np.nan_to_num(problem.weighed(curvature[problem.diagonal].sum(axis=0)))
    return _reduced(basis, weights, drop=False)[0]


def _reduced(basis: Basis, weights: Floats, drop: bool) -> tuple[Basis, Floats]:
    problem, design = basis.problem, basis.problem.design
    gram = design.gram(weights)
    columns = rank.Columns(
        gram,
        # Rounding in the data bears on its rank, and not on how well it can be conditioned.
        basis.blur(gram, weights.sum() if drop else 0.0),
        combine=lambda t: design.times(t[None])[0],
        weigh=lambda z: z * weights,
        project=lambda v: design.transposed_times(v[None])[0],
    )
    # Columns can be combined only if the same predictors use them.
    groups = (
        None if problem.free is None else np.unique(problem.free, axis=1, return_inverse=True)[1]
    )
    found = rank.reduce(columns, groups, drop)

    matrix, cancelled = found.combinations, basis.cancelled.copy()
    chosen = np.arange(design.columns)
    present = problem.row_weights > 0
    for j, values in found.formed.items():
        scale = 1 / (np.abs(values[present]).max() or 1.0)
        matrix[:, j] *= scale
        cancelled[j], chosen[j] = np.abs(matrix[:, j]) @ (1 + basis.cancelled), design.columns
        design = design.beside(
            Design.of([np.multiply(values, scale, out=values)], design.rows, False)
        )
    kept = found.kept
    if found.formed or len(kept) < len(chosen):
        free = None if problem.free is None else problem.free[:, kept]
        problem = replace(problem, design=design.select(chosen[kept]), free=free)
    return Basis(problem, matrix[:, kept], kept, cancelled[kept], np.ones(len(matrix))), found.null
