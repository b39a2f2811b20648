"""Dask's partitions. A task goes to each, and the results are added up in a tree.

Dask chooses the scheduler: the caller's `distributed.Client` if there is one, and else threads.
"""

import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import accumulate, pairwise
from typing import Any

import cloudpickle
import dask
import dask.array as da
import numpy as np

from glmkit.data.arrays import require_aligned
from glmkit.data.sources.base import Attached, Batch, Batches, Place, add
from glmkit.errors import InputError, naming_rows
from glmkit.threads import alone

FAN_IN = 8  # results that one task adds up


@dataclass(frozen=True)
class _Parcel:
    """A function that Dask neither searches nor hashes."""

    function: Callable[..., Any]
    name: str = field(default_factory=lambda: f"glmkit-{uuid.uuid4().hex}")

    def __dask_tokenize__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        sealed = self.function
        if not isinstance(sealed, _Sealed):
            sealed = _Sealed(cloudpickle.dumps(sealed))
        return _Parcel, (sealed, self.name)

    @property
    def key(self) -> Any:
        """As a value in the graph, it is sent to each worker once, and not with every task."""
        return dask.delayed(self, name=self.name, traverse=False)


@dataclass(frozen=True)
class _Sealed:
    """A function that is unpickled only by the task that calls it, where a failure is reported."""

    pickled: bytes

    @cached_property
    def function(self) -> Callable[..., Any]:
        return cloudpickle.loads(self.pickled)

    def __call__(self, block: Any) -> Any:
        return self.function(block)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Sealed, (self.pickled,)


def _place(piece: int) -> Place:
    return Place(piece, 0, f"partition {piece}")


def _tree_sum(results: list[Any]) -> Any:
    while len(results) > 1:
        runs = range(0, len(results), FAN_IN)
        results = [dask.delayed(_sum)(*results[at : at + FAN_IN]) for at in runs]
    return results[0].compute(optimize_graph=False)


def _sum(*results: Any) -> Any:
    return reduce(add, results)


@dataclass(frozen=True, eq=False)
class Frame(Batches):
    """A Dask DataFrame."""

    frame: Any
    names: tuple[str, ...]

    @classmethod
    def of(cls, frame: Any) -> "Frame":
        return cls(frame, tuple(map(str, frame.columns)))

    @property
    def count(self) -> int:
        return self.frame.npartitions

    def select(self, names: Sequence[str]) -> "Frame":
        return replace(self, names=tuple(names))

    def attach(self, name: str, values: Any) -> tuple["Frame", Attached]:
        """As in memory, rows are matched by position, and not by Dask's join on the index."""
        if getattr(values, "ndim", 0) == 2 and len(getattr(values, "columns", ())) == 1:
            values = values[values.columns[0]]
        if not hasattr(values, "map_partitions") or values.ndim != 1:
            raise InputError(
                f"with a Dask DataFrame, {name} must be a column name or a Dask Series"
            )
        if values.npartitions != self.count:
            raise InputError(f"{name} has {values.npartitions} partitions, not {self.count}")
        label = str(values.name or name)
        while label in self.names:
            label += "_"
        meta = self.frame._meta.assign(**{label: values._meta.array})
        options = {"meta": meta, "align_dataframes": False}
        both = self.frame.map_partitions(_beside, values, name, label, **options)
        return Frame(both, (*self.names, label)), Attached(label)

    @cached_property
    def _selected(self) -> Any:
        return self.frame[[key for key in self.frame.columns if str(key) in self.names]]

    @cached_property
    def _parts(self) -> list[Any]:
        return self._selected.to_delayed()

    def total(self, task: Callable[[Batch], Any]) -> Any:
        parcel, run = _Parcel(task).key, dask.delayed(_on_frame)
        return _tree_sum([run(parcel, k, part) for k, part in enumerate(self._parts)])

    def transform(self, function: Callable[[Any], Any]) -> Any:
        # With no columns, Dask would prune the partitions' rows away.
        frame = self._selected if self.names else self.frame
        meta = function(frame._meta)
        return frame.map_partitions(_transform_frame, _Parcel(function), meta=meta)


def _beside(part: Any, values: Any, name: str, label: str) -> Any:
    if len(values) != len(part):
        raise InputError(f"{name} has {len(values):,} rows in a partition of {len(part):,}")
    require_aligned({name: values}, part.index)
    return part.assign(**{label: values.array})


def _on_frame(parcel: _Parcel, piece: int, part: Any) -> Any:
    return parcel.function(Batch(part, len(part), _place(piece)))


def _transform_frame(part: Any, parcel: _Parcel, partition_info: Any = None) -> Any:
    with alone(), naming_rows(_place(partition_info["number"]).row):
        return parcel.function(part)


@dataclass(frozen=True, eq=False)
class Arrays(Batches):
    """Dask arrays, cut into the same runs of whole rows."""

    arrays: Mapping[str, Any]  # each a Dask array, or a list of its delayed runs
    shapes: Mapping[str, tuple[Any, ...]]
    names: tuple[str, ...]

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Arrays":
        runs = given["X"].chunks[0]
        shapes = {name: getattr(one, "shape", (None,)) for name, one in given.items()}
        return cls({n: _aligned(n, one, runs) for n, one in given.items()}, shapes, tuple(given))

    @property
    def count(self) -> int:
        return self.arrays["X"].numblocks[0]

    def select(self, names: Sequence[str]) -> "Arrays":
        return self if tuple(names) == self.names else replace(self, names=tuple(names))

    @cached_property
    def _parts(self) -> list[tuple[Any, ...]]:
        chosen = [self.arrays[name] for name in self.names]
        # Arrays that come from one source share its tasks only if they are optimised together.
        lazy = iter(dask.optimize(*(one for one in chosen if isinstance(one, da.Array))))
        runs = (
            one if isinstance(one, list) else next(lazy).to_delayed(False).ravel() for one in chosen
        )
        return list(zip(*runs, strict=True))

    def total(self, task: Callable[[Batch], Any]) -> Any:
        parcel, run = _Parcel(task).key, dask.delayed(_on_arrays)
        return _tree_sum([run(parcel, self.names, k, *one) for k, one in enumerate(self._parts)])

    def transform(self, function: Callable[[Any], Any]) -> Any:
        meta = function({name: np.empty((0, *self.shapes[name][1:])) for name in self.names})
        parcel, run = _Parcel(function).key, dask.delayed(_transform_arrays)
        parts = [run(parcel, self.names, k, *one) for k, one in enumerate(self._parts)]
        if not isinstance(meta, np.ndarray):
            import dask.dataframe as dd

            return dd.from_delayed(parts, meta)
        shapes = [(rows, *meta.shape[1:]) for rows in self.arrays["X"].chunks[0]]
        blocks = [da.from_delayed(*one, meta=meta) for one in zip(parts, shapes, strict=True)]
        return da.concatenate(blocks, allow_unknown_chunksizes=True)


def _aligned(name: str, values: Any, runs: tuple[float, ...]) -> Any:
    """Where Dask does not know the lengths of the runs, they are checked as they are read."""
    if hasattr(values, "map_partitions"):  # A Series' partitions keep its categories.
        count, length, cut = values.npartitions, np.nan, values.to_delayed
    elif isinstance(values, da.Array):
        values = values.rechunk(dict.fromkeys(range(1, values.ndim), -1) or values.chunks)
        count, length, cut = values.numblocks[0], values.shape[0], lambda: values
    else:
        count, length, cut = 1, len(values), lambda: [dask.delayed(values, traverse=False)]
    if np.isnan(sum(runs) + length):
        if count != len(runs):
            raise InputError(
                f"{name} and X are cut into different chunks, of unknown sizes: pass Dask arrays, "
                "after calling compute_chunk_sizes() on them"
            )
        return cut()
    if length != sum(runs):
        raise InputError(f"{name} has {length:,} rows, but X has {sum(runs):,}")
    if isinstance(values, da.Array):
        return values.rechunk({0: runs})
    ends = pairwise(accumulate(runs, initial=0))
    return [dask.delayed(values[start:stop], traverse=False) for start, stop in ends]


def _on_arrays(parcel: _Parcel, names: Sequence[str], piece: int, *parts: Any) -> Any:
    rows = [part.shape[0] if hasattr(part, "shape") else len(part) for part in parts]
    if len(set(rows)) > 1:
        sizes = ", ".join(f"{name} has {count:,}" for name, count in zip(names, rows, strict=True))
        raise InputError(f"the arrays differ in the rows of partition {piece}: {sizes}")
    return parcel.function(Batch(dict(zip(names, parts, strict=True)), rows[0], _place(piece)))


def _transform_arrays(parcel: _Parcel, names: Sequence[str], piece: int, *parts: Any) -> Any:
    with alone(), naming_rows(_place(piece).row):
        return parcel.function(dict(zip(names, parts, strict=True)))
