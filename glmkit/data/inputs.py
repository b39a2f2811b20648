"""Reads either form of a call, (X, y) or (formula, data), into one shape."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glmkit.data import arrays, response
from glmkit.data.coding import ArrayCoding, Coding, Rows, SecondMatrix, TableCoding
from glmkit.data.columns import GROUPINGS, Floats
from glmkit.data.design import Design
from glmkit.data.response import Categories
from glmkit.errors import InputError, outside_caller


@dataclass(frozen=True, eq=False)
class Inputs:
    """The complete rows of a call. Only the design and the variables share the caller's memory."""

    coding: Coding
    rows: Rows
    y: Floats | Categories
    extras: Mapping[str, NDArray[Any]]  # weights, frequency, trials, cluster, and an offset array
    variables: Any  # what `coding` encodes as these rows
    second: SecondMatrix | None = None


def read(
    X: Any,
    y: Any,
    data: Any,
    intercept: bool,
    extras: Mapping[str, Any],
    context: Mapping[str, Any] | None,
    dispersion: Any = None,
) -> Inputs:
    """`extras` are further values for each row; those that are None are left out."""
    if (y is None) == (data is None):
        raise InputError("pass either X and y, or a formula and its data")
    y = data if y is None else y
    extras = {name: value for name, value in extras.items() if value is not None}
    second = dispersion if isinstance(X, str) and isinstance(dispersion, str) else None
    if isinstance(X, str) or arrays.is_table(X):
        inputs = _read_table(X, y, intercept, extras, context, second)
    else:
        inputs = _read_arrays(X, y, intercept, extras)
    if not inputs.rows.design.columns:
        raise InputError("the model has no columns and no intercept, so there is nothing to fit")
    if dispersion is None or second is not None:
        return inputs
    return _with_second_matrix(inputs, dispersion, intercept)


def _with_second_matrix(inputs: Inputs, given: Any, intercept: bool) -> Inputs:
    if isinstance(given, str):
        if given.replace(" ", "") != "~1":
            raise InputError(
                f"dispersion={given!r} needs the model to be a formula too. "
                "With X and y, pass a matrix, or '~ 1' for a constant"
            )
        return replace(inputs, second=SecondMatrix((), True))
    if arrays.is_table(given):
        names = tuple(map(str, arrays.column_names(given)))
    elif (shape := arrays.numbers("dispersion", given).shape) and len(shape) <= 2:
        names = tuple(f"z{j}" for j in range(shape[1] if len(shape) == 2 else 1))
    else:
        raise InputError(
            f"dispersion must be a formula such as '~ x', or a matrix, but its shape is {shape}"
        )
    second = SecondMatrix(names, bool(intercept))
    return replace(inputs, rows=second.attach(inputs.rows, given), second=second)


def _read_arrays(X: Any, y: Any, intercept: bool, extras: Mapping[str, Any]) -> Inputs:
    arrays.require_aligned({"X": X, "y": y, **extras})
    X = arrays.matrix("X", X)
    if not (rows := len(X)):
        raise InputError("X has no rows")
    read: dict[str, Any] = {
        name: _group_codes(name, value, rows)
        if name in GROUPINGS
        else arrays.finite(name, value, rows, wide=name == "offset").copy()
        for name, value in extras.items()
    }
    coding = ArrayCoding(X.shape[1], bool(intercept), "offset" in read)
    design = Design.of([X], rows, bool(intercept))
    return Inputs(coding, Rows(design, read.get("offset")), response.read(y, rows), read, X)


def _group_codes(name: str, values: Any, rows: int) -> NDArray[np.intp]:
    from glmkit.data.formula.labels import as_labels
    from glmkit.data.formula.table import as_column

    if isinstance(values, str):
        raise InputError(f"{name}={values!r} names a column, but X has no column names")
    return arrays.complete(name, as_labels(as_column(name, values)).codes, rows)


def _read_table(
    X: Any,
    y: Any,
    intercept: bool,
    extras: Mapping[str, Any],
    context: Mapping[str, Any] | None,
    second: str | None,
) -> Inputs:
    from glmkit.data.formula import Labels, learn, learn_frame

    if not isinstance(X, str):
        encoder, encoded = learn_frame(X, y, intercept=intercept, extras=extras)
    elif intercept:
        if context is None:
            frame = outside_caller()[0]
            context = ChainMap(frame.f_locals, frame.f_globals) if frame else {}
        encoder, encoded = learn(X, y, extras=extras, second=second, context=context)
    else:
        raise InputError("intercept=False is for arrays: in a formula, write 'y ~ 0 + x'")
    given = encoded.response
    assert given is not None
    return Inputs(
        TableCoding(encoder),
        Rows.of(encoded, encoder.has_intercept),
        Categories(given.codes, given.levels, given.ordered)
        if isinstance(given, Labels)
        else given.copy(),
        {name: values.copy() for name, values in encoded.extras.items()},
        encoded.columns,
    )
