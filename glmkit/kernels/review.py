"""Passes over the rows of a finished fit: their checksum, residuals and variances.

They are apart from the sweep, so that a fit never waits for them to compile.
"""

from typing import NamedTuple

import numpy as np

from glmkit.aliases import Floats
from glmkit.kernels import blocks, simd
from glmkit.kernels.blocks import Block, Storage
from glmkit.kernels.jit import entry, inner
from glmkit.kernels.products import clear, copy_rows
from glmkit.kernels.simd import LANES, STRIP
from glmkit.kernels.sweep import Response

SPARE_ROWS = 6  # the vectors of a block's height that `review` carves out of its workspace


class Residuals(NamedTuple):
    """Which residuals to find, for one predictor. Kernels are addresses."""

    score: int  # 0 for no residuals
    misfit: int  # 0 if twice the loss is the squared residual
    output: int  # of `misfit`
    direction: float  # 1 if the mean rises with η, and −1 if it falls


NO_RESIDUALS = Residuals(0, 0, 0, 0.0)


@inner
def _checksum_response(response: Response, start: int, stop: int) -> np.uint64:
    total = np.uint64(0)
    for vectors in (response.y, response.weights, response.offset):
        if len(vectors):  # Each row of this view begins at `start`.
            rest = simd.carve(simd.address_of(vectors) + 8 * start, *vectors.shape)[0]
            total += blocks.checksum_vectors(rest, len(rest), start, stop - start)
    return total


@entry
def review(
    storage: Storage,
    memory: Floats,
    start: int,
    stop: int,
    response: Response,
    wanted: Residuals,
    coef: Floats,
    residuals: Floats,
) -> np.uint64:
    """The sweep's checksum of rows start:stop. Fills in any `wanted` residuals, at unit weight."""
    height, block = storage.height, blocks.open_block(storage, memory)
    y, spare = simd.carve(block.spare, 1, height)
    eta, spare = simd.carve(spare, 1, height)
    scores, spare = simd.carve(spare, 2, height)
    misfits, spare = simd.carve(spare, 2, height)
    squares, factor = (misfits[wanted.output], 1.0) if wanted.misfit else (scores[0], 2.0)
    checksum = _checksum_response(response, start, stop)
    for first in range(start, stop, height):
        rows = min(height, stop - first)
        blocks.load(storage, first, rows, block)
        checksum += blocks.checksum(block, first, rows)
        if not wanted.score:
            continue
        copy_rows(response.y, first, rows, y)
        clear(eta)
        copy_rows(response.offset, first, rows, eta)
        blocks.add_times(block, coef, response.fitted, eta)
        simd.call_kernel(wanted.score, eta, y, response.constants, scores)
        if wanted.misfit:
            simd.call_kernel(wanted.misfit, eta, y, response.constants, misfits)
        found = residuals[0, first:]
        for t in range(rows):
            side, size = -wanted.direction * scores[1, t], np.sqrt(factor * max(squares[t], 0.0))
            found[t] = size if side > 0.0 else -size if side < 0.0 else 0.0
    return checksum


@inner
def _spell_out(block: Block, rows: int, x: Floats) -> None:
    """Copy the block into x (stored columns, height), with its entries as dense columns."""
    for j in range(block.dense):
        for t in range(rows):
            x[j, t] = block.x[j, t]
    for j in range(block.dense, len(x)):
        for t in range(rows):
            x[j, t] = 0.0
    for t in range(rows):
        for e in range(block.starts[t], block.starts[t + 1]):
            x[block.dense + block.columns[e], t] = block.values[e]


@entry
def squared_norms(
    storage: Storage,
    memory: Floats,
    start: int,
    stop: int,
    coef: Floats,
    norms: Floats,
) -> None:
    """norms[i] = Σₖ (X[i] @ coef[k])² for i in start:stop.

    The workspace needs two spare rows and, unless the stored columns are all dense, one for each.
    """
    height, block = storage.height, blocks.open_block(storage, memory)
    sums, spare = simd.carve(block.spare, 2, height)
    all_dense = coef.shape[1] == block.dense
    x = block.x if all_dense else simd.carve(spare, coef.shape[1], height + LANES)[0]
    product, total = sums[0], sums[1]
    for first in range(start, stop, height):
        rows = min(height, stop - first)
        blocks.load(storage, first, rows, block)
        if not all_dense:
            _spell_out(block, rows, x)
        clear(sums)
        for k in range(len(coef)):
            used = coef.shape[1]
            while used and coef[k, used - 1] == 0.0:  # A triangular root needs half the work.
                used -= 1
            for t in range(0, rows, STRIP):
                simd.add_strip(coef, k, x, used, sums, 0, t)
            for t in range(height):
                total[t] += product[t] * product[t]
                product[t] = 0.0
        found = norms[first:]
        for t in range(rows):
            found[t] = total[t]
