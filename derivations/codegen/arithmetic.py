"""Run a formula's source text in two arithmetics: float64 with an error bound, and mpmath.

The bound follows every rounding, underflow and overflow of the text that will be compiled. So a
formula certifies itself at a point, with no reference value, and cannot pass there by luck.
"""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import CodeType
from typing import Any

import mpmath as mp
import numpy as np
import sympy as sp
from scipy import special

from derivations.approximations import ZETA_TERMS
from derivations.evaluate import ULP, hurwitz

SMALLEST = 5e-324
LARGEST = float(np.finfo(float).max)
# An infinity is accepted as the value of anything above this.
OVERFLOWED = LARGEST / 16
# The relative step by which a function's sensitivity to its argument is measured.
PROBE = 2.0**-30
# Working precisions in bits. A value is accepted once two neighbours agree on it.
PRECISIONS = (96, 160, 320, 640, 1280)
# What two precisions cannot agree on, but both find smaller than this, is taken as zero.
UNRESOLVED = 2.0**-400
AGREEMENT = 2.0**-62
# Sums are disturbed by these many ulp in turn, or two precisions could agree by losing one term.
DITHER = (1, -2, 4, -1, 3, -4, 2)
# mpmath has no overflow: it would try to compute exp(exp(1e10)) and never return.
LARGEST_BITS = 2048


@dataclass(frozen=True)
class Primitive:
    """A function that kernels can call: in NumPy, in mpmath, and its own error in ulp."""

    rounded: Callable[..., Any]
    exact: Callable[..., Any]
    ulps: float = 1.0


def _call_exactly(function: Callable[..., Any], *arguments: Any) -> Any:
    if function is not _log_abs and any(mp.mag(x) > LARGEST_BITS for x in arguments):
        raise OverflowError
    return _remembered(function, mp.mp.prec, *arguments)


@functools.lru_cache(maxsize=2**15)
def _remembered(function: Callable[..., Any], precision: int, *arguments: Any) -> Any:
    """A loss and its derivatives are fitted at the same nodes, and make the same calls."""
    return function(*arguments)


def _log_abs(x: Any) -> Any:
    return mp.log(abs(x))


def _erfcx(x: Any) -> Any:
    with mp.extraprec(2 * max(mp.mag(x), 0)):
        return mp.erfc(x) * mp.exp(x * x)


@functools.cache
def _zeta_tail(order: int) -> Callable[..., Any]:
    """The Euler–Maclaurin formula for the rest of the series, from a large a."""
    s, a = sp.symbols("s a")
    weights = ((j, sp.bernoulli(j) / sp.factorial(j)) for j in range(2, 2 * ZETA_TERMS, 2))
    series = sum(weight * sp.expand(sp.rf(s, j - 1)) / a**j for j, weight in weights)
    return sp.lambdify((s, a), (a ** (1 - s) * (1 / (s - 1) + 1 / (2 * a) + series)).diff(s, order))


def _zeta(s: Any, a: Any, order: Any) -> Any:
    direct = 2 * ZETA_TERMS
    head = sum((-np.log(a + k)) ** order * (a + k) ** -s for k in range(direct))
    return np.where(s > 1, head + np.nan_to_num(_zeta_tail(int(order))(s, a + direct)), np.nan)


PRIMITIVES = {
    "abs": Primitive(np.abs, abs, 0.0),
    "sqrt": Primitive(np.sqrt, mp.sqrt, 0.5),
    "exp": Primitive(np.exp, mp.exp),
    "expm1": Primitive(np.expm1, mp.expm1),
    "exprel": Primitive(special.exprel, lambda x: mp.expm1(x) / x if x else mp.mpf(1), 1.5),
    "exp_product": Primitive(lambda a, x: np.exp(a * x), lambda a, x: mp.exp(a * x), 1.5),
    "raised": Primitive(lambda x, a, b: np.abs(x) ** (a + b), lambda x, a, b: x ** (a + b), 2.0),
    "log": Primitive(np.log, _log_abs),
    "log1p": Primitive(np.log1p, mp.log1p),
    "sin": Primitive(np.sin, mp.sin),
    "cos": Primitive(np.cos, mp.cos),
    "tan": Primitive(np.tan, mp.tan),
    "asin": Primitive(np.arcsin, mp.asin),
    "acos": Primitive(np.arccos, mp.acos),
    "atan": Primitive(np.arctan, mp.atan),
    "arccot": Primitive(lambda x: np.arctan2(1, x), lambda x: mp.atan2(1, x)),
    "erf": Primitive(special.erf, mp.erf),
    "erfcx": Primitive(special.erfcx, _erfcx, 1.5),
    "gamma": Primitive(special.gamma, mp.gamma, 4.0),
    "loggamma": Primitive(special.gammaln, mp.loggamma, 2.0),
    "digamma": Primitive(special.digamma, mp.digamma, 2.0),
    "trigamma": Primitive(lambda x: special.zeta(2, x), lambda x: mp.psi(1, x), 2.0),
    "polygamma": Primitive(special.polygamma, lambda n, x: mp.psi(int(n), x), 4.0),
    "zeta": Primitive(_zeta, hurwitz, 2.0),
    "ive": Primitive(special.ive, lambda n, x: mp.besseli(n, x) * mp.exp(-abs(x)), 4.0),
}


@dataclass(frozen=True)
class Rounded:
    """Float64 values, and bounds on their absolute errors: NaN or inf where there is none."""

    value: Any
    error: Any = 0.0

    @property
    def least(self) -> Any:
        """A lower bound on the true magnitude."""
        return np.maximum(np.minimum(np.abs(self.value), LARGEST) - self.error, 0.0)

    def __lt__(self, other: Rounded) -> bool:
        return bool(np.all(self.value < other.value))

    def __neg__(self) -> Rounded:
        return Rounded(-self.value, self.error)

    def __add__(self, other: Rounded) -> Rounded:
        inherited = self.error + other.error
        return _result(self.value + other.value, inherited, np.isfinite(inherited))

    def __sub__(self, other: Rounded) -> Rounded:
        return self + -other

    def __mul__(self, other: Rounded) -> Rounded:
        inherited = self.error * (np.abs(other.value) + other.error)
        inherited = inherited + other.error * np.abs(self.value)
        overflows = self.least * other.least >= OVERFLOWED
        return _result(
            self.value * other.value, inherited, overflows, _ulps_of_scaling(self, other)
        )

    def __truediv__(self, other: Rounded) -> Rounded:
        value = self.value / other.value
        inherited = (self.error + np.abs(value) * other.error) / other.least
        lost = np.where(np.isinf(other.value), np.abs(self.value) / OVERFLOWED, 0.0)
        overflows = self.least / (np.abs(other.value) + other.error) >= OVERFLOWED
        return _result(value, inherited + lost, overflows, _ulps_of_scaling(other))

    def __pow__(self, other: Rounded) -> Rounded:
        return _apply(Primitive(np.power, pow), self, other)


def _ulps_of_scaling(*factors: Rounded) -> float:
    """Multiplying or dividing by a power of two is exact."""
    exact = (np.ndim(f.value) == 0 and abs(np.frexp(f.value)[0]) == 0.5 for f in factors)
    return 0.0 if any(exact) else 0.5


def _result(value: Any, inherited: Any, overflows: Any, ulps: float = 0.5) -> Rounded:
    error = inherited + ulps * ULP * np.abs(value) + SMALLEST * (np.ndim(value) > 0)
    return Rounded(value, np.where(np.isinf(value), np.where(overflows, 0.0, np.inf), error))


def _apply(primitive: Primitive, *arguments: Rounded) -> Rounded:
    """Call a primitive, and move each argument both ways to see what its error does."""
    values = [argument.value for argument in arguments]
    value = primitive.rounded(*values)
    inherited, overflows = 0.0, True
    for position, argument in enumerate(arguments):
        x, infinite = argument.value, np.isinf(argument.value)
        if not (np.any(argument.error) or np.any(infinite)):
            continue
        step = np.maximum(argument.error, PROBE * np.abs(x))
        share = np.where(infinite, 1.0 + argument.error, argument.error / step)
        changes = []
        for moved in (x - step, x + step):
            moved = np.where(infinite, np.copysign(OVERFLOWED, x), moved)
            nearby = primitive.rounded(*values[:position], moved, *values[position + 1 :])
            changes.append(np.abs(nearby - value))
            overflows = overflows & np.isinf(nearby) & (argument.least > argument.error)
        inherited = inherited + share * np.fmax(*changes)
    return _result(value, inherited, overflows, primitive.ulps)


def _literal(number: float) -> Rounded:
    exact = float(np.float32(number)) == number or isinstance(number, int)
    return Rounded(np.float64(number), 0.0 if exact else abs(number) * ULP / 2)


def _polynomial(x: Rounded, coefficients: tuple[Rounded, ...]) -> Rounded:
    return functools.reduce(lambda total, term: total * x + term, reversed(coefficients))


class _WrapNumbers(ast.NodeTransformer):
    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return ast.Call(ast.Name("_number", ast.Load()), [node], [])


class _ForMpmath(_WrapNumbers):
    """Also computes each repeated part once, and multiplies each sum by one of `_dither`."""

    def __init__(self) -> None:
        self.names: dict[str, str] = {}

    def visit(self, node: ast.AST) -> Any:
        if not isinstance(node, ast.BinOp | ast.Call | ast.Constant):
            return super().visit(node)
        key = ast.dump(node)
        if key in self.names:
            return ast.Name(self.names[key], ast.Load())
        value = super().visit(node)
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            factor = ast.parse(f"_dither[{len(self.names) % len(DITHER)}]", mode="eval").body
            value = ast.BinOp(value, ast.Mult(), factor)
        self.names[key] = f"_part_{len(self.names)}"
        return ast.NamedExpr(ast.Name(self.names[key], ast.Store()), value)


@functools.lru_cache(maxsize=4096)
def _compiled(source: str, transformer: type[ast.NodeTransformer]) -> CodeType:
    tree = transformer().visit(ast.parse(source, mode="eval"))
    return compile(ast.fix_missing_locations(tree), "<formula>", "eval")


_ROUNDED = {name: functools.partial(_apply, each) for name, each in PRIMITIVES.items()}
_ROUNDED_NAMES: dict[str, Any] = _ROUNDED | {"_number": _literal, "polynomial": _polynomial}
_ROUNDED_NAMES |= {"pi": _literal(np.pi), "inf": Rounded(np.inf)}
_EXACT_NAMES = vars(mp) | {
    name: functools.partial(_call_exactly, each.exact) for name, each in PRIMITIVES.items()
}
_EXACT_NAMES |= {"_number": mp.mpf, "LambertW": functools.partial(_call_exactly, mp.lambertw)}


def rounded(source: str, values: Mapping[str, Any]) -> Rounded:
    """The value of `source` in float64, with its error. NaN if kernels lack one of its functions.

    >>> bad, good = (rounded(text, {"x": 1e-9}) for text in ("exp(x) - 1", "expm1(x)"))
    >>> bool(bad.error > 1e6 * good.error)
    True
    """
    names = {name: Rounded(value) for name, value in values.items()}
    with np.errstate(all="ignore"):
        try:
            return eval(_compiled(source, _WrapNumbers), dict(_ROUNDED_NAMES), names)
        except NameError:
            return Rounded(np.nan, np.nan)


def exact(source: str, values: Mapping[str, Any], functions: Mapping[str, Any]) -> Any:
    """The value of `source` to more than float64 accuracy, or NaN if no precision settles it."""
    names = {name: mp.mpmathify(value) for name, value in values.items()} | dict(functions)
    previous = mp.nan
    for precision in PRECISIONS:
        with mp.workprec(precision):
            names["_dither"] = [1 + ulps * mp.eps for ulps in DITHER]
            try:
                value = mp.re(eval(_compiled(source, _ForMpmath), _EXACT_NAMES, names))
            except OverflowError:
                return mp.nan
            except (ArithmeticError, TypeError, ValueError, mp.libmp.NoConvergence):
                value = mp.nan
            if mp.isfinite(value) and abs(value - previous) < AGREEMENT * abs(value):
                return value
        vanishes, previous = abs(value) + abs(previous) < UNRESOLVED, value
    return mp.mpf(0) if vanishes else mp.nan
