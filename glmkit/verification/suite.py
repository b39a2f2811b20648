"""Which links, constants and numbers of classes a family is verified at, and to what limit."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np
import sympy as sp

from derivations import accuracy
from derivations.accuracy import Error
from derivations.catalog import CATALOG, Categorical, Distribution, ScalarEntry
from derivations.codegen.predictor import predictor
from derivations.codegen.subject import Subject
from derivations.links import ETA, Phi
from derivations.oracle import as_written
from glmkit import families
from glmkit.errors import InputError
from glmkit.families import Family
from glmkit.verification import assembled, classes, scalar
from glmkit.verification.report import Row, worst_of

LIMIT_ULPS = 16.0
# exp(±700) is near the ends of float64. A mean that is a power of η needs a far larger η.
REACH, ALGEBRAIC_REACH = 700.0, 1e12
POINTS, FEWEST_POINTS, MOST_POINTS = 32, 4, 10_000
# A usual value first. Some of the rest are not among those that the generator was tuned on.
EXTREMES = {
    "theta": (2.5, 1e-2, 3e5, 1e14),
    "power": (1.5, 1.0, 1 + 1e-6, 2 - 1e-6, 2.0, 3.0, 4.3),
}
CLASSES = (3, 2, 7, 20, 50)

Result = tuple[Mapping[str, float], Mapping[str, Error]]


def verify(
    family: Any,
    link: Any = None,
    constants: Mapping[str, float] | None = None,
    points: int = POINTS,
    seed: int | None = None,
) -> Iterator[Row]:
    """Compare a family's compiled kernels with its density in mpmath, and yield a row per link.

    Parameters
    ----------
    family
        The name of a built-in family, a `Derivation`, or the result of `glmkit.family`.
    link
        As for `fit`. By default, every link of a built-in family, or else the canonical link.
    constants
        Values by name. Those of a built-in family default to a range out to their extremes.
    points
        How many random η to try at each setting, beside the aimed ones.
    seed
        Makes the points repeatable. Without it they are new on each call.

    Examples
    --------
    >>> [row.misses for row in verify("poisson", link="log", seed=0)]
    [[]]
    """
    if not FEWEST_POINTS <= points <= MOST_POINTS:
        raise InputError(f"points must be from {FEWEST_POINTS} to {MOST_POINTS}; got {points}")
    spec = families.family(family, **(constants or {}))
    builtin = isinstance(spec.family, str)
    if isinstance(spec.family, ModuleType):
        raise InputError("an exported module has no density to compare with: pass its Derivation")
    entry = CATALOG[spec.family] if builtin else spec.family.distribution
    generator = np.random.default_rng(seed)
    if isinstance(entry, Categorical):
        resolved = families.resolve(spec, link)
        worst = worst_of(_class_results(resolved, entry, generator))
        yield Row(entry.name, resolved.link, worst, LIMIT_ULPS)
        return
    values = {s.name: EXTREMES[s.name] for s in entry.constants if builtin and s.name in EXTREMES}
    values |= {name: (value,) for name, value in spec.constants.items()}
    subject = Subject(entry, values)
    for choice in [link] if link is not None else entry.links or [None]:
        cases = [
            families.resolve(families.family(family, **dict(zip(values, row, strict=True))), choice)
            for row in itertools.product(*values.values())
        ]
        worst = worst_of(_scalar_results(cases, subject, choice, points, generator))
        limit = LIMIT_ULPS if cases[0].builtin else accuracy.QUICK_TOLERANCE / accuracy.ULP
        yield Row(entry.name, cases[0].link, worst, limit)


def _scalar_results(
    cases: Sequence[Family],
    subject: Subject,
    link: Any,
    points: int,
    generator: np.random.Generator,
) -> Iterator[Result]:
    """The kernels at each setting of the constants, and the assembled derivatives at the first."""
    entry, parameter = subject.form.distribution, parameter_of(subject, link)
    for family in cases:
        oracle = accuracy.oracle_of(subject.form, parameter, family.constants, family.eta_range)
        reach = REACH if parameter.has(sp.exp, Phi) else ALGEBRAIC_REACH
        reach = reach if family.builtin else accuracy.QUICK_REACH
        yield family.constants, scalar.errors(family, oracle, reach, points, generator)
        if family is cases[0]:
            eta = sp.Dummy()  # Not known to be real, or SymPy would bring in absolute values.
            loss = _row_loss(entry, parameter.xreplace({ETA: eta}), oracle.constants)
            error = assembled.error(family, loss, [eta], entry.y, oracle.responses, generator)
            yield family.constants, {"assembled": error}


def parameter_of(subject: Subject, link: Any) -> sp.Expr:
    """The density's parameter in η, before any rewriting."""
    chosen = predictor(subject, link)
    own = {stand_in: symbol for symbol, stand_in in subject.constants.items()}
    composed = chosen.parameter.xreplace({chosen.coordinate: chosen.position})
    return composed.xreplace({chosen.grid.variable: ETA, **own})


def _row_loss(entry: ScalarEntry, parameter: sp.Expr, numbers: Mapping[sp.Symbol, Any]) -> sp.Expr:
    written = as_written(entry, numbers)
    loss = -sp.log(written) if isinstance(entry, Distribution) else -written
    return loss.xreplace(dict.fromkeys(entry.params, parameter)).xreplace(numbers)


def _class_results(
    family: Family, entry: Categorical, generator: np.random.Generator
) -> Iterator[Result]:
    for count in CLASSES:
        yield {"classes": count}, classes.errors(family.with_classes(count), entry, generator)
    count = CLASSES[0]
    etas = sp.symbols(f"eta:{count}", real=True)
    total = sum(map(sp.exp, etas))
    softmax = {entry.probability[k + 1]: sp.exp(eta) / total for k, eta in enumerate(etas)}
    mass = (
        entry.density.subs(entry.classes, count).doit().xreplace({entry.y: entry.y + 1, **softmax})
    )
    loss = -sp.expand_log(sp.log(mass))
    error = assembled.error(
        family.with_classes(count), loss, etas, entry.y, range(count), generator
    )
    yield {"classes": count}, {"assembled": error}
