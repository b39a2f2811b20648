"""Compose a family with a link: the density's parameter as a function of η, and η's valid range."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp

from derivations.algebra import image, invert
from derivations.codegen.grid import Grid
from derivations.codegen.implicit import root
from derivations.codegen.printing import exp_integral, power_integral
from derivations.codegen.rewrite import plain
from derivations.codegen.stabilize import choices
from derivations.codegen.subject import Subject
from derivations.domain import ends
from derivations.errors import DerivationError
from derivations.links import ETA, Choice, Link, link

CANONICAL = "canonical"


@dataclass(frozen=True)
class Predictor:
    """How η sets the family's parameter θ.

    θ is `parameter` in `coordinate`, and that coordinate is `position` in η. The two steps keep a
    root found numerically out of the way of simplification. `known` holds functions of θ that the
    link gives directly, and `inverse_link` is set if the link is on E[T].
    """

    name: str
    grid: Grid
    interior: float
    parameter: sp.Expr
    coordinate: sp.Symbol
    position: sp.Expr
    known: Mapping[sp.Expr, sp.Expr]
    inverse_link: sp.Expr | None = None

    def at(self, expression: sp.Expr, constants: Mapping[sp.Symbol, sp.Symbol], theta: Any) -> Any:
        """A function of θ, as a function of η."""
        if expression in self.known:
            return plain(self.known[expression], self.grid.variable)
        composed = expression.xreplace({theta: self.parameter, **constants})
        composed = composed.replace(power_integral, _without_log_of_exp)
        return plain(composed, self.coordinate).xreplace({self.coordinate: self.position})

    def written(self, subject: Subject) -> sp.Expr:
        """θ in `links.ETA` and the density's own constants, before any rewriting."""
        own = {stand_in: symbol for symbol, stand_in in subject.constants.items()}
        composed = self.parameter.xreplace({self.coordinate: self.position})
        return composed.xreplace({self.grid.variable: ETA, **own})


def _without_log_of_exp(x: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """`power_integral`, taken from the exponent itself where x is an exponential."""
    return exp_integral(x.exp, exponent) if isinstance(x, sp.exp) else power_integral(x, exponent)


def predictor(subject: Subject, choice: Choice) -> Predictor:
    """Resolve `link=` for a family."""
    form = subject.form
    if isinstance(choice, Mapping):
        if [str(key) for key in choice] != [form.parameter.name]:
            raise DerivationError(
                f"link names {[str(key) for key in choice]}, but the one parameter of "
                f"{subject.entry.name} is {form.parameter.name!r}"
            )
        chosen = link(*choice.values())
        linked = _linked(subject, chosen, form.parameter, form.parameter_range)
        return replace(linked, name=f"{chosen.name}({form.parameter.name})")
    if choice is None or choice == CANONICAL:
        return _canonical(subject)
    return _linked(subject, link(choice), *_finite_mean(subject))


def by_mean(subject: Subject, name: str) -> Predictor | None:
    """The family with E[T] itself as the predictor, if kernels can get θ from it."""
    form = subject.form
    inverse = form.parameter_of_mean
    if inverse is None or inverse.has(sp.LambertW) or not subject.spans_responses:
        return None
    grid = subject.grid(name, *map(subject.number, ends(form.mean_range)))
    mean = grid.variable
    parameter = inverse.xreplace({form.mu: mean, **subject.constants})
    return Predictor(name, grid, _inside(grid), parameter, mean, mean, {form.mean: mean})


def _canonical(subject: Subject) -> Predictor:
    form = subject.form
    grid = subject.grid("eta", *map(subject.number, ends(form.natural_range)))
    inverse = form.parameter_of_eta
    closed = None if inverse is None else inverse.xreplace({form.eta: grid.variable})
    solved = _solve(subject, form.natural_parameter, grid.variable, grid, closed)
    known = {form.natural_parameter: grid.variable}
    return Predictor(CANONICAL, grid, _inside(grid), *solved, known)


def _finite_mean(subject: Subject) -> tuple[sp.Expr, sp.Set]:
    """E[y] in θ, and its range, over the values of θ at which it is finite."""
    form = subject.form
    mean, domain = form.expected_response, form.parameter_domain
    if mean is None or mean.is_infinite or not mean.has(form.parameter):
        raise DerivationError(
            f"a link by name applies to E[y], and for {subject.entry.name} no closed form of E[y] "
            f"determines {form.parameter}. Link the parameter instead, as in "
            f"link={{{form.parameter.name!r}: 'log'}}"
        )
    if mean == form.mean:
        return mean, form.mean_range
    if isinstance(mean, sp.Piecewise):
        finite = _where_finite(mean.xreplace(subject.numbers))
        mean = next(case.expr for case in mean.args if not case.expr.is_infinite)
        domain = {**domain, form.parameter: finite & form.parameter_range.xreplace(subject.numbers)}
        mean = mean.xreplace(subject.numbers)
    return mean, image(mean, form.parameter, domain)


def _where_finite(mean: sp.Piecewise) -> sp.Set:
    return sp.Union(*(where for value, where in mean.as_expr_set_pairs() if not value.is_infinite))


def _linked(subject: Subject, chosen: Link, quantity: sp.Expr, values: sp.Set) -> Predictor:
    """The predictor under which `quantity`, a function of θ with range `values`, is the link's."""
    form = subject.form
    low, high = map(subject.number, ends(values))
    valid = valid_range(chosen.inverse, low, high)
    if valid is None:
        raise DerivationError(
            f"the link {chosen.name!r} never gives a value in ({low:g}, {high:g}), which is the "
            f"range of {quantity} in {subject.entry.name}"
        )
    grid = subject.grid("eta", *valid[:2])
    target = chosen.inverse.xreplace({chosen.eta: grid.variable})
    if quantity == form.parameter:
        inverse = form.mu
    elif quantity == form.mean:
        inverse = form.parameter_of_mean
    else:
        inverse = invert(quantity, form.parameter, form.mu, form.parameter_domain)
    closed = None if inverse is None else inverse.xreplace({form.mu: target})
    solved = _solve(subject, quantity, target, grid, closed)
    inverse_link = chosen.inverse if quantity == form.mean else None
    return Predictor(chosen.name, grid, valid[2], *solved, {quantity: target}, inverse_link)


def _solve(
    subject: Subject, quantity: sp.Expr, target: sp.Expr, grid: Grid, closed: sp.Expr | None
) -> tuple[sp.Expr, sp.Symbol, sp.Expr]:
    """A `Predictor`'s parameter, coordinate and position, such that quantity(θ) = target(η)."""
    form, eta = subject.form, grid.variable
    if closed is not None:
        return closed.xreplace(subject.constants), eta, eta
    # The natural parameter resolves both ends of the range, where θ may be 1 − exp(−10¹³).
    inverse = form.parameter_of_eta
    values = form.parameter_range if inverse is None else form.natural_range
    values = values.xreplace(subject.numbers)
    coordinate = subject.grid("x", *map(float, ends(values))).variable
    parameter = coordinate if inverse is None else inverse.xreplace({form.eta: coordinate})
    function = quantity.xreplace({form.parameter: parameter}).xreplace(subject.numbers)
    position = root(plain(function, coordinate), coordinate, values, plain(target, eta), eta)
    return parameter.xreplace(subject.constants), coordinate, position


def _inside(grid: Grid) -> float:
    """A point well inside the grid's range."""
    if grid.low < 0 < grid.high:
        return 0.0
    if math.isfinite(grid.high - grid.low):
        return (grid.low + grid.high) / 2
    return grid.low + 1 if math.isfinite(grid.low) else grid.high - 1


@functools.cache
def valid_range(inverse: sp.Expr, low: float, high: float) -> tuple[float, float, float] | None:
    """The ends of the stretch of η on which the inverse link is monotone within [low, high], and a
    point inside it. Of several stretches, the one that holds 0 or else 1 is preferred."""
    grid = Grid(ETA)
    value, slope = (_best(plain(inverse, ETA).diff(ETA, order), grid) for order in (0, 1))
    finite = [x for x in (low, high, (low + high) / 2) if math.isfinite(x)]
    etas = np.unique([*grid.points, *finite, *(math.log(x) for x in finite if x > 0)])
    values, slopes = value(etas), slope(etas)
    seeds = np.flatnonzero((values > low) & (values < high) & (abs(slopes) > 0))
    if not seeds.size:
        return None
    seed = min(seeds, key=lambda i: (etas[i] != 0, etas[i] < 0, abs(math.log(abs(etas[i]) or 1))))

    def is_valid(at: Any) -> Any:
        return (value(at) >= low) & (value(at) <= high) & ~(slope(at) * np.sign(slopes[seed]) < 0)

    def edge(outwards: Any) -> float:
        valid = is_valid(outwards)
        if valid.all():
            return math.copysign(math.inf, outwards[-1])
        inside, outside = outwards[valid.argmin() - 1], outwards[valid.argmin()]
        if value(inside)[0] in (low, high) or slope(inside)[0] == 0:
            # Rounding may reach the end early, so take the roundest point that has reached it.
            reached = outwards[valid & (value(outwards) == value(inside))]
            return 0.0 if 0 in reached else float(inside)
        while inside != (middle := (inside + outside) / 2) != outside:
            inside, outside = (middle, outside) if is_valid(middle)[0] else (inside, middle)
        return float(inside)

    lower, upper = edge(etas[seed::-1]), edge(etas[seed:])
    # An even link that turns at a valid value has no edge there for a likelihood to fall from.
    turns = lower == 0 and inverse.subs(ETA, -ETA) == inverse and low < value(0.0)[0] < high
    return -upper if turns else lower, upper, float(etas[seed])


def _best(expression: sp.Expr, grid: Grid) -> Callable[[Any], Any]:
    """A NumPy function that takes, at each point, the rewrite with the least error."""
    formulas = choices(expression, grid, math.inf).formulas

    def function(at: Any) -> Any:
        results = [grid.evaluate(formula.text, at) for formula in formulas]
        errors = np.array(
            [np.where(np.isnan(r.value), np.inf, r.error.clip(max=1e308)) for r in results]
        )
        values = np.array([result.value for result in results])
        return np.take_along_axis(values, errors.argmin(0)[None], 0)[0, 0]

    return function
