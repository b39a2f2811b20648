"""What a generated module holds: its functions, and the facts about them that were derived."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

Interval = tuple[float, float]


@dataclass(frozen=True)
class Range:
    """An interval, a run of whole numbers `step` apart, or a list of `points`."""

    low: float
    high: float
    closed: tuple[bool, bool] = (True, True)
    step: int = 0
    points: tuple[float, ...] = ()

    @property
    def is_discrete(self) -> bool:
        return bool(self.step or self.points)

    @property
    def inner(self) -> float:
        """Some number between the ends."""
        if self.points:
            return self.points[0]
        low = self.low if math.isfinite(self.low) else min(self.high - 2, 0.0)
        return low + (self.step or min(self.high - low, 2) / 3)

    def bounds(self, x: Any) -> Any:
        """Whether a number, or each in an array, is finite and between the ends."""
        above = x >= self.low if self.closed[0] and self.low > -math.inf else x > self.low
        below = x <= self.high if self.closed[1] and self.high < math.inf else x < self.high
        return above & below

    def __str__(self) -> str:
        """The words that follow "must be".

        >>> print(Range(1, math.inf, step=1), Range(0, 1, (False, True)), sep="; ")
        a whole number, at least 1; greater than 0 and at most 1
        """
        if self.points:
            *others, last = (f"{point:g}" for point in self.points)
            return f"{', '.join(others)} or {last}"
        above = f"{'at least' if self.closed[0] else 'greater than'} {self.low:.15g}"
        below = f"{'at most' if self.closed[1] else 'less than'} {self.high:.15g}"
        sides = zip((above, below), (self.low, self.high), strict=True)
        limits = " and ".join(words for words, end in sides if math.isfinite(end))
        steps = f" in steps of {self.step}" * (self.step > 1)
        kind = f"a whole number{steps}" if self.step else ""
        return ", ".join(filter(None, (kind, limits))) or "finite"


@dataclass(frozen=True)
class LinkCode:
    """A family under one link. Each function is of `(eta, y, *constants)`, and returns a tuple.

    `mean` is None where E[y] has no closed form. `start`, if the link has a closed form, maps an
    E[T] in `mean_range` to η in plain Python; `interior` is some valid η. `recession` holds, for
    η → −∞ and for η → +∞, the closed interval of T(y) whose loss falls to a finite limit, if any.
    `convex` may be a test of the constants.
    """

    score: Any
    observed: Any
    expected: Any
    misfit: Any
    mean: Any
    mean_statistic: Any
    parameter: Any
    slopes: Any
    eta_range: Interval
    mean_range: Interval
    interior: float
    has_mean_slope: bool
    start: Callable[[float], float] | None
    recession: tuple[Interval | None, Interval | None]
    convex: bool | Callable[..., bool]
    quadratic: bool


@dataclass(frozen=True, eq=False)
class FamilyCode:
    """A family with one predictor, and its links, of which the first is the default.

    `statistic` is None where T(y) = y. Without a `closed_deviance`, `misfit` gives twice the loss.
    `edges` are the values of T(y) at the ends of the support, where no finite η is the best fit.
    `saturated_loglik` and `log_base` take a precision in place of η, and a family with neither has
    no likelihood. `fixed` holds the only values of the constants that the code was made for.
    """

    name: str
    parameter: str
    response: str
    support: Range
    constants: Mapping[str, Range]
    has_dispersion: bool
    closed_deviance: bool
    edges: tuple[float, ...]
    links: Mapping[str, LinkCode]
    statistic: Any = None
    saturated_loglik: Any = None
    log_base: Any = None
    fixed: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class ClassesCode:
    """A family with a predictor for each class. Its functions fill a block of rows at a time."""

    name: str
    parameter: str
    link: str
    score: Any
    curvature: Any
    misfit: Any
    mean: Any

    @property
    def links(self) -> Mapping[str, "ClassesCode"]:
        """Its one link, whose functions are the family's own."""
        return {self.link: self}


@dataclass(frozen=True)
class PairLinkCode:
    """A family of two parameters under its links. Each function is of `(eta_0, eta_1, y)`.

    `moments` gives E[y], its slope in each η, Var[y] and the two parameters.
    """

    score: Any
    observed: Any
    expected: Any
    misfit: Any
    moments: Any
    eta_ranges: tuple[Interval, Interval]
    interior: tuple[float, float]


@dataclass(frozen=True, eq=False)
class PairCode:
    """A family with two predictors, and its links, of which the first is the default.

    Without `closed_moments`, E[y] and Var[y] are NaN in `moments`, and `misfit` gives the squared
    score of the first predictor over its information. `fixed` is as for `FamilyCode`.
    """

    name: str
    parameters: tuple[str, str]
    support: Range
    weights_divide: bool
    expected_is_exact: bool
    closed_moments: bool
    first_is_mean: bool
    log_base: Any
    links: Mapping[str, PairLinkCode]
    fixed: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class OrderedLinkCode:
    """Ordered classes under one link. Its functions fill a block of rows at a time."""

    score: Any
    curvature: Any
    misfit: Any


@dataclass(frozen=True, eq=False)
class OrderedCode:
    """A family of ordered classes, and its links, of which the first is the default."""

    name: str
    parameter: str
    links: Mapping[str, OrderedLinkCode]
