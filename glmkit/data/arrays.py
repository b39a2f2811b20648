"""Checks on plain arrays. Each error names the argument, and the first bad row and value."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glmkit.aliases import Floats, Mask
from glmkit.data.columns import Part, Sparse
from glmkit.data.design import CHUNK_ENTRIES, Design
from glmkit.errors import InputError, row_name

LARGEST = 1e60
_DOUBLE = np.dtype(np.float64)


def is_table(data: Any) -> bool:
    """Whether this is a data frame or a dict of columns, without importing any library of them."""
    return (
        (isinstance(data, dict) and not _is_sparse(data))
        or hasattr(data, "columns")
        or hasattr(data, "collect_schema")
    )


def column_names(table: Any) -> list[Any]:
    return list(table if isinstance(table, dict) else getattr(table, "column_names", table.columns))


def numbers(name: str, values: Any) -> NDArray[np.floating]:
    """An array of float32 or float64, which is the caller's own if that already is one."""
    if isinstance(values, str):
        raise InputError(f"{name}={values!r} names a column, but the data has no column names")
    if type(values) is np.ndarray and values.dtype is _DOUBLE and values.flags.aligned:
        return values
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    if _is_sparse(values):
        raise InputError(f"{name} is a sparse matrix: pass it as a dense array")
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            kind = {"c": "complex numbers", "M": "dates", "m": "durations"}.get(
                array.dtype.kind, "text"
            )
            raise TypeError(f"it holds {kind}")
        usable = array.dtype in (np.float64, np.float32) and array.flags.aligned
        return array if usable else array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from None


def _is_sparse(values: Any) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(values)


def _sparse(name: str, values: Any) -> Sparse:
    from scipy.sparse import csr_array

    if values.ndim != 2 or values.dtype.kind not in "biuf" or values.shape[1] >= 2**31:
        raise InputError(
            f"{name} must be a matrix of real numbers, not {values.shape} of {values.dtype}"
        )
    matrix = csr_array(values, dtype=np.float64)
    matrix.check_format()  # Compiled code trusts the indices.
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return Sparse(matrix)


def matrix(name: str, values: Any) -> NDArray[np.floating] | Sparse:
    """Rows by columns. A vector is one column. The values are checked as the solver reads them."""
    if _is_sparse(values):
        return _sparse(name, values)
    array = numbers(name, values)
    if array.ndim not in (1, 2):
        raise InputError(f"{name} must have rows and columns, but its shape is {array.shape}")
    return array if array.ndim == 2 else array[:, None]


def one_per_row(name: str, array: NDArray[Any], rows: int, wide: bool = False) -> NDArray[Any]:
    """Check for a value for each row or, if `wide`, perhaps several. One may stand for all."""
    if array.ndim == 0:
        return np.full(rows, array)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 and not (wide and array.ndim == 2):
        raise InputError(f"{name} must have one value a row, but its shape is {array.shape}")
    if len(array) != rows:
        raise InputError(f"{name} has {len(array):,} rows, but X has {rows:,}")
    return array


def finite(name: str, values: Any, rows: int, wide: bool = False) -> Floats:
    """A finite float64 number for each row."""
    array = one_per_row(name, numbers(name, values), rows, wide).astype(np.float64, copy=False)
    require(name, np.isfinite(array), array, "must be finite and not missing")
    return array


def require(
    name: str,
    good: Mask,
    values: Any,
    rule: str,
    kept: Mask | None = None,
) -> None:
    """Refuse the first row that is not `good`. `kept` says which of the input's rows these are."""
    if np.count_nonzero(good) < good.size:  # For a few rows this is far quicker than all().
        place = np.unravel_index(np.argmin(good), good.shape)
        row = place[0] if kept is None else np.flatnonzero(kept)[place[0]]
        raise InputError(f"{name} {rule}, but {row_name(row)} is {_shown(values[place])}")


def generator(seed: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(f"seed must be a whole number, 0 or more, not {seed!r}") from None


def require_aligned(arguments: Mapping[str, Any], index: Any = None) -> None:
    """Refuse a pandas object whose rows are those of `index`, or of an earlier one, reordered."""
    for name, values in arguments.items():
        own: Any = getattr(values, "index", None)
        if own is None or not hasattr(own, "equals"):
            continue
        index = own if index is None else index
        if not own.equals(index) and own.isin(index).all() and len(own) == len(index):
            raise InputError(
                f"{name} has the index of the data in another order. Reindex it to match by "
                "label, or pass its .to_numpy() to match by position"
            )


def require_moderate(name: str, values: Floats, least: float = 0.0) -> None:
    """Refuse units in which the powers that a fit takes would leave float64's range."""
    if len(values) / LARGEST**2 < np.vdot(values, values) < LARGEST**2:  # which is quicker to see
        return
    size = max(values.max(), -values.min(), least)
    if size and not 1 / LARGEST <= size <= LARGEST:
        raise InputError(
            f"the largest value of {name} is {size:.3g}, and it must be between "
            f"{1 / LARGEST:g} and {LARGEST:g} in size: change its units"
        )


def complete(name: str, codes: NDArray[Any], rows: int) -> NDArray[Any]:
    """A label's code for each row. A negative code is a missing label."""
    if len(missing := np.flatnonzero(one_per_row(name, codes, rows) < 0)):
        raise InputError(f"{name} must not be missing, but {row_name(missing[0])} is")
    return codes


def require_finite(design: Design) -> None:
    """Refuse a NaN or an infinity in the array that a design was made of."""
    for part in design.parts:
        for row, column, value in _not_finite(part):
            raise InputError(
                f"X must be finite and not missing, but {row_name(row)} of column {column} is "
                f"{_shown(value)}"
            )


def _not_finite(part: Part) -> Iterator[tuple[int, int, float]]:
    if isinstance(part, Sparse):
        starts, columns, values = part.arrays
        for entry in np.flatnonzero(~np.isfinite(values)):
            yield int(np.searchsorted(starts, entry, "right")) - 1, columns[entry], values[entry]
    elif isinstance(part, np.ndarray) and part.ndim == 2:
        step = max(1, CHUNK_ENTRIES // max(part.shape[1], 1))
        for start in range(0, len(part), step):
            for row, column in np.argwhere(~np.isfinite(part[start : start + step])):
                yield start + row, column, part[start + row, column]


def _shown(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return "NaN" if np.isnan(value) else f"{value:.12g}"
    return repr(value.item() if isinstance(value, np.generic) else value)
