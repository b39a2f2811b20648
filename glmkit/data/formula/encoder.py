"""A learnt formula, and the rows that it encodes."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import ModuleType
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from glmkit.aliases import Floats, Mask
from glmkit.data.columns import Part
from glmkit.data.formula.evaluation import Numbers, Value, evaluate, restrict, without
from glmkit.data.formula.expressions import Expression
from glmkit.data.formula.functions import Factor
from glmkit.data.formula.labels import MISSING, Labels, Level
from glmkit.data.formula.parsing import Model, Side, columns_of
from glmkit.data.formula.running import Scope
from glmkit.data.formula.table import Column, Table, open_table
from glmkit.data.formula.terms import Layout, build, reference_code
from glmkit.data.formula.variables import Variable
from glmkit.errors import InputError, listing, row_name

Unseen: TypeAlias = Literal["error", "nan", "reference"]


@dataclass(frozen=True, eq=False)
class Encoded:
    """The complete rows of a table, ready for a design. No part holds the intercept."""

    parts: list[Part]
    second_parts: list[Part]
    rows: int
    kept: Mask | None  # Over the input rows; None when all are kept.
    index: pd.Index | None  # Of the input rows, kept or not.
    offset: Floats | None  # The offset() terms plus the offset extra.
    second_offset: Floats | None
    columns: Mapping[str, Column]  # The variables in the kept rows, which `encode` accepts.
    extras: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    response: Floats | Labels | None = None


class Context(dict[str, Any]):
    """The caller's names that a formula uses. Modules pickle by name."""

    def __reduce__(self) -> tuple[Any, ...]:
        modules = {name: one.__name__ for name, one in self.items() if isinstance(one, ModuleType)}
        return _with_modules, ({n: one for n, one in self.items() if n not in modules}, modules)


def _with_modules(values: dict[str, Any], modules: dict[str, str]) -> Context:
    return Context(values | {name: importlib.import_module(one) for name, one in modules.items()})


@dataclass(frozen=True, eq=False)
class Encoder:
    """All that a formula learnt from its training rows, and none of the rows."""

    model: Model
    layouts: tuple[Layout, ...]  # One for each side of the model.
    variables: Mapping[str, Variable]  # The columns that `encode` reads.
    levels: Mapping[str, tuple[Level, ...]]  # By the label of each factor.
    memory: dict[str, dict[str, Any]]  # By the text of each call that learns from data.
    context: Context
    extra_names: Mapping[str, str | None]  # Each extra's column, or None if it was an array.
    not_rowwise: tuple[str, ...]  # Factors whose value in one row depends on the other rows.

    @property
    def formula(self) -> str:
        return self.model.formula

    @property
    def second(self) -> str | None:
        return self.model.second

    @property
    def response_name(self) -> str:
        return self.model.response.label

    @property
    def names(self) -> tuple[str, ...]:
        return self.layouts[0].names

    @property
    def terms(self) -> Mapping[str, tuple[int, ...]]:
        """The positions in `names` of each term's columns. The intercept is not a term."""
        return self.layouts[0].terms

    @property
    def has_intercept(self) -> bool:
        return self.model.sides[0].intercept

    @property
    def second_names(self) -> tuple[str, ...]:
        return () if self.second is None else self.layouts[1].names

    @property
    def second_terms(self) -> Mapping[str, tuple[int, ...]]:
        return {} if self.second is None else self.layouts[1].terms

    @property
    def needs_offset(self) -> bool:
        """Whether the offset was an array, which `encode` cannot apply to new rows."""
        return self.extra_names.get("offset", "") is None

    @cached_property
    def predictors(self) -> tuple[str, ...]:
        """The variables that appear in a term, and not only in an offset."""
        return columns_of([factor for side in self.model.sides for factor in side.factors])

    def encode(self, new: Any, *, unseen: Unseen = "error") -> Encoded:
        """Encode new rows exactly as the training rows were.

        Parameters
        ----------
        new : table
            It needs the columns in `variables`. In a dict, a single value is a constant column.
        unseen : {"error", "nan", "reference"}
            A row with a level that the fit never saw is an error, incomplete, or given the
            reference level.
        """
        if unseen not in ("error", "nan", "reference"):
            raise InputError(f"unseen must be 'error', 'nan' or 'reference', not {unseen!r}")
        for label in self.not_rowwise:
            raise InputError(
                f"{label} depends on the other rows of the table, so it has no value for new "
                "rows. Compute it as a column before fitting"
            )
        table = open_table(new)
        with np.errstate(all="ignore"):
            read = table.read(self.variables)
            columns = {name: self.variables[name].conform(name, read[name]) for name in read}
            scope = Scope(self.context, self.memory, "new")
            values, kept = self.matched(
                *evaluate(self.model.expressions, columns, None, scope), unseen
            )
            encoded, layouts = assemble(self.model, table, columns, values, kept)
        if layouts != self.layouts:
            raise InputError(f"{self.formula!r} gives other columns than it did in the fit")
        return encoded

    def matched(
        self, values: Mapping[Expression, Value], kept: Mask | None, unseen: Unseen = "error"
    ) -> tuple[dict[Expression, Value], Mask | None]:
        """The values in the kept rows, with each factor in the levels of the fit."""
        values = dict(values)
        for expression, value in values.items():
            if isinstance(value, Factor) != (expression.label in self.levels):
                raise InputError(f"{expression.label} is not of the kind it was in the fit")
            if isinstance(value, Factor):
                levels = self.levels[expression.label]
                values[expression], kept = match_levels(expression, value, levels, kept, unseen)
        return {expression: restrict(value, kept) for expression, value in values.items()}, kept

    def to_dict(self) -> dict[str, Any]:
        """Return the encoder as plain JSON values."""
        from glmkit.data.formula.storage import to_dict

        return to_dict(self)

    @staticmethod
    def from_dict(
        state: Mapping[str, Any], *, trusted: bool = False, context: Mapping[str, Any] | None = None
    ) -> "Encoder":
        """Rebuild an encoder, without evaluating any of its formula.

        A formula that goes beyond the exact list of functions is refused unless `trusted`. The
        caller's own functions are never stored, and must be in `context` again.
        """
        from glmkit.data.formula.storage import from_dict

        return from_dict(state, trusted, context or {})


def match_levels(
    expression: Expression,
    factor: Factor,
    levels: tuple[Level, ...],
    kept: Mask | None,
    unseen: Unseen,
) -> tuple[Factor, Mask | None]:
    """Recode a factor to the given levels, and deal with the kept rows that have another."""
    codes = factor.labels.codes_among(levels)
    matched = replace(factor, labels=Labels(codes, levels, factor.labels.ordered))
    unknown = codes == MISSING if kept is None else (codes == MISSING) & kept
    if not unknown.any():
        return matched, kept
    if unseen == "nan":
        return matched, without(kept, unknown)
    if unseen == "reference":
        codes = np.where(unknown, np.int32(reference_code(expression.label, matched)), codes)
        return replace(matched, labels=replace(matched.labels, codes=codes)), kept
    row = int(np.argmax(unknown))
    what = expression.label if expression.subject is None else f"column {expression.subject!r}"
    advice = ". To predict anyway, pass unseen='nan' or unseen='reference'"
    raise InputError(
        f"{what} has the level {factor.labels.levels[factor.labels.codes[row]]!r} in "
        f"{row_name(row)}, "
        f"which is not among the model's levels: {listing(levels)}"
        + (advice if factor.levels is None else "")
    )


def assemble(
    model: Model,
    table: Table,
    columns: Mapping[str, Column],
    values: Mapping[Expression, Value],
    kept: Mask | None,
) -> tuple[Encoded, tuple[Layout, ...]]:
    """Build each side from `values`, which are already restricted to the kept rows."""
    parts, layouts = zip(*(build(side, values) for side in model.sides), strict=True)
    offsets = [_offset(side, values) for side in model.sides]
    encoded = Encoded(
        parts=parts[0],
        second_parts=parts[1] if len(parts) > 1 else [],
        rows=table.rows if kept is None else int(np.count_nonzero(kept)),
        kept=kept,
        index=table.index,
        offset=offsets[0],
        second_offset=offsets[1] if len(offsets) > 1 else None,
        columns=columns if kept is None else {name: one[kept] for name, one in columns.items()},
    )
    return encoded, layouts


def _offset(side: Side, values: Mapping[Expression, Value]) -> Floats | None:
    total = None
    for expression in side.offsets:
        value = values[expression]
        if not isinstance(value, Numbers) or value.fields is not None:
            raise InputError(f"the offset {expression.label!r} must be one column of numbers")
        total = np.asarray(value.values, np.float64) if total is None else total + value.values
    return total
