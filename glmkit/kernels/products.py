"""Xb, Xᵀv and XᵀWX over a range of a design's rows, a block at a time."""

import numpy as np
from numpy.typing import NDArray

from glmkit.aliases import Floats
from glmkit.kernels import blocks, simd
from glmkit.kernels.blocks import Storage
from glmkit.kernels.jit import entry, inner


@inner
def clear(array: Floats) -> None:
    for k in range(array.shape[0]):
        for t in range(array.shape[1]):
            array[k, t] = 0.0


@inner
def copy_rows(source: Floats, start: int, rows: int, target: Floats) -> None:
    """target = source[:, start : start + rows], padded with zeros."""
    for k in range(len(source)):
        given, copy = source[k, start:], target[k]
        for t in range(rows):
            copy[t] = given[t]
        for t in range(rows, len(copy)):
            copy[t] = 0.0


@entry
def times(
    storage: Storage,
    memory: Floats,
    origin: int,
    start: int,
    stop: int,
    coef: Floats,
    order: NDArray[np.int64],
    out: Floats,
) -> None:
    """out[k, i] = X[origin + i] @ coef[k] for i in start:stop; `order` is range(len(coef))."""
    block = blocks.open_block(storage, memory)
    eta, _ = simd.carve(block.spare, len(coef), storage.height)
    for first in range(start, stop, storage.height):
        rows = min(storage.height, stop - first)
        blocks.load(storage, origin + first, rows, block)
        clear(eta)
        blocks.add_times(block, coef, order, eta)
        for k in range(len(coef)):
            target = out[k, first:]
            for t in range(rows):
                target[t] = eta[k, t]


@entry
def transposed_times(
    storage: Storage, memory: Floats, start: int, stop: int, v: Floats, out: Floats
) -> None:
    """out[k] += X[start:stop]ᵀ @ v[k, start:stop]."""
    block = blocks.open_block(storage, memory)
    values, _ = simd.carve(block.spare, len(v), storage.height)
    for first in range(start, stop, storage.height):
        rows = min(storage.height, stop - first)
        blocks.load(storage, first, rows, block)
        copy_rows(v, first, rows, values)
        blocks.add_transposed_times(block, values, out)


@entry
def moments(
    storage: Storage, memory: Floats, start: int, stop: int, w: Floats, out: Floats
) -> None:
    """Add the columns' sums under each of the weights w[k] to out[0], and of squares to out[1]."""
    block = blocks.open_block(storage, memory)
    weights, _ = simd.carve(block.spare, len(w), storage.height)
    for first in range(start, stop, storage.height):
        rows = min(storage.height, stop - first)
        blocks.load(storage, first, rows, block)
        copy_rows(w, first, rows, weights)
        blocks.add_transposed_times(block, weights, out[0])
        blocks.add_squares(block, weights, out[1])


@entry
def gram(storage: Storage, memory: Floats, start: int, stop: int, w: Floats, out: Floats) -> None:
    """out += X[start:stop]ᵀ diag(w[0, start:stop]) X[start:stop]."""
    block = blocks.open_block(storage, memory)
    weights, _ = simd.carve(block.spare, 1, storage.height)
    for first in range(start, stop, storage.height):
        rows = min(storage.height, stop - first)
        blocks.load(storage, first, rows, block)
        copy_rows(w, first, rows, weights)
        blocks.add_gram(block, weights[0], out)
    blocks.mirror(out)
