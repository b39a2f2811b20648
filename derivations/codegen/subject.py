"""A family as the generator sees it: safe names, values for its constants, and a loss in pieces.

The loss A − η·T(y) is linear in T(y), so it is a mixture of functions that are free of y. Taking
those at the ends of T's range leaves nothing to cancel when the mean approaches an end.
"""

import builtins
import functools
import itertools
import keyword
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sympy as sp

from derivations.approximations import SMALL_EXPONENT
from derivations.catalog import Distribution, ScalarEntry
from derivations.codegen.centre import Centre, Y, centre
from derivations.codegen.emit import RUNTIME
from derivations.codegen.grid import Constants, Grid
from derivations.codegen.printing import power_integral
from derivations.domain import ends, is_discrete, points
from derivations.evaluate import value
from derivations.form import ExponentialForm, exponential_form, fix

# Short words that generated code uses for its own variables; longer ones all have an underscore.
LOCALS = (
    "eta t y loss gradient curvature information mean residual precision saturated total "
    "parameter solution excess bend pearson statistic variance math x centred near shift tilt"
)
# How far into an unbounded support to look for a statistic outside the range of the mean.
FAR_RESPONSE = 10**6


def safe_name(symbol: sp.Symbol, otherwise: str) -> str:
    """A symbol's name, if generated code can use it for a variable."""
    name, taken = symbol.name, {*RUNTIME, *LOCALS.split(), *keyword.kwlist, *dir(builtins)}
    return name if name.isascii() and name.isalpha() and name not in taken else otherwise


@dataclass(frozen=True)
class Term:
    """One piece of the loss: `weight`, a function of T(y), times `loss`, a function of θ."""

    label: str
    weight: sp.Expr
    loss: sp.Expr
    anchor: sp.Expr | None = None


STATISTIC = sp.Symbol("t", real=True)


@dataclass(frozen=True, eq=False)
class Subject:
    """A catalogue entry, with the values of its constants at which kernels must be accurate."""

    entry: ScalarEntry
    values: Mapping[str, Sequence[float]]
    known_form: ExponentialForm | None = None

    @functools.cached_property
    def trials(self) -> sp.Symbol | None:
        """The constant that counts trials. Kernels are for one trial, and y is a proportion."""
        return getattr(self.entry, "trials", None)

    @functools.cached_property
    def form(self) -> ExponentialForm:
        """The exponential form, for one trial, and at a constant that needs a form of its own."""
        if self.trials:
            return exponential_form(fix(self.entry, self.trials, 1))
        form = self.known_form or exponential_form(self.entry)
        for constant, number in form.special_constants if self.entry.constants else ():
            if list(self.values[constant.name]) == [float(number)]:
                return exponential_form(fix(self.entry, constant, number))
        return form

    @functools.cached_property
    def constants(self) -> dict[sp.Symbol, sp.Symbol]:
        """A stand-in for each constant, which knows its sign and has a name safe for code."""
        stand_ins = {}
        for position, symbol in enumerate(self.form.distribution.constants, 1):
            name = safe_name(symbol, f"constant_{position}")
            positive = min(self.values[symbol.name]) > 0
            stand_ins[symbol] = sp.Symbol(name, real=True, positive=positive or None)
        return stand_ins

    @functools.cached_property
    def settings(self) -> tuple[Constants, ...]:
        """Every combination of the constants' values, under their safe names."""
        columns = [
            [(safe.name, float(x)) for x in self.values[symbol.name]]
            for symbol, safe in self.constants.items()
        ]
        return tuple(itertools.product(*columns))

    @functools.cached_property
    def numbers(self) -> dict[sp.Symbol, sp.Expr]:
        """Exact values of the constants and their stand-ins, in the first setting."""
        first = {symbol: sp.Rational(self.values[symbol.name][0]) for symbol in self.constants}
        return first | {self.constants[symbol]: number for symbol, number in first.items()}

    def number(self, expression: sp.Expr) -> float:
        """An expression in the constants, as a float."""
        return float(sp.S(expression).xreplace(self.numbers))

    def grid(self, name: str, low: float, high: float) -> Grid:
        """The grid of a variable with this range."""
        signs = {"positive": low >= 0 or None, "negative": high <= 0 or None}
        return Grid(sp.Symbol(name, real=True, **signs), low, high, self.settings)

    @functools.cached_property
    def anchors(self) -> list[sp.Expr]:
        """The finite ends of the range of E[T]."""
        return [end for end in ends(self.form.mean_range) if not end.is_infinite]

    def gaps(self, mean: sp.Expr) -> dict[str, sp.Expr]:
        """The distance of a mean from each finite end of its range, by name."""
        low, high = (end.xreplace(self.constants) for end in ends(self.form.mean_range))
        gaps = {"low_gap": mean - low, "high_gap": high - mean}
        return {name: gap for name, gap in gaps.items() if not gap.has(sp.oo, -sp.oo)}

    @functools.cached_property
    def is_quadratic(self) -> bool:
        """Whether the variance is constant, so that the loss is a squared residual."""
        return not self.form.variance.has(self.form.parameter)

    @functools.cached_property
    def spans_responses(self) -> bool:
        """Whether every T(y) is a possible mean, or a limit of them."""
        form, support = self.form, self.form.distribution.support.xreplace(self.numbers)
        responses = [point[form.y] for point in points({form.y: support})]
        responses += [sp.sign(e) * FAR_RESPONSE if e.is_infinite else e for e in ends(support)]
        low, high = map(self.number, ends(form.mean_range))
        statistic = form.sufficient_statistic.xreplace(self.numbers)
        found = (float(value(statistic, {form.y: y}).real) for y in responses)
        return not any(t < low or t > high for t in found)

    def level(self, anchor: sp.Expr) -> sp.Expr:
        """log h(y) at the discrete response whose statistic is `anchor`, or else zero.

        With it the piece anchored there is minus a log probability, which tends to zero.
        """
        form, support = self.form, self.form.distribution.support
        if isinstance(self.entry, Distribution) and is_discrete(support) and form.scale == 1:
            for end in ends(support):
                if not end.is_infinite and form.sufficient_statistic.subs(form.y, end) == anchor:
                    return sp.S(form.log_base_measure).subs(form.y, end)
        return sp.S.Zero

    def terms(self, natural: sp.Expr, partition: sp.Expr) -> list[Term]:
        """The loss in pieces, given η and A in any one coordinate."""

        def at(label: str, weight: sp.Expr, anchor: sp.Expr) -> Term:
            loss = partition - anchor * natural - self.level(anchor)
            return Term(label, weight, loss.xreplace(self.constants), anchor)

        if len(self.anchors) == 2:
            low, high = self.anchors
            shares = ((high - STATISTIC) / (high - low), (STATISTIC - low) / (high - low))
            return [at("at_low", shares[0], low), at("at_high", shares[1], high)]
        (anchor,) = self.anchors or [sp.S.Zero]
        label = "at_zero" if anchor == 0 else "at_edge"
        return [at(label, sp.S.One, anchor), Term("per_unit", STATISTIC - anchor, -natural)]

    @property
    def _may_be_singular(self) -> bool:
        """Whether a constant that is given at run time can make the form divide by zero."""
        return len(self.settings) > 1 and bool(self.form.special_constants)

    @functools.cached_property
    def centre(self) -> Centre | None:
        """How the loss is centred, if it would otherwise be zero at one of its minima."""
        form = self.form
        if self.anchors != [0] or (form.sufficient_statistic, form.mean) != (
            form.y,
            form.parameter,
        ):
            return None
        at_zero, per_unit = self.terms(form.natural_parameter, form.log_partition)
        return centre(at_zero.loss, per_unit.loss, form.parameter, self._may_be_singular)

    def regular(self, expression: sp.Expr) -> sp.Expr:
        """Write θᵃ/a as `power_integral`, if a run-time constant can bring the exponent a to 0."""
        if not self._may_be_singular:
            return expression
        theta = self.form.parameter
        exponent = sp.cancel(sp.powsimp(theta * expression.diff(theta) / expression))
        return sp.cancel(expression.subs(theta, 1) * exponent) * power_integral(theta, exponent)

    def loss(self, constants: Mapping[str, float]) -> sp.Expr:
        """The very function of θ and y that kernels compute, with its term in y alone."""
        form = self.form
        if self.is_quadratic:
            loss = (form.mean - STATISTIC) ** 2 / (2 * form.variance)
        else:
            terms = self.terms(*map(self.regular, (form.natural_parameter, form.log_partition)))
            loss = sp.Add(*(term.weight * term.loss for term in terms))
            loss -= self.centre.shift.xreplace({Y: STATISTIC}) if self.centre else 0
        numbers = {symbol: sp.Rational(constants[symbol.name]) for symbol in self.constants}
        numbers |= {self.constants[symbol]: number for symbol, number in numbers.items()}
        loss = loss.xreplace({STATISTIC: form.sufficient_statistic}).xreplace(numbers)
        return loss.replace(power_integral, _power_integral)


def _power_integral(x: sp.Expr, a: sp.Expr) -> sp.Expr:
    """What the kernels' `power_integral` stands for, with its constant of integration."""
    return sp.log(x) if a == 0 else (x**a - int(bool(abs(a) < SMALL_EXPONENT))) / a
