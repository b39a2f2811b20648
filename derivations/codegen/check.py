"""The quick check of kernels that were generated for a user."""

from collections.abc import Mapping
from dataclasses import replace

import sympy as sp

from derivations.accuracy import Evaluate, quick_check
from derivations.catalog import ScalarEntry
from derivations.codegen.subject import Subject
from derivations.form import SCALE
from derivations.oracle import Oracle

# Responses whose exponential, even squared, is a float.
MODERATE = sp.Interval(-30, 30)


def check(
    entry: ScalarEntry,
    parameter: sp.Expr,
    constants: Mapping[str, float],
    eta_range: tuple[float, float],
    evaluate: Evaluate,
) -> None:
    """Raise `DerivationError` unless `evaluate` agrees with the density at unit dispersion."""
    form = Subject(entry, {}).form
    values = {symbol: constants[symbol.name] for symbol in form.distribution.constants}
    if entry.dispersion:
        values[entry.dispersion] = form.dispersion_of_scale.subs({SCALE: 1, **values})
    distribution = form.distribution
    if form.sufficient_statistic.has(sp.exp, sp.cosh, sp.sinh):
        distribution = replace(distribution, support=distribution.support & MODERATE)
    quick_check(Oracle(distribution, parameter, values, eta_range), evaluate, entry.name)
