"""The scaled Bessel function. It loads scipy.special, so only kernels that call it import this."""

import functools
import math
from typing import Any

import llvmlite.binding
import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic
from scipy.special import cython_special

from glmkit.kernels import jit
from glmkit.kernels.tracing import DOUBLE

# scipy's function gives up past 1e9. From here three terms of its series are exact.
LARGE_BESSEL = 1e8


@functools.cache
def from_scipy(name: str, arguments: int = 1) -> Any:
    """scipy.special's function of that many floats, for compiled code to call.

    The call is by a symbol that is bound here, so a caller can be cached on disk. Assign the result
    at the top of the caller's module.

    >>> ive = from_scipy("ive", 2)
    >>> round(numba.njit(lambda x: ive(0, x))(1.0), 6)
    0.46576
    """
    symbol = f"glmkit_scipy_{name}_{arguments}"
    llvmlite.binding.add_symbol(symbol, _scipy_address(name, arguments))
    skip_dispatch = ir.IntType(32)(0)  # Cython's hidden last argument.

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, packed: Any) -> ir.Value:
        values = zip(cgutils.unpack_tuple(builder, packed[0]), signature.args[0], strict=True)
        floats = [context.cast(builder, value, kind, numba.float64) for value, kind in values]
        prototype = ir.FunctionType(DOUBLE, [DOUBLE] * arguments + [skip_dispatch.type])
        function = cgutils.get_or_insert_function(builder.module, prototype, symbol)
        return builder.call(function, [*floats, skip_dispatch])

    def call(context: Any, *kinds: Any) -> Any:
        if len(kinds) != arguments:
            return None
        return numba.float64(numba.types.StarArgTuple.from_types(kinds)), emit

    return intrinsic(call)


def _scipy_address(name: str, arguments: int) -> int:
    """Find the all-float version among Cython's exports, which are numbered by argument type."""
    wanted = f'"double ({"double, " * arguments}int __pyx_skip_dispatch)"'
    for export, capsule in cython_special.__pyx_capi__.items():
        stem = export.removeprefix("__pyx_fuse_").lstrip("0123456789_")
        if stem == name and wanted in repr(capsule):
            return int(get_cython_function_address(cython_special.__name__, export))
    raise ValueError(f"scipy.special has no compiled function {name!r} of {arguments} floats.")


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
