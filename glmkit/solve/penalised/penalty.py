"""A penalty on a flat vector of coefficients."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glmkit.aliases import Floats, Indices, Mask
from glmkit.caching import cached_property
from glmkit.kernels import descent


def renumbered(group: Indices) -> Indices:
    """Group numbers in the same order, without gaps."""
    return (np.bincount(group) > 0).cumsum()[group] - 1


@dataclass(eq=False)
class Penalty:
    """½ Σ ridge·z² + Σ lasso·‖z in the group‖, with lower ≤ z ≤ upper.

    Every array has a value for each coefficient. One in a group with others has no bounds,
    and shares its `ridge` and `lasso` with them.
    """

    ridge: Floats
    lasso: Floats
    lower: Floats
    upper: Floats
    group: Indices | None = None  # None if each coefficient is its own

    def times(self, strength: float) -> "Penalty":
        ridge, lasso = self.ridge * strength, self.lasso * strength
        scaled = Penalty(ridge, lasso, self.lower, self.upper, self.group)
        scaled.members = self.members
        return scaled

    def take(self, chosen: Indices) -> "Penalty":
        """The penalty on some rising coefficients."""
        if len(chosen) == len(self.ridge):
            return self
        group = None if self.group is None else renumbered(self.group[chosen])
        ridge, lasso = self.ridge[chosen], self.lasso[chosen]
        return Penalty(ridge, lasso, self.lower[chosen], self.upper[chosen], group)

    @cached_property
    def bounded(self) -> Mask:
        return np.isfinite(self.lower) | np.isfinite(self.upper)

    @cached_property
    def smooth(self) -> bool:
        return not (self.lasso.any() or self.bounded.any())

    @cached_property
    def members(self) -> tuple[Indices, Indices]:
        """The coefficients in order of their groups, and where each group starts among them."""
        if self.group is None:
            starts = np.arange(len(self.ridge) + 1)
            return starts[:-1], starts
        order = self.group.argsort(kind="stable")
        return order, self.group[order].searchsorted(np.arange(self.group.max(initial=-1) + 2))

    @property
    def largest_group(self) -> int:
        return 1 if self.group is None else int(np.diff(self.members[1]).max(initial=1))

    @cached_property
    def shape(self) -> descent.Shape:
        return descent.Shape(self.ridge, self.lasso, self.lower, self.upper, *self.members)

    def group_sums(self, values: Floats) -> NDArray[Any]:
        """For each coefficient, the sum over its group."""
        return values if self.group is None else np.bincount(self.group, values)[self.group]

    def norms(self, z: Floats) -> Floats:
        return np.abs(z) if self.group is None else np.sqrt(self.group_sums(z * z))

    def support(self, z: Floats) -> Mask:
        """The coefficients that are neither held at 0 nor at a bound."""
        return ((self.norms(z) > 0) | (self.lasso == 0)) & (z > self.lower) & (z < self.upper)

    def value(self, z: Floats) -> float:
        return self.change(np.zeros(len(z)), z)

    def change(self, z: Floats, step: Floats) -> float:
        """value(z + step) − value(z), without cancellation."""
        return descent.change(self.shape, z, step)

    def proximal(self, z: Floats, slope: Floats, curvature: Floats) -> Floats:
        """The minimum of the penalty plus a quadratic about z, with one curvature a group."""
        pull = curvature * z - slope
        kept = np.maximum(1 - self.lasso / np.maximum(self.norms(pull), 1e-300), 0.0)
        return np.clip(pull * kept / (curvature + self.ridge), self.lower, self.upper)

    def pressure(self, gradient: Floats) -> Floats:
        """How many times stronger the lasso must be to hold each coefficient at 0."""
        push = np.clip(
            -gradient, np.where(self.lower < 0, -np.inf, 0), np.where(self.upper > 0, np.inf, 0)
        )
        return np.divide(
            self.norms(push), self.lasso, out=np.full(len(push), np.inf), where=self.lasso > 0
        )
