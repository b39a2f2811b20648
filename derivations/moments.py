"""Sums and integrals over the support: exactly where SymPy can, and by quadrature."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import mpmath
import sympy as sp

from derivations.algebra import tidy
from derivations.catalog import Distribution
from derivations.domain import (Domain, Point, agree, assumed, close, ends, is_discrete, numeric, onto, points, value)
from derivations.timeout import attempt

if TYPE_CHECKING:
    from derivations.form import ExponentialForm

# Integration is optional, since quadrature stands behind it, and may never return.
INTEGRATION_SECONDS = 1.5
QUADRATURE_DIGITS = 25
# Far below any slip in a normalising constant, and within reach of quadrature at a singular end.
QUADRATURE_AGREEMENT = 1e-12
# A series is summed term by term this far past its mode, and the rest is extrapolated.
DIRECT_TERMS = 400


def total(term: sp.Expr, y: sp.Symbol, domain: Domain, seconds: float) -> sp.Expr | None:
    """The sum or integral of `term` over the support in closed form, or None."""
    support = domain[y]
    if isinstance(support, sp.FiniteSet) or (isinstance(support, sp.Range) and support.step != 1):
        finite = support.is_finite_set
        return sp.Add(*(term.subs(y, point) for point in support)) if finite else None
    forward, back = assumed(domain)
    limits = (forward[y], *(end.xreplace(forward) for end in ends(support)))
    known = term.xreplace(forward)
    if is_discrete(support):
        result = attempt(seconds, lambda: sp.summation(known, limits))
    else:
        result = attempt(seconds, lambda: sp.integrate(known, limits, meijerg=True))
    if result is None:
        return None
    result = result.xreplace(back).replace(sp.Piecewise, lambda *cases: _case(cases, domain))
    return None if result.has(sp.Sum, sp.Integral, sp.nan) else result


def _case(cases: tuple[Any, ...], domain: Domain) -> sp.Expr:
    """The first case of a result, if its condition holds over the domain."""
    formula, condition = cases[0]
    holds = all(condition.subs(point) == sp.true for point in points(domain))
    return formula if holds else sp.Piecewise(*cases)


def quadrature(density: sp.Expr, weight: sp.Expr, y: sp.Symbol, support: sp.Set, point: Point) -> Any:
    """The sum or integral of weight · density over the support, with the other symbols at `point`."""
    support = support.subs(point)
    with mpmath.workdps(QUADRATURE_DIGITS):
        rest = [value(x, {}) for x in point.values()]
        f, w = (numeric(expr, (y, *point)) for expr in (density, weight))
        add = _sum if is_discrete(support) else _integral
        return add(lambda x: f(x, *rest), lambda x: w(x, *rest), support)


def _sum(f: Callable[..., Any], w: Callable[..., Any], support: sp.Set) -> Any:
    if support.is_finite_set:
        return mpmath.fsum(f(x) * w(x) for x in (value(v, {}) for v in support))
    low, high = ends(support)
    step = abs(int(getattr(support, "step", 1)))
    rays = [(low, step)] if low.is_finite else [(high, -step)] if high.is_finite else [(0, 1), (-1, -1)]
    return mpmath.fsum(_series(f, w, int(start), stride) for start, stride in rays)


def _series(f: Callable[..., Any], w: Callable[..., Any], start: int, stride: int) -> Any:
    def at(k: Any) -> Any:
        return mpmath.mpf(start + stride * k)

    mode = max((0, *(2**k for k in range(16))), key=lambda k: abs(f(at(k))))
    last = 2 * mode + DIRECT_TERMS
    head = mpmath.mpf(0)
    for k in range(last):
        mass = f(at(k))
        head += mass * w(at(k))
        if k > 2 * mode + 8 and abs(mass) + abs(f(at(k + 1))) < mpmath.eps * abs(f(at(mode))):
            return head
    return head + mpmath.sumem(lambda k: f(at(k)) * w(at(k)), [last, mpmath.inf])


def _integral(f: Callable[..., Any], w: Callable[..., Any], support: sp.Set) -> Any:
    raise NotImplementedError


def expected_response(form: "ExponentialForm") -> sp.Expr | None:
    """E[y] in the density's parameter, at unit scale, or None without a closed form."""
    y, statistic, domain = form.y, form.sufficient_statistic, form.domain
    slope = statistic.diff(y)
    if not slope.has(y) and not statistic.has(sp.Piecewise):
        return tidy((form.mean - statistic.subs(y, 0)) / slope, domain)
    return None
