"""The one pass over the data: for each block, η, the family's kernels, and their sums.

The block stays in cache from η to the Hessian, so a pass reads X once. Kernels are called by
address, so this is compiled once for every family.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glmkit.aliases import Floats
from glmkit.kernels import blocks, rowwise, simd
from glmkit.kernels.blocks import Storage
from glmkit.kernels.jit import body, entry, inline, inner
from glmkit.kernels.products import clear, copy_rows

# The weighted sums that a sweep returns, by position.
SUMS = 9
WEIGHT, LOSS, LOSS_SIZE, SCORE_SIZE, SCORE_SQUARES = range(5)
CURVED_WEIGHT, CURVATURE, DEVIANCE, PEARSON = range(5, SUMS)


class Response(NamedTuple):
    """All that a sweep reads besides the design."""

    y: Floats  # (1, rows)
    weights: Floats  # (1, rows), or (0, 0) for all ones
    offset: Floats  # (predictors, rows), or (0, 0) for none
    constants: Floats
    predictors: int
    fitted: NDArray[np.int64]  # the predictors that have coefficients


class Request(NamedTuple):
    """What a sweep computes. Kernels are addresses, and 0 leaves one out."""

    score: int
    curvature: int
    misfit: int
    checksum: bool
    every: int  # visit one block in this many
    curved_every: int  # and take the curvature in one block in this many


def spare_rows(predictors: int) -> int:
    """The vectors of a block's height that `sweep` carves out of its workspace."""
    return SUMS + 4 + 2 * predictors + predictors * (predictors + 1) // 2


@inline
def _weigh(weight: float, value: float) -> float:
    """A row without weight counts for nothing, even where its value is not finite."""
    return weight * value if weight != 0.0 else 0.0


@inner
def _load_response(
    response: Response, first: int, rows: int, y: Floats, weights: Floats, eta: Floats
) -> None:
    """Fill a block's y and weights, and start η at the offset. Rows past the end weigh nothing."""
    copy_rows(response.y, first, rows, y)
    for t in range(weights.shape[1]):
        weights[0, t] = 1.0 if t < rows else 0.0
    copy_rows(response.weights, first, rows, weights)
    clear(eta)
    copy_rows(response.offset, first, rows, eta)


@inner
def _tally(w: Floats, values: Floats, total: Floats) -> None:
    for t in range(len(w)):
        total[t] += _weigh(w[t], values[t])


@inner
def _weigh_scores(
    w: Floats, out: Floats, fitted: NDArray[np.int64], v: Floats, sums: Floats
) -> None:
    """Tally the loss, and leave the weighted gradient of the fitted predictors in v."""
    for t in range(len(w)):
        loss = _weigh(w[t], out[0, t])
        sums[LOSS, t] += loss
        sums[LOSS_SIZE, t] += abs(loss)
        sums[WEIGHT, t] += w[t]
    for k in range(len(fitted)):
        gradient = out[1 + fitted[k]]
        for t in range(len(w)):
            v[k, t] = _weigh(w[t], gradient[t])
            sums[SCORE_SIZE, t] += abs(v[k, t])
            sums[SCORE_SQUARES, t] += v[k, t] * v[k, t]


@inner
def _add_hessian(
    block: blocks.Block,
    w: Floats,
    out: Floats,
    fitted: NDArray[np.int64],
    sums: Floats,
    hessian: Floats,
) -> None:
    """Add a matrix for each pair of fitted predictors, from their curvatures in `out`."""
    for t in range(len(w)):
        sums[CURVED_WEIGHT, t] += w[t]
    for a in range(len(fitted)):
        for b in range(a + 1):
            curvature = out[fitted[a] * (fitted[a] + 1) // 2 + fitted[b]]
            for t in range(len(w)):
                curvature[t] = _weigh(w[t], curvature[t])
                sums[CURVATURE, t] += abs(curvature[t]) if a == b else 0.0
            blocks.add_gram(block, curvature, hessian[a * (a + 1) // 2 + b])


@body
def sweep(
    storage: Storage,
    memory: Floats,
    start: int,
    stop: int,
    response: Response,
    request: Request,
    coef: Floats,
    totals: Floats,
    gradient: Floats,
    hessian: Floats,
) -> np.uint64:
    """Add rows start:stop to the totals, the gradient and the Hessian, and return their checksum.

    The shapes are (SUMS,), (fitted, columns) and (pairs, columns, columns). `start` is a multiple
    of the block's height.
    """
    height, fitted, predictors = storage.height, response.fitted, response.predictors
    block = blocks.open_block(storage, memory)
    # Each place in a block has its own sums: they vectorise, and lose fewer digits.
    sums, spare = simd.carve(block.spare, SUMS, height)
    y, spare = simd.carve(spare, 1, height)
    weights, spare = simd.carve(spare, 1, height)
    eta, spare = simd.carve(spare, predictors, height)
    v, spare = simd.carve(spare, len(fitted), height)
    out, spare = simd.carve(spare, 2 + predictors * (predictors + 1) // 2, height)
    w, checksum = weights[0], np.uint64(0)
    may_be_direct = len(fitted) == 1 and not request.checksum and rowwise.suits(storage, block)
    clear(sums)

    for first in range(start, stop, height):
        if first // height % request.every:
            continue
        rows = min(height, stop - first)
        curved = request.curvature != 0 and first // height % request.curved_every == 0
        direct = may_be_direct and not curved
        stored, loaded = rowwise.others(storage, block) if direct else (storage, block)
        blocks.load(stored, first, rows, loaded)
        _load_response(response, first, rows, y, weights, eta)

        if request.checksum:
            checksum += blocks.checksum(block, first, rows)
            checksum += blocks.checksum_vectors(y, len(y), first, rows)
            checksum += blocks.checksum_vectors(weights, len(response.weights), first, rows)
            checksum += blocks.checksum_vectors(eta, len(response.offset), first, rows)
        blocks.add_times(loaded, coef, fitted, eta)
        if direct:
            rowwise.add_times(storage, first, rows, coef[0], eta[fitted[0]])
        simd.call_kernel(request.score, eta, y, response.constants, out)
        _weigh_scores(w, out, fitted, v, sums)
        blocks.add_transposed_times(loaded, v, gradient)
        if direct:
            rowwise.add_transposed_times(storage, first, rows, v[0], gradient[0])

        if curved:
            simd.call_kernel(request.curvature, eta, y, response.constants, out)
            _add_hessian(block, w, out, fitted, sums, hessian)
        if request.misfit:
            simd.call_kernel(request.misfit, eta, y, response.constants, out)
            _tally(w, out[0], sums[DEVIANCE])
            _tally(w, out[1], sums[PEARSON])

    for which in range(SUMS):
        for t in range(height):
            totals[which] += sums[which, t]
    for pair in range(len(hessian)):
        blocks.mirror(hessian[pair])
    return checksum


@entry
def hessian_times(
    storage: Storage,
    memory: Floats,
    start: int,
    stop: int,
    response: Response,
    curvature: int,
    vector: Floats,
    product: Floats,
) -> None:
    """Add the Hessian times `vector` (fitted, columns) to `product`, where η is the offset."""
    height, fitted, predictors = storage.height, response.fitted, response.predictors
    block = blocks.open_block(storage, memory)
    y, spare = simd.carve(block.spare, 1, height)
    weights, spare = simd.carve(spare, 1, height)
    eta, spare = simd.carve(spare, predictors, height)
    v, spare = simd.carve(spare, len(fitted), height)
    out, spare = simd.carve(spare, predictors * (predictors + 1) // 2, height)
    for first in range(start, stop, height):
        rows = min(height, stop - first)
        blocks.load(storage, first, rows, block)
        _load_response(response, first, rows, y, weights, eta)
        simd.call_kernel(curvature, eta, y, response.constants, out)
        clear(eta)  # It now takes the change in η.
        blocks.add_times(block, vector, fitted, eta)
        clear(v)
        for a in range(len(fitted)):
            for other in fitted:
                later, earlier = max(fitted[a], other), min(fitted[a], other)
                pair, change = out[later * (later + 1) // 2 + earlier], eta[other]
                for t in range(height):
                    v[a, t] += _weigh(weights[0, t], pair[t] * change[t])
        blocks.add_transposed_times(block, v, product)
