"""The points at which formulas for one function of η are compared."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from derivations.codegen.arithmetic import Rounded, rounded

# Distances from zero and from each end. All are short in binary, because they become branch points.
# They are dense where exponentials change character, and reach to about 1e±100.
_DENSE = [2.0**k * step for k in range(-4, 10) for step in (1, 1.25, 1.5, 1.75)]
_EXPONENTS = [*range(5, 21), *range(22, 52, 2), *range(68, 340, 24)]
DISTANCES = np.unique([*_DENSE, *(2.0**k for k in _EXPONENTS), *(2.0**-k for k in _EXPONENTS)])
# Nearer to an end or farther out than this, accuracy is worth a branch only if the branch is cheap.
CORE = 2.0**50
# The step of the difference that measures how a function responds to a rounding of η.
SLOPE_STEP = 2.0**-20
# Next to an end that is not zero, it must still be many ulp of η.
SMALLEST_STEP = 2.0**-46

Constants = tuple[tuple[str, float], ...]


@dataclass(frozen=True)
class Grid:
    """An open interval of a variable, and the settings of the constants to be served."""

    variable: sp.Symbol
    low: float = -math.inf
    high: float = math.inf
    settings: tuple[Constants, ...] = ((),)

    @functools.cached_property
    def points(self) -> Any:
        """Increasing points inside the interval."""
        around = [-DISTANCES, [0.0], DISTANCES, self.low + DISTANCES, self.high - DISTANCES]
        points = np.unique(np.concatenate([*around, [(self.low + self.high) / 2]]))
        return points[(points > self.low) & (points < self.high)]

    @functools.cached_property
    def room(self) -> Any:
        """Each point's distance from the nearer end."""
        return np.minimum(self.points - self.low, self.high - self.points)

    @functools.cached_property
    def core(self) -> Any:
        """Which points must be accurate."""
        return (
            (np.abs(self.points) <= CORE) & (self.room >= 1 / CORE) & (self.steps < self.room / 4)
        )

    @functools.cached_property
    def steps(self) -> Any:
        """A small step from each point."""
        size = np.abs(self.points)
        return np.maximum(SLOPE_STEP * np.minimum(self.room, 1 + size), SMALLEST_STEP * size)

    def evaluate(self, source: str, points: Any) -> Rounded:
        """A formula's values and errors, with a row for each setting of the constants."""
        rows = [dict(setting) for setting in self.settings]
        columns = {name: np.array([[row[name]] for row in rows]) for name in rows[0]}
        result = rounded(source, {self.variable.name: np.atleast_2d(points), **columns})
        shape = (len(rows), np.size(points))
        error = np.where(np.isnan(result.error) | np.isnan(result.value), np.inf, result.error)
        return Rounded(np.broadcast_to(result.value, shape), np.broadcast_to(error, shape))
