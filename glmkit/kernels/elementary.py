"""Exponentials, logarithms and arctangents without calls or branches, so that loops vectorise.

Each is within about one ulp, and treats subnormals, overflow, infinities and NaN as libm does.

>>> float(log1p(expm1(1e-300)))
1e-300
"""

import math
import struct

from glmkit.kernels import coefficients
from glmkit.kernels.coefficients import LOG_2_HIGH, LOG_2_LOW
from glmkit.kernels.tracing import Value, clamp, polynomial, traced, where

FRACTION_BITS = 52
EXPONENT_BIAS = 1023
SMALLEST_NORMAL = 2.0**-1022
# Adding this to a small number rounds it to an integer, and leaves that in the low bits.
ROUNDER = 1.5 * 2.0**FRACTION_BITS
# Past these arguments the float64 result no longer changes: it is 0, −1 or infinity.
EXP_VANISHES, EXPM1_SATURATES, EXP_OVERFLOWS = -746.0, -40.0, 710.0


def _word(x: float) -> int:
    return int(struct.unpack("q", struct.pack("d", x))[0])


def _power_of_two(biased_exponent: Value) -> Value:
    return (biased_exponent << FRACTION_BITS).as_float()


def _reduce_exp(x: Value, bias: int) -> tuple[Value, Value, Value]:
    """Write eˣ = 2ᵏ·(1 + head + tail). Returns k + bias, in the low bits, the head and the tail."""
    rounded = x * (1 / math.log(2)) + (ROUNDER + bias)
    k = rounded - (ROUNDER + bias)
    head, correction = x - k * LOG_2_HIGH, k * -LOG_2_LOW
    r = head + correction
    return rounded.as_word(), head, r * r * polynomial(r, coefficients.EXP) + correction


@traced
def exp(x: Value) -> Value:
    """eˣ."""
    exponent, head, tail = _reduce_exp(clamp(x, EXP_VANISHES, EXP_OVERFLOWS), 2 * EXPONENT_BIAS)
    # 2ᵏ is applied in two halves, because near either end of the range it is not a normal float.
    half = exponent >> 1
    return (1.0 + (head + tail)) * _power_of_two(half) * _power_of_two(exponent - half)


@traced
def expm1(x: Value) -> Value:
    """eˣ − 1."""
    exponent, head, tail = _reduce_exp(clamp(x, EXPM1_SATURATES, EXP_OVERFLOWS), EXPONENT_BIAS - 1)
    # Half the result is formed first, because 2ᵏ overflows a little before eˣ does.
    scale = _power_of_two(exponent)
    half = ((scale - 0.5) + scale * head) + scale * tail
    return where(abs(x) < 2 * SMALLEST_NORMAL, x, 2.0 * half)


def _binary_exponent(x: Value) -> Value:
    """The biased k for which x/2ᵏ lies in [√½, √2), for a positive normal x."""
    return (x.as_word() + (_word(1.0) - _word(math.sqrt(0.5)))) >> FRACTION_BITS


def _unbiased(exponent: Value) -> Value:
    """k as a float. Vector units before AVX-512 cannot convert a 64-bit integer."""
    return (exponent | _word(ROUNDER)).as_float() - (ROUNDER + EXPONENT_BIAS)


@traced
def log_shortfall(f: Value) -> Value:
    """f − log(1 + f) for √½ ≤ 1 + f ≤ √2, from log(1 + f) = 2·atanh(s) with s = f/(2 + f)."""
    s = f / (2.0 + f)
    square = s * s
    return s * (f - square * polynomial(square, coefficients.LOG))


def _log_reduced(k: Value, f: Value) -> Value:
    """log(2ᵏ·(1 + f))."""
    return k * LOG_2_HIGH + (f - (log_shortfall(f) - k * LOG_2_LOW))


def _with_log_limits(x: Value, logarithm: Value) -> Value:
    """`logarithm` where x is positive and finite; elsewhere what log x is there."""
    regular = where(x < math.inf, logarithm, x)
    return where(x > 0.0, regular, where(x >= 0.0, -math.inf, math.nan))


@traced
def log(x: Value) -> Value:
    """The natural logarithm: −inf at zero, NaN below."""
    subnormal = x < SMALLEST_NORMAL
    normal = where(subnormal, x * 2.0**FRACTION_BITS, x)
    exponent = _binary_exponent(normal)
    mantissa = (normal.as_word() - (exponent << FRACTION_BITS) + _word(1.0)).as_float()
    k = _unbiased(exponent) - where(subnormal, FRACTION_BITS, 0.0)
    return _with_log_limits(x, _log_reduced(k, mantissa - 1.0))


@traced
def log1p(x: Value) -> Value:
    """log(1 + x): −inf at −1, NaN below."""
    total = 1.0 + x
    exponent = _binary_exponent(total)
    # 2⁻ᵏ, by way of 2²⁻ᵏ, which is always normal. The rounded sum only chooses k: f comes from x.
    scale = 0.25 * _power_of_two(2 * EXPONENT_BIAS + 2 - exponent)
    return _with_log_limits(total, _log_reduced(_unbiased(exponent), x * scale + (scale - 1.0)))


def _reduce_atan(x: Value) -> tuple[Value, Value]:
    """Write atan x = k·π/4 + atan t, with |t| ≤ ½. Returns k and t."""
    size = abs(x)
    small, large = size < 0.5, size > 2.0
    top = where(small, size, where(large, -1.0, size - 1.0))
    t = top / where(small, 1.0, where(large, size, size + 1.0))
    sign = where(x < 0.0, -1.0, 1.0)
    return sign * where(small, 0.0, where(large, 2.0, 1.0)), sign * t


def _turned(eighths: Value, t: Value) -> Value:
    """eighths·π/4 + atan t. What rounding took from π is the sine of what it left."""
    square = t * t
    tail = t * square * polynomial(square, coefficients.ATAN) + eighths * (math.sin(math.pi) / 4)
    return eighths * (math.pi / 4) + (t + tail)


@traced
def atan(x: Value) -> Value:
    """The arctangent."""
    return _turned(*_reduce_atan(x))


@traced
def arccot(x: Value) -> Value:
    """π/2 − atan x."""
    eighths, t = _reduce_atan(x)
    return _turned(2.0 - eighths, -t)
