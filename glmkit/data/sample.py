"""A bounded sample of rows from batches: an even draw, and the first row of every level.

The draw gives the solver its start. With those other rows, whatever is learnt from the sample about
levels and classes is true of all the data.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glmkit.aliases import Floats, Indices
from glmkit.data.sources import Place
from glmkit.errors import InputError

# This many rows leave the start so near the optimum that three passes reach it.
MOST_ROWS, MOST_ENTRIES = 2**18, 2**22
FEWEST_FROM_A_BATCH = 16
GLANCE = 1000  # rows, which usually show every value
NEVER = 2.0  # the lot of a row that was not drawn

Firsts = Mapping[str, Mapping[Any, int]]  # For each thing that has levels, the first row of each.


def first_rows(values: Any, rows: Indices | None = None, most: int | None = None) -> dict[Any, int]:
    """The first row of each different value, among some `rows` or all."""
    values = values if rows is None else values[rows]
    early, found = np.unique(values[:GLANCE], return_index=True)
    rest = np.flatnonzero(~np.isin(values, early))
    found = np.append(found, rest[np.unique(values[rest], return_index=True)[1]])[:most]
    at = found if rows is None else rows[found]
    return dict(zip(values[found].tolist(), at.tolist(), strict=True))


@dataclass(frozen=True)
class _Chunk:
    """Some rows of one batch."""

    place: Place
    rows: Indices
    lots: Floats
    columns: Mapping[str, Any]

    def take(self, chosen: Indices) -> "_Chunk":
        columns = {name: values[chosen] for name, values in self.columns.items()}
        return _Chunk(self.place, self.rows[chosen], self.lots[chosen], columns)


@dataclass(frozen=True)
class Sample:
    """Every row has a random lot, and the draw is those whose lot is below the `rate`."""

    chunks: tuple[_Chunk, ...]
    rate: float
    firsts: Mapping[str, Mapping[Any, tuple[Place, int]]]
    size: int  # the most rows that are drawn
    most_levels: int

    @classmethod
    def of(
        cls,
        place: Place,
        columns: Mapping[str, Any],
        rows: Indices,
        firsts: Firsts,
        batches: int,
        most_levels: int,
    ) -> "Sample":
        """The share of one among `batches`, drawn from its `rows`."""
        width = sum(max(int(np.prod(getattr(one, "shape", ())[1:])), 1) for one in columns.values())
        size = max(min(MOST_ROWS, MOST_ENTRIES // width), 1)
        rate = min(1.0, max(size / batches, FEWEST_FROM_A_BATCH) / len(rows))
        random = np.random.default_rng(place[:2])
        drawn = rows[random.choice(len(rows), random.binomial(len(rows), rate), replace=False)]
        chosen = np.union1d(drawn, [row for own in firsts.values() for row in own.values()])
        chosen = chosen.astype(np.intp)
        lots = np.where(np.isin(chosen, drawn), random.uniform(0, rate, len(chosen)), NEVER)
        chunk = _Chunk(place, chosen, lots, {name: one[chosen] for name, one in columns.items()})
        placed = {
            name: {level: (place, row) for level, row in own.items()}
            for name, own in firsts.items()
        }
        return cls((chunk,), rate, placed, size, most_levels)._checked()

    def __add__(self, later: "Sample") -> "Sample":
        firsts = {
            name: {**later.firsts.get(name, {}), **self.firsts.get(name, {})}
            for name in {**self.firsts, **later.firsts}
        }
        chunks, rate = self.chunks + later.chunks, min(self.rate, later.rate)
        both = replace(self, chunks=chunks, rate=rate, firsts=firsts)._checked()
        # Thinning only now and then keeps the work for each batch small.
        needed = self.size + sum(map(len, firsts.values()))
        return both.thinned() if sum(len(chunk.rows) for chunk in chunks) > 2 * needed else both

    def _checked(self) -> "Sample":
        for name, levels in self.firsts.items():
            if len(levels) > self.most_levels:
                raise InputError(
                    f"{name} has more than {self.most_levels:,} different values, which is the "
                    "limit for data that is read in batches. Merge levels, or leave it out"
                )
        return self

    def thinned(self) -> "Sample":
        """The sample with no more rows than it needs."""
        lots, rate = np.concatenate([chunk.lots for chunk in self.chunks]), self.rate
        if len(lots) > self.size:
            rate = min(rate, np.partition(lots, self.size)[self.size])
        needed: dict[Place, list[int]] = {chunk.place: [] for chunk in self.chunks}
        for place, row in (first for own in self.firsts.values() for first in own.values()):
            needed[place].append(row)
        chunks = [
            chunk.take(
                np.flatnonzero((chunk.lots < rate) | np.isin(chunk.rows, needed[chunk.place]))
            )
            for chunk in self.chunks
        ]
        return replace(self, chunks=tuple(one for one in chunks if len(one.rows)), rate=rate)

    def columns(self) -> dict[str, Any]:
        names = self.chunks[0].columns
        return {name: _joined(name, [one.columns[name] for one in self.chunks]) for name in names}

    def row_name(self, row: int) -> str:
        """What the caller knows a row of `columns` as."""
        for chunk in self.chunks:
            if row < len(chunk.rows):
                break
            row -= len(chunk.rows)
        return chunk.place.row(int(chunk.rows[row]))


def _joined(name: str, parts: list[Any]) -> Any:
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    if any(hasattr(part, "tocsr") for part in parts):
        from scipy import sparse

        return sparse.vstack(parts, format="csr")
    from glmkit.data.formula.labels import as_labels, joined

    return joined(name, [as_labels(part) for part in parts])
