"""Exact algebra on sums with a symbolic number of terms."""

from itertools import pairwise

import sympy as sp

from derivations.errors import DerivationError
from derivations.notation import evaluated
from derivations.steps import Verdict


def reduced(expr: sp.Expr, index: sp.Symbol) -> sp.Expr:
    """Split sums, pull out their constants, collapse Kronecker deltas and rename to `index`.

    Every free index must lie within the limits of the sums.
    """

    def reduce(summand: sp.Expr, *all_limits: sp.Tuple) -> sp.Expr:
        for bound, low, high in all_limits:
            terms = sp.Add.make_args(sp.expand(summand))
            summand = sp.Add(*(_summed(term, bound, low, high, index) for term in terms))
        return summand

    return expr.replace(sp.Sum, reduce)


def _summed(
    term: sp.Expr, bound: sp.Symbol, low: sp.Expr, high: sp.Expr, index: sp.Symbol
) -> sp.Expr:
    factors = sp.Mul.make_args(term)
    for factor in factors:
        if isinstance(factor, sp.KroneckerDelta) and bound in factor.args[:2]:
            (other,) = set(factor.args[:2]) - {bound}
            return (term / factor).subs(bound, other)
    varying = sp.Mul(*(factor for factor in factors if bound in factor.free_symbols))
    if varying == 1:
        return term * (high - low + 1)
    name = bound if index in varying.free_symbols else index
    return term / varying * sp.Sum(varying.subs(bound, name), (name, low, high))


def with_last(expr: sp.Expr, last: sp.Expr) -> sp.Expr:
    """Write each sum up to last − 1 as the sum up to `last`, less its last term."""

    def extend(summand: sp.Expr, limits: sp.Tuple) -> sp.Expr:
        bound, low, high = limits
        if high != last - 1:
            return sp.Sum(summand, limits)
        return sp.Sum(summand, (bound, low, last)) - summand.subs(bound, last)

    return expr.replace(sp.Sum, extend)


def same(index: sp.Symbol, *forms: sp.Expr, claim: str, last: sp.Expr | None = None) -> Verdict:
    """Prove that all `forms` are equal for any number of terms, or raise DerivationError."""
    for a, b in pairwise(map(evaluated, forms)):
        difference = sp.expand_log(a - b)
        difference = reduced(difference if last is None else with_last(difference, last), index)
        opaque = {total: sp.Dummy(positive=True) for total in difference.atoms(sp.Sum)}
        if sp.expand(sp.numer(sp.together(sp.expand_log(difference.xreplace(opaque))))) != 0:
            raise DerivationError(f"a step failed: {a} does not reduce to {b}")
    return Verdict("proved", claim)
