"""What the solver and the results may ask of any family."""

from __future__ import annotations

import abc
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from glmkit.aliases import Floats
from glmkit.errors import InputError
from glmkit.families import symbolic
from glmkit.kernels.kernel import Kernel
from glmkit.kernels.records import Range


@dataclass(frozen=True, eq=False)
class Family(abc.ABC):
    """A distribution, its link and its constants, ready to fit.

    In the methods, `eta` is (predictors, n) and `y` is (n,). Kernels work at unit dispersion.

    Attributes
    ----------
    score
        The loss, which is minus the log density up to a term in y, and then its gradient in η.
    observed, expected
        The lower triangle of the loss's second derivatives, and its expectation. They are one
        object if they are equal.
    misfit
        The unit deviance (but see `deviance_offset`), and the squared Pearson residual.
    response
        How y is read: "number", "binary", "proportion", "classes" or "ordered".
    convex, quadratic
        Whether the loss is known to be convex in η for every y, and whether it is a parabola.
    eta_range
        The open interval of valid η.
    """

    name: str
    link: str
    constants: Mapping[str, float]
    constant_values: Floats = field(repr=False)
    builtin: bool = field(repr=False)
    score: Kernel = field(repr=False)
    observed: Kernel = field(repr=False)
    expected: Kernel = field(repr=False)
    misfit: Kernel = field(repr=False)
    predictors: int = field(repr=False)
    response: str = field(repr=False)
    has_dispersion: bool = field(repr=False)
    has_likelihood: bool = field(repr=False)
    convex: bool = field(repr=False)
    quadratic: bool = field(repr=False)
    eta_range: tuple[float, float] = field(repr=False)
    # A call that builds this family again, since compiled code cannot be pickled.
    recipe: tuple[Callable[..., Family], tuple[Any, ...]] = field(repr=False)
    own_derivation: Any = field(repr=False)

    def __reduce__(self) -> tuple[Callable[..., Family], tuple[Any, ...]]:
        return self.recipe

    @property
    def derivation(self) -> Any:
        """The `Derivation` behind the kernels; None for an exported module."""
        if not self.builtin:
            return self.own_derivation
        offered = symbolic.load("catalog").CATALOG[self.name].links
        second = self.response == "number" and self.predictors == 2
        link = self.link if self.link in offered else None
        return symbolic.load().builtin(self.name, link, second=second)

    @property
    def expected_is_exact(self) -> bool:
        """Whether `expected` is the information, and not a positive stand-in for part of it."""
        return True

    def evaluate(self, kernel: Kernel, eta: Floats, y: Floats) -> Floats:
        """Run one of the family's kernels. The result is (outputs, n)."""
        return kernel(eta, y, self.constant_values)

    def with_classes(self, classes: int) -> Family:
        """The same family for a response with this many classes."""
        raise InputError(f"the {self.name} family has no classes")

    def statistic(self, y: Floats) -> Floats:
        """T(y), which is y itself where they are the same."""
        return y

    def deviance_offset(self, y: Floats) -> Floats | None:
        """What to subtract from `misfit`'s first output to get the unit deviance, if anything."""
        return None

    @abc.abstractmethod
    def unsupported(self, y: Floats) -> tuple[int, Range] | None:
        """The first row whose response the family cannot take, and what it can take."""

    @abc.abstractmethod
    def start(self, mean_statistic: float) -> float:
        """The η at which E[T] has this value, or some valid η if there is none."""

    def rough_start(self, mean_statistic: float) -> float:
        """An η near that one, where that is quicker to find."""
        return self.start(mean_statistic)

    @abc.abstractmethod
    def recession(self, y: Floats) -> NDArray[np.int8]:
        """±1 where a row's loss falls steadily to a finite limit as η → ±∞, and otherwise 0."""

    @abc.abstractmethod
    def mean(self, eta: Floats, dispersion: float = 1.0) -> Floats:
        """E[y], or the class probabilities, with the shape of `eta`.

        The dispersion matters only where T(y) is not y, as in the log-normal.
        """

    @abc.abstractmethod
    def mean_slope(self, eta: Floats, dispersion: float = 1.0) -> Floats:
        """dE[y]/dη."""

    @abc.abstractmethod
    def information_slope(self, eta: Floats) -> Floats:
        """The derivative in η of the expected curvature."""

    @abc.abstractmethod
    def saturated_loglik(self, y: Floats, precision: Floats) -> Floats:
        """The whole log density of each row at its own best fit; NaN without a likelihood.

        `precision` is weight/dispersion, or the number of trials where y is a proportion.
        """

    @abc.abstractmethod
    def parameters(self, eta: Floats) -> dict[str, Floats]:
        """The density's own parameters, by name."""


@dataclass(frozen=True, eq=False)
class SeveralPredictors(Family):
    """A family that refuses what only makes sense with one predictor."""

    def _needs_one_predictor(self, *_: object) -> NoReturn:
        raise InputError(f"this needs a family with one linear predictor, and not {self.name}")

    def start(self, mean_statistic: float) -> float:
        self._needs_one_predictor()

    def recession(self, y: Floats) -> NDArray[np.int8]:
        self._needs_one_predictor()

    def saturated_loglik(self, y: Floats, precision: Floats) -> Floats:
        self._needs_one_predictor()

    mean_slope = information_slope = _needs_one_predictor  # type: ignore[assignment]
