"""The polynomials behind the kernels' elementary and special functions, fitted with mpmath.

Each approximates what is left of a function once its growth has been factored out. `source()` is
the text of the module that holds their coefficients.
"""

from collections.abc import Callable
from dataclasses import dataclass

import mpmath as mp

# Enough for the cancellation in the remainders below, and in converting to powers of the variable.
DIGITS = 60
# With 32 significant bits, log 2 times any float64 exponent is exact.
LOG_2_HIGH_BITS = 32
# Corrections to the tail of the zeta series: after 16 direct terms, the next is below rounding.
ZETA_TERMS = 9
# Gauss's rule with this many nodes integrates exp(3x) over a unit interval to rounding.
GAUSS_NODES = 8
# Below this exponent the constant 1/a would swamp the rest of xᵃ/a, and is taken out. Above it,
# taking it out would swamp an xᵃ that is small.
SMALL_EXPONENT = 1 / 32

HEADER = '''"""Coefficients, lowest power first, for the elementary and special functions.

Generated from derivations/approximations.py. Do not edit: run `python -m glmkit.regenerate`.
"""
'''


@dataclass(frozen=True)
class OnInterval:
    """A polynomial in x on [low, high]."""

    name: str
    formula: str
    function: Callable[[mp.mpf], mp.mpf]
    terms: int
    low: float
    high: float

    def source(self) -> str:
        comment = f"{self.formula} on [{self.low}, {self.high}]"
        return _fitted(self.name, comment, self.function, (self.low, self.high), self.terms)


@dataclass(frozen=True)
class OnHalfLine:
    """A polynomial in t = 1 − 2·width/(x − low + width), which maps [low, ∞) onto [−1, 1)."""

    name: str
    formula: str
    function: Callable[[mp.mpf], mp.mpf]
    terms: int
    low: float
    width: float

    def source(self) -> str:
        def in_t(t: mp.mpf) -> mp.mpf:
            return self.function(self.low + self.width * (1 + t) / (1 - t))

        comment = f"{self.formula} for x ≥ low, in t = 1 − 2·width/(x − low + width)"
        fitted = _fitted(self.name, comment, in_t, (-1, 1), self.terms)
        return f"{fitted}{self.name}_LOW, {self.name}_WIDTH = {self.low}, {self.width}\n"


def _stirling_error(x: mp.mpf) -> mp.mpf:
    return mp.loggamma(x) - ((x - 0.5) * mp.log(x) - x + mp.log(2 * mp.pi) / 2)


def _stirling_slope(x: mp.mpf) -> mp.mpf:
    return x * (mp.digamma(x) - mp.log(x)) + 0.5


def _stirling_bend(x: mp.mpf) -> mp.mpf:
    return _stirling_slope(x) + x * x * mp.polygamma(1, x) - x - 0.5


def _stirling_bend_rest(x: mp.mpf) -> mp.mpf:
    return (_stirling_bend(x) / x + mp.log(x) + 1 + mp.euler) / x


APPROXIMATIONS: tuple[OnInterval | OnHalfLine, ...] = (
    OnInterval(
        "EXP",
        "(exp(x) − 1 − x)/x²",
        lambda x: (mp.expm1(x) - x) / x**2,
        terms=10,
        low=-0.3466,
        high=0.3466,
    ),
    OnInterval(
        "LOG",
        "2·(atanh(√x)/√x − 1)/x",
        lambda x: 2 * (mp.atanh(mp.sqrt(x)) / mp.sqrt(x) - 1) / x,
        terms=7,
        low=0.0,
        high=0.02944,
    ),
    OnInterval(
        "ATAN",
        "(atan(√x)/√x − 1)/x",
        lambda x: (mp.atan(mp.sqrt(x)) / mp.sqrt(x) - 1) / x,
        terms=12,
        low=0.0,
        high=0.2501,
    ),
    OnInterval(
        "ERF",
        "erf(√x)/√x − 1",
        lambda x: mp.erf(mp.sqrt(x)) / mp.sqrt(x) - 1,
        terms=13,
        low=0.0,
        high=1.0,
    ),
    OnHalfLine(
        "ERFCX",
        "(x + ½)·exp(x²)·erfc(x)",
        lambda x: (x + 0.5) * mp.exp(x**2) * mp.erfc(x),
        terms=24,
        low=0.0,
        width=4.0,
    ),
    OnHalfLine(
        "STIRLING",
        "x·(log Γ(x) − (x − ½)·log x + x − ½·log 2π)",
        lambda x: x * _stirling_error(x),
        terms=30,
        low=0.25,
        width=0.75,
    ),
    OnHalfLine(
        "STIRLING_SLOPE",
        "x·(x·d/dx) of Stirling's error",
        lambda x: x * _stirling_slope(x),
        terms=32,
        low=0.25,
        width=0.75,
    ),
    OnHalfLine(
        "STIRLING_BEND",
        "x·(x·d/dx)² of Stirling's error",
        lambda x: x * _stirling_bend(x),
        terms=34,
        low=0.25,
        width=0.75,
    ),
    OnInterval(
        "STIRLING_BEND_REST",
        "((z·d/dz)² of Stirling's error + z·(log z + 1 + γ))/z² at z = ½ + x",
        lambda x: _stirling_bend_rest(0.5 + x),
        terms=24,
        low=-0.5,
        high=0.5,
    ),
    OnHalfLine(
        "DIGAMMA",
        "x·(log x − ψ(x))",
        lambda x: x * (mp.log(x) - mp.digamma(x)),
        terms=20,
        low=1.0,
        width=2.0,
    ),
    OnHalfLine(
        "TRIGAMMA",
        "x·ψ′(x)",
        lambda x: x * mp.polygamma(1, x),
        terms=22,
        low=1.0,
        width=1.75,
    ),
)


def _fitted(
    name: str,
    comment: str,
    function: Callable[[mp.mpf], mp.mpf],
    interval: tuple[float, float],
    terms: int,
) -> str:
    """The assignment of a Chebyshev interpolant's coefficients, under a comment with its error."""
    # mpmath's chebyfit also evaluates at the ends, where a remainder is 0/0 or x is infinite.
    nodes = _chebyshev_nodes(*interval, terms)
    powers = mp.matrix([[x**power for power in range(terms)] for x in nodes])
    fit = list(mp.lu_solve(powers, [function(x) for x in nodes]))
    probes = _chebyshev_nodes(*interval, 4 * terms)
    error = max(abs(mp.polyval(fit[::-1], x) / function(x) - 1) for x in probes)
    return _table(name, f"{comment}.\n# Relative error before rounding: {float(error):.0e}", fit)


def _chebyshev_nodes(low: float, high: float, count: int) -> list[mp.mpf]:
    angles = (mp.pi * (2 * i + 1) / (2 * count) for i in range(count))
    return [low + (high - low) * (1 + mp.cos(angle)) / 2 for angle in angles]


def _table(name: str, comment: str, values: list[mp.mpf]) -> str:
    rows = "".join(f"    {float(value)!r},\n" for value in values)
    return f"# {comment}.\n{name} = (\n{rows})\n"


def _gauss() -> str:
    nodes, weights = mp.gauss_quadrature(GAUSS_NODES, "legendre")
    pairs = zip(nodes, weights, strict=True)
    rows = "".join(f"    ({float(x / 2)!r}, {float(w / 2)!r}),\n" for x, w in pairs)
    return f"# The nodes and weights of Gauss's rule on [−½, ½].\nGAUSS = (\n{rows})\n"


def source() -> str:
    """The text of glmkit/kernels/coefficients.py."""
    with mp.workdps(DIGITS):
        high = mp.ldexp(mp.floor(mp.ldexp(mp.ln2, LOG_2_HIGH_BITS)), -LOG_2_HIGH_BITS)
        log_2 = (
            "# log 2 in two parts. The first times any float64 exponent is exact.\n"
            f"LOG_2_HIGH, LOG_2_LOW = {float(high)!r}, {float(mp.ln2 - high)!r}\n"
        )
        weights = [mp.bernoulli(2 * j) / mp.factorial(2 * j) for j in range(1, ZETA_TERMS + 1)]
        euler_maclaurin = _table("EULER_MACLAURIN", "B₂ⱼ/(2j)! for j = 1, 2, …", weights)
        fits = [approximation.source() for approximation in APPROXIMATIONS]
        small = f"# Below this, xᵃ/a is shifted by 1/a.\nSMALL_EXPONENT = {SMALL_EXPONENT!r}\n"
        return "\n".join([HEADER, log_2, *fits, euler_maclaurin, _gauss(), small])
