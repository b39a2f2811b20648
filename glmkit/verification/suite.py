"""Which links, constants and numbers of classes a family is verified at, and to what limit."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np
import sympy as sp

from derivations.algebra import log_of
from derivations.catalog import (
    CATALOG,
    PAIRS,
    Categorical,
    Distribution,
    Ordered,
    ScalarEntry,
    pair_key,
)
from derivations.codegen.family import pair_and_links
from derivations.codegen.predictor import predictor
from derivations.codegen.shipped import CONSTANT_VALUES
from derivations.codegen.subject import Subject
from derivations.evaluate import ULP
from derivations.links import ETA, LINKS, Phi
from derivations.oracle import accuracy
from derivations.oracle.accuracy import Error
from derivations.oracle.joint import PAIR_REACH
from derivations.oracle.scalar import as_written
from glmkit import families
from glmkit.errors import InputError
from glmkit.families import Family, FamilySpec
from glmkit.verification import assembled, classes, scalar, several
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

    A built-in family whose second parameter can be modelled gets those rows too, as NAME_pair.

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
    choices = [link] if link is not None else entry.links or [None]
    if isinstance(entry, Ordered):
        for resolved in (families.resolve(spec, choice) for choice in choices):
            worst = worst_of(_ordered_results(resolved, points, generator))
            yield Row(entry.name, resolved.link, worst, LIMIT_ULPS)
        return
    if len(entry.params) == 1:
        yield from (_scalar_row(spec, entry, choice, points, generator) for choice in choices)
    if len(entry.params) == 2 or (builtin and entry.name in PAIRS and not spec.constants):
        yield from (_pair_row(spec, entry, choice, points, generator) for choice in choices)


def _scalar_row(
    spec: FamilySpec, entry: ScalarEntry, link: Any, points: int, generator: np.random.Generator
) -> Row:
    names = [s.name for s in entry.constants if isinstance(spec.family, str)]
    values = {name: EXTREMES[name] for name in names if name in EXTREMES}
    values |= {name: (value,) for name, value in spec.constants.items()}
    cases = [
        families.resolve(families.family(spec, **dict(zip(values, row, strict=True))), link)
        for row in itertools.product(*values.values())
    ]
    worst = worst_of(_scalar_results(cases, Subject(entry, values), link, points, generator))
    return Row(entry.name, cases[0].link, worst, _limit(cases[0]))


def _scalar_results(
    cases: Sequence[Family],
    subject: Subject,
    link: Any,
    points: int,
    generator: np.random.Generator,
) -> Iterator[Result]:
    """The kernels at each setting of the constants, and the assembled derivatives at the first."""
    entry, parameter = subject.form.distribution, predictor(subject, link).written(subject)
    for family in cases:
        # Shipped kernels were made for many values of their constants at once.
        is_shipped = family.builtin and family.link in subject.entry.links
        made_for = Subject(subject.entry, CONSTANT_VALUES) if is_shipped else subject
        known = (family.constants, family.eta_range, made_for.loss(family.constants))
        oracle = accuracy.oracle_of(subject.form, parameter, *known)
        reach = REACH if parameter.has(sp.exp, Phi) else ALGEBRAIC_REACH
        reach = reach if family.builtin else accuracy.QUICK_REACH
        yield family.constants, scalar.errors(family, oracle, reach, points, generator)
        if family is cases[0]:
            eta = sp.Dummy()  # Not known to be real, or SymPy would bring in absolute values.
            loss = _row_loss(entry, parameter.xreplace({ETA: eta}), oracle.constants)
            error = assembled.error(family, loss, [eta], entry.y, oracle.responses, generator)
            yield family.constants, {"assembled": error}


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


def _ordered_results(
    family: Family, points: int, generator: np.random.Generator
) -> Iterator[Result]:
    inverse, y = LINKS[family.link].inverse, sp.Symbol("y")
    yield {}, several.ordered_errors(family, inverse, points, generator)
    etas = sp.symbols("eta:3", real=True)
    below = [0, *(inverse.xreplace({ETA: cut - etas[0]}) for cut in etas[1:]), 1]
    loss = -sum(sp.KroneckerDelta(y, j) * sp.log(below[j + 1] - below[j]) for j in range(3))
    error = assembled.error(family.with_classes(3), loss, etas, y, range(3), generator)
    yield {}, {"assembled": error}


def _pair_row(
    spec: FamilySpec, entry: ScalarEntry, link: Any, points: int, generator: np.random.Generator
) -> Row:
    family = families.resolve(spec, link, second=True)
    pair, links = pair_and_links(entry, link, spec.constants)
    oracle = pair.oracle(links)
    reach = PAIR_REACH if family.builtin else accuracy.QUICK_PAIR_REACH
    errors = several.pair_errors(family, oracle, reach, points // 2, generator)
    etas = sp.symbols("eta:2", cls=sp.Dummy)
    loss = -log_of(oracle.entry.density, pair.balance.domain).xreplace(oracle.parameters(etas))
    y, responses = oracle.entry.y, oracle.responses
    errors["assembled"] = assembled.error(family, loss, etas, y, responses, generator)
    name = pair_key(family.name) if family.builtin else family.name
    return Row(name, family.link, worst_of([({}, errors)]), _limit(family))


def _limit(family: Family) -> float:
    return LIMIT_ULPS if family.builtin else accuracy.QUICK_TOLERANCE / ULP
