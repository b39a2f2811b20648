"""A source maps a task over its blocks, and adds up the results."""

import abc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from glmkit.errors import DataChangedError, InputError, naming_rows
from glmkit.threads import alone

Block = TypeVar("Block", covariant=True)
Result = TypeVar("Result")
Step = tuple[Callable[..., Any], tuple[Any, ...]]  # a function of a block, and its other arguments

# A batch is large enough to hide Python's overhead, and small enough for each thread to hold a few.
BATCH_ENTRIES, FEWEST_ROWS, MOST_ROWS = 2**20, 2**10, 2**18


def batch_rows(columns: int) -> int:
    return min(max(BATCH_ENTRIES // max(columns, 1), FEWEST_ROWS), MOST_ROWS)


class Place(NamedTuple):
    """Where a batch begins."""

    piece: int  # the position of its file or partition
    first: int  # its first row there
    label: str = ""  # what the caller knows that piece as

    def row(self, row: int) -> str:
        return f"row {self.first + row}" + f" (in {self.label})" * bool(self.label)


class Batch(NamedTuple):
    """Some consecutive rows."""

    columns: Any  # a table or, for arrays, a dict from "X", "y" and so on to their rows
    rows: int
    place: Place


class Attached(str):
    """The name of a column that the caller passed beside the data, and that new data lacks."""


class Batches(abc.ABC):
    """Rows that are read a batch at a time, and read again for each task."""

    names: tuple[str, ...]

    @property
    @abc.abstractmethod
    def count(self) -> int:
        """About how many batches there are."""

    @abc.abstractmethod
    def select(self, names: Sequence[str]) -> "Batches":
        """The same rows, of which only these columns are read."""

    @abc.abstractmethod
    def total(self, task: Callable[[Batch], Any]) -> Any:
        """The task's results for the batches, added up in order. None if there are none."""

    @abc.abstractmethod
    def transform(self, function: Callable[[Any], Any]) -> Any:
        """What a function of some columns gives for each row, as lazily as the source allows."""

    def attach(self, name: str, values: Any) -> tuple["Batches", Attached]:
        """The rows with a further column, for the argument of this name."""
        raise InputError(f"{name} must be a column name when the data is read in batches")

    def run(self, task: Callable[[Batch], Any]) -> tuple[int, Any]:
        """The number of rows, and the total of a task that is never given an empty batch."""
        return self.total(partial(_attempt, task)) or (0, None)


def _attempt(task: Callable[[Batch], Any], batch: Batch) -> tuple[int, Any]:
    """Batches already share out the cores. Their warnings would repeat on every pass."""
    with alone(), naming_rows(batch.place.row, quiet=True), np.errstate(all="ignore"):
        return batch.rows, task(batch) if batch.rows else None


@dataclass(eq=False, slots=True)
class Source(Generic[Block]):
    """Blocks of rows: one that is in memory, or one for each batch.

    Functions and their arguments may travel to other processes, so they must hold no rows.
    """

    sample: Block  # the one block, or else a bounded sample of the rows in the form of a block
    batches: Batches | None = None
    rows: int = 0  # how many the batches held at first
    steps: tuple[Step, ...] = ()  # from a batch to its block, or to None if it has no use

    @property
    def in_memory(self) -> bool:
        return self.batches is None

    def map(self, function: Callable[..., Result], *args: Any) -> "Source[Result]":
        """function(block, *args) for each block: now if it is in memory, and else on each pass."""
        if self.batches is None:
            return Source(function(self.sample, *args))
        steps = (*self.steps, (function, args))
        return Source(function(self.sample, *args), self.batches, self.rows, steps)

    def total(self, task: Callable[..., Result], *args: Any) -> Result:
        """The sum of task(block, *args) over the blocks. See `add`."""
        if self.batches is None:
            return task(self.sample, *args)
        rows, total = self.batches.run(partial(_follow, (*self.steps, (task, args))))
        if rows != self.rows:
            raise DataChangedError(
                f"the data had {self.rows:,} rows, and now has {rows:,}. It is read several times, "
                "so it must stay the same: seed any sampling in it, or write it to Parquet first"
            )
        return total

    def __reduce__(self) -> Any:
        raise TypeError("a source cannot be sent along with a task")


def _follow(steps: Sequence[Step], block: Any) -> Any:
    for function, args in steps:
        if (block := function(block, *args)) is None:
            break
    return block


def add(one: Any, other: Any) -> Any:
    """The sum of two results, neither of which is changed, since a lost task may be run again.

    None is nothing, tuples and dicts add by their items, and lists join.
    """
    if one is None or other is None:
        return other if one is None else one
    if isinstance(one, tuple):
        return getattr(one, "_make", tuple)(map(add, one, other))
    if isinstance(one, Mapping):
        return {key: add(one.get(key), other.get(key)) for key in {**one, **other}}
    with np.errstate(all="ignore"):  # A trial step's sums may be infinite.
        return one + other


@dataclass(frozen=True)
class Largest:
    """A result of which the larger is kept, element by element."""

    value: Any

    def __add__(self, other: "Largest") -> "Largest":
        return Largest(np.maximum(self.value, other.value))
