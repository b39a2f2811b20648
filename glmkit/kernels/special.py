"""Special functions for kernels.

`erf`, `erfcx`, Stirling's error, digamma and trigamma vectorise. The rest are scalar.

>>> round(float(erfcx(40.0)), 6)
0.0141
"""

import math
from collections.abc import Sequence
from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic

from glmkit.kernels import coefficients as fits
from glmkit.kernels import jit
from glmkit.kernels.changes import Change
from glmkit.kernels.elementary import exp, log
from glmkit.kernels.tracing import Value, clamp, polynomial, traced, where

# exp(x²) has overflowed by here, so x² need never be formed beyond it.
LARGEST_SQUARED = 40.0
# A polynomial fitted to a half-line has reached its limit by here; infinity itself would give NaN.
FLAT = 1e300
# Terms of the zeta series that are summed directly, before the Euler–Maclaurin tail takes over.
ZETA_DIRECT_TERMS = 16


def _on_half_line(x: Value, coefficients: Sequence[float], low: float, width: float) -> Value:
    """A polynomial fitted to [low, ∞]."""
    return _beyond(where(x > FLAT, FLAT, x - low), coefficients, width)


def _beyond(excess: Any, coefficients: Sequence[float], width: float) -> Any:
    return polynomial(2.0 * (excess / (excess + width)) - 1.0, coefficients)


def _for_positive(x: Value, value: Value) -> Value:
    """`value`, or NaN where x is negative."""
    return where(x < 0.0, math.nan, value)


def _exp_of_square(x: Value) -> Value:
    """exp(x²). The rounding of x² would cost x² ulp, so it is undone."""
    x = clamp(x, -LARGEST_SQUARED, LARGEST_SQUARED)
    square = x * x
    return exp(square) * (1.0 + x.call("llvm.fma", x, -square))


@traced
def erfcx(x: Value) -> Value:
    """exp(x²)·erfc(x)."""
    right = _on_half_line(abs(x), fits.ERFCX, fits.ERFCX_LOW, fits.ERFCX_WIDTH) / (abs(x) + 0.5)
    return where(x < 0.0, 2.0 * _exp_of_square(x) - right, right)


@traced
def erf(x: Value) -> Value:
    """The error function."""
    square = x * x
    near = x + x * polynomial(square, fits.ERF)
    far = 1.0 - erfcx(abs(x)) / _exp_of_square(x)
    return where(square < 1.0, near, far.call("llvm.copysign", x))


@traced
def stirling_error(x: Value) -> Value:
    """log Γ(x) − ((x − ½)·log x − x + ½·log 2π), for x ≥ 0."""
    small = x < fits.STIRLING_LOW
    z = where(small, x + 1.0, x)
    at_z = _on_half_line(z, fits.STIRLING, fits.STIRLING_LOW, fits.STIRLING_WIDTH) / z
    return _for_positive(x, where(small, at_z - ((x + 0.5) * log(x / z) + 1.0), at_z))


@traced
def stirling_slope(x: Value) -> Value:
    """The derivative of `stirling_error` in log x, which is x·(ψ(x) − log x) + ½."""
    small = x < fits.STIRLING_SLOPE_LOW
    z = where(small, x + 1.0, x)
    fit = (fits.STIRLING_SLOPE, fits.STIRLING_SLOPE_LOW, fits.STIRLING_SLOPE_WIDTH)
    at_z = _on_half_line(z, *fit) / z
    return _for_positive(x, where(small, x / z * (at_z - 0.5) - x * log(x / z) - 0.5, at_z))


def _bend_by_shifting(x: Any, at_z: Any, log: Any) -> Any:
    """`stirling_bend` at x, from its value at z = x + 1."""
    z = x + 1.0
    slope = _beyond(z - fits.STIRLING_SLOPE_LOW, fits.STIRLING_SLOPE, fits.STIRLING_SLOPE_WIDTH) / z
    share = x / z
    return share * (share * at_z + (slope - 0.5) / z - 1.0) - x * log(share)


@traced
def stirling_bend(x: Value) -> Value:
    """The second derivative of `stirling_error` in log x."""
    small = x < fits.STIRLING_BEND_LOW
    z = where(small, x + 1.0, x)
    fit = (fits.STIRLING_BEND, fits.STIRLING_BEND_LOW, fits.STIRLING_BEND_WIDTH)
    at_z = _on_half_line(z, *fit) / z
    return _for_positive(x, where(small, _bend_by_shifting(x, at_z, log), at_z))


@traced
def stirling_bend_rest(x: Value) -> Value:
    """`stirling_bend` less its leading terms at zero, −x·(log x + 1 + γ), for 0 ≤ x ≤ 1."""
    return x * x * polynomial(x - 0.5, fits.STIRLING_BEND_REST)


@intrinsic
def stirling_bend_split(context: Any, a: Any, b: Any) -> Any:
    """f(a) + f(b) − f(a + b) for `stirling_bend`, even where one is tiny beside the other."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        first, second = (Value(builder, argument) for argument in arguments)
        x = Change(where(first < second, second, first), where(first < second, first, second))
        small = x.start < fits.STIRLING_BEND_LOW
        z = x + where(small, 1.0, 0.0)
        at_z = _beyond(z - fits.STIRLING_BEND_LOW, fits.STIRLING_BEND, fits.STIRLING_BEND_WIDTH) / z
        rise = where(small, _bend_by_shifting(x, at_z, Change.log).step, at_z.step)
        return (stirling_bend(x.step) - rise).node

    return numba.float64(numba.float64, numba.float64), emit


@traced
def digamma(x: Value) -> Value:
    """ψ(x), for x ≥ 0. Near its root at 1.46 the error is a few ulp of 1, not of the value."""
    small = x < fits.DIGAMMA_LOW
    z = where(small, x + 1.0, x)
    at_z = log(z) - _on_half_line(z, fits.DIGAMMA, fits.DIGAMMA_LOW, fits.DIGAMMA_WIDTH) / z
    return _for_positive(x, where(small, at_z - 1.0 / x, at_z))


@traced
def trigamma(x: Value) -> Value:
    """ψ′(x), for x ≥ 0."""
    small = x < fits.TRIGAMMA_LOW
    z = where(small, x + 1.0, x)
    at_z = _on_half_line(z, fits.TRIGAMMA, fits.TRIGAMMA_LOW, fits.TRIGAMMA_WIDTH) / z
    return _for_positive(x, where(small, at_z + 1.0 / x / x, at_z))


@jit.inline
def loggamma(x: float) -> float:
    """log |Γ(x)|."""
    return math.lgamma(x)


@jit.inline
def polygamma(n: int, x: float) -> float:
    """The nth derivative of ψ at x > 0."""
    if n == 0:
        return digamma(x)
    return (1.0 if n % 2 else -1.0) * math.gamma(n + 1.0) * zeta(n + 1.0, x, 0)


@jit.inline
def zeta(s: float, a: float, order: int) -> float:
    """Hurwitz's Σₖ (a + k)⁻ˢ for s > 1 and a > 0, differentiated `order` times in s (0 to 3)."""
    if not (s > 1.0 and a > 0.0 and 0 <= order <= 3):
        return math.nan
    total = _zeta_tail(s, a + ZETA_DIRECT_TERMS, order)
    for k in range(ZETA_DIRECT_TERMS - 1, -1, -1):
        total += (-math.log(a + k)) ** order * (a + k) ** -s
    return total


@jit.inner
def _zeta_tail(s: float, a: float, order: int) -> float:
    """`zeta` for a large a: a¹⁻ˢ·g(s), with g = 1/(s − 1) + 1/(2a) + Σⱼ B₂ⱼ/(2j)!·(s)₂ⱼ₋₁/a²ʲ."""
    power = a ** (1.0 - s)
    if power == 0.0:
        return 0.0
    # g0 to g3 are g's Taylor coefficients in s, and r0 to r3 those of the rising factorial.
    pole = 1.0 / (s - 1.0)
    g0, g1, g2, g3 = pole + 0.5 / a, -(pole**2), pole**3, -(pole**4)
    r0, r1, r2, r3 = 1.0 / a, 0.0, 0.0, 0.0
    for i in range(2 * len(fits.EULER_MACLAURIN) - 1):
        z = s + i
        r0, r1, r2, r3 = r0 * z / a, (r1 * z + r0) / a, (r2 * z + r1) / a, (r3 * z + r2) / a
        weight = 0.0 if i % 2 else fits.EULER_MACLAURIN[i // 2]
        g0, g1, g2, g3 = g0 + weight * r0, g1 + weight * r1, g2 + weight * r2, g3 + weight * r3
    slope, total, falling = -math.log(a), 0.0, 1.0
    for i, g in enumerate((g0, g1, g2, g3)):  # Leibniz's rule.
        total += falling * g * slope ** max(order - i, 0)
        falling *= order - i
    return power * total
