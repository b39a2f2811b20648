"""Working columns: combinations of the design's that are of size 1 and far from collinear."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from glmkit.data.columns import Coded, Floats, Indices, Mask, Sparse, width
from glmkit.data.design import Design
from glmkit.data.sources import Largest
from glmkit.solve import rank
from glmkit.solve.problem import Block, Problem, require_finite

SAMPLE_ROWS = 1000  # enough to learn a column's size
# Centring a column this many times its spread could pass off its rounding as information.
HEAVY_CENTRING = 1e6


@dataclass(frozen=True, eq=False)
class Basis:
    """A problem in working columns, which are the original design times `matrix`."""

    problem: Problem
    matrix: Floats  # (original columns, working columns); upper triangular in the rows `kept`
    kept: Indices  # the original column that each working column stands for
    cancelled: Floats  # how much was subtracted from each working column, in its own units
    reach: Floats  # a bound on the size of each original column
    free: Any = None  # the original problem's mask, where columns have been dropped since

    def original(self, coef: Floats) -> Floats:
        """Working coefficients (..., working columns) as the original design's."""
        return coef @ self.matrix.T

    def working(self, coef: Floats) -> Floats:
        """The inverse of `original`."""
        return solve_triangular(self.matrix[self.kept], coef[:, self.kept].T, check_finite=False).T


def standardised(problem: Problem, every_row: bool = False) -> Basis:
    """Scale the columns by powers of two, and centre those far from zero. Both are exact."""
    sample = problem.sample
    design, stride = sample.design, max(1, sample.design.rows // SAMPLE_ROWS)
    if not every_row:
        low, high = _extent(sample, stride)
        if stride > 1 or not problem.in_memory:  # A column may only look constant.
            every_row = int(np.sum(~(low < high))) > design.intercept + len(design.later_ones)
    if every_row:
        low, high = problem.total(_whole_extent).value * [[-1], [1]]
    size = np.maximum(high, -low)
    if not size.max(initial=0.0) < np.inf:
        problem.total(require_finite)
    shift = np.where(high - low < size / 2, low / 2 + high / 2, 0.0)
    if problem.free is None:
        shift[: 1 if design.intercept else None] = 0.0
    else:
        anchors = _anchors(design, problem.free)
        chosen = np.arange(len(size)) if design.chosen is None else design.chosen
        shift *= np.isin(np.arange(len(size)), chosen[anchors >= 0])
    scale = np.ldexp(1.0, 1 - np.frexp(np.maximum(high - shift, shift - low))[1])
    working = problem.map(_scaled, shift, scale)
    if design.chosen is not None:
        shift, scale = shift[design.chosen], scale[design.chosen]
    matrix = np.diag(scale)
    matrix[slice(1) if problem.free is None else (anchors, np.arange(len(scale)))] -= shift * scale
    return Basis(
        working, matrix, np.arange(len(scale)), np.abs(shift * scale), np.abs(shift) + 2 / scale
    )


def _scaled(block: Block, shift: Floats, scale: Floats) -> Block:
    return replace(block, design=block.design.scaled(shift, scale))


def _anchors(design: Design, free: Mask) -> Indices:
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


def _whole_extent(block: Block) -> Largest:
    low, high = _extent(block, 1)
    return Largest(np.array([-low, high]))


def _extent(block: Block, stride: int) -> tuple[Floats, Floats]:
    """Bounds on each column of the parts, over the rows with weight among one in `stride`."""
    design, weights = block.design, block.weights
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
    reduced, null = _reduced(basis, None)
    matrix, kept = basis.matrix @ reduced.matrix, basis.kept[reduced.kept]
    base = Basis(reduced.problem, matrix, kept, reduced.cancelled, basis.reach, basis.problem.free)
    return base, basis.original(null)


def reweighted(basis: Basis, coef: Floats) -> Basis:
    """A basis for this one's columns that is well conditioned under the weights at `coef`."""
    return _reduced(basis, coef)[0]


@dataclass(frozen=True)
class _Weighted:
    """See `rank.Rows`."""

    design: Design
    weights: Floats

    @classmethod
    def of(cls, block: Block, coef: Floats | None) -> "_Weighted":
        """By the curvature at `coef`, or else equally for the rows that have any weight."""
        if coef is None:
            return cls(block.design, (block.row_weights > 0).astype(np.float64))
        curvature = block.family.evaluate(block.family.expected, block.eta(coef), block.y)
        return cls(block.design, np.nan_to_num(block.weighed(curvature[block.diagonal].sum(0))))

    def gram(self) -> tuple[Floats, float]:
        return self.design.gram(self.weights), self.weights.sum()

    def combine(self, t: Floats) -> Floats:
        return self.design.times(t[None])[0]

    def weigh(self, z: Floats) -> Floats:
        return z * self.weights

    def project(self, v: Floats) -> Floats:
        return self.design.transposed_times(v[None])[0]


def _reduced(basis: Basis, coef: Floats | None) -> tuple[Basis, Floats]:
    """Columns are dropped only when there is no `coef` to weigh the rows at."""
    problem, cancelled = basis.problem, basis.cancelled.copy()
    # Columns can be combined only if the same predictors use them.
    groups = (
        None if problem.free is None else np.unique(problem.free, axis=1, return_inverse=True)[1]
    )
    found = rank.reduce(problem.blocks.map(_Weighted.of, coef), cancelled, groups, coef is None)
    matrix, kept, formed = found.combinations, found.kept, found.formed
    if formed or len(kept) < len(matrix):
        # The very combinations that were measured are formed, and so have the same rounding.
        combinations, scale = matrix[:, formed].T, np.ones(len(formed))
        if formed:
            sizes = problem.total(_sizes, combinations).value
            scale = 1 / np.where(sizes > 0, sizes, 1.0)
        problem = problem.map(_recombined, formed, combinations, scale, kept)
        matrix[:, formed] *= scale
        cancelled[formed] = (1 + basis.cancelled) @ np.abs(matrix[:, formed])
    return Basis(problem, matrix[:, kept], kept, cancelled[kept], np.ones(len(matrix))), found.null


def _sizes(block: Block, combinations: Floats) -> Largest:
    values = np.abs(block.design.times(combinations))
    return Largest(values.max(axis=1, where=block.row_weights > 0, initial=0.0))


def _recombined(
    block: Block, formed: list[int], combinations: Floats, scale: Floats, kept: Indices
) -> Block:
    """The kept columns, of which those `formed` are replaced by their scaled combinations."""
    design, chosen = block.design, np.arange(block.design.columns)
    if formed:
        values = design.times(combinations)
        values *= scale[:, None]
        chosen[formed] = design.columns + np.arange(len(formed))
        design = design.beside(Design.of([values.T], design.rows, False))
    free = None if block.free is None else block.free[:, kept]
    return replace(block, design=design.select(chosen[kept]), free=free)
