"""Categorical values as integer codes, with the same levels whatever dtype they came in."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from glmkit.aliases import Mask
from glmkit.errors import InputError, row_name, warn

Level: TypeAlias = str | int | float | bool
Codes: TypeAlias = NDArray[np.int32]

MISSING = -1  # As an index it reaches the last entry of a table, which `recode` relies on.
BOOLEAN = (False, True)

# Most factors show all their levels this early, which saves a pass over the other rows.
_GLANCE = 32_768
# A column with this many different numbers is a measurement, however often it says "n/a".
_MANY_NUMBERS = 20

# Shorter labels may well differ only in case on purpose, as the genotypes Aa and aa do.
_SHORTEST_WORD = 3
_INVISIBLE = " \0\u200b\ufeff"
_NUMBER = re.compile(
    r"['(]?[<>≤≥~]?\s?[-+−]?[$€£¥]?\s?[-+−]?[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?\s?[%$€£¥]?[-)]?"
)
_DATE = re.compile(r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/](\d\d?|[A-Za-z]{3})[-/]\d{2,4})([T\s].*)?")


@dataclass(frozen=True, eq=False)
class Labels:
    """A categorical column: row ``i`` holds ``levels[codes[i]]``."""

    codes: Codes
    levels: tuple[Level, ...]
    ordered: bool = False  # The levels are ranked, and not just listed.
    declared: bool = True  # The caller gave a categorical type, as opposed to plain text.

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Labels":
        return replace(self, codes=self.codes[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """Return the value in each row. None may be missing."""
        natural = bool if self.is_boolean else float if self.is_numeric else object
        return np.array(self.levels, dtype=dtype or natural)[self.codes]

    @property
    def is_boolean(self) -> bool:
        return self.levels == BOOLEAN and self.levels[0] is False

    @property
    def is_numeric(self) -> bool:
        return not any(isinstance(level, str) for level in self.levels)

    def used(self) -> Mask:
        """Return which levels occur."""
        used = np.zeros(len(self.levels) + 1, dtype=bool)
        used[self.codes[:_GLANCE]] = True
        if not used[:-1].all():
            used[self.codes[_GLANCE:]] = True
        return used[:-1]

    def without_unused(self) -> "Labels":
        """Drop the levels that no row has."""
        used = self.used()
        if used.all():
            return self
        levels = tuple(level for level, kept in zip(self.levels, used, strict=True) if kept)
        return replace(self, codes=recode(self.codes, (used.cumsum() - 1).tolist()), levels=levels)

    def codes_among(self, levels: Sequence[Level]) -> Codes:
        """Return each row's position in `levels`, or MISSING. The number 1 matches the text "1"."""
        position: dict[Level, int] = {str(level): code for code, level in enumerate(levels)}
        position.update((level, code) for code, level in enumerate(levels))
        table = [position.get(level, position.get(str(level), MISSING)) for level in self.levels]
        return recode(self.codes, table)


def recode(codes: NDArray[np.integer], table: list[int]) -> Codes:
    """Return ``table[codes]``, keeping missing values missing."""
    if table == list(range(len(table))):
        return codes.astype(np.int32, copy=False)
    return np.array([*table, MISSING], dtype=np.int32).take(codes)


def as_level(value: Any) -> Level:
    """Return the one spelling of a value: text without outer spaces, whole numbers as integers."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip(_INVISIBLE).strip())
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer):
        return int(value)
    if isinstance(value, float | np.floating | Decimal):
        return int(value) if float(value).is_integer() else float(str(value))
    if isinstance(value, bytes):
        return as_level(value.decode(errors="backslashreplace"))
    return str(value).removesuffix(" 00:00:00")


def tidy(
    codes: NDArray[np.integer],
    values: Iterable[Any],
    *,
    sort: bool = True,
    ordered: bool = False,
    declared: bool = True,
) -> Labels:
    """Build labels from codes into `values`. Equal spellings merge, and blank text is missing."""
    spelt = [as_level(value) for value in values]
    types = {type(level) for level in spelt if level != ""}
    if str in types and len(types) > 1:
        spelt = [str(level) for level in spelt]
    levels = [level for level in dict.fromkeys(spelt) if level != ""]
    if types == {bool}:
        levels = list(BOOLEAN)
    elif sort:
        levels.sort()
    position = {level: code for code, level in enumerate(levels)}
    table = [position.get(level, MISSING) for level in spelt]
    return Labels(recode(codes, table), tuple(levels), ordered, declared)


def as_labels(column: NDArray[Any] | Labels) -> Labels:
    """Treat each different value of a column as a level."""
    if isinstance(column, Labels):
        return column
    codes, values = pd.factorize(column, sort=True)
    return tidy(codes, pd.Index(values) if values.dtype.kind in "mM" else values, sort=False)


def as_keys(column: NDArray[Any] | Labels) -> NDArray[np.int64]:
    """A number for each row's value that is the same in any batch. No row may be missing.

    Text is hashed to 64 bits: among ten million labels, two collide once in 400,000 data sets.
    """
    if isinstance(column, Labels) and column.is_numeric:
        return as_keys(np.array(column.levels))[column.codes]
    if isinstance(column, Labels):
        hashes = pd.util.hash_array(np.array(column.levels, object), categorize=False)
        return hashes.view(np.int64)[column.codes]
    if column.dtype.kind in "mM":
        return column.astype(f"{column.dtype.kind}8[us]").view(np.int64)
    keys = column.astype(np.int64)
    if column.dtype.kind != "f":
        return keys
    return np.where(keys == column, keys, column.astype(np.float64).view(np.int64))


def joined(name: str, parts: Sequence[Labels]) -> Labels:
    """One column from those of several batches. It keeps an order that they all agree with."""
    lists = list(dict.fromkeys(part.levels for part in parts))
    levels, ordered = max(lists, key=len), any(part.ordered for part in parts)
    if not all(_runs_through(own, levels) for own in lists):
        if ordered:
            raise InputError(
                f"column {name!r} is ordered, but no part of the data lists all its levels in an "
                "order that the others share. Give every part the same categories"
            )
        levels = tidy(np.empty(0, np.int32), [level for own in lists for level in own]).levels
    codes = np.concatenate([part.codes_among(levels) for part in parts])
    return Labels(codes, levels, ordered, all(part.declared for part in parts))


def _runs_through(some: Sequence[Level], levels: Sequence[Level]) -> bool:
    rest = iter(levels)
    return all(level in rest for level in some)


def refuse_disguised(name: str, labels: Labels) -> None:
    """Refuse plain text that mostly holds numbers or dates: each would become a level."""
    if labels.declared:
        return
    for what, pattern in (("numbers", _NUMBER), ("dates", _DATE)):
        matches = [pattern.fullmatch(str(level)) is not None for level in labels.levels]
        if any(matches) and _are_most(np.array(matches), labels):
            raise InputError(
                f"column {name!r} is text but mostly holds {what}{_example(labels, matches)}. "
                f"Convert it to {what}; or, to give each value its own level, wrap it in C() "
                "or make it categorical"
            )


def warn_of_lookalikes(name: str, labels: Labels) -> None:
    """Warn if plain text has what looks like one label, typed in two ways."""
    if labels.declared:
        return
    seen: dict[str, Level] = {}
    for level in labels.levels:
        key = " ".join(unicodedata.normalize("NFKC", str(level)).casefold().rstrip(".").split())
        if len(key) >= _SHORTEST_WORD and seen.setdefault(key, level) != level:
            warn(
                f"column {name!r} has both {seen[key]!r} and {level!r}, which count as different "
                "levels. If that is meant, wrap it in C() or make it categorical"
            )
            return


def _are_most(matches: Mask, labels: Labels) -> bool:
    counts = np.bincount(labels.codes[labels.codes != MISSING], minlength=len(matches))
    many = matches.sum() >= _MANY_NUMBERS and matches.mean() > 0.5
    return bool(many or 2 * counts[matches].sum() > counts.sum())


def _example(labels: Labels, matches: list[bool]) -> str:
    """Point at the value most likely to have made the column text."""
    odd = [not match for match in matches]
    if not any(odd):
        odd = [re.fullmatch(r"-?\d*\.?\d*", str(level)) is None for level in labels.levels]
    rows = np.array([*odd, False])[labels.codes]
    row = int(np.argmax(rows if rows.any() else labels.codes != MISSING))
    return f" ({row_name(row)} is {labels.levels[labels.codes[row]]!r})"
