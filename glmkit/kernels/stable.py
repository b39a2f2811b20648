"""Small building blocks of generated code, most of which avoid a cancellation or an overflow."""

import functools
import math
from typing import Any

import numba
import numpy as np
from numba.core import cgutils

from glmkit.kernels import jit
from glmkit.kernels.coefficients import EXP, SMALL_EXPONENT
from glmkit.kernels.elementary import exp, expm1, log, log1p, log_shortfall
from glmkit.kernels.tracing import Value

# Beyond this ratio of mean to response, the loss and the saturated loss no longer cancel.
COMPARABLE = 2.0**12

# Callers leave out an intrinsic's first argument, which numba's annotations do not say.
_intrinsic: Any = numba.extending.intrinsic


@jit.inline
def weighted(weight: float, value: float) -> float:
    """The product, in which a zero weight cancels even an infinite value."""
    return weight * value if weight != 0 else 0.0


@jit.inline
def quotient(top: float, bottom: float) -> float:
    """The ratio, taken as zero once the top has underflowed."""
    return top / bottom if top != 0 else 0.0


@jit.inline
def finite_or_zero(x: float) -> float:
    """x, or zero where a saturated fit has no bound or is only a limit."""
    return x if abs(x) < math.inf else 0.0


@jit.inline
def exprel(x: float) -> float:
    """(eˣ − 1)/x."""
    return 1.0 if x == 0 else x if x == math.inf else expm1(x) / x


@_intrinsic
def _product_error(context: Any, a: Any, b: Any) -> Any:
    """What rounding takes from a·b."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = (Value(builder, argument) for argument in arguments)
        return left.call("llvm.fma", right, -(left * right)).node

    return numba.float64(numba.float64, numba.float64), emit


@jit.inline
def exp_product(a: float, x: float) -> float:
    """exp(a·x), with the rounding of the product undone."""
    return exp(a * x) * (1 + _if_small(_product_error(a, x)))


@jit.inline
def raised(x: float, a: float, b: float) -> float:
    """xᵃ⁺ᵇ for x ≥ 0, without a call. The roundings of the sum and of log x are undone."""
    power, logarithm = a + b, log(x)
    lost_in_sum = (a - (power - (power - a))) + (b - (power - a))
    lost = power * (x * exp(-logarithm) - 1) + lost_in_sum * logarithm
    return exp_product(power, logarithm) * (1 + _if_small(lost)) if power != 0 else 1.0


@jit.inline
def _if_small(correction: float) -> float:
    """A rounding error; or zero, where it is not small because the result is out of range."""
    return correction if abs(correction) < 1 else 0.0


@jit.inline
def exp_integral(x: float, a: float) -> float:
    """An antiderivative of exp(a·x), for any a."""
    if abs(a) >= SMALL_EXPONENT:
        return exp_product(a, x) * (1 / a)
    return x if a == 0 else expm1(a * x) * (1 / a)


@jit.inline
def power_integral(x: float, a: float) -> float:
    """An antiderivative of xᵃ⁻¹, equal to `exp_integral` of log x."""
    return raised(x, a, 0.0) * (1 / a) if abs(a) >= SMALL_EXPONENT else exp_integral(log(x), a)


@jit.inline
def power_difference(x: float, growth: float, a: float) -> float:
    """How much `power_integral` rises from x to x·exp(growth)."""
    return raised(x, a, 0.0) * (growth if a == 0 else expm1(a * growth) * (1 / a))


@jit.inline
def log_ratio(up: float, down: float) -> float:
    """log r, given r − 1 and 1/r − 1. Whichever is positive loses nothing."""
    return math.copysign(log1p(up if up > 0 else down), up)


@jit.inline
def log_gap(up: float, down: float) -> float:
    """r − 1 − log r, given r − 1 and 1/r − 1."""
    near = (up < math.sqrt(2) - 1) & (down < math.sqrt(2) - 1)
    return log_shortfall(up) if near else up - log_ratio(up, down)


@jit.inline
def comparable(a: float, b: float) -> bool:
    """Whether two distances are positive and of about one size."""
    return (a < COMPARABLE * b) & (b < COMPARABLE * a)


@_intrinsic
def polynomial(context: Any, x: Any, coefficients: Any) -> Any:
    """Σ coefficients[i]·xⁱ for a tuple, by Horner's rule, unrolled so that it vectorises."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        at = Value(builder, arguments[0])
        terms = [Value(builder, term) for term in cgutils.unpack_tuple(builder, arguments[1])]
        return functools.reduce(lambda total, term: total * at + term, reversed(terms)).node

    return numba.float64(numba.float64, coefficients), emit


@jit.inline
def short_rise(x: float, a: float) -> float:
    """∫ exp(a·s) ds from 0 to x, for |a·x| up to ½·log 2, where exp needs no range reduction."""
    z = a * x
    return x + x * z * polynomial(z, EXP)


@jit.inline
def softmax(rows: int, classes: int, eta: Any, probability: Any) -> Any:
    """Fill `probability`, which is [classes][rows] like `eta`.

    Returns, for each row, the largest η and the odds against its class. These keep what a
    probability that has rounded to 1 has lost.
    """
    work = np.zeros((3, rows))
    top, odds, ties = work[0], work[1], work[2]
    for row in range(rows):
        top[row] = eta[row]
    for k in range(1, classes):
        for row in range(rows):
            top[row] = eta[k * rows + row] if eta[k * rows + row] > top[row] else top[row]
    for k in range(classes):
        for row in range(rows):
            leads = eta[k * rows + row] == top[row]
            weight = exp(eta[k * rows + row] - top[row])
            probability[k * rows + row] = 1.0 if leads else weight
            odds[row] += 0.0 if leads else weight
            ties[row] += 1.0 if leads else 0.0
    scale = ties
    for row in range(rows):
        odds[row] += ties[row] - 1
        scale[row] = 1 / (1 + odds[row])
    for k in range(classes):
        for row in range(rows):
            probability[k * rows + row] *= scale[row]
    return top, odds


@jit.inline
def complement(probability: float, odds: float) -> float:
    """1 − probability, given the odds against the leading class of its row."""
    return odds * probability if probability > 0.5 else 1 - probability


@jit.inline
def minus_log(eta: float, top: float, odds: float) -> float:
    """−log of the probability of the class with this η."""
    return log1p(odds) + (top - eta if eta != top else 0.0)


@jit.inline
def scratch(size: int) -> Any:
    """Room for `size` numbers."""
    return np.empty(size)


@jit.inline
def tail(pointer: Any, start: int, size: int) -> Any:
    """The `size` numbers from `start` on."""
    return numba.carray(pointer, start + size)[start:]
