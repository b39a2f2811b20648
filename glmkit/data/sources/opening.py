"""Tells which of the caller's objects are read in batches, without importing any library."""

import os
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from glmkit.data.sources.base import Batches
from glmkit.errors import InputError

SMALL_MEMMAP = 2**28  # bytes. Up to this size it is read like any other array, which is faster.


def _is_a(module: str, kind: str, value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), kind, ()))


def is_dask(value: Any) -> bool:
    return hasattr(value, "__dask_graph__")


def open_table(data: Any) -> Batches | None:
    """The batches of a path, an Arrow dataset, a LazyFrame or a Dask DataFrame."""
    is_dataset = _is_a("pyarrow.dataset", "Dataset", data)
    if is_dataset or isinstance(data, str | os.PathLike):
        from glmkit.data.sources import parquet

        return parquet.open_dataset(data) if is_dataset else parquet.open_path(data)
    if _is_a("polars", "LazyFrame", data):
        from glmkit.data.sources.local import polars_query

        return polars_query(data)
    if _is_a("dask.dataframe", "DataFrame", data):
        from glmkit.data.sources.partitions import Frame

        return Frame.of(data)
    return None


def is_batched_array(X: Any) -> bool:
    if isinstance(X, np.ndarray):
        return isinstance(X, np.memmap) and X.nbytes > SMALL_MEMMAP
    return _is_a("dask.array", "Array", X)


def open_arrays(given: Mapping[str, Any]) -> tuple[Batches, dict[str, Any]]:
    """The batches of those with a value for each row, the first being X; and the other values."""
    arrays = {name: _sliceable(name, one) for name, one in given.items() if _has_rows(one)}
    if given["X"].ndim not in (1, 2):
        raise InputError(f"X must have rows and columns, but its shape is {given['X'].shape}")
    others = {name: value for name, value in given.items() if name not in arrays}
    if is_dask(given["X"]):
        from glmkit.data.sources.partitions import Arrays

        return Arrays.of(arrays), others
    from glmkit.data.sources.local import Mapped

    return Mapped.of(arrays), others


def _has_rows(values: Any) -> bool:
    if is_dask(values):
        return getattr(values, "ndim", 0) > 0
    return (
        hasattr(values, "__len__")
        and not isinstance(values, str)
        and getattr(values, "ndim", 1) > 0
    )


def _sliceable(name: str, values: Any) -> Any:
    """An array, or labels that keep their own order."""
    if is_dask(values) or isinstance(values, np.ndarray):
        return values
    if len(getattr(values, "shape", np.shape(values[:1]))) > 1:
        return np.asarray(values)
    from glmkit.data.formula.table import as_column

    return as_column(name, values)
