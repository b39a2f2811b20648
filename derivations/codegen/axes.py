"""Compose a family of two parameters with its links: how each predictor sets its own parameter."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import sympy as sp

from derivations.catalog import POSITIVE, UNIT, Distribution
from derivations.codegen.grid import Grid
from derivations.codegen.predictor import predictor, valid_range
from derivations.codegen.rewrite import plain
from derivations.codegen.subject import Subject
from derivations.domain import ends
from derivations.errors import DerivationError
from derivations.form import SCALE
from derivations.links import ETA, LINKS, Choice, Link


@dataclass(frozen=True)
class Axis:
    """One parameter, with its range, and the link through which predictor `index` sets it.

    Derivatives are taken in a coordinate that suits the range: the logit of a proportion, the log
    of a positive parameter, or else the parameter. Under that link, `rate` is 1.
    """

    index: int
    parameter: sp.Symbol
    values: sp.Set
    link: Link

    @functools.cached_property
    def valid(self) -> tuple[float, float, float]:
        """The ends of the range of η, and a point inside."""
        low, high = map(float, ends(self.values))
        if found := valid_range(self.link.inverse, low, high):
            return found
        raise DerivationError(
            f"the link {self.link.name!r} never gives a value in ({low:g}, {high:g}), which is "
            f"the range of {self.parameter}"
        )

    @functools.cached_property
    def grid(self) -> Grid:
        low, high, _ = self.valid
        signs = {"positive": low >= 0 or None, "negative": high <= 0 or None}
        return Grid(sp.Symbol(f"eta_{self.index}", real=True, **signs), low, high)

    def at(self, expression: sp.Expr) -> sp.Expr:
        """A function of the parameter, as a function of η."""
        inverse = self.link.inverse.xreplace({ETA: self.grid.variable})
        return plain(expression.xreplace({self.parameter: inverse}), self.grid.variable)

    @property
    def is_proportion(self) -> bool:
        return ends(self.values) == ends(UNIT)

    @property
    def stride(self) -> sp.Expr:
        """The slope of the parameter in its coordinate."""
        if self.is_proportion:
            return self.parameter * (1 - self.parameter)
        return self.parameter if ends(self.values)[0] >= 0 else sp.S.One

    @functools.cached_property
    def rate(self) -> sp.Expr:
        """The slope of that coordinate in η."""
        slope = self.at(self.parameter).diff(self.grid.variable)
        return plain(slope / self.at(self.stride), self.grid.variable)

    @functools.cached_property
    def bend(self) -> tuple[sp.Expr, sp.Expr]:
        """The a(θ) and b(η) for which d²/dη² = rate²·(D² + a·D) + b·D, with D in the coordinate.

        A power link has b = 0, so what cancels between D² and D can do so before any rounding.
        """
        eta, theta = self.grid.variable, self.at(self.parameter)
        power = sp.factor(theta * theta.diff(eta, 2) / theta.diff(eta) ** 2)
        if power.is_number:
            slope = self.stride.diff(self.parameter)
            return power * self.stride / self.parameter - slope, sp.S.Zero
        return sp.S.Zero, sp.factor_terms(self.rate.diff(eta))


def link_label(entry: Distribution, links: Sequence[Link]) -> str:
    """What a fit calls a choice of links: that of the mean, for a built-in family."""
    named = (f"{each.name}({theta})" for theta, each in zip(entry.params, links, strict=True))
    return links[0].name if entry.links and links[1] == LINKS["log"] else ", ".join(named)


def with_dispersion(subject: Subject, choice: Choice) -> tuple[Distribution, dict[str, Link]]:
    """A one-parameter density with its dispersion set free, on the log scale, and both links."""
    entry, form = subject.entry, subject.form
    assert isinstance(entry, Distribution)
    chosen = predictor(subject, choice)
    if chosen.position != chosen.coordinate or form.dispersion_of_scale is None:
        raise DerivationError(
            f"to model the dispersion of {entry.name}, link its parameter, as in "
            f"link={{{form.parameter.name!r}: 'log'}}"
        )
    first = chosen.written(subject).xreplace(subject.numbers)
    second = form.dispersion_of_scale.xreplace({SCALE: sp.exp(ETA), **subject.numbers})
    freed = replace(entry, params={**entry.params, entry.dispersion: POSITIVE}, dispersion=None)
    links = (Link(chosen.name.partition("(")[0], first), Link("log", second))
    return freed, dict(zip(map(str, freed.params), links, strict=True))
