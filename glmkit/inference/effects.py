"""Average marginal effects and adjusted predictions, by variable rather than by column.

Both change one variable in every training row, encode the rows again, and average the predictions.
So they see through polynomials, splines and interactions. `main_effects` has a shortcut for a
variable that is in none of those.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from glmkit.aliases import Floats
from glmkit.caching import cached_property
from glmkit.data.coding import ArrayCoding, Rows
from glmkit.data.columns import Coded
from glmkit.errors import DataChangedError, InputError, warn
from glmkit.families.shape import is_paired, mean_ends
from glmkit.inference import wald
from glmkit.inference.main_effects import Average, MainEffects
from glmkit.model import Model, Training

STEP = 1e-5  # of a central difference, relative to the variable: its errors are both near 1e-10
SMALLEST_SIZE = 1e-4  # of a typical value. A step relative to less would be lost in rounding.
# Slopes from two steps that differ by this share have a jump between them, unless both are noise.
JUMP, NOISE = 1e-3, 1e-6
SAME_ROWS = 1e-9  # Encoding the same rows again differs by less than this share of a column.
MOST_SETTINGS = 10_000
QUANTILES = (0.0, 0.25, 0.5, 0.75, 1.0)  # the values of a numeric variable, if none are given


@dataclass(frozen=True)
class Scenarios:
    """The training rows, with some variables set to other values."""

    model: Model
    training: Training

    def __post_init__(self) -> None:
        if not self.model.coding.variables:
            raise InputError("the model has no variables")
        for label in self.model.coding.not_rowwise:
            raise InputError(
                f"{label} depends on the other rows, so it has no value once a variable is "
                "changed. Compute it as a column before fitting"
            )
        if not self._is_unedited():
            raise DataChangedError(
                "a column of the data has been edited since the fit, and this needs it as it was: "
                "fit again, or fit on a copy"
            )

    def _is_unedited(self) -> bool:
        """The variables are the caller's memory, and must still give the rows that were fitted."""
        if isinstance(self.model.coding, ArrayCoding):  # The fit has checked X itself.
            return True
        then, columns = self.training.observations.rows, self.training.observations.inputs.variables
        if all(self._shortcut.holds(name, column) for name, column in columns.items()):
            return True
        try:
            now = self._encode({})
        except InputError:
            return False
        if now.kept is not None or not all(map(_same, now.design.parts, then.design.parts)):
            return False
        return now.offset is None or np.allclose(
            self.model.eta(now), self._fitted_eta, SAME_ROWS, SAME_ROWS, equal_nan=True
        )

    @cached_property
    def _shortcut(self) -> MainEffects:
        return MainEffects(self.model, self.training.observations.rows, self.shares)

    @cached_property
    def _fitted_eta(self) -> Floats:
        return self.model.eta(self.training.observations.rows)

    @cached_property
    def shares(self) -> Floats:
        """What each row counts for: as in the fit, so that grouping rows changes nothing."""
        observations = self.training.observations
        weights = observations.weights
        weights = observations.problem.row_weights if weights is None else weights
        return weights / weights.sum()

    def _encode(self, changes: Mapping[str, Any]) -> Rows:
        inputs = self.training.observations.inputs
        rows = inputs.coding.vary(inputs.variables, changes, inputs.extras.get("offset"))
        if rows.kept is not None:
            return rows
        if inputs.second is not None:  # A matrix's columns are not variables, and stay as they are.
            rows = replace(rows, second=inputs.rows.second)
        return self.model.layout.join(rows)

    def values(self, name: str) -> Floats:
        inputs = self.training.observations.inputs
        return inputs.coding.values(inputs.variables, name)

    def levels(self, name: str) -> Sequence[Any]:
        """A variable's levels. A number that is only ever 0 or 1 has those."""
        if levels := self.model.coding.levels(name):
            return levels
        values = self.values(name)[self.shares > 0]
        return (0, 1) if ((values == 0) | (values == 1)).all() else ()

    def usual_values(self, name: str) -> Sequence[Any]:
        """A variable's levels, or its quartiles."""
        if levels := self.levels(name):
            return levels
        return np.unique(np.quantile(self.values(name)[self.shares > 0], QUANTILES)).tolist()

    def averages(self, names: Sequence[str], keys: Sequence[Sequence[Any]]) -> list[Average]:
        """The average prediction for each key, which has a value for each named variable."""
        return self._shortcut.averages(names, keys) or [
            self._average(dict(zip(names, key, strict=True)), self.shares) for key in keys
        ]

    def _average(self, changes: Mapping[str, Any], shares: Floats) -> Average:
        model, rows = self.model, self._encode(changes)
        if rows.kept is not None:
            raise InputError(
                f"the formula is undefined for some of these values of {', '.join(changes)}"
            )
        counted, eta = shares != 0, model.eta(rows)
        means = np.where(counted, model.mean(eta), 0.0)
        slopes = model.mean_jacobian(eta)[:, model.estimate.fitted]
        slopes = np.where(counted, slopes * shares, 0.0).reshape(-1, len(shares))
        gradient = rows.design.transposed_times(slopes).reshape(len(means), -1)
        diverging = np.isinf(eta) & counted & (eta != self._fitted_eta)
        if diverging[: 1 if is_paired(model.family) else None].any():
            gradient[:] = np.nan  # This rests on a diverging coefficient, which has no error.
        return Average(means @ shares, gradient)

    def effects(self, name: str) -> Iterator[tuple[str, Average]]:
        """Each level against the first, or the slope."""
        if slope := self._shortcut.slope(name):
            yield "slope", slope
        elif levels := self.levels(name):
            base, *others = self.averages([name], [(level,) for level in levels])
            for level, average in zip(levels[1:], others, strict=True):
                yield f"{level} - {levels[0]}", average.less(base)
        else:
            yield "slope", self._slope(name)

    def _slope(self, name: str) -> Average:
        """A central difference, which is NaN if a longer step disagrees with it."""
        x, counted = self.values(name), self.shares > 0
        seen = x[counted]
        # Steps are relative, for logarithms, and stay within the data, where splines are defined.
        spread = seen.std()
        typical = min(spread, np.median(np.abs(seen[seen != 0])))
        size = np.where(x == 0, typical, np.clip(np.abs(x), SMALLEST_SIZE * typical, spread))

        def difference(step: float) -> Average:
            low, high = (np.clip(x + s * step * size, x.min(), x.max()) for s in (-1, 1))
            shares = np.where(counted, self.shares / (high - low), 0.0)
            return self._average({name: high}, shares).less(self._average({name: low}, shares))

        slope, longer = difference(STEP), difference(2 * STEP)
        noise = NOISE * np.abs(self.training.observations.problem.y[counted]).mean() / typical
        if (np.abs(longer.value - slope.value) > JUMP * np.abs(slope.value) + noise).any():
            warn(
                f"the model has no slope at some values of {name}, so its marginal effect is NaN. "
                "Compare chosen values with adjusted_predictions"
            )
            return Average(slope.value * np.nan, slope.gradient)
        return slope


def _same(now: Any, then: Any) -> bool:
    """Whether two parts of a design are equal, but for rounding."""
    if isinstance(now, Coded):
        return np.array_equal(now.codes, then.codes) and _same(now.values, then.values)
    if now is then or np.array_equal(now, then):
        return True
    return bool((np.abs(now - then) <= SAME_ROWS * np.abs(then).max(axis=0)).all())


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
    estimate, se = _with_errors(scenarios.model, list(found.values()))
    return list(found), wald.columns(estimate, se, scenarios.model.df_tests, level)


@np.errstate(all="ignore")
def adjusted_predictions(
    scenarios: Scenarios, settings: Mapping[str, Any], level: float
) -> tuple[list[tuple[Any, ...]], dict[str, Floats]]:
    """Every combination of the settings, and the table with a row for each combination and mean."""
    grids = []
    for name, given in settings.items():
        values = scenarios.usual_values(name) if given is None else given
        grids.append([values] if np.ndim(values) == 0 else list(values))
    if not 0 < (count := np.prod([len(grid) for grid in grids], dtype=float)) <= MOST_SETTINGS:
        raise InputError(
            f"there must be from 1 to {MOST_SETTINGS:,} combinations, not {count:,.0f}"
        )
    keys = list(product(*grids))
    model = scenarios.model
    estimate, se = _with_errors(model, scenarios.averages(list(settings), keys))
    lower, upper = wald.limits_between(mean_ends(model.family), estimate, se, model.df_tests, level)
    return keys, {"estimate": estimate, "se": se, "lower": lower, "upper": upper}


def _with_errors(model: Model, averages: list[Average]) -> tuple[Floats, Floats]:
    estimate = np.concatenate([average.value for average in averages])
    gradient = np.concatenate([average.gradient for average in averages])
    se = np.full(len(estimate), np.nan)
    if model.cov_root is not None:
        known = np.isfinite(estimate)
        se[known] = np.linalg.norm(gradient[known] @ model.cov_root, axis=1)
    return estimate, np.where(se > 0, se, np.nan)
