"""Average predictions for variables that enter the model only as a main effect.

Setting such a variable moves every row's predictors by the same amount, and its slope in them is
its coefficient. So no row needs to be encoded again.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from glmkit.aliases import Floats, Mask
from glmkit.caching import cached_property
from glmkit.data.coding import Rows, TableCoding
from glmkit.data.columns import Coded, Part, width
from glmkit.model import Model

# Of a central difference, relative to η. It only affects errors, by about 1e-9.
STEP = 1e-6
SMALLEST_SIZE = 1e-2  # of the average η. A step relative to less would be lost in rounding.
CONSTANT = 1e-12  # A column whose variance is this share of its mean square may not vary at all.
BATCH_ENTRIES = 2**16  # Shifts are taken together while their rows still fit in cache.
NODES = (16, 32, 64)
INTERPOLATED = 1e-10  # the relative size of a Chebyshev series' last terms, at which it is trusted


class Average(NamedTuple):
    """A weighted sum of predictions (means,), and its gradient (means, flat coefficients)."""

    value: Floats
    gradient: Floats

    def less(self, other: "Average") -> "Average":
        return Average(self.value - other.value, self.gradient - other.gradient)


class Term(NamedTuple):
    """A variable's columns. A factor has a row of `contrast` for each of its `levels`."""

    columns: Sequence[int]
    levels: Sequence[Any] = ()
    contrast: Any = None

    def encode(self, values: Sequence[Any]) -> Floats | None:
        """The columns (values, columns), unless a value needs the encoder to convert or refuse."""
        if not all(isinstance(value, str | Real) for value in values):
            return None
        if self.levels:
            position = {level: at for at, level in enumerate(self.levels)}
            if not all(value in position for value in values):
                return None
            if self.contrast is not None:
                codes = [position[value] for value in values]
                if len(codes) < len(self.levels):
                    return self.contrast[codes].toarray()
                return self.contrast.toarray()[codes]
        if any(isinstance(value, str) for value in values):
            return None
        column = np.array(values, np.float64)[:, None]
        return column if np.isfinite(column).all() else None


@dataclass(frozen=True)
class MainEffects:
    """The training rows, and what each counts for. A method gives None where it does not apply."""

    model: Model
    rows: Rows
    shares: Floats

    @cached_property
    def terms(self) -> Mapping[str, Term]:
        """The variables that have a term to themselves, in a fit with nothing unusual."""
        model, coding = self.model, self.model.coding
        ordinary = model.estimate.status == "converged" and model.estimate.alias_probe is None
        if not (ordinary and model.family.builtin and model.layout.free is None):
            return {}
        if not isinstance(coding, TableCoding):
            return {name: Term(columns) for name, columns in coding.terms.items()}
        encoder, part_at, found = coding.encoder, self._part_at, {}
        side, users = encoder.model.sides[0], dict[str, list[Any]]()
        for term in (*side.terms, side.offsets):
            for name in (name for factor in term for name in factor.columns):
                users.setdefault(name, []).append(term)
        for name, (term, *others) in users.items():
            if others or len(term) > 1 or term is side.offsets or term[0].subject != name:
                continue
            columns, levels = encoder.terms[term[0].label], coding.levels(name)
            if term[0].source is None and term[0].label not in encoder.levels:
                found[name] = Term(columns, levels)
            elif (
                len(term[0].columns) == 1
                and columns
                and encoder.levels.get(term[0].label) == levels
            ):
                found[name] = Term(columns, levels, getattr(part_at[columns[0]], "contrast", None))
        return found

    @cached_property
    def _part_at(self) -> Mapping[int, Part]:
        """The design's parts, by their first columns."""
        parts = self.rows.design.parts
        return dict(zip(accumulate(map(width, parts), initial=0), parts, strict=False))

    def holds(self, name: str, column: Any) -> bool:
        """Whether a table's column is plainly what the design has for its variable."""
        if (term := self.terms.get(name)) is None:
            return False
        part = self._part_at.get(term.columns[0])
        fitted: Any = part.codes if isinstance(part, Coded) else part
        if not isinstance(column, np.ndarray):
            column = (
                column.codes if column.levels == term.levels else column.codes_among(term.levels)
            )
        elif isinstance(part, Coded):
            fitted = np.array(term.levels)[fitted]
        return column is fitted or np.array_equal(column, fitted)

    def averages(self, names: Sequence[str], keys: Sequence[Sequence[Any]]) -> list[Average] | None:
        """The average prediction for each key, which has a value for each of these variables."""
        if not all(name in self.terms for name in names):
            return None
        terms = [self.terms[name] for name in names]
        encoded: list[Any] = [
            term.encode([key[at] for key in keys]) for at, term in enumerate(terms)
        ]
        if any(one is None for one in encoded):
            return None
        model, estimate = self.model, self.model.estimate
        columns, x = [j for term in terms for j in term.columns], np.concatenate(encoded, axis=1)
        others = estimate.finite.copy()
        others[:, columns] = 0.0
        rest = replace(model, estimate=replace(estimate, finite=others)).eta(self.rows)
        shifts = np.zeros((len(rest), len(keys)))
        shifts[estimate.fitted] = estimate.finite[:, columns] @ x.T

        sums = _interpolated(partial(self._shifted, rest), shifts)
        slopes = sums[:, :, 1:].reshape(*sums.shape[:2], len(estimate.fitted), -1)
        gradient = slopes[..., 1:].copy()
        gradient[..., columns] = slopes[..., :1] * x[:, None, None]
        return list(map(Average, sums[:, :, 0], gradient.reshape(*sums.shape[:2], -1)))

    def _shifted(self, eta: Floats, shifts: Floats) -> Floats:
        """For each shift and mean: its average, and then for each predictor its `_with_columns`."""
        step, found = max(1, BATCH_ENTRIES // (eta.size * len(eta))), []
        for first in range(0, shifts.shape[1], step):
            some = shifts[:, first : first + step]
            moved = (eta[:, None] + some[:, :, None]).reshape(len(eta), -1)
            means = self.model.mean(moved).reshape(len(eta), -1, eta.shape[1])
            slopes = self._jacobian(moved).reshape(len(eta), -1, *means.shape[1:])
            sums = self._with_columns(slopes).transpose(2, 0, 1, 3)
            both = self._average(means).T[..., None], sums.reshape(*sums.shape[:2], -1)
            found.append(np.concatenate(both, axis=2))
        return np.concatenate(found)

    def slope(self, name: str) -> Average | None:
        """The average slope of a number, unless it may be a constant or only ever 0 or 1."""
        term = self.terms.get(name)
        if term is None or term.levels or not self._is_continuous[column := term.columns[0]]:
            return None
        coef, slopes = self.model.estimate.finite[:, column], self._average_jacobian
        if len(self._eta) == 1:  # Every variable then moves η in the same direction.
            gradient = coef * self._only_bend
        else:
            size = np.abs(coef).max() or 1.0
            gradient = size * self._bend(coef / size)
        gradient[:, :, column] += slopes
        return Average(slopes @ coef, gradient.reshape(len(slopes), -1))

    @cached_property
    def _is_continuous(self) -> Any:
        (mean,), (square,) = self.rows.design.moments(self.shares[None])
        return np.minimum(square - mean**2, np.abs(square - mean)) > CONSTANT * square

    @cached_property
    def _eta(self) -> Floats:
        return self.model.eta(self.rows)

    @cached_property
    def _average_jacobian(self) -> Floats:
        return self._average(self._jacobian(self._eta))

    @cached_property
    def _only_bend(self) -> Floats:
        return self._bend(np.ones(1))

    def _bend(self, direction: Floats) -> Floats:
        """How the gradient (means, fitted, columns) changes as the fitted predictors move."""
        eta, (low, high) = self._eta, self.model.family.eta_range
        size = np.abs(eta).max(axis=0)
        size = np.maximum(size, SMALLEST_SIZE * self._average(size) or 1.0)
        step = STEP * np.minimum(size, np.minimum(eta[0] - low, high - eta[0]))
        move = np.zeros(eta.shape)
        move[self.model.estimate.fitted] = direction[:, None] * step
        change = (self._jacobian(eta + move) - self._jacobian(eta - move)) / (2 * step)
        return self._times_columns(change)

    def _jacobian(self, eta: Floats) -> Floats:
        jacobian = self.model.mean_jacobian(eta)
        return jacobian if len(eta) == 1 else jacobian[:, self.model.estimate.fitted]

    def _counted(self, values: Floats) -> Floats:
        """Values (..., rows), with 0 for a row without a share, which may hold anything."""
        return values if self._counts is None else np.where(self._counts, values, 0.0)

    @cached_property
    def _counts(self) -> Mask | None:
        return None if np.count_nonzero(self.shares) == len(self.shares) else self.shares > 0

    def _average(self, values: Floats) -> Floats:
        return np.einsum("...i,i->...", self._counted(values), self.shares)

    def _times_columns(self, values: Floats) -> Floats:
        """The averages (..., columns) of values (..., rows) times each column."""
        flat = (self._counted(values) * self.shares).reshape(-1, len(self.shares))
        return self.rows.design.transposed_times(flat).reshape(*values.shape[:-1], -1)

    def _with_columns(self, values: Floats) -> Floats:
        """The same (..., 1 + columns), after the average of the values alone."""
        both = self._average(values)[..., None], self._times_columns(values)
        return np.concatenate(both, axis=-1)


def _interpolated(shifted: Callable[[Floats], Floats], shifts: Floats) -> Floats:
    """`shifted(shifts)`, from a Chebyshev series if that needs far fewer of them.

    With one predictor the averages are smooth functions of one number, however many levels there
    are. Past the edge of a link's range they are not, and the series then fails to converge.
    """
    for count in NODES if len(shifts) == 1 else ():
        if 2 * count > shifts.shape[1] or not (half := np.ptp(shifts) / 2) > 0:
            break
        middle = shifts.min() + half
        nodes = chebyshev.chebpts2(count)
        values = shifted(middle + half * nodes[None])[:, 0]
        series = np.linalg.solve(chebyshev.chebvander(nodes, count - 1), values)
        size = np.abs(values).max(axis=0)
        size[:2] = np.abs(values[:, :2]).min(axis=0)  # A small mean or slope must keep its digits.
        if (np.abs(series[-3:]) <= INTERPOLATED * size).all():
            return (chebyshev.chebvander((shifts[0] - middle) / half, count - 1) @ series)[:, None]
    return shifted(shifts)
