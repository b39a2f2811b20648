"""Average marginal effects and adjusted predictions, by variable rather than by column.

Both change one variable in every training row, encode the rows again, and average the predictions.
So they see through polynomials, splines and interactions.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from glmkit.data.columns import Floats
from glmkit.errors import InputError
from glmkit.families.shape import mean_jacobian
from glmkit.inference import wald
from glmkit.model import Model, Training

STEP = 1e-5  # of a central difference, relative to the variable: its errors are both near 1e-10
MOST_SETTINGS = 10_000
QUANTILES = (0.0, 0.25, 0.5, 0.75, 1.0)  # the values of a numeric variable, if none are given


@dataclass(frozen=True)
class Average:
    """A weighted sum of predictions (means,), and its gradient (means, flat coefficients)."""

    value: Floats
    gradient: Floats

    def __sub__(self, other: "Average") -> "Average":
        return Average(self.value - other.value, self.gradient - other.gradient)


@dataclass(frozen=True)
class Scenarios:
    """The training rows, with some variables set to other values."""

    model: Model
    training: Training

    @property
    def shares(self) -> Floats:
        """What each row counts for. Weights are counts unless they are precisions."""
        observations = self.training.observations
        counts = observations.problem.row_weights
        if self.model.family.has_dispersion and self.model.family.response == "number":
            counts = (counts > 0) * (
                1.0 if observations.frequency is None else observations.frequency
            )
        return counts / counts.sum()

    def values(self, name: str) -> Floats:
        inputs = self.training.observations.inputs
        return inputs.coding.values(inputs.variables, name)

    def levels(self, name: str) -> Sequence[Any]:
        """A variable's levels. A number that is only ever 0 or 1 has those."""
        if levels := self.model.coding.levels(name):
            return levels
        values = self.values(name)[self.shares > 0]
        return (0, 1) if ((values == 0) | (values == 1)).all() else ()

    def average(self, changes: Mapping[str, Any], shares: Floats) -> Average:
        model, inputs = self.model, self.training.observations.inputs
        rows = inputs.coding.vary(inputs.variables, changes, inputs.extras.get("offset"))
        if rows.kept is not None:
            raise InputError(
                f"the formula is undefined for some of these values of {', '.join(changes)}"
            )
        eta = np.where(shares != 0, model.eta(rows), 0.0)
        slopes = np.where(
            shares != 0, mean_jacobian(model.family, eta)[:, model.estimate.fitted], 0.0
        )
        gradient = rows.design.transposed_times((slopes * shares).reshape(-1, len(shares)))
        means = np.where(shares != 0, model.family.mean(eta), 0.0)
        return Average(means @ shares, gradient.reshape(len(means), -1))

    def effects(self, name: str) -> Iterator[tuple[str, Average]]:
        """Each level against the first, or the slope."""
        shares = self.shares
        if levels := self.levels(name):
            base = self.average({name: levels[0]}, shares)
            for level in levels[1:]:
                yield f"{level} - {levels[0]}", self.average({name: level}, shares) - base
            return
        x = self.values(name)
        seen = x[shares > 0]
        # Stay within the data, where splines are defined, and on one side of 0, for logarithms.
        size = np.where((x == 0) | (seen.min() < 0), seen.std(), np.minimum(np.abs(x), seen.std()))
        low, high = (np.clip(x + sign * STEP * size, x.min(), x.max()) for sign in (-1, 1))
        slope = np.where(shares > 0, shares / (high - low), 0.0)
        yield "slope", self.average({name: high}, slope) - self.average({name: low}, slope)


@np.errstate(all="ignore")
def marginal_effects(
    scenarios: Scenarios, variables: Sequence[str], level: float
) -> tuple[list[tuple[Any, ...]], dict[str, Floats]]:
    """The keys (variable, contrast), and the table with a row for each key and mean."""
    found = {
        (name, contrast): effect
        for name in variables
        for contrast, effect in scenarios.effects(name)
    }
    return list(found), _table(scenarios.model, list(found.values()), level)


@np.errstate(all="ignore")
def adjusted_predictions(
    scenarios: Scenarios, settings: Mapping[str, Any], level: float
) -> tuple[list[tuple[Any, ...]], dict[str, Floats]]:
    """Every combination of the settings, and the table with a row for each combination and mean."""
    shares, grids = scenarios.shares, []
    for name, given in settings.items():
        usual = scenarios.levels(name) or np.unique(
            np.quantile(scenarios.values(name)[shares > 0], QUANTILES)
        )
        grids.append(
            list(usual) if given is None else [given] if np.ndim(given) == 0 else list(given)
        )
    if not 0 < (count := np.prod([len(grid) for grid in grids], dtype=float)) <= MOST_SETTINGS:
        raise InputError(
            f"there must be from 1 to {MOST_SETTINGS:,} combinations, not {count:,.0f}"
        )
    keys = list(product(*grids))
    averages = [scenarios.average(dict(zip(settings, key, strict=True)), shares) for key in keys]
    table = _table(scenarios.model, averages, level)
    return keys, {name: table[name] for name in ("estimate", "se", "lower", "upper")}


def _table(model: Model, averages: list[Average], level: float) -> dict[str, Floats]:
    if not averages:
        raise InputError("the model has no variables")
    estimate = np.concatenate([average.value for average in averages])
    gradient = np.concatenate([average.gradient for average in averages])
    se = np.linalg.norm(gradient @ model.root("a standard error"), axis=1)
    return wald.columns(
        estimate, np.where(np.isfinite(estimate), se, np.nan), model.df_tests, level
    )
