"""A term in y that keeps a loss accurate where it is zero at its own minimum.

The Poisson's μ − y·log μ and the gamma's log μ + y/μ are such losses, at y = e and y = 1/e. There
the loss and its slope both vanish while its pieces do not, so rounding them costs every digit.
A loss may lose any term in y alone. The one taken here moves that point to μ = y = 1, which is a
float. Near it, each piece is measured from its value there, and nothing large is left to cancel.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from derivations.approximations import SMALL_EXPONENT
from derivations.codegen import emit
from derivations.codegen.printing import source

Y, LOG_MEAN = sp.symbols("y log_mean", real=True)
# Beyond this |log μ|, the loss and its slope cannot both be small beside the pieces. Within it,
# `short_rise` is one polynomial.
NEAR = 0.33


class short_rise(sp.Function):
    """`short_rise(x, a)`: ∫ exp(a·s) ds from 0 to x, where a·x is small."""

    @classmethod
    def eval(cls, x: sp.Expr, a: sp.Expr) -> sp.Expr | None:
        return x if a == 0 else None


@dataclass(frozen=True)
class Centre:
    """How a loss is centred, in `Y`, `LOG_MEAN` and the constants.

    `shift` is the term that it loses. What is left equals `rise` + (y − 1)·`tilt`, where `rise` is
    its change from μ = 1. For constants that need no centring, `shift` and `tilt` are zero.
    """

    shift: sp.Expr
    rise: sp.Expr
    tilt: sp.Expr

    def function(self, constants: Sequence[str]) -> str:
        """The function that centres a loss."""
        tilt, lines = self.tilt, []
        if isinstance(tilt, sp.Piecewise):
            lines = emit.assignment("tilt", source(tilt))
            lines += ["if tilt == 0:", f"{emit.INDENT}return loss"]
            tilt = sp.Symbol("tilt")
        near = self.rise + sp.Mul(tilt, sp.UnevaluatedExpr(Y - 1))
        texts = {"near": source(near), "shift": source(self.shift)}
        summary = "The loss less a term in y. Near its zero at mean = y = 1, it is found afresh."
        arguments = ["loss", "log_mean", "y", *constants]
        result = f"near if abs(log_mean) < {NEAR} else loss - shift"
        return emit.function("centred", arguments, summary, texts, result, lines)


def centre(at_zero: sp.Expr, per_unit: sp.Expr, mean: sp.Symbol, varying: bool) -> Centre | None:
    """The centring of at_zero + y·per_unit, if one piece is a power of the mean and one its log.

    With constants `varying` at run time, a power whose exponent is small counts as a logarithm,
    since `power_integral` makes it zero at μ = 1.

    >>> mu = sp.Symbol("mu")
    >>> centre(mu, -sp.log(mu), mu, varying=False)
    Centre(shift=y, rise=-log_mean*y + short_rise(log_mean, 1), tilt=-1)
    """
    pieces = (at_zero, per_unit)
    slopes = [sp.powsimp(mean * piece.diff(mean)) for piece in pieces]
    exponents = [sp.cancel(sp.powsimp(mean * slope.diff(mean) / slope)) for slope in slopes]
    if any(exponent.has(mean) for exponent in exponents):
        return None
    levels = [sp.factor(piece.subs(mean, 1)) for piece in pieces]
    is_log = [
        abs(exponent) < SMALL_EXPONENT if varying else exponent == 0 and level == 0
        for exponent, level in zip(exponents, levels, strict=True)
    ]
    # Both pieces are given the level of the one that is not a logarithm, with opposite signs.
    shift = sp.Piecewise((levels[1], is_log[0]), (Y * levels[0], is_log[1]), (0, True))
    tilt = sp.Piecewise((levels[1], is_log[0]), (-levels[0], is_log[1]), (0, True))
    if tilt == 0:
        return None
    first, second = (
        sp.cancel(slope.subs(mean, 1)) * short_rise(LOG_MEAN, exponent)
        for slope, exponent in zip(slopes, exponents, strict=True)
    )
    return Centre(shift, first + Y * second, tilt)
