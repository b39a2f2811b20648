"""The loops over rows in the perceptron and the SVM."""

import numpy as np
from numpy.typing import NDArray

from glmkit.aliases import Floats
from glmkit.kernels import blocks, simd
from glmkit.kernels.blocks import Block, Storage
from glmkit.kernels.jit import entry, inline, inner, summing
from glmkit.kernels.products import clear
from glmkit.kernels.pulls import hinge, perceptron_pull, rounded_curvature, rounded_pull
from glmkit.kernels.simd import LANES

Positions = NDArray[np.int64]


def spare_rows(storage: Storage, rivals: int) -> int:
    """The vectors of a block's height that `perceptron_epoch` carves out of its workspace."""
    return rivals + 2 + storage.affine.shape[1] + LANES


@inner
def _transpose(block: Block, identity: Floats, by_row: Floats) -> None:
    """Lay the dense columns out a row at a time, as the perceptron reads them."""
    step, tiled = block.x.shape[1], block.dense if block.dense >= LANES else 0
    for t in range(0, len(by_row), LANES):
        for start in range(0, tiled, LANES):
            j = min(start, tiled - LANES)  # The last tile overlaps its neighbour.
            tile = simd.doubles(simd.address_of(block.x) + 8 * (j * step + t))
            simd.transpose_tile(tile, step, identity, by_row, t, j)
        for j in range(tiled, block.dense):
            for row in range(t, t + LANES):
                by_row[row, j] = block.x[j, row]


@summing
def _row_times(block: Block, t: int, dense: Floats, coef: Floats) -> float:
    total = 0.0
    for j in range(block.dense):
        total += dense[j] * coef[j]
    if block.has_entries:
        for e in range(block.starts[t], block.starts[t + 1]):
            total += block.values[e] * coef[block.dense + block.columns[e]]
    return total


@inline
def _add_row(block: Block, t: int, dense: Floats, step: float, coef: Floats) -> None:
    for j in range(block.dense):
        coef[j] += step * dense[j]
    if block.has_entries:
        for e in range(block.starts[t], block.starts[t + 1]):
            coef[block.dense + block.columns[e]] += step * block.values[e]


@entry
def perceptron_epoch(
    storage: Storage,
    memory: Floats,
    signed: Floats,
    firsts: Positions,
    places: Positions,
    coef: Floats,
    lag: Floats,
    rivals: Floats,
    order: Positions,
    errors: Floats,
) -> int:
    """Update `coef` on each mistake, and return how many there were.

    `signed` is each row's weight times its sign. The blocks that start at `firsts` are visited in
    turn, and their rows in the order of `places`. Afterwards coef − lag is the average of `coef`
    over the epoch. While a block is in cache, the weight of its rows that each of the fixed
    `rivals` gets wrong is added to `errors`; `order` is range(len(rivals)).
    """
    block = blocks.open_block(storage, memory)
    by_row, spare = simd.carve(block.spare, storage.height, (block.dense + LANES - 1) & -LANES)
    scores, spare = simd.carve(spare, len(rivals), storage.height)
    identity, _ = simd.carve(spare, 2, storage.height)
    for t in range(storage.height):
        identity[0, t] = 1.0
    mistakes, seen = 0, 0
    for first in firsts:
        rows, own = min(storage.height, len(signed) - first), signed[first:]
        blocks.load(storage, first, rows, block)
        _transpose(block, identity, by_row)
        clear(scores)
        blocks.add_times(block, rivals, order, scores)
        for k in range(len(rivals)):
            errors[k] += _wrong(own, scores[k], rows)
        for t in places:
            if t < rows:
                step = own[t] * perceptron_pull(own[t] * _row_times(block, t, by_row[t], coef))
                if step != 0.0:
                    _add_row(block, t, by_row[t], step, coef)
                    _add_row(block, t, by_row[t], step * seen / len(signed), lag)
                    mistakes += 1
                seen += 1
    return mistakes


@summing
def _wrong(signed: Floats, scores: Floats, rows: int) -> float:
    total = 0.0
    for t in range(rows):
        total += abs(signed[t]) * perceptron_pull(signed[t] * scores[t])
    return total


@entry
def rounded_hinge(
    shortfall: Floats, width: float, shares: Floats, pulls: Floats, curvatures: Floats
) -> None:
    """Fill in each row's pull, and its curvature times its share of the weight."""
    for i in range(len(shares)):
        pulls[i] = rounded_pull(shortfall[i], width)
        curvatures[i] = shares[i] * rounded_curvature(shortfall[i], width)


@summing
def _along(
    shortfall: Floats, width: float, shares: Floats, change: Floats, length: float
) -> tuple[float, float]:
    rise = curvature = 0.0
    for i in range(len(shares)):
        moved, weighted = shortfall[i] + length * change[i], shares[i] * change[i]
        rise += weighted * (rounded_pull(moved, width) - rounded_pull(shortfall[i], width))
        curvature += weighted * change[i] * rounded_curvature(moved, width)
    return rise, curvature


@entry
def along(
    shortfall: Floats, width: float, shares: Floats, change: Floats, length: float
) -> tuple[float, float]:
    """After `length` times `change`: how far the loss's slope has risen, and its curvature."""
    return _along(shortfall, width, shares, change, length)


@summing
def _hinge_sums(shortfall: Floats, shares: Floats, pulls: Floats) -> tuple[float, float]:
    loss = slack = 0.0
    for i in range(len(shares)):
        loss += shares[i] * hinge(shortfall[i])
        slack += shares[i] * (hinge(shortfall[i]) - pulls[i] * shortfall[i])
    return loss, slack


@entry
def hinge_sums(shortfall: Floats, shares: Floats, pulls: Floats) -> tuple[float, float]:
    """The mean hinge loss, and how far it is above the lower bound that these pulls give."""
    return _hinge_sums(shortfall, shares, pulls)
