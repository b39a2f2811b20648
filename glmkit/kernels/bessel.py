"""The scaled Bessel function. It loads scipy.special, so only kernels that call it import this."""

import math

from glmkit.kernels import jit
from glmkit.kernels.special import from_scipy

# scipy's function gives up past 1e9. From here three terms of its series are exact.
LARGE_BESSEL = 1e8

# Bound on import, because a kernel that is loaded from the disk cache compiles nothing.
_scaled = from_scipy("ive", 2)


@jit.inline
def ive(order: float, x: float) -> float:
    """exp(−|x|)·I(order, x)."""
    if abs(x) < LARGE_BESSEL:
        return float(_scaled(order, x))
    m, z = 4.0 * order * order, 0.125 / abs(x)
    series = 1 - (m - 1) * z * (1 - (m - 9) * z / 2)
    return float(math.copysign(1.0, x) ** order * series / math.sqrt(2 * math.pi * abs(x)))
