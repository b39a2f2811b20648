"""Batches that this process reads: from a lazy query, or from an array that is mapped from disk."""

import abc
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from glmkit import progress
from glmkit.data.sources.base import Batch, Batches, Place, add, batch_rows
from glmkit.errors import InputError, naming_rows
from glmkit.threads import in_order

UNKNOWN_COUNT = 4  # batches that a query is assumed to have


@dataclass
class Passes:
    """The reading done so far, which all the selections from one source share."""

    count: int = 0
    seconds: float = 0.0


@dataclass(frozen=True, eq=False)
class Local(Batches):
    """Threads take a piece each, and their sums are added in the order of the pieces."""

    names: tuple[str, ...]
    rows: int | None  # where that is known before reading
    passes: Passes = field(default_factory=Passes, kw_only=True)

    @abc.abstractmethod
    def pieces(self) -> Iterator[Iterable[Batch]]:
        """Runs of batches. Each may be read by another thread."""

    def select(self, names: Sequence[str]) -> "Local":
        return replace(self, names=tuple(names))

    def total(self, task: Callable[[Batch], Any]) -> Any:
        passes, began, ended = self.passes, time.monotonic(), threading.Event()
        passes.count += 1

        def read(piece: Iterable[Batch]) -> Any:
            total = None
            for batch in piece:
                if ended.is_set():  # by an error elsewhere, or by Ctrl-C
                    break
                total = add(total, task(batch))
                bar.update(batch.rows)
            return total

        options = {"total": self.rows, "desc": f"pass {passes.count}", "unit_scale": True}
        with progress.bar("row", passes.seconds, **options) as bar:
            try:
                return reduce(add, in_order(read, self.pieces()), None)
            finally:
                ended.set()
                passes.seconds += time.monotonic() - began

    def transform(self, function: Callable[[Any], Any]) -> Any:
        results = self.total(partial(_transformed, function))
        if not results:
            return function(dict.fromkeys(self.names, np.empty(0)))
        if isinstance(results[0], np.ndarray):
            return np.concatenate(results)
        import pandas as pd

        return pd.concat(results, ignore_index=True)


def _transformed(function: Callable[[Any], Any], batch: Batch) -> list[Any]:
    with naming_rows(batch.place.row):
        return [function(batch.columns)] if batch.rows else []


@dataclass(frozen=True, eq=False)
class Query(Local):
    """A library's own stream of tables, such as a polars LazyFrame's."""

    # From the columns and the most rows in a batch, to each batch's rows and table.
    stream: Callable[[list[str], int], Iterable[Any]]
    errors: tuple[type[Exception], ...]  # what the library raises for data that it cannot read

    @property
    def count(self) -> int:
        return UNKNOWN_COUNT

    def pieces(self) -> Iterator[Iterable[Batch]]:
        first = 0
        try:
            for rows, table in self.stream(list(self.names), batch_rows(len(self.names))):
                yield [Batch(table, rows, Place(0, first))]
                first += rows
        except self.errors as error:
            raise InputError(f"the data cannot be read: {error}") from error


def polars_query(frame: Any) -> Query:
    import polars

    def stream(names: list[str], rows: int) -> Iterable[Any]:
        for table in frame.select(polars.selectors.by_name(names)).collect_batches(chunk_size=rows):
            yield len(table), table

    return Query(tuple(frame.collect_schema()), None, stream, (polars.exceptions.PolarsError,))


@dataclass(frozen=True, eq=False)
class Mapped(Local):
    """Arrays, of which X is mapped from a file. A batch is a view of each."""

    arrays: Mapping[str, Any]

    @classmethod
    def of(cls, arrays: Mapping[str, Any]) -> "Mapped":
        rows = len(arrays["X"])
        for name, values in arrays.items():
            if len(values) != rows:
                raise InputError(f"{name} has {len(values):,} rows, but X has {rows:,}")
        return cls(tuple(arrays), rows, arrays)

    @property
    def _starts(self) -> range:
        X = self.arrays["X"]
        return range(0, len(X), batch_rows(X[:1].size))

    @property
    def count(self) -> int:
        return len(self._starts)

    def pieces(self) -> Iterator[Iterable[Batch]]:
        starts = self._starts
        for first in starts:
            rows = slice(first, min(first + starts.step, starts.stop))
            columns = {name: self.arrays[name][rows] for name in self.names}
            yield [Batch(columns, rows.stop - first, Place(0, first))]
