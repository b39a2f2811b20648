"""Working columns: combinations of the design's that are of size 1 and far from collinear."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from glmkit.aliases import Floats, Indices, Mask
from glmkit.data.columns import Coded, Sparse, width
from glmkit.data.design import Design
from glmkit.data.sources import Largest
from glmkit.errors import InputError
from glmkit.kernels import scaling
from glmkit.solve import rank
from glmkit.solve.problem import Block, Problem, require_finite

SAMPLE_ROWS = 1000  # enough to learn a column's size
# Centring a column this many times its spread could pass off its rounding as information.
HEAVY_CENTRING = 1e6
_BOTH_WAYS = np.array([[-1.0], [1.0]])


@dataclass(eq=False, slots=True)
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
        extent = _extent(sample, stride)
        if stride > 1 or not problem.in_memory:  # A column may only look constant.
            unknown = ~(extent[0] < extent[1])
            if problem.free is None and not design.intercept:  # It may be the caller's intercept.
                unknown &= ~(extent[0] > 0) | (extent[0] == np.inf)
            constant = np.count_nonzero(unknown)
            ones = design.intercept + len(design.later_ones)
            every_row = bool(constant > ones or extent[0, 0] == np.inf)  # or no row had weight
    if every_row:
        extent = problem.total(_whole_extent).value * _BOTH_WAYS

    movable, found = np.zeros(extent.shape[1], bool), np.empty((4, extent.shape[1]))
    if problem.free is None:
        movable[1:] = design.intercept
    else:
        anchors = _anchors(design, problem.free)
        movable[
            np.flatnonzero(anchors >= 0) if design.chosen is None else design.chosen[anchors >= 0]
        ] = True
    if not scaling.standardise(extent, movable, found):
        problem.total(require_finite)
        raise InputError("a column of the design is too large for float64: rescale it")
    shift, scale = found[0], found[1]
    working = problem.map(_scaled, shift, scale)

    if design.chosen is not None:
        found, shift, scale = found[:, design.chosen], shift[design.chosen], scale[design.chosen]
    columns = np.arange(len(scale))
    matrix = np.zeros((len(scale), len(scale)))
    matrix.ravel()[:: len(scale) + 1] = scale
    if np.count_nonzero(shift):
        matrix[0 if problem.free is None else anchors, columns] -= shift * scale
    return Basis(working, matrix, columns, found[2], found[3])


def _scaled(block: Block, shift: Floats, scale: Floats) -> Block:
    return block.with_design(block.design.scaled(shift, scale))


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
    return Largest(_extent(block, 1) * _BOTH_WAYS)


def _extent(block: Block, stride: int) -> Floats:
    """Bounds (2, columns of the parts), over the rows with weight among one in `stride`."""
    design, start = block.design, 0
    dense = np.empty((2, design.dense))
    scaling.extents(design.slabs, design.rows, stride, block.weight_row, dense)
    if design.dense == design.stored:
        return dense
    extent = np.empty((2, len(design.is_dense)))
    extent[:, design.is_dense] = dense
    for part in design.parts:
        columns, start = slice(start, start + width(part)), start + width(part)
        if isinstance(part, Coded):
            size = 1.0 if part.values is None else np.abs(part.values).max()
            extent[:, columns] = size * np.abs(part.contrast.data).max(initial=0.0) * _BOTH_WAYS
        elif isinstance(part, Sparse):
            extent[:, columns] = abs(part.matrix).max(axis=0).toarray() * _BOTH_WAYS
    return extent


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
