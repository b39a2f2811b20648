"""Evaluate a formula's expressions on columns, and decide which rows are complete."""

import builtins
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from types import CodeType
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from glmkit.data.formula.expressions import Expression
from glmkit.data.formula.functions import FUNCTIONS, NAMESPACES, Factor
from glmkit.data.formula.labels import MISSING, Labels, refuse_disguised
from glmkit.data.formula.notices import warn
from glmkit.data.formula.table import Column, Mask, as_column, find_gaps, kind_of
from glmkit.errors import InputError

_PYTHON = ("bool", "float", "int", "len", "list", "max", "min", "range", "sorted", "str", "sum")
KNOWN_NAMES = {**{name: getattr(builtins, name) for name in _PYTHON}, **NAMESPACES, **FUNCTIONS}


@dataclass(frozen=True)
class Numbers:
    """A numeric value: one column, or a basis whose columns are named by `fields`."""

    values: Any  # (rows,) without fields, else (rows, fields)
    fields: tuple[str, ...] | None = None
    spans_intercept: bool = False  # The columns add up to one, so the first may be left out.
    is_boolean: bool = False


Value: TypeAlias = Numbers | Factor


@dataclass(frozen=True)
class Scope:
    """What expressions depend on, other than columns."""

    context: Mapping[str, Any]  # The caller's own functions and constants.
    memory: dict[str, dict[str, Any]]  # What each call learnt from the training rows.
    learning: bool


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
    if scope.learning and kept is not None and not kept.any():
        counts = ", ".join(f"{name!r} in {gap.sum()}" for name, gap in gaps.items() if gap.any())
        raise InputError(f"no row is complete. Of {len(kept)} rows, missing are: {counts}")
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
        if (gap := find_gaps(_content(values[expression]))) is not None:
            kept = _without_undefined(expression, gap, kept)
            suspect.append(expression)
    for expression in suspect:
        refuse_infinite(expression.label, _content(values[expression]), kept)
    return values, kept


def without(kept: Mask | None, dropped: Mask | None) -> Mask | None:
    """Remove rows from a mask, in which None stands for all rows."""
    if dropped is None or not dropped.any():
        return kept
    return ~dropped if kept is None else kept & ~dropped


def restrict(value: Value, kept: Mask | None) -> Value:
    """Return a value over the kept rows."""
    return value if kept is None else _with_content(value, _content(value)[kept])


def refuse_infinite(what: str, column: Column, kept: Mask | None) -> None:
    """Raise if a kept row is infinite."""
    if isinstance(column, Labels) or column.dtype.kind != "f":
        return
    for where in np.argwhere(np.isinf(column) if kept is None else (np.isinf(column).T & kept).T):
        raise InputError(f"{what} must be finite, but row {where[0]} is {column[tuple(where)]}")


def _content(value: Value) -> Column:
    return value.labels if isinstance(value, Factor) else value.values


def _with_content(value: Value, content: Any) -> Value:
    if isinstance(value, Factor):
        return replace(value, labels=content)
    return replace(value, values=content)


def _without_undefined(expression: Expression, gap: Mask, kept: Mask | None) -> Mask | None:
    rows = np.flatnonzero(gap if kept is None else gap & kept)
    if len(rows):
        warn(
            f"{expression.label} is undefined (NaN) in {len(rows)} of {len(gap)} rows, first in "
            f"row {rows[0]}. They count as missing"
        )
    return without(kept, gap)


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
        result = _Run(expression, inputs, present, scope).result()
        value = _as_value(expression, result, columns, scope)
    except (InputError, Warning):
        raise
    except Exception as error:
        _refuse_disguised_inputs(expression, columns)
        kinds = ", ".join(f"{n!r} is a {kind_of(columns[n])}" for n in expression.columns)
        raise InputError(f"cannot evaluate {expression.label}, where {kinds}: {error}") from error
    if len(_content(value)) != len(inputs[0]):
        raise InputError(
            f"{expression.label} gives {len(_content(value))} values for {len(inputs[0])} rows"
        )
    return value if present is None else _with_content(value, _spread(_content(value), present))


def _spread(content: Column, present: Mask) -> Column:
    """Put values back among the missing rows."""
    if isinstance(content, Labels):
        codes = np.full(len(present), MISSING, dtype=np.int32)
        codes[present] = content.codes
        return replace(content, codes=codes)
    values = np.full((len(present), *content.shape[1:]), np.nan)
    values[present] = content
    return values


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
        return Numbers(np.array([0.0, 1.0, np.nan])[column.codes], is_boolean=True)
    if scope.learning and not expression.unlisted:
        _refuse_disguised_inputs(expression, columns)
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


@lru_cache(maxsize=1024)
def _compile(source: str) -> CodeType:
    return compile(source, "<formula>", "eval")


def _as_number(value: Any) -> Any:
    return value.astype(np.float64) if getattr(value, "dtype", None) == np.bool_ else value


@dataclass(frozen=True)
class _Run:
    """The hooks that an expression's source calls."""

    expression: Expression
    inputs: Sequence[Column]
    present: Mask | None
    scope: Scope

    def result(self) -> Any:
        hooks = {
            "__builtins__": {"__import__": __import__},  # NumPy imports through its caller's frame.
            "_column": self.inputs.__getitem__,
            "_value": self.value,
            "_name": self.name,
            "_call": self.call,
            "_number": _as_number,
        }
        return eval(_compile(str(self.expression.source)), hooks)

    def name(self, name: str) -> Any:
        return self.scope.context[name] if name in self.scope.context else KNOWN_NAMES[name]

    def value(self, position: int) -> Any:
        """Listed functions get fast arrays; methods and the caller's functions get a Series."""
        column = self.inputs[position]
        values: Any
        if isinstance(column, Labels) and not column.is_numeric:
            values = pd.Categorical.from_codes(column.codes, column.levels, column.ordered)
        else:
            values = np.asarray(column, np.float64 if kind_of(column) == "number" else None).view()
            values.flags.writeable = False
        return pd.Series(values, copy=True) if self.expression.unlisted else values

    def call(self, text: str, function: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
        """Call a function, so that what it learns from the training rows holds for new ones."""
        memory = self.scope.memory
        if getattr(function, "__is_stateful_transform__", False):
            return self.transform(text, function, *args, **options)
        if text in memory:
            return memory[text]["summary"]
        if isinstance(function, np.ufunc):  # It would take the logarithm of a boolean in float16.
            args = tuple(map(_as_number, args))
        result = function(*args, **options)
        if self.scope.learning and self.is_summary(function, result):
            memory[text] = {"summary": result}
        return result

    def is_summary(self, function: Callable[..., Any], result: Any) -> bool:
        """A mean or a quantile belongs to the training rows, like the knots of a spline."""
        if isinstance(result, np.ndarray):
            return function in (np.quantile, np.percentile)
        return isinstance(result, np.number | float | int)

    def transform(
        self, text: str, function: Callable[..., Any], x: Any, /, *args: Any, **options: Any
    ) -> Any:
        if not self.scope.learning and text not in self.scope.memory:
            raise InputError(f"the stored model lacks what {text} learnt from the training rows")
        state = self.scope.memory.setdefault(text, {})
        if function in FUNCTIONS.values():
            x = _as_basis(x).values if isinstance(x, dict) else np.asarray(x, dtype=np.float64)
            if (gap := find_gaps(x)) is not None:
                spread = x if self.present is None else _spread(x, self.present)
                refuse_infinite(f"the argument of {text}", spread, None)
                if not state:  # One NaN would spoil the mean or the knots for every row.
                    function(x[~gap], *args, _state=state, **options)
        return function(x, *args, _state=state, **options)
