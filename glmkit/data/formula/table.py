"""Read columns of pandas, polars and Arrow tables and of dicts into one form.

A column becomes an array of numbers (NaN where missing), an array of dates or durations (NaT),
or `Labels` (text, categories and booleans). Float columns are not copied.
"""

import difflib
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import narwhals as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from glmkit.aliases import Mask
from glmkit.data.arrays import require_aligned
from glmkit.data.formula.labels import BOOLEAN, MISSING, Labels, tidy
from glmkit.errors import InputError, listing, row_name

Column: TypeAlias = NDArray[Any] | Labels
Kind: TypeAlias = Literal["number", "boolean", "factor", "date"]

_ARROW_NUMBERS = ("double", "float", "int64", "int32", "int16", "int8")


@dataclass(frozen=True)
class Table:
    """The caller's table, whose columns are read only when they are asked for."""

    names: tuple[str, ...]
    rows: int
    index: pd.Index | None
    fetch: Callable[[int], Any]  # The library's own column at a position.

    def read(self, names: Iterable[str]) -> dict[str, Column]:
        """Return the named columns."""
        position = {name: at for at, name in enumerate(self.names)}
        counts = Counter(self.names) if len(position) < len(self.names) else None
        columns = {}
        for name in names:
            if name not in position:
                raise no_such_column(name, self.names)
            if counts and counts[name] > 1:
                raise InputError(f"the data has {counts[name]} columns named {name!r}")
            columns[name] = self.beside(f"column {name!r}", self.fetch(position[name]))
        return columns

    def beside(self, what: str, values: Any) -> Column:
        """Read values that must line up with the table's rows."""
        column = as_column(what, values)
        if len(column) != self.rows:
            raise InputError(f"{what} has {len(column)} rows, but the data has {self.rows}")
        require_aligned({what: values}, self.index)
        return column


def open_table(data: Any) -> Table:
    """Wrap a data frame, an Arrow table, a record array or a dict of columns."""
    if isinstance(data, pd.DataFrame):
        return _open_pandas(data)
    if isinstance(data, pd.Series):  # One row, such as frame.iloc[0].
        data = data.to_dict()
    if isinstance(data, np.ndarray) and data.dtype.names:
        data = {name: data[name] for name in data.dtype.names}
    if isinstance(data, Mapping):
        return _open_mapping(data)
    if hasattr(data, "column") and hasattr(data, "schema"):  # Arrow allows repeated names.
        return Table(tuple(data.schema.names), len(data), None, data.column)
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        names = tuple(frame.columns)
        return Table(names, len(frame), None, lambda at: frame.get_column(names[at]).to_native())
    if (
        isinstance(frame, nw.LazyFrame)
        or isinstance(data, str | os.PathLike)
        or hasattr(data, "scanner")
    ):
        raise InputError("this needs all the data in memory: read or collect it first")
    raise InputError(
        "data must be a pandas, polars or Arrow table or a dict of columns, "
        f"not {type(data).__name__}"
    )


def _open_pandas(frame: pd.DataFrame) -> Table:
    keys = frame.columns.tolist()
    return Table(tuple(map(str, keys)), len(frame), frame.index, lambda at: frame[keys[at]].array)


def _open_mapping(data: Mapping[Any, Any]) -> Table:
    """A single value stands for a constant column."""
    values = [one[()] if isinstance(one, np.ndarray) else one for one in data.values()]
    lengths = [len(value) for value in values if _is_column(value)]
    rows = lengths[0] if lengths else min(len(values), 1)
    index = next((value.index for value in values if isinstance(value, pd.Series)), None)

    def fetch(at: int) -> Any:
        if not _is_column(values[at]):
            return as_column("a value", [values[at]])[np.zeros(rows, dtype=np.intp)]
        return values[at]

    return Table(tuple(map(str, data)), rows, index, fetch)


def _is_column(value: Any) -> bool:
    is_sized = hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0
    return is_sized and not isinstance(value, str | bytes)


def no_such_column(name: str, names: Iterable[str]) -> InputError:
    """Return the error for an unknown name, with the nearest known one."""
    folded = {other.strip().casefold(): other for other in names}
    if near := difflib.get_close_matches(name.casefold(), folded, n=1):
        advice = f"Did you mean {folded[near[0]]!r}?"
        if not folded[near[0]].isidentifier():
            advice += f" In a formula, write it as `{folded[near[0]]}`"
    else:
        advice = f"Its columns are {listing(list(folded.values()))}"
    return InputError(f"the data has no column {name!r}. {advice}")


def kind_of(column: Column) -> Kind:
    """Say what a column holds."""
    if isinstance(column, Labels):
        return "boolean" if column.is_boolean else "factor"
    return "date" if column.dtype.kind in "mM" else "number"


def find_gaps(column: Column) -> Mask | None:
    """Return the missing rows; or None if no value is missing or infinite."""
    if isinstance(column, Labels):
        return column.codes == MISSING if column.codes.min(initial=0) == MISSING else None
    if column.dtype.kind in "iu" or (column.dtype.kind == "f" and np.isfinite(column.sum())):
        return None
    gaps: Any = np.isnan(column)
    return gaps.any(axis=1) if gaps.ndim == 2 else gaps


def refuse_infinite(what: str, column: Column, kept: Mask | None) -> None:
    """Raise if a kept row is infinite."""
    if isinstance(column, Labels) or column.dtype.kind != "f":
        return
    for where in np.argwhere(np.isinf(column) if kept is None else (np.isinf(column).T & kept).T):
        raise InputError(
            f"{what} must be finite, but {row_name(where[0])} is {column[tuple(where)]}"
        )


def spread(content: Column, present: Mask) -> Column:
    """Put values back among the missing rows."""
    if isinstance(content, Labels):
        codes = np.full(len(present), MISSING, dtype=np.int32)
        codes[present] = content.codes
        return replace(content, codes=codes)
    values = np.full((len(present), *content.shape[1:]), np.nan)
    values[present] = content
    return values


def as_column(what: str, values: Any) -> Column:
    """Bring one column from any library to the common form."""
    if isinstance(values, Labels):
        return values
    if isinstance(values, pd.Series | pd.Index):
        values = values.array
    elif nw.dependencies.is_polars_series(values):
        return _from_polars(what, values)
    elif hasattr(values, "dictionary_encode"):
        if not values.null_count and str(values.type) in _ARROW_NUMBERS:
            return np.asarray(values)
        values = pd.arrays.ArrowExtensionArray(values)
    if isinstance(values, pd.arrays.NumpyExtensionArray):
        return _from_numpy(what, np.asarray(values))
    if isinstance(values, pd.api.extensions.ExtensionArray):
        return _from_pandas(what, values)
    if isinstance(values, np.ma.MaskedArray):
        values = values.tolist()
    # As objects, so that NumPy does not turn a NaN among strings into the text "nan".
    return _from_numpy(what, np.asarray(values, None if hasattr(values, "__array__") else object))


def _from_numpy(what: str, values: NDArray[Any]) -> Column:
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise InputError(f"{what} must have one value a row, but its shape is {values.shape}")
    kind = values.dtype.kind
    if not values.dtype.isnative:
        values = values.astype(values.dtype.newbyteorder())
    if kind == "b":
        return Labels(values.astype(np.int32), BOOLEAN)
    if kind in "iumM" or values.dtype in (np.float64, np.float32):
        return values
    if kind == "f":
        return values.astype(np.float64)
    return _from_objects(what, values.astype(object, copy=False))


def _from_objects(what: str, values: NDArray[np.object_]) -> Column:
    try:
        codes, distinct = pd.factorize(values)
    except TypeError as error:
        raise InputError(f"{what} must hold numbers or labels: {error}") from None
    held = pd.api.types.infer_dtype(distinct)
    if held == "complex":
        raise InputError(f"{what} holds complex numbers")
    if held in ("date", "datetime", "datetime64", "timedelta", "timedelta64"):
        convert = pd.to_timedelta if held.startswith("timedelta") else pd.to_datetime
        return as_column(what, convert(distinct).array.take(codes, allow_fill=True))
    if held == "integer" and codes.min() != MISSING:
        exact = np.array(distinct.tolist())
        if exact.dtype.kind in "iu":
            return exact[codes]
    if held in ("integer", "floating", "mixed-integer-float", "decimal", "empty"):
        return np.append(distinct.astype(np.float64), np.nan)[codes]
    return tidy(codes, distinct, declared=False)


def _from_pandas(what: str, values: Any) -> Column:
    dtype = values.dtype
    if isinstance(values, pd.Categorical):
        return tidy(values.codes, dtype.categories.tolist(), sort=False, ordered=dtype.ordered)
    if hasattr(getattr(dtype, "pyarrow_dtype", None), "index_type"):
        return from_arrow_dictionary(values.__arrow_array__().combine_chunks())
    if isinstance(dtype, pd.StringDtype) or dtype.kind == "U":
        codes, distinct = values.factorize()
        return tidy(codes, distinct.tolist(), declared=False)
    if isinstance(dtype, pd.PeriodDtype):
        return np.asarray(values.to_timestamp())
    if dtype.kind == "M":  # Local clock time, so that the hour and the day are those shown.
        return pd.DatetimeIndex(values).tz_localize(None).to_numpy()
    if dtype.kind == "m":
        return pd.TimedeltaIndex(values).to_numpy()
    if dtype.kind in "iufb" and not values.isna().any():
        return _from_numpy(what, values.to_numpy())
    if dtype.kind in "iuf":
        return values.to_numpy(dtype=np.float64, na_value=np.nan)
    return _from_objects(what, np.asarray(values, dtype=object))


def from_arrow_dictionary(array: Any, keep_order: bool = False) -> Labels:
    """Unless it is marked as ordered, a dictionary's order is an accident of the rows."""
    values = ["" if pd.isna(value) else value for value in array.dictionary.to_pylist()]
    codes = array.indices.cast("int32").fill_null(MISSING).to_numpy()
    return tidy(
        codes, values, sort=not (keep_order or array.type.ordered), ordered=array.type.ordered
    )


def _from_polars(what: str, series: Any) -> Column:
    polars = sys.modules["polars"]
    dtype = series.dtype
    if dtype == polars.Datetime:
        series = series.dt.replace_time_zone(None)
    if dtype not in (polars.String, polars.Categorical, polars.Enum):
        return _from_numpy(what, series.to_numpy())
    if dtype == polars.String:
        series = series.cast(polars.Enum(series.unique().drop_nulls()))
    codes = series.to_physical().cast(polars.Int32).fill_null(MISSING).to_numpy()
    if dtype == polars.Categorical:  # Its codes are shared with other columns, so they have gaps.
        rows = np.full(codes.max(initial=0) + 2, MISSING)
        rows[codes] = np.arange(len(codes))
        used = rows[:-1] != MISSING
        table = np.append(used.cumsum() - 1, MISSING).astype(np.int32)
        return tidy(table.take(codes), series.gather(rows[:-1][used]).to_list())
    ordered = dtype == polars.Enum
    levels = series.dtype.categories.to_list()
    return tidy(codes, levels, sort=not ordered, ordered=ordered, declared=ordered)
