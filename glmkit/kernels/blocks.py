"""A cache-sized block of a design's rows, and the three products with it: Xb, Xᵀv and XᵀWX.

Apart from `rowwise`, only loading a block knows how the caller's arrays lie in memory. It leaves
the dense columns as contiguous, centred and scaled doubles, and the factors or the sparse columns
as a list of entries for each row.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glmkit.aliases import Floats
from glmkit.kernels import simd
from glmkit.kernels.jit import inline, inner, summing
from glmkit.kernels.simd import LANES, STRIP, TILE

CACHE_LINE = 64  # bytes
LEAD = 8192  # How many bytes ahead of a row-major read to prefetch.


class Storage(NamedTuple):
    """Where a design's columns are. Addresses serve every layout with one compiled signature."""

    slabs: NDArray[np.int64]  # per dense array: address, row step, column step, item size, columns
    affine: Floats  # (2, dense columns): a stored x is loaded as x * affine[0] + affine[1]
    factors: NDArray[np.int64]  # per factor: address of codes, address of values or 0, first level
    sparse: tuple[int, ...]  # the addresses of a CSR matrix's three arrays, or zeros
    height: int  # rows in a block, a multiple of STRIP


class Block(NamedTuple):
    """Up to `height` rows of a design."""

    x: Floats  # (dense columns, padded with zero columns to whole tiles; height, padded)
    dense: int  # the number of dense columns, which come first
    has_entries: bool
    starts: Any  # row t has the entries from starts[t] up to starts[t + 1]
    columns: Any  # each entry's column, counted after the dense ones, rising within a row
    values: Any
    weighted: Floats  # (TILE, height): scratch
    spare: int  # the address of the workspace left over


def workspace(storage: Storage, spare_rows: int, more: int = 0) -> Floats:
    """Memory for one block, for `spare_rows` vectors of its height, and for `more` numbers."""
    rows = storage.affine.shape[1] + 2 * (TILE + len(storage.factors)) + spare_rows + 2
    return np.zeros(rows * (storage.height + LANES) + more)


@inner
def open_block(storage: Storage, memory: Floats) -> Block:
    dense, factors, height = storage.affine.shape[1], len(storage.factors), storage.height
    address = (simd.address_of(memory) + CACHE_LINE - 1) & -CACHE_LINE
    # Padding the columns keeps a power-of-two height from mapping them all to one cache set.
    x, address = simd.carve(address, (dense + TILE - 1) // TILE * TILE, height + LANES)
    weighted, address = simd.carve(address, TILE, height)
    starts, address = simd.words(address), address + 8 * (height + LANES)
    columns, values = storage.sparse[1], storage.sparse[2]
    if factors:
        columns, values = address, address + 4 * height * factors
        address = values + 8 * height * factors
    entries = starts, simd.uint32s(columns), simd.doubles(values)
    return Block(x, dense, columns != 0, *entries, weighted, address)


@inner
def _load_slab(
    source: Any, at: int, slab: Any, affine: Floats, x: Floats, first: int, rows: int
) -> None:
    """Copy `rows` rows from the address `at` into x[first:], prefetching those to come."""
    row_step, column_step, size, width = slab[1], slab[2], slab[3], slab[4]
    done = rows // LANES * LANES if column_step == 1 and width >= LANES else 0
    ahead = LANES + LEAD // (width * size + 1)  # rows
    for t in range(0, done, LANES):
        for start in range(0, width, LANES):
            coming = at + ((t + ahead) * row_step + start * LANES) * size
            for line in range(LANES):
                simd.prefetch(coming + line * LANES * size)
            j = min(start, width - LANES)  # The last tile overlaps its neighbour.
            tile = simd.advance(source, t * row_step + j)
            simd.transpose_tile(tile, row_step, affine, x, first + j, t)
    for j in range(width if done < rows else 0):
        column, target = simd.advance(source, j * column_step), x[first + j]
        scale, shift = affine[0, first + j], affine[1, first + j]
        for line in range(0, rows * size if row_step == 1 else 0, CACHE_LINE):
            simd.prefetch(at + (j * column_step + rows) * size + line)
        if row_step == 0:
            value = column[0] * scale + shift
            for t in range(rows):
                target[t] = value
        else:
            for t in range(np.uint64(done), np.uint64(rows)):
                target[t] = column[np.int64(t) * row_step] * scale + shift


@inner
def load(storage: Storage, start: int, rows: int, block: Block) -> None:
    """Fill the block with `rows` rows from `start`. Rows past those keep stale, finite values."""
    affine = storage.affine
    first: Any = np.int64(0)  # A literal would compile its callees twice.
    for slab in storage.slabs:
        at = slab[0] + start * slab[1] * slab[3]
        if slab[3] == 8:
            _load_slab(simd.doubles(at), at, slab, affine, block.x, first, rows)
        else:
            _load_slab(simd.singles(at), at, slab, affine, block.x, first, rows)
        first += slab[4]
    if block.has_entries:
        _load_entries(storage, start, rows, block)


@inner
def _load_entries(storage: Storage, start: int, rows: int, block: Block) -> None:
    factors, row_starts = len(storage.factors), simd.words(storage.sparse[0])
    for t in range(storage.height + 1):
        row = min(t, rows)
        block.starts[t] = np.uint64(row * factors) if factors else row_starts[start + row]
    for f in range(factors):
        codes, values = simd.uint32s(storage.factors[f, 0]), simd.doubles(storage.factors[f, 1])
        first, weighted = storage.factors[f, 2], storage.factors[f, 1] != 0
        for t in range(rows):
            block.columns[t * factors + f] = first + codes[start + t]
            block.values[t * factors + f] = values[start + t] if weighted else 1.0


@summing
def _row_times(block: Block, t: int, coef: Any) -> float:
    total = 0.0
    for e in range(block.starts[t], block.starts[t + 1]):
        total += block.values[e] * coef[block.columns[e]]
    return total


@inline
def _after_dense(block: Block, row: Floats) -> Any:
    """A pointer to where the entries' columns begin, in a value for every stored column."""
    return simd.doubles(simd.address_of(row) + 8 * block.dense)


@inner
def add_times(block: Block, coef: Floats, targets: NDArray[np.int64], eta: Floats) -> None:
    """eta[targets[k]] += X @ coef[k]."""
    for t in range(0, eta.shape[1], STRIP):
        for k in range(len(targets)):
            simd.add_strip(coef, k, block.x, block.dense, eta, targets[k], t)
    for k in range(len(targets) if block.has_entries else 0):
        rest, target = _after_dense(block, coef[k]), eta[targets[k]]
        for t in range(len(target)):
            target[t] += _row_times(block, t, rest)


@inner
def add_transposed_times(block: Block, v: Floats, out: Floats) -> None:
    """out[k] += Xᵀ @ v[k]. The rows of `out` have room for whole tiles."""
    for j in range(0, block.dense, TILE):
        for k in range(0, len(v) - TILE + 1, TILE):
            simd.add_square_tile(v, k, block.x, j, out, k)
        for k in range(len(v) // TILE * TILE, len(v)):
            simd.add_row_tile(v, k, block.x, j, out, k)
    for k in range(len(v) if block.has_entries else 0):
        rest = _after_dense(block, out[k])
        for t in range(v.shape[1]):
            value = v[k, t]
            for e in range(block.starts[t], block.starts[t + 1]):
                rest[block.columns[e]] += block.values[e] * value


@inner
def add_gram(block: Block, w: Floats, out: Floats) -> None:
    """The lower triangle of out += Xᵀ diag(w) X. `out` has room for whole tiles."""
    x, weighted = block.x, block.weighted
    for j in range(0, block.dense, TILE):
        for r in range(TILE):
            for t in range(len(w)):
                weighted[r, t] = w[t] * x[j + r, t]
        for other in range(0, j + 1, TILE):
            simd.add_square_tile(weighted, 0, x, other, out, j)
    for t in range(len(w) if block.has_entries else 0):
        for e in range(block.starts[t], block.starts[t + 1]):
            row, value = out[block.dense + block.columns[e]], w[t] * block.values[e]
            for j in range(block.dense):
                row[j] += value * x[j, t]
            rest = _after_dense(block, row)
            for other in range(block.starts[t], e + np.uint64(1)):
                rest[block.columns[other]] += value * block.values[other]


@inner
def add_squares(block: Block, w: Floats, out: Floats) -> None:
    """out[k] += the diagonal of Xᵀ diag(w[k]) X. This overwrites the dense columns."""
    for j in range(block.dense):
        for t in range(w.shape[1]):
            block.x[j, t] *= block.x[j, t]
    for k in range(len(w)):
        for j in range(0, block.dense, TILE):
            simd.add_row_tile(w, k, block.x, j, out, k)
        rest = _after_dense(block, out[k])
        for t in range(w.shape[1] if block.has_entries else 0):
            for e in range(block.starts[t], block.starts[t + 1]):
                rest[block.columns[e]] += block.values[e] * block.values[e] * w[k, t]


@inner
def mirror(matrix: Floats) -> None:
    """Copy the lower triangle over the upper."""
    for j in range(len(matrix)):
        for other in range(j):
            matrix[other, j] = matrix[j, other]


@inline
def _mix(bits: np.uint64, place: int) -> np.uint64:
    """A value's share of a checksum: any change to it, or to its place, changes the share."""
    return (bits ^ (bits >> np.uint64(29))) * np.uint64(2 * place + 1)


@inner
def checksum_vectors(vectors: Floats, count: int, start: int, rows: int) -> np.uint64:
    """The sum over blocks identifies the first `count` vectors, however they are cut up."""
    total = np.uint64(0)
    for j in range(count):
        bits = simd.words(simd.address_of(vectors[j]))
        column = np.uint64(0)
        for t in range(rows):
            column += _mix(bits[t], start + t)
        total += column * np.uint64(2 * j + 1)
    return total


@inner
def checksum(block: Block, start: int, rows: int) -> np.uint64:
    """The same for a design."""
    total = checksum_vectors(block.x, block.dense, start, rows)
    for t in range(rows if block.has_entries else 0):
        for e in range(block.starts[t], block.starts[t + 1]):
            value = np.float64(block.values[e]).view(np.uint64)
            total += _mix(value, start + t) * np.uint64(2 * block.columns[e] + 1)
    return total
