"""What each row weighs, and what the rows come to."""

from collections.abc import Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from glmkit.aliases import Floats, Mask
from glmkit.data import arrays

FACTORS = ("weights", "frequency", "trials")


def combined(extras: Mapping[str, Any], kept: Mask | None = None) -> Floats | None:
    """The prior weights, frequencies and trials multiplied together, if there are any."""
    factors = [name for name in FACTORS if name in extras]
    for name in factors:
        arrays.require(name, extras[name] >= 0, extras[name], "must not be negative", kept)
    return reduce(np.multiply, [extras[name] for name in factors]) if factors else None


class Tally(NamedTuple):
    """Sums over the complete rows."""

    rows: int
    observations: float  # rows with weight, counting repeats
    weight: float
    squared_weight: float

    @classmethod
    def of(cls, rows: int, weights: Floats | None, frequency: Floats | None) -> "Tally":
        if weights is None:
            return cls(rows, rows, float(rows), float(rows))
        count = float(np.count_nonzero(weights) if frequency is None else frequency @ (weights > 0))
        return cls(rows, count, float(weights.sum()), float(weights @ weights))
