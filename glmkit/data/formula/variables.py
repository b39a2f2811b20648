"""What a model remembers of each column, and how new columns are held to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmkit.data.formula.labels import BOOLEAN, MISSING, Labels, Level, as_labels, recode
from glmkit.data.formula.table import Column, Kind, find_gaps, kind_of
from glmkit.errors import InputError, listing, row_name

HOLDS = {"number": "numbers", "boolean": "booleans", "factor": "labels", "date": "dates"}


@dataclass(frozen=True)
class Variable:
    """A column of the training data. It has levels unless it is only used as a number or date."""

    kind: Kind
    levels: tuple[Level, ...] = ()
    ordered: bool = False

    def conform(self, name: str, column: Column) -> Column:
        """Return a new column in this kind, or refuse it if that would take a guess."""
        converted = getattr(self, f"_as_{self.kind}")(column)
        if converted is not None:
            return converted
        gaps = find_gaps(column)
        if len(column) == 0 or (gaps is not None and gaps.all()):  # Blanks have no real type.
            return self._blank(len(column))
        row = 0 if gaps is None else int(np.argmin(gaps))
        value = as_labels(column[row : row + 1]).without_unused().levels[0]
        such = f" ({listing(self.levels)})" if self.kind == "factor" else ""
        raise InputError(
            f"column {name!r} held {HOLDS[self.kind]}{such} in the fit, but now holds "
            f"{HOLDS[kind_of(column)]} ({row_name(row)} is {value!r})"
        )

    def _blank(self, rows: int) -> Column:
        if self.kind in ("factor", "boolean"):
            return Labels(np.full(rows, MISSING, dtype=np.int32), self.levels)
        return np.full(rows, np.datetime64("NaT", "s") if self.kind == "date" else np.nan)

    def _as_date(self, column: Column) -> Column | None:
        """The levels that C() made of dates are text, and stand for those dates."""
        if not isinstance(column, Labels):
            return column if kind_of(column) == "date" else None
        labels = column.without_unused()
        if not labels.levels or not set(labels.levels) <= set(self.levels):
            return None
        parse = pd.Timedelta if " days" in str(labels.levels[0]) else pd.Timestamp
        return pd.Index([*map(parse, labels.levels), pd.NaT]).to_numpy()[labels.codes]

    def _as_number(self, column: Column) -> Column | None:
        if not isinstance(column, Labels):
            return column if kind_of(column) == "number" else None
        spelt: dict[Any, Level] = {str(level): level for level in self.levels}
        numbers = [spelt.get(level, level) for level in column.levels]
        if any(isinstance(number, str) for number in numbers):
            return None
        return np.array([*numbers, np.nan])[column.codes]

    def _as_boolean(self, column: Column) -> Column | None:
        labels = as_labels(column)
        codes = labels.codes_among(BOOLEAN)
        return Labels(codes, BOOLEAN) if _all_found(labels, codes) else None

    def _as_factor(self, column: Column) -> Column | None:
        """Known levels keep their spelling and their order. Others follow them."""
        if kind_of(column) != "factor" and not any(map(_could_be_typed, self.levels)):
            return None
        labels = as_labels(column).without_unused()
        table = Labels(np.arange(len(labels.levels), dtype=np.int32), labels.levels)
        known = table.codes_among(self.levels).tolist()
        new = [level for level, code in zip(labels.levels, known, strict=True) if code == MISSING]
        fresh = iter(range(len(self.levels), len(self.levels) + len(new)))
        codes = recode(labels.codes, [next(fresh) if code == MISSING else code for code in known])
        return Labels(codes, (*self.levels, *new), self.ordered and not new)


def describe(column: Column, as_factor: Sequence[Level] | None) -> Variable:
    """Describe a training column, given its levels if the formula has it as a factor."""
    kind = kind_of(column)
    if kind == "boolean":
        return Variable(kind, BOOLEAN)
    if not isinstance(column, Labels):
        return Variable(kind, tuple(as_factor or ()))
    same = as_factor is not None and tuple(as_factor) == column.levels
    return Variable(kind, (column if same else column.without_unused()).levels, column.ordered)


def _all_found(labels: Labels, codes: Any) -> bool:
    return bool(((codes == MISSING) == (labels.codes == MISSING)).all())


def _could_be_typed(level: Level) -> bool:
    """Whether a number, a boolean or a date could be spelt as this level."""
    text = str(level)
    return text in ("True", "False") or text.removeprefix("-")[:1].isdigit()
