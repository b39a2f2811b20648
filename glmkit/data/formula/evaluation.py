"""Evaluate a formula's expressions on columns, and decide which rows are complete."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from glmkit.aliases import Mask
from glmkit.data.formula.expressions import Expression
from glmkit.data.formula.functions import Factor
from glmkit.data.formula.labels import Labels, refuse_disguised, warn_of_lookalikes
from glmkit.data.formula.running import NotYetLearnt, Run, Scope
from glmkit.data.formula.table import Column, as_column, find_gaps, kind_of, refuse_infinite, spread
from glmkit.errors import InputError, row_name, warn

# A term is tried on three sets of this many rows, to see whether it depends on the other rows.
_TRIAL_ROWS = 32
_TRIAL_TOLERANCE = 1e-9  # Far above rounding, and far below the change in a mean or a rank.


@dataclass(frozen=True)
class Numbers:
    """A numeric value: one column, or a basis whose columns are named by `fields`."""

    values: Any  # (rows,) without fields, else (rows, fields)
    fields: tuple[str, ...] | None = None
    spans_intercept: bool = False  # The columns add up to one, so the first may be left out.
    is_boolean: bool = False


Value: TypeAlias = Numbers | Factor


class NoCompleteRowError(InputError):
    """That is a fault in all the training rows, and nothing unusual in a batch of them."""


@dataclass(frozen=True)
class Undefined:
    """The rows in which the formula itself makes a NaN."""

    count: int
    first: str

    def __add__(self, later: "Undefined") -> "Undefined":
        return Undefined(self.count + later.count, self.first)


def warn_of_undefined(undefined: Mapping[str, Undefined], rows: int) -> None:
    for label, found in undefined.items():
        warn(
            f"{label} is undefined (NaN) in {found.count} of {rows} rows, first in {found.first}. "
            "They count as missing"
        )


def evaluate(
    expressions: Sequence[Expression],
    columns: Mapping[str, Column],
    kept: Mask | None,
    scope: Scope,
) -> tuple[dict[Expression, Value], Mask | None]:
    """Return each expression's value in every row, and `kept` less the incomplete rows.

    As in R, a transform learns from all the rows in which its own columns are present.
    """
    gaps = {name: gap for name, one in columns.items() if (gap := find_gaps(one)) is not None}
    for gap in gaps.values():
        kept = without(kept, gap)
    for name in gaps:
        refuse_infinite(f"column {name!r}", columns[name], kept)
    if scope.rows != "new" and kept is not None and not kept.any():
        counts = ", ".join(f"{name!r} in {gap.sum()}" for name, gap in gaps.items() if gap.any())
        raise NoCompleteRowError(f"no row is complete. Of {len(kept)} rows, missing are: {counts}")
    values, computed = {}, []
    for expression in expressions:
        if expression.source is None:
            column = columns[expression.label]
            values[expression] = _as_value(expression, column, columns, scope)
        else:
            values[expression] = _compute(expression, columns, gaps, scope)
            computed.append(expression)
    suspect = []
    for expression in computed:
        if (gap := find_gaps(content(values[expression]))) is not None:
            if len(rows := np.flatnonzero(gap if kept is None else gap & kept)):
                scope.undefined[expression.label] = Undefined(len(rows), row_name(rows[0]))
            kept = without(kept, gap)
            suspect.append(expression)
    for expression in suspect:
        refuse_infinite(expression.label, content(values[expression]), kept)
    if kept is not None:
        warn_of_undefined(scope.undefined, len(kept))
        if scope.rows != "new" and not kept.any():
            raise NoCompleteRowError(
                "no row is complete: the formula is undefined in all that have data"
            )
    return values, kept


def without(kept: Mask | None, dropped: Mask | None) -> Mask | None:
    """Remove rows from a mask, in which None stands for all rows."""
    if dropped is None or not dropped.any():
        return kept
    return ~dropped if kept is None else kept & ~dropped


def restrict(value: Value, kept: Mask | None) -> Value:
    """Return a value over the kept rows."""
    return value if kept is None else _with_content(value, content(value)[kept])


def content(value: Value) -> Column:
    return value.labels if isinstance(value, Factor) else value.values


def _with_content(value: Value, content: Any) -> Value:
    if isinstance(value, Factor):
        return replace(value, labels=content)
    return replace(value, values=content)


def _compute(
    expression: Expression, columns: Mapping[str, Column], gaps: Mapping[str, Mask], scope: Scope
) -> Value:
    """Run the code on the rows that have its inputs, so that NaN > 0 never passes for False."""
    if not expression.columns:
        raise InputError(f"{expression.label} uses no column of the data")
    present = None
    for name in expression.columns:
        present = without(present, gaps.get(name))
    inputs = [columns[n] if present is None else columns[n][present] for n in expression.columns]
    try:
        result = Run(expression, inputs, present, scope).result()
        value = _as_value(expression, result, columns, scope)
    except (InputError, Warning, NotYetLearnt):
        raise
    except Exception as error:
        _refuse_disguised_inputs(expression, columns)
        kinds = ", ".join(f"{n!r} is a {kind_of(columns[n])}" for n in expression.columns)
        reason = "combine tests as (x > 0) & (x < 1)" if "truth value" in str(error) else error
        raise InputError(f"cannot evaluate {expression.label}, where {kinds}: {reason}") from error
    if len(content(value)) != len(inputs[0]):
        raise InputError(
            f"{expression.label} gives {len(content(value))} values for {len(inputs[0])} rows"
        )
    return value if present is None else _with_content(value, spread(content(value), present))


def depends_on_other_rows(
    expression: Expression, columns: Mapping[str, Column], value: Value, scope: Scope
) -> bool:
    """Whether some of the training rows, taken alone, get other values: a rank or a lag would."""
    count, span = len(content(value)), 2 * _TRIAL_ROWS
    spread_out = slice(1, None, max(count // _TRIAL_ROWS, 2))  # Sorted rows may tie at either end.
    for rows in (slice(0, span, 2), slice(max(count - span, 0) + 1, None, 2), spread_out):
        some = {name: columns[name][rows] for name in expression.columns}
        if len(expected := content(value)[rows]) and differs(expression, some, expected, scope):
            return True
    return False


def differs(
    expression: Expression, columns: Mapping[str, Column], expected: Column, scope: Scope
) -> bool:
    """Whether complete rows, taken by themselves, get other values than those expected."""
    try:
        got = content(_compute(expression, columns, {}, replace(scope, rows="new")))
    except InputError:
        return True
    if isinstance(expected, Labels) and isinstance(got, Labels):
        return not np.array_equal(got.codes_among(expected.levels), expected.codes)
    return np.shape(got) != np.shape(expected) or not np.allclose(
        got, expected, _TRIAL_TOLERANCE, _TRIAL_TOLERANCE * np.abs(expected).max()
    )


def _refuse_disguised_inputs(expression: Expression, columns: Mapping[str, Column]) -> None:
    for name in expression.columns:
        if isinstance(column := columns[name], Labels):
            refuse_disguised(name, column)


def _as_value(
    expression: Expression, result: Any, columns: Mapping[str, Column], scope: Scope
) -> Value:
    if isinstance(result, Factor):
        return result
    if isinstance(result, dict | pd.DataFrame) or len(getattr(result, "shape", ())) == 2:
        return _as_basis(result)
    column = result if expression.source is None else as_column(expression.label, result)
    if kind_of(column) == "date":
        name = expression.label
        raise InputError(
            f"{name!r} holds dates or durations. Turn them into numbers (days since a start, "
            "say), or wrap them in C() to give each its own level"
        )
    if not isinstance(column, Labels):
        return Numbers(column if column.dtype.kind == "f" else column.astype(np.float64))
    if column.is_boolean:
        return Numbers(np.array([0.0, 1.0, np.nan]).take(column.codes), is_boolean=True)
    if scope.learning and not expression.unlisted:
        _refuse_disguised_inputs(expression, columns)
        warn_of_lookalikes(expression.label, column)
    return Factor(column)


def _as_basis(result: Any) -> Numbers:
    metadata = getattr(result, "__formulaic_metadata__", None)
    if isinstance(result, dict | pd.DataFrame):
        fields = list(result)
        values = np.array([result[field] for field in fields], dtype=np.float64).T
    else:
        values = np.asarray(result, dtype=np.float64)
        fields = list(getattr(metadata, "column_names", None) or range(values.shape[1]))
    if not fields:
        raise ValueError("it has no columns")
    return Numbers(values, tuple(map(str, fields)), getattr(metadata, "spans_intercept", False))
