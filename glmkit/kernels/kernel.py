"""A family's generated function, wrapped in a loop over rows and compiled on first use.

Every kernel is the same C function, so the sweep is compiled once for all families::

    void kernel(int64 rows, int64 predictors, double* eta, double* y, double* constants,
                double* out)

`eta` is [predictors][rows] and `out` is [outputs][rows].
"""

import ctypes
import functools
import hashlib
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from glmkit.aliases import Floats
from glmkit.kernels import jit

_POINTER = numba.types.CPointer(numba.float64)
SIGNATURE = numba.void(numba.int64, numba.int64, _POINTER, _POINTER, _POINTER, _POINTER)
_PROTOTYPE = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64, *[ctypes.c_void_p] * 4)

# Each kernel compiles its own copy of a loop below, in which these names have its own values.
FUNCTION: Any = None
CONSTANTS = OUTPUTS = 0
_as_tuple: Any = to_fixed_tuple


def _over_rows(rows: int, predictors: int, eta: Any, y: Any, constants: Any, out: Any) -> None:
    values = _as_tuple(numba.carray(constants, CONSTANTS), CONSTANTS)
    for row in range(rows):
        results = FUNCTION(eta[row], y[row], *values)
        for output in range(OUTPUTS):
            out[output * rows + row] = results[output]


def _over_pairs(rows: int, predictors: int, eta: Any, y: Any, constants: Any, out: Any) -> None:
    for row in range(rows):
        results = FUNCTION(eta[row], eta[rows + row], y[row])
        for output in range(OUTPUTS):
            out[output * rows + row] = results[output]


def _over_block(rows: int, predictors: int, eta: Any, y: Any, constants: Any, out: Any) -> None:
    FUNCTION(rows, predictors, eta, y, out)


def _fingerprint(function: Any, seen: tuple[Any, ...] = ()) -> str:
    """The code of a function, with the tables and the generated functions that it names."""
    code, names = function.__code__, function.__globals__
    parts = [code.co_code.hex(), repr(code.co_consts), repr(code.co_names)]
    twins = [vars(names[name]) for name in code.co_names if hasattr(names.get(name), "FAMILY")]
    for scope in (names, *twins):
        for value in map(scope.get, code.co_names):
            called = getattr(value, "py_func", None)
            if isinstance(value, tuple):
                parts.append(repr(value))
            elif called and called.__globals__ is scope and called not in seen:
                parts.append(_fingerprint(called, (*seen, function)))
    return "\n".join(parts)


@dataclass(frozen=True, eq=False)
class Kernel:
    """One operation of a family.

    Attributes
    ----------
    function
        Generated code. With one predictor it is `function(eta, y, *constants)` of a single row,
        and returns a tuple. With two it is `function(eta_0, eta_1, y)`. With one for each class it
        is `function(rows, predictors, eta, y, out)`.
    outputs
        The number of values per row; with classes, a function of how many there are.
    predictors
        How many predictors a function of a single row takes.
    """

    function: Any
    outputs: int | Callable[[int], int]
    predictors: int = 1

    @functools.cached_property
    def compiled(self) -> Any:
        """The numba `cfunc`, from the disk cache if this very code has been compiled before."""
        source = self.function.py_func
        single = _over_rows if self.predictors == 1 else _over_pairs
        loop = _over_block if callable(self.outputs) else single
        constants = source.__code__.co_argcount - 2
        names = {"FUNCTION": self.function, "CONSTANTS": constants, "OUTPUTS": self.outputs}
        # Globals, because numba would key a closure on a pickle that differs in every process.
        bound = types.FunctionType(loop.__code__, globals() | names)
        # Cached code imports its module by name, so an exported twin must not share its entry.
        digest = hashlib.sha1(f"{source.__module__}{_fingerprint(source)}".encode())
        bound.__qualname__ = f"{source.__name__}_{digest.hexdigest()[:16]}"
        return jit.cached(functools.partial(numba.cfunc, SIGNATURE), bound)

    @functools.cached_property
    def address(self) -> int:
        """The address of the C function."""
        return int(self.compiled.address)

    @functools.cached_property
    def _call(self) -> Any:
        return _PROTOTYPE(self.address)

    def __call__(self, eta: Any, y: Any, constants: Floats) -> Floats:
        """The (outputs, n) values at `eta`, which is (predictors, n), and `y`, which is (n,)."""
        eta = np.ascontiguousarray(np.atleast_2d(eta), np.float64)
        y = np.ascontiguousarray(y, np.float64)
        predictors, rows = eta.shape
        if y.shape != (rows,) or (predictors != self.predictors and not callable(self.outputs)):
            raise ValueError(f"this kernel cannot take eta of shape {eta.shape} with y {y.shape}")
        outputs = self.outputs(predictors) if callable(self.outputs) else self.outputs
        out = np.empty((outputs, rows))
        self._call(rows, predictors, *(array.ctypes.data for array in (eta, y, constants, out)))
        return out


@functools.cache
def kernel(function: Any, outputs: int | Callable[[int], int] = 1, predictors: int = 1) -> Kernel:
    """The one `Kernel` of a generated function, so that families that share it compile it once."""
    return Kernel(function, outputs, predictors)
