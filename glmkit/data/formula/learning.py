"""Learn a formula's levels and transforms from training rows, and encode those rows."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from glmkit.aliases import Floats, Mask
from glmkit.data.columns import GROUPINGS
from glmkit.data.formula.encoder import Context, Encoded, Encoder, assemble, match_levels
from glmkit.data.formula.evaluation import (
    NoCompleteRowError,
    Value,
    depends_on_other_rows,
    evaluate,
    restrict,
    without,
)
from glmkit.data.formula.expressions import Expression
from glmkit.data.formula.functions import Factor
from glmkit.data.formula.labels import BOOLEAN, Labels, as_keys, refuse_disguised
from glmkit.data.formula.parsing import Model, columns_of, main_effects, parse, with_offset
from glmkit.data.formula.running import KNOWN_NAMES, Scope
from glmkit.data.formula.table import (
    Column,
    Table,
    find_gaps,
    kind_of,
    no_such_column,
    open_table,
    refuse_infinite,
)
from glmkit.data.formula.terms import Layout
from glmkit.data.formula.variables import describe
from glmkit.data.sources import Attached
from glmkit.errors import InputError

_NO_EXTRAS: Mapping[str, Any] = MappingProxyType({})
_FROM_R = {
    "factor": "C(x)",
    "relevel": "C(x, Treatment('level'))",
    "ifelse": "np.where(test, yes, no)",
    "c": "a list, such as [1, 2]",
    "pmin": "np.minimum",
    "pmax": "np.maximum",
    "TRUE": "True",
    "FALSE": "False",
}
# A list in `context` this long, with a value for each row, is data and not a list of knots.
_LONGEST_CONSTANT = 20


def learn(
    formula: str,
    data: Any,
    *,
    extras: Mapping[str, Any] = _NO_EXTRAS,
    second: str | None = None,
    context: Mapping[str, Any] | None = None,
) -> tuple[Encoder, Encoded]:
    """Learn a formula from a table, and encode the table's complete rows.

    Parameters
    ----------
    formula : str
        Such as ``"claims ~ age + region + offset(log(years))"``.
    data : table
        A pandas, polars or Arrow table, or a dict of columns.
    extras : mapping
        Further values for each row (weights, offset, cluster...), as column names or arrays.
    second : str, optional
        A one-sided formula for a second predictor, on the same rows.
    context : mapping, optional
        The caller's own functions and constants.

    Examples
    --------
    >>> data = {"y": [1, 0, 2, None], "g": ["a", "b", "b", "c"]}
    >>> encoder, encoded = learn("y ~ g", data)
    >>> encoder.names, encoded.rows
    (('Intercept', 'g[T.b]'), 3)
    """
    table = open_table(data)
    return learn_model(parsed(formula, second, table.names, extras), table, extras, context or {})


def parsed(
    formula: str, second: str | None, names: tuple[str, ...], extras: Mapping[str, Any]
) -> Model:
    """A formula over a table with these columns."""
    if not isinstance(formula, str) or not isinstance(second, str | None):
        raise InputError("a formula must be text, such as 'y ~ x'")
    model = parse(formula, second, names, named(extras))
    require_columns(model.mentioned, names)
    return model


def require_columns(wanted: Sequence[str], names: Sequence[str]) -> None:
    if unknown := set(wanted).difference(names):
        raise no_such_column(min(unknown, key=wanted.index), names)


def learn_frame(
    X: Any, y: Any, *, intercept: bool = True, extras: Mapping[str, Any] = _NO_EXTRAS
) -> tuple[Encoder, Encoded]:
    """Like `learn`, with each column of X as a main effect under its own name.

    `y` is an array or a column name. Columns that `y` or an extra names are not predictors.
    """
    table = open_table(X)
    name = y
    if not isinstance(y, str):
        name = str(getattr(y, "name", None) or "y")
        while name in table.names:
            name += "_"
        column, fetch, last = table.beside("y", y), table.fetch, len(table.names)
        table = replace(
            table, names=(*table.names, name), fetch=lambda at: column if at == last else fetch(at)
        )
    return learn_model(frame_model(name, table.names, intercept, extras), table, extras, {})


def frame_model(y: str, names: Sequence[str], intercept: bool, extras: Mapping[str, Any]) -> Model:
    """The model of one column on all the others that no extra names."""
    taken = (y, *named(extras))
    return main_effects(y, [name for name in names if name not in taken], intercept)


def named(extras: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(given for given in extras.values() if isinstance(given, str))


def with_named_offset(model: Model, extras: Mapping[str, Any]) -> Model:
    return with_offset(model, _own_name(extras.get("offset")))


def _own_name(given: Any) -> str | None:
    return given if isinstance(given, str) and not isinstance(given, Attached) else None


def expressions_of(model: Model) -> tuple[Expression, ...]:
    """Everything that a fit evaluates, the response first."""
    return tuple(dict.fromkeys((model.response, *model.expressions)))


def learn_model(
    model: Model,
    table: Table,
    extras: Mapping[str, Any],
    context: Mapping[str, Any],
    memory: dict[str, dict[str, Any]] | None = None,
) -> tuple[Encoder, Encoded]:
    """`memory` holds what transforms have already learnt, from more rows than these."""
    extras = {name: given for name, given in extras.items() if given is not None}
    extra_names = {name: _own_name(one) for name, one in extras.items()}
    model = with_named_offset(model, extras)
    expressions = expressions_of(model)
    context = resolve(expressions, table.names, table.rows if memory is None else None, context)
    scope = Scope(context, memory or {}, "training")
    with np.errstate(all="ignore"):
        columns = table.read(columns_of(expressions))
        if table.rows == 0:
            raise InputError("the data has no rows")
        beside, kept = read_extras(extras, table)
        values, kept = evaluate(expressions, columns, kept, scope)
        values = {one: settle(one, value, kept) for one, value in values.items()}
        used = {name: columns[name] for name in columns_of(model.expressions)}
        encoded, layouts = assemble(model, table, used, values, kept)
        encoder = _remember(model, layouts, encoded.columns, values, scope, extra_names)
        return encoder, finish(encoded, encoder, values[model.response], beside)


def finish(
    encoded: Encoded,
    encoder: Encoder,
    response: Value,
    beside: Mapping[str, Column],
    in_batches: bool = False,
) -> Encoded:
    """Encoded training rows, with their response and extras."""
    kept, offset = encoded.kept, encoded.offset
    extras = {name: finish_extra(name, one, kept, in_batches) for name, one in beside.items()}
    if encoder.needs_offset:
        offset = extras["offset"] if offset is None else offset + extras["offset"]
    y = _response(encoder.model.response, response)
    return replace(encoded, offset=offset, extras=extras, response=y)


def _remember(
    model: Model,
    layouts: tuple[Layout, ...],
    columns: Mapping[str, Column],
    values: Mapping[Expression, Value],
    scope: Scope,
    extra_names: Mapping[str, str | None],
) -> Encoder:
    """Gather what prediction needs from the kept rows."""
    factors = {
        one: value.labels.levels
        for one in model.expressions
        if isinstance(value := values[one], Factor)
    }
    subjects = {one.subject: levels for one, levels in factors.items()}
    return Encoder(
        model=model,
        layouts=layouts,
        variables={name: describe(one, subjects.get(name)) for name, one in columns.items()},
        levels={one.label: levels for one, levels in factors.items()},
        memory=scope.memory,
        context=Context(_needed(scope.context, model.expressions)),
        extra_names=extra_names,
        not_rowwise=tuple(
            one.label
            for one in model.expressions
            if scope.is_opaque(one) and depends_on_other_rows(one, columns, values[one], scope)
        ),
    )


def _needed(context: Mapping[str, Any], expressions: Sequence[Expression]) -> dict[str, Any]:
    return {name: context[name] for one in expressions for name in one.names if name in context}


def resolve(
    expressions: Sequence[Expression],
    columns: Sequence[str],
    rows: int | None,
    context: Mapping[str, Any],
) -> dict[str, Any]:
    """Return the names that come from the caller."""
    found = {}
    for name in (name for expression in expressions for name in expression.names):
        if name in KNOWN_NAMES:
            if _replaces_ours(name, context):
                found[name] = context[name]
        elif name in context:
            found[name] = _constant(name, context[name], rows)
        elif name in _FROM_R:
            raise InputError(f"formulas have no {name!r}: write {_FROM_R[name]}")
        else:
            raise InputError(
                f"{no_such_column(name, columns)}. If {name} is your own function or "
                "constant, pass it in context="
            )
    return found


def _replaces_ours(name: str, context: Mapping[str, Any]) -> bool:
    """In a module's namespace only its own functions count, and not `from math import log`."""
    given = context.get(name)
    if not callable(given) or given is KNOWN_NAMES[name]:
        return False
    return "__name__" not in context or getattr(given, "__module__", None) == context["__name__"]


def _constant(name: str, value: Any, rows: int | None) -> Any:
    shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", None)
    if rows and isinstance(shape, tuple) and shape[:1] == (rows,) and rows > _LONGEST_CONSTANT:
        raise InputError(f"{name!r} has a value for each row, so make it a column of the data")
    return value.copy() if isinstance(value, np.ndarray | pd.Series | list | dict) else value


def read_extras(extras: Mapping[str, Any], table: Table) -> tuple[dict[str, Column], Mask | None]:
    columns, kept = {}, None
    for name, given in extras.items():
        if _are_names(given, table):
            raise InputError(f"{name} takes one column, not {given}: combine them into one")
        is_name = isinstance(given, str)
        values = np.full(table.rows, given) if isinstance(given, numbers.Real) else given
        column = table.read([given])[given] if is_name else table.beside(name, values)
        kept = without(kept, find_gaps(column))
        if kept is not None and not kept.any():
            raise NoCompleteRowError(f"no row is complete: {name} is missing in all that remain")
        numeric = column.is_numeric if isinstance(column, Labels) else kind_of(column) == "number"
        if name not in GROUPINGS and not numeric:
            if isinstance(column, Labels):
                refuse_disguised(given if is_name else name, column)
            raise InputError(f"{name} must be numbers, not text or dates")
        columns[name] = column
    return columns, kept


def _are_names(given: Any, table: Table) -> bool:
    misfits = isinstance(given, list | tuple) and 0 < len(given) != table.rows
    return misfits and all(isinstance(one, str) and one in table.names for one in given)


def finish_extra(
    name: str, column: Column, kept: Mask | None, in_batches: bool = False
) -> NDArray[Any]:
    if find_gaps(column) is not None:
        refuse_infinite(name, column, kept)
    column = column if kept is None else column[kept]
    if name in GROUPINGS:
        if in_batches:
            return as_keys(column)
        if isinstance(column, Labels):
            return column.without_unused().codes
        return pd.factorize(column, sort=True)[0].astype(np.int32)
    return np.asarray(column, dtype=np.float64)


def settle(expression: Expression, value: Value, kept: Mask | None) -> Value:
    """Restrict a value to the kept rows. A factor has their levels, or those the formula lists."""
    if isinstance(value, Factor) and value.levels is not None:
        return restrict(match_levels(expression, value, value.levels, kept, "error")[0], kept)
    value = restrict(value, kept)
    if isinstance(value, Factor) and (used := value.labels.without_unused()) is not value.labels:
        return replace(value, labels=used)
    return value


def _response(expression: Expression, value: Value) -> Floats | Labels:
    if isinstance(value, Factor):
        listed = value.levels is not None
        return replace(value.labels.without_unused(), ordered=True) if listed else value.labels
    if value.fields is not None:
        raise InputError(f"the response {expression.label} must be one column")
    if value.is_boolean:
        return Labels(value.values.astype(np.int32), BOOLEAN)
    return np.asarray(value.values, dtype=np.float64)
