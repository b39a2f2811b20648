"""The caller's penalty arguments, checked and turned into a value for each column."""

import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from glmkit.aliases import Floats
from glmkit.data import arrays
from glmkit.data.coding import Coding
from glmkit.errors import InputError, unknown
from glmkit.solve.penalised.penalty import renumbered
from glmkit.solve.penalised.setup import Terms

_REAL = (float, int, numbers.Real)  # The last is slow to check.


@dataclass(slots=True)
class Settings:
    """See `glmkit.fit`."""

    l1_ratio: float
    standardize: bool
    penalty_factor: Any
    groups: Any
    bounds: Any

    def __post_init__(self) -> None:
        if not (isinstance(self.l1_ratio, _REAL) and 0 <= self.l1_ratio <= 1):
            raise InputError(f"l1_ratio must be a number from 0 to 1, not {self.l1_ratio!r}")
        if self._grouped and not self.l1_ratio:
            raise InputError(
                "groups= changes the lasso part of the penalty, so it needs l1_ratio > 0"
            )

    @property
    def _grouped(self) -> bool:
        return self.groups is not None and self.groups is not False

    def apply_at(self, alpha: float) -> bool:
        """Whether a fit at this alpha differs from maximum likelihood."""
        if not (isinstance(alpha, _REAL) and 0 <= alpha < np.inf):
            raise InputError(
                f"alpha must be one number, 0 or more, not {alpha!r}. For several, use glmkit.path"
            )
        if not alpha and (self._grouped or self.penalty_factor is not None):
            raise InputError("groups= and penalty_factor= shape a penalty, so they need alpha > 0")
        return alpha > 0 or self.bounds is not None

    def terms(self, coding: Coding, penalised: bool = True) -> Terms:
        factor = _per_column("penalty_factor", self.penalty_factor, coding, 1.0) * penalised
        if self.penalty_factor is not None and not (np.isfinite(factor) & (factor >= 0)).all():
            raise InputError(
                f"penalty_factor must be finite and not negative: {self.penalty_factor}"
            )
        factor[: coding.intercept] = 0.0
        lower, upper = self._bounds(coding)
        group = self._groups(coding)
        if group is not None:
            sizes = np.bincount(group)
            limited = self.bounds is not None and np.isfinite(lower) | np.isfinite(upper)
            if np.count_nonzero((sizes > 1)[group] & limited):
                raise InputError("a column in a group with others cannot have bounds")
            means = (np.bincount(group, factor) / sizes)[group]
            if np.count_nonzero(factor != means) and not np.allclose(factor, means):
                raise InputError("the columns of a group must have the same penalty_factor")
        return Terms(float(self.l1_ratio), bool(self.standardize), factor, lower, upper, group)

    def _bounds(self, coding: Coding) -> tuple[Floats, Floats]:
        if (given := self.bounds) is None:
            return -(upper := np.full(coding.width, np.inf)), upper
        try:
            if isinstance(given, Mapping):
                pairs = {name: (low, high) for name, (low, high) in given.items()}
                given = [{name: pair[side] for name, pair in pairs.items()} for side in (0, 1)]
            low, high = given
        except (TypeError, ValueError):
            raise InputError(
                f"bounds must be (lower, upper) or a dict of those, not {given!r}"
            ) from None
        lower, upper = (
            _per_column("bounds", low, coding, -np.inf),
            _per_column("bounds", high, coding, np.inf),
        )
        if len(wrong := (~(lower <= upper) | (lower == np.inf) | (upper == -np.inf)).nonzero()[0]):
            j = wrong[0]
            raise InputError(
                f"the bounds of {coding.names[j]} allow nothing: {lower[j]:g} to {upper[j]:g}"
            )
        return lower, upper

    def _groups(self, coding: Coding) -> Any:
        if not self._grouped:
            return None
        group = np.zeros(coding.width, np.intp)
        if self.groups is True:
            for k, columns in enumerate(coding.terms.values()):
                group[list(columns)] = k + 1
        else:
            labels = _one_each("groups", np.asarray(self.groups), coding)
            group[coding.intercept :] = np.sort(labels).searchsorted(labels) + 1
        return renumbered(group)


def _per_column(name: str, given: Any, coding: Coding, default: float) -> Floats:
    """From one number, one for each column after the intercept, or a dict by term or column."""
    values = np.full(coding.width, default)
    if hasattr(given, "items"):
        terms = coding.terms
        for term, value in given.items():
            if term not in terms and term not in coding.names[coding.intercept :]:
                raise unknown(f"term in {name}", term, [*terms, *coding.names[coding.intercept :]])
            columns = list(terms[term]) if term in terms else coding.names.index(term)
            values[columns] = default if value is None else arrays.numbers(name, [value])
    elif given is None:
        return values
    elif np.ndim(given):
        filled = (
            [default if value is None else value for value in given]
            if isinstance(given, list | tuple)
            else given
        )
        values[coding.intercept :] = _one_each(name, arrays.numbers(name, filled), coding)
    else:
        values[coding.intercept :] = arrays.numbers(name, [given])
    return values


def _one_each(name: str, values: Any, coding: Coding) -> Any:
    if values.shape != (columns := coding.width - coding.intercept,):
        raise InputError(
            f"{name} needs a value for each of the {columns:,} columns besides the intercept, "
            f"but its shape is {values.shape}"
        )
    return values
