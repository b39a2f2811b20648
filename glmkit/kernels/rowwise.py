"""Xb and Xᵀv straight from a broad row-major array, where they are all that a block is needed for.

Transposing such rows into a block costs as much as reading them from memory.
"""

from typing import Any

from glmkit.aliases import Floats
from glmkit.kernels import simd
from glmkit.kernels.blocks import Block, Storage
from glmkit.kernels.jit import inline, inner, summing
from glmkit.kernels.simd import TILE

NARROWEST = 64  # columns. Shorter rows do not fill the vectors of these loops.


@inline
def suits(storage: Storage, block: Block) -> bool:
    """Whether the design ends in such an array, of doubles."""
    slabs = storage.slabs
    if block.has_entries or not len(slabs):
        return False
    return slabs[-1, 2] == 1 and slabs[-1, 3] == 8 and slabs[-1, 4] >= NARROWEST


@inline
def others(storage: Storage, block: Block) -> tuple[Storage, Block]:
    """The storage and the block of the columns before that array."""
    slabs, affine, factors, sparse, height = storage
    x, dense, has_entries, starts, columns, values, weighted, spare = block
    dense -= slabs[-1, 4]
    for j in range(dense, dense + TILE - 1):  # The others' last tile reaches into these.
        for t in range(height):
            x[j, t] = 0.0
    fewer = Block(x, dense, has_entries, starts, columns, values, weighted, spare)
    return Storage(slabs[:-1], affine, factors, sparse, height), fewer


@inline
def _own(storage: Storage, vector: Floats) -> tuple[Floats, Floats, Floats]:
    """The scales and shifts of the array's columns, and their part of a vector."""
    first = storage.affine.shape[1] - storage.slabs[-1, 4]
    return storage.affine[0, first:], storage.affine[1, first:], vector[first:]


@inline
def _four_rows(storage: Storage, start: int, last: int) -> tuple[Any, Any, Any, Any]:
    """Pointers to the rows from `start`, in which `last` stands for any after it."""
    at, step = storage.slabs[-1, 0], 8 * storage.slabs[-1, 1]
    return (
        simd.doubles(at + step * start),
        simd.doubles(at + step * min(start + 1, last)),
        simd.doubles(at + step * min(start + 2, last)),
        simd.doubles(at + step * min(start + 3, last)),
    )


@inline
def _loaded(stored: float, scale: float, shift: float) -> float:
    """A function of its own, since `add_times` may reorder, which would undo the centring."""
    return stored * scale + shift


@summing
def add_times(storage: Storage, start: int, rows: int, coef: Floats, eta: Floats) -> None:
    """eta += X[start : start + rows] @ coef, over the array's columns."""
    scale, shift, own = _own(storage, coef)
    for t in range(0, rows, 4):
        a, b, c, d = _four_rows(storage, start + t, start + rows - 1)
        p = q = r = s = 0.0
        for j in range(len(scale)):
            p += _loaded(a[j], scale[j], shift[j]) * own[j]
            q += _loaded(b[j], scale[j], shift[j]) * own[j]
            r += _loaded(c[j], scale[j], shift[j]) * own[j]
            s += _loaded(d[j], scale[j], shift[j]) * own[j]
        eta[t] += p
        eta[t + 1] += q
        eta[t + 2] += r
        eta[t + 3] += s


@inner
def add_transposed_times(storage: Storage, start: int, rows: int, v: Floats, out: Floats) -> None:
    """out += X[start : start + rows]ᵀ @ v, over the array's columns. Past those rows, v is 0."""
    scale, shift, own = _own(storage, out)
    for t in range(0, rows, 4):
        a, b, c, d = _four_rows(storage, start + t, start + rows - 1)
        p, q, r, s = v[t], v[t + 1], v[t + 2], v[t + 3]
        for j in range(len(scale)):
            own[j] += (
                p * _loaded(a[j], scale[j], shift[j])
                + q * _loaded(b[j], scale[j], shift[j])
                + r * _loaded(c[j], scale[j], shift[j])
                + s * _loaded(d[j], scale[j], shift[j])
            )
