"""Check what a user gave to `derive`, and turn it into a catalogue entry."""

from collections.abc import Mapping

import sympy as sp
from sympy.core.function import AppliedUndef

from derivations.algebra import zeta
from derivations.catalog import Distribution
from derivations.domain import ends, fresh, is_discrete
from derivations.errors import DerivationError

Ranges = Mapping[sp.Symbol, sp.Set]


def distribution(
    density: sp.Expr,
    y: sp.Symbol | None,
    support: sp.Set | None,
    params: Ranges,
    constants: Ranges,
    dispersion: sp.Symbol | None,
    name: str,
) -> Distribution:
    """The entry for a density, or for a `sympy.stats` variable."""
    if not isinstance(density, sp.Expr):
        raise DerivationError(f"the density must be a SymPy expression, not {density!r}")
    _check_ranges("params", params)
    _check_ranges("constants", constants)
    if not 1 <= len(params) <= 2 - (dispersion is not None):
        raise DerivationError(
            "params must hold one parameter, or two if there is no dispersion, not "
            f"{len(params)}; declare the others as constants"
        )
    if any(values.has(*params) for values in params.values()):
        raise DerivationError("the range of one parameter cannot depend on another")
    declared = [*params, *constants, *([] if dispersion is None else [dispersion])]
    if hasattr(density, "pspace"):
        y = y or fresh("y", declared)
        density, own_support = _from_random_variable(density, y)
        support = own_support if support is None else support
    if not isinstance(y, sp.Symbol) or not isinstance(dispersion, sp.Symbol | None):
        raise DerivationError("y, and the dispersion if there is one, must be SymPy symbols")
    if not isinstance(support, sp.Set):
        raise DerivationError(f"support must be a SymPy set, such as S.Naturals, not {support!r}")
    if not support.has(*params):
        ends(support)
    _check_symbols(density, [y, *declared], [support, *params.values(), *constants.values()])
    for parameter in params:
        if not (density.has(parameter) or support.has(parameter)):
            raise DerivationError(f"the density does not depend on {parameter}")
    density = density.replace(sp.zeta, lambda s, a=1: zeta(s, a, 0))
    exact = density.xreplace({x: sp.Rational(str(x)) for x in density.atoms(sp.Float)})
    return Distribution(str(name), exact, y, support, dict(params), dict(constants), dispersion)


def _check_ranges(argument: str, ranges: Ranges) -> None:
    if not isinstance(ranges, Mapping) or not all(
        isinstance(symbol, sp.Symbol) and isinstance(values, sp.Set)
        for symbol, values in ranges.items()
    ):
        raise DerivationError(
            f"{argument} must map symbols to SymPy sets, as {{lam: Interval.open(0, oo)}}"
        )
    for symbol, values in ranges.items():
        ends(values)
        if argument == "params" and is_discrete(values):
            raise DerivationError(f"the range of {symbol} must be an interval, not {values}")


def _check_symbols(density: sp.Expr, declared: list[sp.Symbol], sets: list[sp.Set]) -> None:
    if len({symbol.name for symbol in declared}) < len(declared):
        raise DerivationError(f"each symbol needs its own name and one role, but got {declared}")
    used = density.free_symbols.union(*(values.free_symbols for values in sets))
    if unknown := sorted(map(str, used - set(declared))):
        raise DerivationError(
            f"{', '.join(unknown)} must be declared in params, in constants or as the dispersion "
            "(symbols with one name but different assumptions are different symbols)"
        )
    if opaque := density.atoms(AppliedUndef, sp.Integral, sp.Derivative):
        raise DerivationError(
            f"the density must be in closed form, but holds {min(map(str, opaque))}"
        )


def _from_random_variable(variable: sp.Expr, y: sp.Symbol) -> tuple[sp.Expr, sp.Set]:
    law = getattr(variable.pspace, "distribution", None)
    if law is None:
        raise DerivationError(f"{variable} has no density of its own")
    support = law.set if isinstance(law.set, sp.Set) else sp.FiniteSet(*law.set)
    if isinstance(support, sp.Intersection) and sp.S.Naturals0 in support.args:
        low, high = ends(next(part for part in support.args if part != sp.S.Naturals0))
        support = sp.Range(low, high + 1)
    density = law.pmf(y) if hasattr(law, "pmf") else law.pdf(y)
    if isinstance(density, sp.Piecewise) and [case.expr for case in density.args[1:]] == [0]:
        density = density.args[0].expr  # The condition only restates the support.
    return density, support
