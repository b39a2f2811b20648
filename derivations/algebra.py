"""Rewrites that respect the ranges of symbols: logarithms, tidying, inverses and limits."""

import functools
from typing import Any

import mpmath
import sympy as sp

from derivations.domain import Domain, agree, assumed, ends, onto, points, sign
from derivations.errors import DerivationError
from derivations.evaluate import DIGITS, Point, close, hurwitz, numeric, value
from derivations.timeout import attempt

# What SymPy can solve or take a limit of at all, it nearly always does in a fraction of this.
SEARCH_SECONDS = 3.0
# A limit is approached to within these powers of ten, where even a slow power has settled.
APPROACH_DIGITS = (40, 80, 160)
LIMIT_AGREEMENT = 1e-9
# Successive steps towards a limit halve for 1/log x, and stay equal for log log x.
CONVERGING = 0.75


class zeta(sp.Function):
    """`zeta(s, a, n)`: Hurwitz's function, differentiated n times in s, which SymPy's cannot be."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        s, a, order = self.args
        if argindex != 1:
            raise NotImplementedError("only the first argument of zeta may hold a parameter")
        return zeta(s, a, order + 1)

    def _eval_mpmath(self) -> tuple[object, tuple[sp.Expr, ...]]:
        return hurwitz, self.args


def log_of(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """log|expr|, expanded over products and powers. SymPy's own expansion can add iπ.

    Factors that change sign together, as in t/(e^t − 1), stay under one logarithm.
    """
    total, unsigned = sp.S.Zero, sp.S.One
    for factor in sp.Mul.make_args(sp.factor_terms(sp.together(expr)) if expr.is_Add else expr):
        base, exponent = factor.as_base_exp()
        if base == sp.E:
            total += expand_logs(exponent, domain)
        elif exponent.is_Integer and not sign(base, domain):
            unsigned *= factor
        elif exponent != 1 or (factor.is_Add and not expr.is_Add):
            total += exponent * log_of(base, domain)
        else:
            total += sp.log(sign(factor, domain) * factor)
    direction = sign(unsigned, domain)
    return total + sp.log(direction * unsigned if direction else sp.Abs(unsigned))


def expand_logs(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """Expand every logarithm in an expression."""
    return expr.replace(sp.log, lambda argument: log_of(argument, domain))


def tidy(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """The shortest of a few cheap rewrites, with each factor turned to be positive."""
    forward, back = assumed(domain)
    known = expr.xreplace(forward)
    expanded = sp.expand_mul(expand_logs(known.xreplace(back), domain).xreplace(forward))
    candidates = [known, expanded, sp.factor_terms(expanded)]
    candidates += [factored(known), factored(expanded)]
    oriented = [_oriented(sp.powsimp(c).xreplace(back), domain) for c in candidates]
    return min([*oriented, known.xreplace(back)], key=_length)


def _length(expr: sp.Expr) -> int:
    return sum(1 for node in sp.preorder_traversal(expr) if node != -1)


@functools.lru_cache(maxsize=8192)
def factored(expr: sp.Expr) -> sp.Expr:
    """`sp.factor`, remembered. What is not a polynomial in anything is left as it is."""
    try:
        return sp.factor(expr)
    except sp.PolynomialError:
        return expr


def _oriented(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """Turn −φ·(φ − 1) into φ·(1 − φ)."""
    factors = []
    for factor in sp.Mul.make_args(expr):
        base, exponent = factor.as_base_exp()
        if base.is_Add and exponent.is_Integer and factor != expr and sign(base, domain) < 0:
            factors += [(-1) ** exponent, (-base) ** exponent]
        else:
            factors.append(factor)
    return sp.Mul(*factors)


def invert(function: sp.Expr, x: sp.Symbol, target: sp.Symbol, domain: Domain) -> sp.Expr | None:
    """Solve function(x) = target in closed form, or return None.

    `solve` loses roots to assumptions and picks wrong branches, so it is given bare symbols, and
    the root is chosen by a numeric round trip.
    """
    if function.has(sp.polygamma, sp.besseli, zeta):
        return None
    bare = {symbol: sp.Symbol(f"bare{k}") for k, symbol in enumerate([*domain, target])}
    equation = (sp.logcombine(function, force=True) - target).xreplace(bare)
    # The radicals that solve a cubic or a quartic are slow to find, and useless in float64.
    off = dict.fromkeys(("check", "simplify", "cubics", "quartics", "quintics"), False)
    roots = attempt(SEARCH_SECONDS, lambda: sp.solve(equation, bare[x], **off))
    for root in roots or []:
        principal = root.xreplace({new: old for old, new in bare.items()})
        lower = principal.replace(sp.LambertW, lambda z, *branch: sp.LambertW(z, -1))
        for candidate in (principal, lower):
            if not candidate.has(sp.Piecewise) and agree(
                candidate.xreplace({target: function}), x, domain
            ):
                return candidate
    return None


def image(function: sp.Expr, x: sp.Symbol, domain: Domain) -> sp.Interval:
    """The open interval that a monotone function of x covers."""
    low, high = (limit(function, x, upper, domain) for upper in (False, True))
    rising = sign(function.diff(x), domain) > 0
    return sp.Interval.open(*((low, high) if rising else (high, low)))


def limit(function: sp.Expr, x: sp.Symbol, upper: bool, domain: Domain) -> sp.Expr:
    """The limit of a monotone function at an end of the range of x.

    It is found numerically. SymPy's limits can be wrong, so one is used only where it agrees.
    """
    others = {symbol: values for symbol, values in domain.items() if symbol != x}
    samples = points(others, 4)
    found = [_approach(function, x, upper, domain[x], point) for point in samples]
    if all(mpmath.isinf(v) for v in found):
        return sp.oo if found[0] > 0 else -sp.oo
    if all(close(v, mpmath.nint(found[0]), LIMIT_AGREEMENT) for v in found):
        return sp.Integer(int(mpmath.nint(found[0])))
    forward, back = assumed(domain)
    end = ends(domain[x])[upper].xreplace(forward)
    exact = attempt(
        SEARCH_SECONDS,
        lambda: sp.limit(function.xreplace(forward), forward[x], end, "-" if upper else "+"),
    )
    if exact is not None and not exact.has(sp.Limit, sp.AccumBounds):
        exact = exact.xreplace(back)
        pairs = zip(samples, found, strict=True)
        if all(close(value(exact, point), v, LIMIT_AGREEMENT) for point, v in pairs):
            return exact
    if all(close(v, found[0], LIMIT_AGREEMENT) for v in found):
        return sp.nsimplify(float(found[0]), rational=True)
    raise DerivationError(f"cannot find the limit of {function} as {x} tends to {end}")


def _approach(function: sp.Expr, x: sp.Symbol, upper: bool, values: sp.Set, point: Point) -> Any:
    """Evaluate ever closer to an end. Steps that do not shrink mean that the limit is infinite."""
    u = sp.Symbol("distance")
    along = numeric(function.xreplace({x: onto(values, u)}), (u, *point))
    with mpmath.workdps(4 * APPROACH_DIGITS[-1]):
        rest = [mpmath.mpf(v.p) / v.q if v.is_Rational else sp.N(v, DIGITS) for v in point.values()]
        distances = [mpmath.mpf(10) ** (k if upper else -k) for k in APPROACH_DIGITS]
        far, near, nearest = (mpmath.re(along(distance, *rest)) for distance in distances)
        if close(near, nearest, LIMIT_AGREEMENT):
            return nearest
        shrink = (nearest - near) / (near - far)
        if abs(shrink) < CONVERGING:
            return nearest + (nearest - near) * shrink / (1 - shrink)
        return mpmath.inf if nearest > near else -mpmath.inf
