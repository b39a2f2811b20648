"""Reads either form of a call, (X, y) or (formula, data), into one shape."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from glmkit.aliases import Floats
from glmkit.data import arrays, response
from glmkit.data.coding import ArrayCoding, Coding, Rows, SecondMatrix, TableCoding
from glmkit.data.columns import GROUPINGS
from glmkit.data.design import Design
from glmkit.data.response import Categories
from glmkit.errors import InputError, outside_caller

if TYPE_CHECKING:
    from glmkit.data.formula import Encoded


@dataclass(eq=False, slots=True)
class Inputs:
    """The complete rows of a call. Only the design and the variables share the caller's memory."""

    coding: Coding
    rows: Rows
    y: Floats | Categories
    extras: Mapping[str, NDArray[Any]]  # weights, frequency, trials, cluster, and an offset array
    variables: Any  # what `coding` encodes as these rows
    second: SecondMatrix | None = None


@dataclass(eq=False, slots=True)
class Call:
    """The arguments that say what the rows are."""

    X: Any
    y: Any  # with a formula, its data
    intercept: bool
    extras: Mapping[str, Any]  # further values for each row
    context: Mapping[str, Any] = field(default_factory=dict)
    dispersion: Any = None

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        data: Any,
        intercept: bool,
        extras: Mapping[str, Any],
        context: Mapping[str, Any] | None,
        dispersion: Any = None,
    ) -> "Call":
        """Extras that are None are left out. A formula's context is by default the caller's."""
        if (y is None) == (data is None):
            raise InputError("pass either X and y, or a formula and its data")
        if isinstance(X, str) and not intercept:
            raise InputError("intercept=False is for arrays: in a formula, write 'y ~ 0 + x'")
        if context and not isinstance(X, str):
            raise InputError("context= gives names to a formula, and X is not one")
        if isinstance(X, str) and context is None and (frame := outside_caller()[0]):
            context = ChainMap(frame.f_locals, frame.f_globals)
        extras = {name: value for name, value in extras.items() if value is not None}
        return cls(X, data if y is None else y, bool(intercept), extras, context or {}, dispersion)

    @property
    def second(self) -> str | None:
        """The formula for a second predictor, if it goes with one for the first."""
        both = isinstance(self.X, str) and isinstance(self.dispersion, str)
        return self.dispersion if both else None

    def completed(self, inputs: Inputs) -> Inputs:
        """The inputs with any second predictor that is not a formula's."""
        if self.dispersion is None or self.second is not None:
            return inputs
        return _with_second_matrix(inputs, self.dispersion, self.intercept)


def read(call: Call) -> Inputs:
    """The rows of data that is in memory."""
    is_table = isinstance(call.X, str) or arrays.is_table(call.X)
    return call.completed(_of_table(call) if is_table else of_arrays(call))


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
    second = SecondMatrix(names, intercept)
    return replace(inputs, rows=second.attach(inputs.rows, given), second=second)


def of_arrays(call: Call) -> Inputs:
    arrays.require_aligned({"X": call.X, "y": call.y, **call.extras})
    X = arrays.matrix("X", call.X)
    if not (rows := len(X)):
        raise InputError("X has no rows")
    extras: dict[str, Any] = {
        name: group_codes(name, value, rows)
        if name in GROUPINGS
        else arrays.finite(name, value, rows, wide=name == "offset").copy()
        for name, value in call.extras.items()
    }
    coding = ArrayCoding(X.shape[1], call.intercept, "offset" in extras)
    design, y = Design.of([X], rows, call.intercept), response.read(call.y, rows)
    return Inputs(coding, Rows(design, extras.get("offset")), y, extras, X)


def group_codes(name: str, values: Any, rows: int, across_batches: bool = False) -> NDArray[Any]:
    from glmkit.data.formula.labels import as_keys, as_labels
    from glmkit.data.formula.table import as_column, find_gaps

    if isinstance(values, str):
        raise InputError(f"{name}={values!r} names a column, but X has no column names")
    column = as_column(name, values)
    if across_batches and find_gaps(column) is None:
        return as_keys(column)
    codes = arrays.complete(name, as_labels(column).codes, rows)
    return as_keys(column) if across_batches else codes


def _of_table(call: Call) -> Inputs:
    from glmkit.data.formula import learn, learn_frame

    if isinstance(call.X, str):
        options: Any = {"extras": call.extras, "second": call.second, "context": call.context}
        encoder, encoded = learn(call.X, call.y, **options)
    else:
        encoder, encoded = learn_frame(call.X, call.y, intercept=call.intercept, extras=call.extras)
    return of_encoded(TableCoding(encoder), encoded)


def of_encoded(coding: TableCoding, encoded: "Encoded") -> Inputs:
    y = encoded.response
    assert y is not None
    return Inputs(
        coding,
        Rows.of(encoded, coding.intercept),
        y.copy() if isinstance(y, np.ndarray) else Categories(y.codes, y.levels, y.ordered),
        {name: values.copy() for name, values in encoded.extras.items()},
        encoded.columns,
    )
