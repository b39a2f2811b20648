"""The design matrix: dense, coded and sparse columns side by side, never copied or expanded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import iadd
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from glmkit.aliases import Floats, Indices, Mask
from glmkit.caching import cached_property
from glmkit.data.columns import Coded, Part, Sparse, width
from glmkit.kernels import blocks, products
from glmkit.kernels.simd import STRIP, TILE
from glmkit.threads import over_rows

BLOCK_BYTES = 2**19  # A block should fit in a core's second-level cache,
TALLEST_BLOCK = 256  # and gains nothing from more rows than this.
CHUNK_ENTRIES = 2**20
WIDE, PANEL = 2000, 250  # columns
SMALL_COPY = 2**23  # entries
SMALL_MATRIX = 2**13  # With fewer entries, a dense product beats a sparse one's overhead.

_ONE = np.ones(1)
_ONES_SLAB = _ONE.ctypes.data, 0, 0, 8, 1
_NO_FACTORS = np.empty((0, 3), np.int64)


def ones(rows: int) -> Floats:
    """An intercept column that takes no memory."""
    return np.ndarray((rows, 1), np.float64, _ONE, strides=(0, 0))


class Outline(Protocol):
    """What a design tells of its columns, which is the same for every batch of rows."""

    @property
    def intercept(self) -> bool: ...
    @property
    def columns(self) -> int: ...
    @property
    def stored(self) -> int: ...
    @property
    def dense(self) -> int: ...
    @property
    def is_ones(self) -> Mask: ...
    @property
    def is_dense(self) -> Mask: ...
    @property
    def expansion(self) -> Any: ...
    @property
    def storage(self) -> blocks.Storage: ...
    @property
    def gram_cost(self) -> float: ...
    def pass_cost(self, predictors: int) -> float: ...
    def stored_coef(self, coef: Floats) -> Floats: ...
    def gather(self, sums: Floats) -> Floats: ...
    def gather_matrix(self, sums: Floats) -> Floats: ...


@dataclass(eq=False)
class Design:
    """The matrix ``((parts side by side - shift) * scale)[:, chosen]``.

    Compiled code works on *stored* columns: the dense ones, then the sparse ones or an
    indicator for every level of every factor. Contrasts, their scales, and the order and choice of
    columns are applied to coefficients and sums instead. A design is never changed once it is made.
    """

    parts: tuple[Part, ...]
    rows: int
    intercept: bool  # whether the first column is all ones
    shift: Floats | None = None  # zero for all but dense columns
    scale: Floats | None = None
    chosen: Indices | None = None
    later_ones: tuple[int, ...] = ()  # the parts' columns that were other designs' intercepts

    @classmethod
    def of(cls, parts: Sequence[Part], rows: int, intercept: bool) -> "Design":
        """A design of these parts, after a column of ones if `intercept`."""
        return cls((ones(rows), *parts) if intercept else tuple(parts), rows, intercept)

    def __post_init__(self) -> None:
        self._factors: list[Coded] = []
        self._sparse: list[Sparse] = []
        self.dense = others = levels = 0  # The dense columns are the first of those stored.
        for part in self.parts:
            if isinstance(part, np.ndarray):
                self.dense += width(part)
            elif isinstance(part, Coded):
                self._factors.append(part)
                others, levels = others + part.width, levels + part.contrast.shape[0]
            else:
                self._sparse.append(part)
                others, levels = others + part.width, levels + part.width
        self.stored = self.dense + levels
        self.columns = self.dense + others if self.chosen is None else len(self.chosen)

    @cached_property
    def is_ones(self) -> Mask:
        """For each column, whether it is an intercept."""
        found = np.zeros(len(self.is_dense), bool)
        found[list(self.later_ones)] = True
        found = found if self.chosen is None else found[self.chosen]
        found[:1] |= self.intercept
        return found

    def select(self, columns: Indices) -> "Design":
        """The design of some of these columns, in the order given."""
        intercept = self.intercept and len(columns) > 0 and columns[0] == 0
        chosen = columns if self.chosen is None else self.chosen[columns]
        return replace(self, intercept=bool(intercept), chosen=chosen)

    def beside(self, other: "Design") -> "Design":
        """The design of these columns followed by another's."""
        (shift, scale, chosen), (shift2, scale2, chosen2) = self._explicit(), other._explicit()
        return Design(
            self.parts + other.parts,
            self.rows,
            self.intercept,
            np.concatenate([shift, shift2]),
            np.concatenate([scale, scale2]),
            np.concatenate([chosen, len(shift) + chosen2]),
            (*self.later_ones, *(len(shift) + chosen2[other.is_ones]).tolist()),
        )

    def take(self, rows: Indices) -> "Design":
        """A copy of some rows."""
        return replace(self, parts=tuple(part[rows] for part in self.parts), rows=len(rows))

    def scaled(self, shift: Floats, scale: Floats) -> "Design":
        rest = self.chosen, self.later_ones
        design = Design(self.parts, self.rows, self.intercept, shift, scale, *rest)
        design.slabs = self.slabs
        return design

    def narrowed(self, columns: Indices) -> "Design":
        """Like `select` for rising columns, but a pass then reads only those. It may copy them."""
        shift, scale, chosen = self._explicit()
        wanted, parts, first = chosen[columns], [], 0
        for part in self.parts:
            own = wanted[(wanted >= first) & (wanted < first + width(part))] - first
            first += width(part)
            if len(own):
                parts += [part] if len(own) == width(part) else _columns_of(part, own)
        intercept = self.intercept and len(columns) > 0 and columns[0] == 0
        return Design(tuple(parts), self.rows, bool(intercept), shift[wanted], scale[wanted])

    def formed(self) -> Any:
        """The matrix itself, for a few rows: an array, or a sparse one unless all is dense."""
        dense = [part.reshape(self.rows, -1) for part in self.parts if isinstance(part, np.ndarray)]
        scale, shift = self.storage.affine
        stored = np.hstack([np.empty((self.rows, 0)), *dense]) * scale + shift
        if not self.is_dense.all():
            from scipy import sparse

            blocks, starts = [sparse.csr_array(stored)], np.arange(self.rows + 1)
            for factor in self._factors:
                values = np.ones(self.rows) if factor.values is None else factor.values
                shape = self.rows, factor.contrast.shape[0]
                blocks.append(sparse.csr_array((values, factor.codes, starts), shape))
            stored = sparse.hstack(blocks + [part.matrix for part in self._sparse], format="csr")
        return stored if self.expansion is None else stored @ self.expansion

    def times(self, coef: Floats, start: int = 0, stop: int | None = None) -> Floats:
        """X[start:stop] @ coef[k] for each k: (k, columns) to (k, rows)."""
        rows = (self.rows if stop is None else stop) - start
        stored, order = self.stored_coef(coef), np.arange(len(coef))
        result = np.empty((len(coef), rows))

        def task(low: int, high: int) -> None:
            memory = blocks.workspace(self.storage, len(coef))
            products.times(self.storage, memory, start, low, high, stored, order, result)

        list(over_rows(task, rows, self.pass_cost(len(coef))))
        return result

    def transposed_times(self, v: Floats) -> Floats:
        """Xᵀ @ v[k] for each k: (k, rows) to (k, columns)."""
        return self.gather(self._column_sums(products.transposed_times, v, (len(v),)))

    def gram(self, weights: Floats) -> Floats:
        """Xᵀ diag(weights) X."""
        task = partial(self._sums, products.gram, _writable(weights[None]), (self.stored + TILE,))
        ranges = over_rows(task, self.rows, self.pass_cost(1) + self.gram_cost)
        return self.gather_matrix(reduce(iadd, ranges))

    def moments(self, weights: Floats) -> tuple[Floats, Floats]:
        """The sums (k, columns) of the columns and of their squares, under weights (k, rows)."""
        sums, squares = self._column_sums(products.moments, weights, (2, len(weights)))
        if self.expansion is not None:
            # The stored columns behind one of the design's are never both non-zero in a row.
            squares = (self._squared_contraction @ squares.T).T
        return self.gather(sums), squares

    def squared_norms(self, root: Floats) -> Floats:
        """‖xᵢ @ root‖² for each row, a bounded number of rows at a time."""
        step = max(1, CHUNK_ENTRIES // max(root.shape[1], 1))
        norms = np.empty(self.rows)
        for start in range(0, self.rows, step):
            products = self.times(root.T, start, min(start + step, self.rows))
            norms[start : start + step] = np.einsum("ki,ki->i", products, products)
        return norms

    def _sums(
        self, product: Any, values: Floats, shape: tuple[int, ...], start: int, stop: int
    ) -> Floats:
        """A product's sums (*shape, stored columns) over some rows."""
        out = np.zeros((*shape, self.stored + TILE))
        memory = blocks.workspace(self.storage, len(values))
        product(self.storage, memory, start, stop, values, out)
        return out[..., : self.stored]

    def _column_sums(self, product: Any, values: Floats, shape: tuple[int, ...]) -> Floats:
        """A product with separate sums for each column. Threads share out rows, or panels."""
        values, cost = _writable(values), self.pass_cost(len(values))
        if not (panels := self._panels):
            return reduce(
                iadd, over_rows(partial(self._sums, product, values, shape), self.rows, cost)
            )

        def task(first: int, last: int) -> list[Floats]:
            return [
                panel._sums(product, values, shape, 0, self.rows) for panel in panels[first:last]
            ]

        ranges = over_rows(task, len(panels), cost * self.rows / len(panels))
        return np.concatenate([sums for some in ranges for sums in some], axis=-1)

    @cached_property
    def _panels(self) -> list["Design"]:
        """A wide, dense design's stored columns in runs, since its own blocks outgrow the cache."""
        if self.stored < WIDE or not self.is_dense.all():
            return []
        (shift, scale, _), panels, done = self._explicit(), [], 0
        for part in self.parts:
            assert isinstance(part, np.ndarray)
            for first in range(0, width(part), PANEL):
                view = part if part.ndim == 1 else part[:, first : first + PANEL]
                own, done = slice(done, done + width(view)), done + width(view)
                panels.append(Design((view,), self.rows, False, shift[own], scale[own]))
        return panels

    def stored_coef(self, coef: Floats) -> Floats:
        """Coefficients (k, columns) as coefficients of the stored columns."""
        stored = coef if self.expansion is None else (self.expansion @ coef.T).T
        return np.ascontiguousarray(stored, np.float64)

    def gather(self, sums: Floats) -> Floats:
        """Sums (k, stored columns and padding) as sums for the design's columns."""
        sums = sums[:, : self.stored]
        return sums if self.expansion is None else (self._contraction @ sums.T).T

    def gather_matrix(self, sums: Floats) -> Floats:
        """`gather` along both sides of a symmetric matrix."""
        sums = sums[: self.stored, : self.stored]
        return sums if self.expansion is None else self.gather(self.gather(sums).T)

    def pass_cost(self, predictors: int) -> float:
        """Rough nanoseconds a row to read it and form Xb and Xᵀv."""
        dense = self.dense
        return 0.35 * dense + predictors * (2 + 0.08 * dense + 1.2 * self._entries)

    @property
    def gram_cost(self) -> float:
        """Rough nanoseconds a row to add it to XᵀWX."""
        dense = self.dense
        return 0.012 * (dense + TILE) ** 2 + 0.5 * self._entries * (dense + self._entries / 2)

    @property
    def _entries(self) -> float:
        """How many a row has, on average, besides its dense values."""
        sparse = self._sparse[0].matrix.nnz / max(self.rows, 1) if self._sparse else 0
        return len(self._factors) + sparse

    @cached_property
    def slabs(self) -> NDArray[np.int64]:
        """See `Storage.slabs`."""
        slabs = [_slab(part) for part in self.parts if isinstance(part, np.ndarray)]
        return np.array(slabs, np.int64) if slabs else np.empty((0, 5), np.int64)

    @cached_property
    def storage(self) -> blocks.Storage:
        affine = np.zeros((2, dense := self.dense))
        if self.scale is None or self.shift is None:
            affine[0] = 1.0
        else:
            where = self.is_dense if dense < len(self.scale) else slice(None)
            affine[0] = scale = self.scale[where]
            affine[1] = -self.shift[where] * scale
        factors, first = [], 0
        for factor in self._factors:
            values = 0 if factor.values is None else factor.values.ctypes.data
            factors.append((factor.codes.ctypes.data, values, first))
            first += factor.contrast.shape[0]
        height = min(TALLEST_BLOCK, BLOCK_BYTES // (8 * dense + 8), self.rows + STRIP - 1)
        return blocks.Storage(
            self.slabs,
            affine,
            np.array(factors, np.int64) if factors else _NO_FACTORS,
            tuple(a.ctypes.data for a in self._sparse[0].arrays) if self._sparse else (0, 0, 0),
            max(height // STRIP, 1) * STRIP,
        )

    @cached_property
    def is_dense(self) -> Mask:
        """For each column of the parts, whether it is dense."""
        kinds = [isinstance(part, np.ndarray) for part in self.parts]
        return np.repeat(np.array(kinds, bool), [width(part) for part in self.parts])

    def _explicit(self) -> tuple[Floats, Floats, Indices]:
        """The shift, scale and chosen columns, with their defaults spelt out."""
        total = len(self.is_dense)
        return (
            np.zeros(total) if self.shift is None else self.shift,
            np.ones(total) if self.scale is None else self.scale,
            np.arange(total) if self.chosen is None else self.chosen,
        )

    @cached_property
    def expansion(self) -> Any:
        """The matrix (stored, columns) that makes the design from the stored columns, if needed."""
        if not (self._factors or self._sparse) and self.chosen is None:
            return None
        _, scale, chosen = self._explicit()
        dense = np.flatnonzero(self.is_dense)
        entries = [(np.arange(len(dense)), dense, np.ones(len(dense)))]
        row, column = len(dense), 0
        for part in self.parts:
            if isinstance(part, Coded):
                matrix = part.contrast
                levels = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
                columns = column + matrix.indices
                entries.append((row + levels, columns, matrix.data * scale[columns]))
                row += matrix.shape[0]
            elif isinstance(part, Sparse):
                own = np.arange(part.width)
                entries.append((row + own, column + own, scale[column + own]))
                row += part.width
            column += width(part)
        rows, columns, values = map(np.concatenate, zip(*entries, strict=True))
        if row * column <= SMALL_MATRIX:
            expansion = np.zeros((row, column))
            expansion[rows, columns] = values
            return expansion[:, chosen]
        from scipy.sparse import csc_array

        return csc_array((values, (rows, columns)), shape=(row, column))[:, chosen]

    @cached_property
    def _contraction(self) -> Any:
        return self.expansion.T

    @cached_property
    def _squared_contraction(self) -> Any:
        return self._contraction**2


def _writable(values: Floats) -> Floats:
    """The one type of array that the products are compiled for."""
    return np.require(values, np.float64, ["C", "W"])


def _columns_of(part: Part, columns: Indices) -> list[Part]:
    if isinstance(part, Coded):
        return [Coded(part.codes, part.contrast[:, columns], part.values)]
    if isinstance(part, Sparse):
        return [Sparse(part.matrix[:, columns].sorted_indices())]
    if len(columns) * len(part) <= max(part.size // 10, SMALL_COPY):
        return [part.take(columns, axis=1) if part.flags.c_contiguous else part[:, columns]]
    runs = np.split(columns, np.flatnonzero(np.diff(columns) > 1) + 1)
    return [part[:, run[0] : run[-1] + 1] for run in runs]


def _slab(array: NDArray[np.floating]) -> tuple[int, int, int, int, int]:
    """An array's line in `Storage.slabs`."""
    if array.base is _ONE:
        return _ONES_SLAB
    size = array.itemsize
    column_step = array.strides[1] // size if array.ndim == 2 else 0
    return array.ctypes.data, array.strides[0] // size, column_step, size, width(array)
