"""Straight-line float functions, written in Python and emitted directly as LLVM instructions.

A traced function is run once per call site, on a stand-in for its argument that records each
operation in the caller's own code. There is no call and no branch to stop the caller's loop from
vectorising, and numba has nothing to infer, so it adds only milliseconds to a compile.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import lower_builtin, type_callable

from glmkit.kernels import jit

DOUBLE = ir.DoubleType()
WORD = ir.IntType(64)


def _operator(on_floats: str | None, on_words: str | None = None, swap: bool = False) -> Any:
    def apply(self: Value, other: Value | float) -> Value:
        operands = (self.like(other), self.node) if swap else (self.node, self.like(other))
        name = on_floats if self.node.type == DOUBLE else on_words
        return Value(self.builder, getattr(self.builder, str(name))(*operands))

    return apply


def _comparison(relation: str) -> Any:
    def apply(self: Value, other: Value | float) -> Value:
        return Value(self.builder, self.builder.fcmp_ordered(relation, self.node, self.like(other)))

    return apply


@dataclass(frozen=True, eq=False)
class Value:
    """A float64, a 64-bit word or a truth value in the function being compiled."""

    builder: ir.IRBuilder
    node: ir.Value

    __add__ = __radd__ = _operator("fadd", "add")
    __mul__ = __rmul__ = _operator("fmul")
    __sub__, __rsub__ = _operator("fsub", "sub"), _operator("fsub", "sub", swap=True)
    __truediv__, __rtruediv__ = _operator("fdiv"), _operator("fdiv", swap=True)
    __and__, __or__ = _operator(None, "and_"), _operator(None, "or_")
    __lshift__, __rshift__ = _operator(None, "shl"), _operator(None, "lshr")
    __lt__, __gt__, __ge__ = _comparison("<"), _comparison(">"), _comparison(">=")

    def __neg__(self) -> Value:
        return Value(self.builder, self.builder.fneg(self.node))

    def __abs__(self) -> Value:
        return self.call("llvm.fabs")

    def like(self, other: Value | float) -> ir.Value:
        """`other` as an operand of this value's type."""
        return other.node if isinstance(other, Value) else ir.Constant(self.node.type, other)

    def call(self, intrinsic: str, *others: Value) -> Value:
        """An LLVM float intrinsic of this value and `others`."""
        operands = [self.node, *(other.node for other in others)]
        signature = ir.FunctionType(DOUBLE, [DOUBLE] * len(operands))
        function = self.builder.module.declare_intrinsic(intrinsic, [DOUBLE], signature)
        return Value(self.builder, self.builder.call(function, operands))

    def as_word(self) -> Value:
        return Value(self.builder, self.builder.bitcast(self.node, WORD))

    def as_float(self) -> Value:
        return Value(self.builder, self.builder.bitcast(self.node, DOUBLE))


def where(condition: Value, then: Value | float, otherwise: Value | float) -> Value:
    """One of two floats, both already computed. A comparison with NaN is false."""
    choices = [c.node if isinstance(c, Value) else DOUBLE(c) for c in (then, otherwise)]
    return Value(condition.builder, condition.builder.select(condition.node, *choices))


def clamp(x: Value, low: float, high: float) -> Value:
    """The nearest point of [low, high]; NaN stays NaN."""
    x = where(x < low, low, x)
    return where(x > high, high, x)


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """Σ coefficients[i]·xⁱ, as Horner chains for the odd and even terms that run side by side."""
    square = x * x

    def horner(terms: Sequence[Any]) -> Any:
        return functools.reduce(lambda total, term: total * square + term, reversed(terms))

    return coefficients[0] + x * (horner(coefficients[1::2]) + x * horner(coefficients[2::2]))


def traced(function: Callable[[Value], Value]) -> Callable[[Any], Any]:
    """Make `function` callable from compiled code, from other traced functions, and on arrays."""

    @functools.wraps(function)
    def dispatch(x: Any) -> Any:
        if isinstance(x, Value):
            return function(x)
        with np.errstate(all="ignore"):  # The side of a `where` that is not taken may overflow.
            return _ufunc(dispatch)(x)

    @type_callable(dispatch)
    def infer(context: Any) -> Any:
        return lambda x: numba.float64(numba.float64)

    @lower_builtin(dispatch, numba.float64)
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        return function(Value(builder, arguments[0])).node

    return dispatch


@functools.cache
def _ufunc(function: Callable[[Any], Any]) -> Any:
    return numba.vectorize(["f8(f8)"], fastmath=jit.OPTIONS["fastmath"])(lambda x: function(x))
