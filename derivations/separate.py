"""Split a log density into η(θ)·T(y) − A(θ) + log h(y), with no table of families."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

import mpmath
import sympy as sp

from derivations.algebra import log_of, tidy
from derivations.domain import Domain, agree, is_discrete, points
from derivations.errors import DerivationError, NotExponentialFamily
from derivations.evaluate import DIGITS, close, value

# A grid this large shows any rank that a density with a closed form is likely to have.
GRID = 16
# Up to this many values of y, a mass function given by cases becomes one polynomial in y.
INTERPOLATED_POINTS = 6

Pairs = dict[sp.Expr, sp.Expr]
Parameters = tuple[sp.Symbol, ...]


@dataclass(frozen=True)
class Separation:
    """log f = natural · statistic − partition + log_base."""

    statistic: sp.Expr
    natural: sp.Expr
    partition: sp.Expr
    log_base: sp.Expr


def log_density(density: sp.Expr, y: sp.Symbol, domain: Domain) -> sp.Expr:
    """The logarithm of a density as a sum, with any cases merged into one formula."""
    support = domain[y]
    if not density.has(sp.Piecewise, sp.KroneckerDelta):
        return log_of(density, domain)
    if is_discrete(support) and not support.free_symbols and support.is_finite_set:
        values = sorted(support)
        return sp.Add(
            *(_indicator(y, v, values) * log_of(density.subs(y, v), domain) for v in values)
        )
    folded = sp.piecewise_fold(density)
    if not isinstance(folded, sp.Piecewise):
        return log_of(folded, domain)
    conditions = [condition for _, condition in folded.args]
    total = sp.S.Zero
    for chosen, (branch, _) in enumerate(folded.args):
        indicator = sp.Piecewise(*((int(k == chosen), c) for k, c in enumerate(conditions)))
        if agree(indicator, sp.S.One, domain):
            return log_of(branch, domain)
        if branch != 0:
            total += indicator * log_of(branch, domain)
    return total


def _indicator(y: sp.Symbol, at: sp.Expr, values: list[sp.Expr]) -> sp.Expr:
    """A function of y that is 1 at one of `values` and 0 at the others."""
    if len(values) > INTERPOLATED_POINTS:
        return sp.Piecewise((1, sp.Eq(y, at)), (0, True))
    return sp.expand(sp.Mul(*((y - other) / (at - other) for other in values if other != at)))


def _sorted_terms(
    log_f: sp.Expr, y: sp.Symbol, thetas: Parameters, domain: Domain
) -> tuple[Pairs, sp.Expr, sp.Expr]:
    """The coefficient of each function of y that meets θ; A; and log h."""
    pairs: Pairs = defaultdict(lambda: sp.S.Zero)
    partition = log_base = sp.S.Zero
    for term in _terms(log_f, y, thetas):
        coefficient, in_y = term.as_independent(y, as_Add=False)
        if not term.has(*thetas):
            log_base += term
        elif not term.has(y):
            partition -= term
        elif in_y.has(*thetas):
            raise _refusal(log_f, y, thetas, domain, f"the term {term} does not factor")
        else:
            pairs[in_y] += coefficient
    return pairs, partition, log_base


def separate(log_f: sp.Expr, y: sp.Symbol, theta: sp.Symbol, domain: Domain) -> Separation:
    """Sort the terms of a log density by whether they hold y, θ or both."""
    pairs, partition, log_base = _sorted_terms(log_f, y, (theta,), domain)
    if merged := _merge(pairs, theta, domain):
        statistic, natural, rest = merged
        return Separation(statistic, natural, partition, log_base + rest)
    if merged := _merge(_transposed(pairs), y, domain):
        natural, statistic, rest = merged
        return Separation(statistic, natural, partition - rest, log_base)
    raise _refusal(log_f, y, (theta,), domain, _listed(pairs))


def separate_vector(
    log_f: sp.Expr, y: sp.Symbol, thetas: Parameters, domain: Domain
) -> tuple[Pairs, sp.Expr, sp.Expr]:
    """For as many statistics as parameters: the natural parameter of each; A; and log h."""
    pairs, partition, log_base = _sorted_terms(log_f, y, thetas, domain)
    statistics: Pairs = {}
    for key in sorted(pairs, key=lambda key: (sp.count_ops(key), len(str(key)), str(key))):
        ratios = {natural: sp.cancel(pairs[key] / natural) for natural in statistics}
        shared = next((natural for natural, r in ratios.items() if not r.has(*thetas)), pairs[key])
        statistics[shared] = statistics.get(shared, 0) + ratios.get(shared, 1) * key
    if len(statistics) != len(thetas):
        raise _refusal(log_f, y, thetas, domain, _listed(pairs))
    return {statistic: natural for natural, statistic in statistics.items()}, partition, log_base


def _listed(pairs: Pairs) -> str:
    return f"its statistics are {', '.join(sorted(map(str, pairs))) or 'none'}"


def _terms(expr: sp.Expr, y: sp.Symbol, thetas: Parameters) -> list[sp.Expr]:
    """Multiply out sums that hold y, but leave a statistic such as (y − m)² whole."""
    if not expr.has(*thetas) or not (expr.has(y) or expr.is_Add):
        return list(sp.Add.make_args(expr))
    if expr.is_Add:
        return [term for part in expr.args for term in _terms(part, y, thetas)]
    products = [sp.S.One]
    for factor in sp.Mul.make_args(expr):
        if factor.has(y) and factor.has(*thetas):
            factor = sp.expand(sp.expand_trig(factor), log=False, force=True)
            factor = factor.replace(
                lambda e: e.is_Pow and e.base.is_Pow, partial(sp.powdenest, force=True)
            )
        parts = sp.Add.make_args(factor) if factor.has(y) else (factor,)
        products = [product * part for product in products for part in parts]
    return products


def _transposed(pairs: Pairs) -> Pairs:
    """The same sum of products, grouped by its other factors."""
    grouped: Pairs = defaultdict(lambda: sp.S.Zero)
    for key, entry in pairs.items():
        grouped[entry] += key
    return grouped


def _merge(pairs: Pairs, x: sp.Symbol, domain: Domain) -> tuple[sp.Expr, sp.Expr, sp.Expr] | None:
    """Write Σ key·entry as (Σ c·key)·g + rest, where each entry is c·g(x) + d.

    Returns the sum, g and the rest, or None if the entries are not related in that way.
    """
    varying = [key for key, entry in pairs.items() if not agree(entry.diff(x), sp.S.Zero, domain)]
    if not varying:
        return None
    first = min(varying, key=lambda key: (sp.count_ops(key), sp.default_sort_key(key)))
    total, rest = first, sp.S.Zero
    for key, entry in pairs.items():
        if key != first:
            slope = tidy(entry.diff(x) / pairs[first].diff(x), domain)
            offset = tidy(entry - slope * pairs[first], domain)
            if slope.has(x) or offset.has(x):
                return None
            total += slope * key
            rest += offset * key
    return total, pairs[first], rest


def _refusal(
    log_f: sp.Expr, y: sp.Symbol, thetas: Parameters, domain: Domain, obstacle: str
) -> DerivationError:
    """Tell a density that is no exponential family from one that is merely written obscurely."""
    rank, theta = interaction_rank(log_f, y, thetas, domain), ", ".join(map(str, thetas))
    if rank == 0:
        return DerivationError(f"the distribution of {y} does not depend on {theta}")
    if rank < len(thetas):
        return DerivationError(f"the distribution of {y} depends on only one function of {theta}")
    if rank == len(thetas):
        return DerivationError(
            f"the density looks like an exponential family, but {obstacle}: "
            f"write it as a product of powers and exponentials"
        )
    needed = f"{rank}, so the family is curved" if rank <= len(thetas) + 2 else "many"
    products = "one product" if len(thetas) == 1 else "two products"
    return NotExponentialFamily(
        f"not an exponential family in {theta}: the log density must join {y} and {theta} in "
        f"{products} η({theta})·T({y}), but at {DIGITS} digits it needs {needed} ({obstacle})"
    )


def interaction_rank(log_f: sp.Expr, y: sp.Symbol, thetas: Parameters, domain: Domain) -> int:
    """The rank of log f on a grid, once its terms in y alone and θ alone are differenced out."""
    base = points(domain, 1)[0]
    fixed = {symbol: x for symbol, x in base.items() if symbol not in (y, *thetas)}
    grid = points({symbol: domain[symbol].subs(fixed) for symbol in (y, *thetas)}, GRID)
    with mpmath.workdps(DIGITS):
        table = [[value(log_f, base | b | {y: a[y]}) for b in grid] for a in grid]
        crossed = [
            [row[k] - row[0] - table[0][k] + table[0][0] for k in range(GRID)] for row in table
        ]
        if not all(mpmath.isfinite(x) for row in crossed for x in row):
            return GRID
        return sum(not close(s, 0) for s in mpmath.svd(mpmath.matrix(crossed), compute_uv=False))
