"""SymPy expressions as mpmath functions, mended where mpmath's own would hang or lose digits."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import mpmath
import sympy as sp

# The spacing of float64 at 1.
ULP = 2.0**-52
DIGITS = 50
# Two values computed at DIGITS agree to this, even after heavy cancellation.
AGREEMENT = 1e-30
# An exponent longer than this, far past any float, counts as infinite.
EXPONENT_BITS = 10_000
# A zeta series is summed directly if it converges within this many doublings of its first term.
DIRECT_DOUBLINGS = 5
# From here the asymptotic series of Φ gains more than 100 bits a term.
NORMAL_TAIL = 1e20

Point = dict[sp.Symbol, sp.Expr]


@lru_cache(maxsize=4096)
def numeric(expr: sp.Expr, symbols: Sequence[sp.Symbol]) -> Callable[..., Any]:
    """An expression as an mpmath function of `symbols`, at the caller's precision."""
    arguments = sp.symbols(f"argument:{len(symbols)}")
    renamed = expr.xreplace(dict(zip(symbols, arguments, strict=True)))
    names = {
        "KroneckerDelta": lambda a, b: mpmath.mpf(a == b),
        "polygamma": lambda order, x: _psi(order, x, mpmath.mp.prec),
        "exp": _exp,
        "erfc": lambda x: 2 * normal_cdf(-x * mpmath.sqrt(2)),
        "zeta": hurwitz,
    }
    return sp.lambdify(arguments, renamed, [names, "mpmath"], docstring_limit=0)


def value(expr: sp.Expr, point: Point) -> Any:
    """An expression's value at a point, to DIGITS digits; NaN where it has none."""
    if sp.S(expr).has(sp.zoo):
        return mpmath.nan
    with mpmath.workdps(DIGITS):
        arguments = [mpmath.mpmathify(sp.N(x, DIGITS)) for x in point.values()]
        try:
            return mpmath.mpmathify(numeric(sp.S(expr), tuple(point))(*arguments))
        except (ArithmeticError, ValueError, TypeError):
            return mpmath.nan


def close(a: Any, b: Any, tolerance: float = AGREEMENT) -> bool:
    """Whether two mpmath numbers agree. NaN agrees with nothing."""
    return a == b or bool(mpmath.isfinite(a - b) and abs(a - b) <= tolerance * (1 + abs(b)))


def _exp(x: Any) -> Any:
    """The exponential. mpmath's own works for hours, uninterruptibly, on exp(−exp(1e9))."""
    if isinstance(x, mpmath.mpf) and mpmath.mag(x) > EXPONENT_BITS:
        return mpmath.inf if x > 0 else mpmath.mpf(0)
    return mpmath.exp(x)


@lru_cache(maxsize=4096)
def _psi(order: int, x: Any, precision: int) -> Any:
    """A polygamma function. It is slow, and the checks ask for it at the same few points."""
    return mpmath.psi(order, x)


def normal_cdf(x: Any) -> Any:
    """Φ(x). mpmath's own converts x² to a float, and so fails far out, where a series is quick."""
    if not isinstance(x, mpmath.mpf) or not NORMAL_TAIL < abs(x) < mpmath.inf:
        return mpmath.ncdf(x)
    series = mpmath.hyp2f0(0.5, 1, -2 / x**2)
    tail = _exp(-(x**2) / 2) * series / (abs(x) * mpmath.sqrt(2 * mpmath.pi))
    return tail if x < 0 else 1 - tail


def hurwitz(s: Any, a: Any = 1, order: Any = 0) -> Any:
    """Σₖ (a + k)⁻ˢ, differentiated in s. mpmath's has only absolute accuracy, where s is large."""
    return _hurwitz(mpmath.mpmathify(s), mpmath.mpmathify(a), int(order), mpmath.mp.prec)


@lru_cache(maxsize=4096)
def _hurwitz(s: Any, a: Any, order: int, precision: int) -> Any:
    doublings = (precision + DIGITS) / s
    if 0 < doublings < DIRECT_DOUBLINGS:
        logs = (mpmath.log(a + k) for k in range(int((a + 1) * 2**doublings) + 1))
        return mpmath.fsum((-log) ** order * _exp(-s * log) for log in logs)
    with mpmath.extraprec(int(abs(s) * mpmath.log(a + 1, 2))):
        return mpmath.zeta(s, a, order)
