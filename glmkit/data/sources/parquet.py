"""Parquet files, and other Arrow datasets, read a few row groups at a time."""

import contextlib
import glob
import os
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from glmkit.data.formula.labels import as_labels
from glmkit.data.formula.table import Column, as_column, from_arrow_dictionary
from glmkit.data.sources.base import Batch, Place, batch_rows
from glmkit.data.sources.local import Local, Query
from glmkit.errors import DataChangedError, InputError, listing
from glmkit.threads import get_threads

PIECE_BATCHES = 4  # A thread takes row groups until they make this many batches.
BUFFER = 2**18  # bytes for each column, so that a huge row group is never read whole
_UNREADABLE = (pa.ArrowException, OSError)
_TEXT = (pa.string(), pa.large_string())


@contextlib.contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except _UNREADABLE as error:
        raise InputError(f"cannot read {name} as Parquet: {error}") from error


@dataclass(frozen=True, eq=False)
class File:
    """What a file's footer and its folder's name say."""

    fragment: Any
    stamp: Any  # its size and time, when the footer was read
    schema: Any
    constants: Mapping[str, Any]  # the columns that are spelt in its path, as in year=2024/

    @classmethod
    def of(cls, fragment: Any) -> "File":
        with _reading(fragment.path):
            stamp, schema = _stamp(fragment), fragment.physical_schema
        keys = ds.get_partition_keys(fragment.partition_expression)
        constants = {name: value for name, value in keys.items() if name not in schema.names}
        return cls(fragment, stamp, schema, constants)

    @property
    def names(self) -> list[str]:
        return [*_column_names(self.schema), *self.constants]

    def runs(self, rows: int) -> Iterator[tuple[int, list[int]]]:
        """Runs of row groups that hold at least this many rows, and the first row of each."""
        metadata, first, held, groups = self.fragment.metadata, 0, 0, []
        for group in range(metadata.num_row_groups):
            groups.append(group)
            held += metadata.row_group(group).num_rows
            if held >= rows or group == metadata.num_row_groups - 1:
                yield first, groups
                first, held, groups = first + held, 0, []

    def read(self, names: Iterable[str], groups: list[int], threads: bool) -> Iterator[Any]:
        """Batches, as their sizes and columns. Text is read as codes, which is far faster."""
        path, names = self.fragment.path, list(names)
        if _stamp(self.fragment) != self.stamp:
            raise DataChangedError(f"{path} has been changed or removed since it was first read")
        stored = [name for name in names if name not in self.constants]
        text = [field.name for field in self.schema if field.type in _TEXT and field.name in stored]
        options = {"buffer_size": BUFFER, "pre_buffer": False, "page_checksum_verification": True}
        with _reading(path), self.fragment.open() as handle:
            file = pq.ParquetFile(
                handle, metadata=self.fragment.metadata, read_dictionary=text, **options
            )
            categorical = _categorical(self.schema)
            for batch in file.iter_batches(batch_rows(len(names)), groups, stored, threads):
                columns, same = (
                    _columns(batch, stored, categorical, text),
                    np.zeros(len(batch), int),
                )
                for name in self.constants.keys() & names:
                    columns[name] = as_column(name, [self.constants[name]])[same]
                yield len(batch), columns


def _column_names(schema: Any) -> list[str]:
    """A pandas index is not a column."""
    index = (schema.pandas_metadata or {}).get("index_columns", ())
    return [name for name in schema.names if name not in index]


def _categorical(schema: Any) -> set[str]:
    """The columns that pandas wrote as categories."""
    described = (schema.pandas_metadata or {}).get("columns", ())
    return {one["field_name"] for one in described if one["pandas_type"] == "categorical"}


def _columns(
    batch: Any, names: Iterable[str], categorical: Container[str], text: Container[str] = ()
) -> dict[str, Column]:
    """`text` is the columns that are dictionaries only because they were read so."""
    columns: dict[str, Column] = {}
    for name in names:
        if pa.types.is_dictionary((values := batch.column(name)).type):
            values.validate(full=True)  # Damage can leave a code outside its dictionary.
            labels = from_arrow_dictionary(values, keep_order=name in categorical)
            columns[name] = replace(labels, declared=name not in text)
        else:
            column = as_column(f"column {name!r}", values)
            columns[name] = as_labels(column) if name in categorical else column
    return columns


def _stamp(fragment: Any) -> Any:
    if fragment.filesystem is None:
        return None
    info = fragment.filesystem.get_file_info(fragment.path)
    return info.size, info.mtime_ns


@dataclass(frozen=True, eq=False)
class Files(Local):
    files: tuple[File, ...]

    @property
    def count(self) -> int:
        size = batch_rows(len(self.names))
        return sum(-(-file.fragment.metadata.num_rows // size) for file in self.files)

    def pieces(self) -> Iterator[Iterable[Batch]]:
        size = PIECE_BATCHES * batch_rows(len(self.names))
        runs = [(k, *run) for k, file in enumerate(self.files) for run in file.runs(size)]
        return (self._piece(*run, threads=len(runs) < get_threads()) for run in runs)

    def _piece(self, k: int, first: int, groups: list[int], threads: bool) -> Iterator[Batch]:
        for rows, columns in self.files[k].read(self.names, groups, threads):
            yield Batch(columns, rows, Place(k, first, self.files[k].fragment.path))
            first += rows


def open_path(given: str | os.PathLike[str]) -> Local:
    """A file, a folder of them whose subfolders may be named for columns, or a pattern."""
    path = Path(given).expanduser().absolute()
    source = path if path.exists() else sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207
    if not source:
        raise InputError(
            f"data must be a table or a Parquet file or folder, but {given} is missing"
        )
    with _reading(str(given)):
        return open_dataset(ds.dataset(source, format="parquet", partitioning="hive"), str(given))


def open_dataset(dataset: Any, path: str = "") -> Local:
    if (fragments := _plain_fragments(dataset)) is None:
        return _scanned(dataset)
    files = [File.of(fragment) for fragment in fragments]
    if not files:
        raise InputError(f"{path or 'the dataset'} holds no Parquet files")
    # A dataset's schema is its first file's, unless it was given one of its own to cast them to.
    own = [field for field in dataset.schema if field.name not in files[0].constants]
    if not pa.schema(own).equals(files[0].schema) and not path:
        return _scanned(dataset)
    # The columns of a file with no rows are often not what they would have been.
    first, *others = [file for file in files if file.fragment.metadata.num_rows] or files[:1]
    for file in others:
        if odd := set(file.names) ^ set(first.names):
            raise InputError(
                f"{file.fragment.path} and {first.fragment.path} must have the same columns, but "
                f"only one has {listing(sorted(odd))}"
            )
    rows = sum(file.fragment.metadata.num_rows for file in files)
    return Files(tuple(first.names), rows, (first, *others))


def _plain_fragments(dataset: Any) -> list[Any] | None:
    """The dataset's files, if they are Parquet and it takes all their rows."""
    if not isinstance(getattr(dataset, "format", None), ds.ParquetFileFormat):
        return None
    try:
        fragments = list(dataset.get_fragments())
    except ValueError:  # It is filtered.
        return None
    for fragment in fragments:
        with _reading(fragment.path):
            if fragment.num_row_groups != fragment.metadata.num_row_groups:
                return None
    return fragments


def _scanned(dataset: Any) -> Query:
    def stream(names: list[str], rows: int) -> Iterable[Any]:
        options = {"batch_size": rows, "batch_readahead": 1, "fragment_readahead": 1}
        for batch in dataset.to_batches(columns=names, **options):
            yield len(batch), _columns(batch, names, categorical)

    categorical = _categorical(dataset.schema)
    return Query(tuple(_column_names(dataset.schema)), None, stream, _UNREADABLE)
