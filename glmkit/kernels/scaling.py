"""The range of each dense column, and the exact shift and scale that bring it near ±1."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glmkit.aliases import Floats, Mask
from glmkit.kernels import simd
from glmkit.kernels.jit import entry, inline


@entry
def extents(slabs: NDArray[np.int64], rows: int, stride: int, weights: Any, out: Floats) -> None:
    """The least and greatest values (2, columns), over one row in `stride` if it has weight.

    `slabs` and `weights` are as in a sweep. A NaN makes both bounds NaN.
    """
    first = 0
    for slab in slabs:
        doubles, singles = simd.doubles(slab[0]), simd.singles(slab[0])
        low, high = out[0, first:], out[1, first:]
        for j in range(slab[4]):
            low[j], high[j] = np.inf, -np.inf
        for row in range(0, rows, stride):
            for j in range(slab[4] if not len(weights) or weights[0, row] > 0 else 0):
                at = row * slab[1] + j * slab[2]
                value = doubles[at] if slab[3] == 8 else np.float64(singles[at])
                low[j] = value if value < low[j] or value != value else low[j]
                high[j] = value if value > high[j] or value != value else high[j]
        first += slab[4]


@inline
def _reciprocal_power(x: float) -> float:
    """The power of two that brings a positive x between 1 and 2, as far as there is one."""
    exponent: Any = np.float64(x).view(np.int64) >> 52
    return np.int64(max(2046 - exponent, 1) << 52).view(np.float64) if x else 2.0


@entry
def standardise(extent: Floats, movable: Mask, out: Floats) -> bool:
    """Fill `out` with each column's shift, scale, their product's size, and a bound on its size.

    Only a `movable` column is shifted, and only if it is far from zero. Scales are powers of two.
    Returns whether all are finite.
    """
    for j in range(extent.shape[1]):
        low, high = extent[0, j], extent[1, j]
        size = max(high, -low)
        if not (size < np.inf and high == high):
            return False
        shift = low / 2 + high / 2 if movable[j] and high - low < size / 2 else 0.0
        scale = _reciprocal_power(max(high - shift, shift - low))
        out[0, j], out[1, j], out[2, j] = shift, scale, abs(shift * scale)
        out[3, j] = abs(shift) + 2 / scale
    return True
