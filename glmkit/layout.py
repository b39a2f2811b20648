"""Which columns each linear predictor uses, and what its coefficients are called.

All predictors share one design. A second predictor's columns follow the formula's own, and cuts
are coefficients of a last column of ones. The solver's *flat* coefficients are a value for each
fitted predictor and column; the *reported* ones are those that the predictor does use.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glmkit.aliases import Floats, Indices, Mask
from glmkit.caching import cached_property
from glmkit.data.coding import Coding, Rows, SecondMatrix, TableCoding, outermost
from glmkit.data.design import Design
from glmkit.errors import InputError, unknown
from glmkit.families import Family
from glmkit.families.shape import is_paired

SECOND = "dispersion:"


class _Side(NamedTuple):
    """A second predictor's columns, its terms' columns, and the terms outside any interaction."""

    intercept: bool
    names: Sequence[str]
    terms: Mapping[str, tuple[int, ...]]
    outermost: Sequence[str]


@dataclass(eq=False)
class Layout:
    """The coefficients of a family's predictors, for one coding of the rows."""

    family: Family
    coding: Coding
    classes: tuple[Any, ...] | None  # the labels, where the response has them
    fitted: NDArray[np.int64]  # the predictors that have coefficients
    second: SecondMatrix | None = None

    @property
    def _has_cuts(self) -> bool:
        return self.family.response == "ordered"

    @property
    def _lead(self) -> int:
        """The columns before the coding's. Cuts are solved for with the help of an intercept."""
        return int(self._has_cuts and not self.coding.intercept)

    @cached_property
    def _second(self) -> _Side:
        if not is_paired(self.family):
            return _Side(False, (), {}, ())
        if isinstance(self.coding, TableCoding) and (encoder := self.coding.encoder).second:
            terms, side = encoder.second_terms, encoder.model.sides[1]
            return _Side(side.intercept, encoder.second_names, terms, outermost(terms, side.terms))
        given = self.second or SecondMatrix((), True)
        names = ("Intercept",) * given.intercept + given.columns
        terms = {name: (given.intercept + j,) for j, name in enumerate(given.columns)}
        return _Side(given.intercept, names, terms, given.columns)

    @cached_property
    def free(self) -> Mask | None:
        """The columns that each fitted predictor uses, or None if all use them all."""
        if not (self._has_cuts or is_paired(self.family)):
            return None
        first = self._lead + self.coding.width
        free = np.zeros((len(self.fitted), first + self._has_cuts + len(self._second.names)), bool)
        free[0, int(self._has_cuts) : first] = free[1:, first:] = True
        return free

    @property
    def columns(self) -> int:
        return self.coding.width if self.free is None else self.free.shape[1]

    @cached_property
    def places(self) -> Indices:
        """Where each reported coefficient is among the flat ones."""
        if self.free is None:
            return np.arange(len(self.fitted) * self.columns)
        return np.flatnonzero(self.free)

    def reported(self, flat: Floats) -> Floats:
        """Values (flat coefficients, ...) for the reported coefficients."""
        return flat if self.free is None else flat[self.places]

    @property
    def predictor_names(self) -> tuple[Any, ...] | None:
        """The class of each predictor, where each has its own coefficient for every column."""
        if self.classes is None or self.family.response != "classes":
            return None
        return tuple(self.classes[k] for k in self.fitted)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names of the reported coefficients."""
        own = self.coding.names
        if self.predictor_names is not None:
            return tuple(f"{k}:{name}" for k in self.predictor_names for name in own)
        if self._has_cuts:
            cuts = (f"cut:{low}|{high}" for low, high in pairwise(self.classes or ()))
            return (*own[self.coding.intercept :], *cuts)
        return (*own, *(SECOND + name for name in self._second.names))

    @cached_property
    def terms(self) -> Mapping[str, Sequence[int]]:
        """Each term's columns."""
        sides = ("", self._lead, self.coding.terms), (SECOND, self.coding.width, self._second.terms)
        return {
            prefix + name: [start + j for j in columns]
            for prefix, start, terms in sides
            for name, columns in terms.items()
        }

    @property
    def outermost_terms(self) -> Sequence[str]:
        return [*self.coding.outermost_terms, *(SECOND + name for name in self._second.outermost)]

    def positions(self, name: str) -> Indices:
        """Where a term's coefficients are among the reported ones, or one by its own name."""
        if name in self.terms:
            return np.flatnonzero(np.isin(self.places % self.columns, self.terms[name]))
        if name not in self.names:
            raise unknown("term or coefficient", name, [*self.terms, *self.names])
        return np.array([self.names.index(name)])

    def require_distinct_names(self) -> None:
        for name, count in Counter(self.names).most_common(1):
            if count > 1:
                raise InputError(f"two coefficients would be called {name!r}: rename a column")

    def join(self, rows: Rows) -> Rows:
        """Encoded rows with the design that all predictors share, and an offset for each."""
        if self.free is None:
            return rows
        count, offset = rows.design.rows, None
        design = Design.of(rows.design.parts, count, True) if self._lead else rows.design
        ones = self._has_cuts or self._second.intercept
        design = design.beside(Design.of(rows.second, count, ones))
        if rows.offset is not None and rows.offset.ndim > 1:
            raise InputError(f"offset must have one value a row, not shape {rows.offset.shape}")
        for k, given in enumerate((rows.offset, rows.second_offset)):
            if given is not None:
                offset = np.zeros((count, len(self.fitted))) if offset is None else offset
                offset[:, k] = given
        return replace(rows, design=design, offset=offset)
