"""Sums and integrals over the support: exactly where SymPy can, and by quadrature."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import mpmath
import sympy as sp

from derivations.algebra import tidy
from derivations.catalog import Distribution
from derivations.domain import Domain, agree, assumed, ends, is_discrete, onto, points
from derivations.errors import DerivationError
from derivations.evaluate import Point, close, numeric, value
from derivations.steps import Verdict, equal
from derivations.timeout import attempt

if TYPE_CHECKING:
    from derivations.form import ExponentialForm

# Integration is optional, since quadrature stands behind it, and may never return.
INTEGRATION_SECONDS = 1.0
QUADRATURE_DIGITS = 30
# Far below any slip in a normalising constant, and within reach of quadrature at a singular end.
QUADRATURE_AGREEMENT = 1e-8
# A series is summed term by term this far past its mode, and the rest is extrapolated.
DIRECT_TERMS = 200
QUADRATURE_POINTS = 3
# Quadrature stops where the integrand is this far below its peak, or this far from it in log y.
# The corrections to a series' tail stop this far below its sum.
NEGLIGIBLE = 1e-16
FARTHEST = 500


def total(
    term: sp.Expr, y: sp.Symbol, domain: Domain, unsolved: sp.Expr | None = None
) -> sp.Expr | None:
    """The sum or integral of `term` over the support in closed form, or None.

    `unsolved` is a guess to put where SymPy leaves an integral undone.
    """
    support = domain[y]
    if isinstance(support, sp.FiniteSet) or (isinstance(support, sp.Range) and support.step != 1):
        finite = support.is_finite_set
        return sp.Add(*(term.subs(y, point) for point in support)) if finite else None
    forward, back = assumed(domain)
    limits = (forward[y], *(end.xreplace(forward) for end in ends(support)))
    known = term.xreplace(forward)
    if is_discrete(support):
        result = attempt(INTEGRATION_SECONDS, lambda: sp.summation(known, limits))
    else:
        result = attempt(INTEGRATION_SECONDS, lambda: sp.integrate(known, limits, meijerg=True))
    if result is None:
        return None
    result = result.xreplace(back).replace(sp.Piecewise, lambda *cases: _case(cases, domain))
    if unsolved is not None:
        result = result.replace(sp.Integral, lambda *_: unsolved)
    return None if result.has(sp.Sum, sp.Integral, sp.nan) else result


def _case(cases: tuple[Any, ...], domain: Domain) -> sp.Expr:
    """The first case of a result, if its condition holds over the domain."""
    formula, condition = cases[0]
    holds = all(condition.subs(point) == sp.true for point in points(domain))
    return formula if holds else sp.Piecewise(*cases)


def quadrature(
    density: sp.Expr, weight: sp.Expr, y: sp.Symbol, support: sp.Set, point: Point
) -> Any:
    """The sum or integral of weight · density over the support, for given parameters."""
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
    rays = [(0, 1), (-1, -1)]
    if low.is_finite or high.is_finite:
        rays = [(low, step) if low.is_finite else (high, -step)]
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
    tail = (last, mpmath.inf)
    return head + mpmath.sumem(lambda k: f(at(k)) * w(at(k)), tail, tol=NEGLIGIBLE * abs(head))


def _integral(f: Callable[..., Any], w: Callable[..., Any], support: sp.Set) -> Any:
    """Integrate over s, where e^s is mapped onto the support, in pieces that widen from the peak.

    The change of variable tames singular ends and heavy tails alike.
    """
    s = sp.Symbol("s")
    place = onto(support, sp.exp(s))
    at, stretch = (numeric(expr, (s,)) for expr in (place, sp.factor(place.diff(s))))

    def mass(x: Any) -> Any:
        try:
            found = f(at(x)) * stretch(x)
        except (ZeroDivisionError, ValueError):  # Rounded onto a singular end.
            return 0
        return found if mpmath.isfinite(found) else 0

    peak = max(map(mpmath.mpf, range(-20, 21)), key=lambda x: abs(mass(x)))
    width = mpmath.mpf(1)
    while width > mpmath.eps:
        peak = max((peak + k * width / 2 for k in range(-2, 3)), key=lambda x: abs(mass(x)))
        if min(abs(mass(peak + side * width)) for side in (-1, 1)) >= abs(mass(peak)) / 2:
            break
        width /= 2
    cuts = [peak]
    for side in (-1, 1):
        reach = width
        while True:
            cuts.append(peak + side * reach)
            if abs(mass(cuts[-1])) <= NEGLIGIBLE * abs(mass(peak)) or reach > FARTHEST:
                break
            reach *= 2

    def integrand(x: Any) -> Any:
        with mpmath.workdps(4 * QUADRATURE_DIGITS):
            return mass(x) * w(at(x))

    with mpmath.workdps(QUADRATURE_DIGITS // 2):
        return mpmath.quad(integrand, sorted(cuts), maxdegree=5)


def normalisation(entry: Distribution, domain: Domain) -> Verdict:
    """Establish that a density is never negative and has total mass 1, or refuse it."""
    y = entry.y
    for point in points(domain):
        found = value(entry.density, point)
        if not (mpmath.isfinite(found) and close(found, abs(found), QUADRATURE_AGREEMENT)):
            raise DerivationError(f"the density is {mpmath.nstr(found, 6)} at {_at(point)}")
    exact = total(entry.density, y, domain)
    if exact is not None and attempt(INTEGRATION_SECONDS, lambda: agree(exact, sp.S.One, domain)):
        return equal(domain, exact, sp.S.One, claim="the total is exactly one")
    for point in points({s: v for s, v in domain.items() if s != y}, QUADRATURE_POINTS):
        mass = quadrature(entry.density, sp.S.One, y, entry.support, point)
        if not close(mass, 1, QUADRATURE_AGREEMENT):
            raise DerivationError(
                f"the density is not normalised: over {entry.support} its total is "
                f"{mpmath.nstr(mass, 10)}, not 1, at {_at(point)}"
            )
    return Verdict("checked", f"the total is one at {QUADRATURE_POINTS} values of the parameters")


def _at(point: Point) -> str:
    return ", ".join(f"{symbol} = {float(number):.4g}" for symbol, number in point.items())


def expected_response(form: "ExponentialForm") -> sp.Expr | None:
    """E[y] in the density's parameter, at unit scale, or None without a closed form."""
    y, statistic, domain, entry = form.y, form.sufficient_statistic, form.domain, form.distribution
    slope = statistic.diff(y)
    if not slope.has(y) and not statistic.has(sp.Piecewise, sp.KroneckerDelta):
        return tidy((form.mean - statistic.subs(y, 0)) / slope, domain)
    if not isinstance(entry, Distribution) or entry.dispersion is not None:
        return None
    if statistic == sp.log(y) and form.parameter_of_eta is not None:
        return _tilted(form, form.parameter_of_eta)
    exact = total(y * entry.density, y, domain, unsolved=sp.oo)
    if exact is None or exact.has(sp.meijerg, sp.hyper, sp.exp_polar, sp.I, sp.arg, sp.zoo):
        return None
    exact = exact.replace(lambda e: e.is_Mul and sp.oo in e.args, lambda _: sp.oo)
    checks = points(form.parameter_domain, 2 * QUADRATURE_POINTS)
    if not all(_is_mean(value(exact, point), entry, point) for point in checks):
        return None
    return exact if exact.has(sp.oo) else tidy(exact, domain)


def _is_mean(claimed: Any, entry: Distribution, point: Point) -> bool:
    """Whether `claimed` is E[y]. The mean is infinite if y²·f(y) does not fall in the tail."""
    y = entry.y
    if claimed != mpmath.inf:
        return close(
            quadrature(entry.density, y, y, entry.support, point), claimed, QUADRATURE_AGREEMENT
        )
    if ends(entry.support)[1] != sp.oo:
        return False
    near, far = (value(y**2 * entry.density, {**point, y: sp.S(10) ** k}) for k in (30, 60))
    return bool(far > near / 2)


def _tilted(form: "ExponentialForm", inverse: sp.Expr) -> sp.Expr:
    """Where T = log y, E[y] = exp(A(η + 1) − A(η)) if η + 1 is a natural parameter, else ∞."""
    theta, raised = form.parameter, form.natural_parameter + 1
    moved = sp.expand(inverse.subs(form.eta, raised))
    gain = sp.expand(form.log_partition.subs(theta, moved) - form.log_partition)
    mean = sp.expand_func(sp.expand(sp.exp(gain)))
    mean = sp.factor(mean.replace(sp.gamma, lambda x: sp.expand_func(sp.gamma(sp.expand(x)))))
    high = form.natural_range.end
    return mean if high.is_infinite else sp.Piecewise((mean, raised < high), (sp.oo, True))
