"""How a model turns new rows into a design: as arrays, or through its formula."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from glmkit.aliases import Floats, Mask
from glmkit.caching import cached_property
from glmkit.data import arrays
from glmkit.data.columns import Part
from glmkit.data.design import Design
from glmkit.errors import InputError, unknown

if TYPE_CHECKING:
    from glmkit.data.formula import Encoded, Encoder
    from glmkit.data.formula.variables import Variable


@dataclass(eq=False, slots=True)
class Rows:
    """The complete rows of an input."""

    design: Design
    offset: Floats | None = None  # (rows,), or (rows, predictors)
    kept: Mask | None = None  # over the input's rows; None if all are kept
    index: Any = None  # the input's pandas index
    second: Sequence[Part] = ()  # a second predictor's columns, without its intercept
    second_offset: Floats | None = None

    @classmethod
    def of(cls, encoded: "Encoded", intercept: bool) -> "Rows":
        design = Design.of(encoded.parts, encoded.rows, intercept)
        return cls(
            design,
            encoded.offset,
            encoded.kept,
            encoded.index,
            encoded.second_parts,
            encoded.second_offset,
        )


@dataclass(frozen=True)
class SecondMatrix:
    """The columns of a second predictor that were given as a matrix, and not by a formula."""

    columns: tuple[str, ...]
    intercept: bool

    def attach(self, rows: Rows, values: Any) -> Rows:
        """The rows with a private copy of their part of such a matrix."""
        count = rows.design.rows if rows.kept is None else len(rows.kept)
        arrays.require_aligned({"dispersion": values}, rows.index)
        if arrays.is_table(values) and set(self.columns) <= set(arrays.column_names(values)):
            values = np.transpose([arrays.numbers("dispersion", values[n]) for n in self.columns])
        matrix = arrays.numbers("dispersion", values)
        matrix = matrix[:, None] if matrix.ndim == 1 else matrix
        if matrix.shape != (count, len(self.columns)):
            raise InputError(
                f"dispersion must have shape {(count, len(self.columns))}, not {matrix.shape}"
            )
        matrix = np.array(matrix if rows.kept is None else matrix[rows.kept], np.float64)
        rule = "must be finite and not missing"
        arrays.require("dispersion", np.isfinite(matrix), matrix, rule, rows.kept)
        return replace(rows, second=[matrix] if self.columns else [])


@dataclass(frozen=True)
class ArrayCoding:
    """A model fitted to an array, whose columns are called x0, x1, ..."""

    columns: int
    intercept: bool
    needs_offset: bool
    labelled = False
    response_name = "y"
    not_rowwise = ()

    @property
    def width(self) -> int:
        return self.intercept + self.columns

    @cached_property
    def names(self) -> tuple[str, ...]:
        return ("Intercept",) * self.intercept + tuple(f"x{j}" for j in range(self.columns))

    @cached_property
    def terms(self) -> Mapping[str, tuple[int, ...]]:
        return {name: (j,) for j, name in enumerate(self.names) if j >= self.intercept}

    @property
    def variables(self) -> Sequence[str]:
        return self.names[self.intercept :]

    outermost_terms = variables

    def levels(self, name: str) -> Sequence[Any]:
        return ()

    def values(self, X: Any, name: str) -> Floats:
        column = Design.of([X], len(X), intercept=False).narrowed(np.array([self._position(name)]))
        return column.times(np.ones((1, 1)))[0]

    def vary(self, X: Any, changes: Mapping[str, Any], offset: Floats | None) -> Rows:
        """The training rows, with some variables changed to a value or a value for each row."""
        design = Design.of([X], len(X), self.intercept)
        chosen = np.arange(design.columns)
        for name, given in changes.items():
            chosen[self.intercept + self._position(name)] = design.columns
            design = design.beside(Design.of([arrays.finite(name, given, len(X))], len(X), False))
        return Rows(design.select(chosen), offset)

    def _position(self, name: str) -> int:
        if name not in self.variables:
            raise unknown("variable", name, self.variables)
        return self.variables.index(name)

    def encode(self, new: Any, offset: Any = None, unseen: str = "error") -> Rows:
        X = arrays.matrix("X", new)
        if X.shape[1] != self.columns:
            hint = ". Pass a single row as [row]" if X.shape == (self.columns, 1) else ""
            raise InputError(
                f"X has shape {X.shape}, but the model has {self.columns} columns{hint}"
            )
        _check_offset(self.needs_offset, offset)
        offset = None if offset is None else arrays.finite("offset", offset, len(X), wide=True)
        return Rows(Design.of([X], len(X), self.intercept), offset)


@dataclass(frozen=True)
class TableCoding:
    """A model fitted to a table, with or without a formula."""

    encoder: "Encoder"
    labelled = True

    @property
    def intercept(self) -> bool:
        return self.encoder.has_intercept

    @property
    def names(self) -> tuple[str, ...]:
        return self.encoder.names

    @property
    def width(self) -> int:
        return len(self.names)

    @property
    def terms(self) -> Mapping[str, tuple[int, ...]]:
        return self.encoder.terms

    @property
    def response_name(self) -> str:
        return self.encoder.response_name

    @property
    def needs_offset(self) -> bool:
        return self.encoder.needs_offset

    @property
    def variables(self) -> Sequence[str]:
        return self.encoder.predictors

    @property
    def not_rowwise(self) -> Sequence[str]:
        """The factors whose value in one row depends on the other rows."""
        return self.encoder.not_rowwise

    @property
    def outermost_terms(self) -> Sequence[str]:
        """The terms that are not part of an interaction."""
        return outermost(self.terms, self.encoder.model.sides[0].terms)

    def levels(self, name: str) -> Sequence[Any]:
        return self._variable(name).levels

    def _variable(self, name: str) -> "Variable":
        if name not in self.encoder.variables:
            raise unknown("variable", name, self.encoder.variables)
        return self.encoder.variables[name]

    def values(self, columns: Any, name: str) -> Floats:
        if self._variable(name).kind == "date":
            raise InputError(
                f"{name} holds dates, which have no slope or quartiles: name the other variables, "
                "or give adjusted_predictions the dates to compare"
            )
        return arrays.numbers(name, columns[name]).astype(np.float64)

    def vary(self, columns: Any, changes: Mapping[str, Any], offset: Floats | None) -> Rows:
        """The training rows, with some variables changed to a value or a value for each row."""
        for name in changes:
            self._variable(name)
        # Single values take their length from another column, so one is kept under a spare name.
        spare = {"": next(iter(columns.values()))}
        return self.encode({**columns, **changes, **spare}, offset if self.needs_offset else None)

    def encode(self, new: Any, offset: Any = None, unseen: Any = "error") -> Rows:
        _check_offset(self.needs_offset, offset)
        rows = Rows.of(self.encoder.encode(new, unseen=unseen), self.intercept)
        if offset is None:
            return rows
        count = rows.design.rows if rows.kept is None else len(rows.kept)
        arrays.require_aligned({"offset": offset}, rows.index)
        given = arrays.one_per_row("offset", arrays.numbers("offset", offset), count)
        arrays.require("offset", ~np.isinf(given), given, "must be finite")
        given = given.astype(np.float64)[slice(None) if rows.kept is None else rows.kept]
        return replace(rows, offset=given + (0 if rows.offset is None else rows.offset))


Coding: TypeAlias = ArrayCoding | TableCoding


def outermost(terms: Iterable[str], factors: Iterable[Iterable[Any]]) -> list[str]:
    """The terms whose factors are not all part of another term."""
    sets = dict(zip(terms, map(set, factors), strict=True))
    return [term for term, own in sets.items() if not any(own < other for other in sets.values())]


def _check_offset(needed: bool, offset: Any) -> None:
    if needed and offset is None:
        raise InputError("the model was fitted with an offset array: pass offset= for the new rows")
    if offset is not None and not needed:
        raise InputError(
            "offset= is only for a model that was fitted with an offset array. "
            "An offset that was named at fitting is read from the new data"
        )
