"""Turns the response into the numbers that a family's kernels take."""

from typing import Any, NamedTuple, TypeGuard

import numpy as np
from numpy.typing import NDArray

from glmkit.aliases import Floats
from glmkit.data import arrays
from glmkit.errors import DataChangedError, InputError, listing, row_name

_SEQUENCES = (np.ndarray, list, tuple, range)
MOST_CLASSES = 1000
MOST_LEVELS = 128  # An ordinal fit's time and memory grow with the square of this.


class Categories(NamedTuple):
    """Row i holds levels[codes[i]]."""

    codes: NDArray[np.integer]
    levels: tuple[Any, ...]
    ordered: bool = False


def read(y: Any, rows: int) -> Floats | Categories:
    """The caller's y as a private copy of its numbers, or as labels."""
    if isinstance(y, str):
        raise InputError(f"y={y!r} names a column, but X has no column names")
    if isinstance(y, _SEQUENCES) and np.asarray(y).dtype.kind in "biuf":
        if (array := np.asanyarray(y)).dtype == bool and not np.ma.is_masked(array):
            return Categories(arrays.one_per_row("y", array, rows).view(np.int8), (False, True))
        numbers = arrays.finite("y", array, rows)
        return numbers.copy() if array.dtype == numbers.dtype else np.ascontiguousarray(numbers)

    from glmkit.data.formula import Labels
    from glmkit.data.formula.table import as_column

    column = as_column("y", y)
    if not isinstance(column, Labels):
        return arrays.finite("y", column, rows).copy()
    return Categories(arrays.complete("y", column.codes, rows), column.levels, column.ordered)


def as_numbers(name: str, y: Floats | Categories, family: str) -> Floats:
    if not isinstance(y, Categories):
        return y
    if text := [level for level in y.levels if isinstance(level, str)]:
        odd = [level for level in text if not level.lstrip("-").replace(".", "", 1).isdigit()]
        level = (odd or text)[0]
        raise InputError(
            f"{name} must be numbers for the {family} family, but it is text, such as {level!r}. "
            "Labels need the bernoulli, multinomial or ordinal family"
        )
    return np.array(y.levels, np.float64)[y.codes]


def _is_zero_or_one(y: Floats | Categories) -> TypeGuard[Floats]:
    return not isinstance(y, Categories) and np.count_nonzero(y) == np.count_nonzero(y == 1)


def as_binary(name: str, y: Floats | Categories, present: Any) -> tuple[Floats, tuple[Any, ...]]:
    """1 for the second label and 0 for the first. 0 and 1 always mean themselves."""
    if _is_zero_or_one(y):
        return y, (0, 1)
    labels = _used(name, y, present, "For proportions, use the binomial family")
    if set(labels.levels) <= {0, 1}:
        classes = (False, True) if isinstance(labels.levels[0], bool) else (0, 1)
        return np.array(labels.levels, np.float64)[labels.codes], classes
    if len(labels.levels) != 2:
        advice = (
            "It cannot be told whether that is a success: code it as 0 or 1"
            if len(labels.levels) == 1
            else "For more classes, use the multinomial family"
        )
        raise InputError(f"{name} must have two labels, but it has {_counted(labels)}. {advice}")
    return labels.codes.astype(np.float64), labels.levels


def as_classes(name: str, y: Floats | Categories, present: Any) -> tuple[Floats, tuple[Any, ...]]:
    """Each row's position among the classes."""
    labels = _used(name, y, present, "If they are classes, pass them as text")
    if not 2 <= len(labels.levels) <= MOST_CLASSES:
        raise InputError(
            f"{name} must have from 2 to {MOST_CLASSES:,} classes, but it has {_counted(labels)}"
        )
    return labels.codes.astype(np.float64), labels.levels


def as_ordered(
    name: str, y: Floats | Categories, present: Any, levels: Any
) -> tuple[Floats, tuple[Any, ...]]:
    """Each row's position among the levels that occur, which are in the order of `levels`."""
    if not isinstance(y, Categories):
        values, codes = np.unique(y, return_inverse=True)
        whole = (values == np.rint(values)).all() and np.abs(values).max() < 2**53
        y = Categories(codes, tuple((values.astype(np.int64) if whole else values).tolist()), True)
    labels = _used(name, y, present, "")
    if not 2 <= len(labels.levels) <= MOST_LEVELS:
        raise InputError(
            f"{name} must have from 2 to {MOST_LEVELS} levels, but it has {_counted(labels)}"
        )
    order = _order(name, labels, levels)
    position = np.array([order.index(level) for level in labels.levels], np.float64)
    return position[labels.codes], tuple(labels.levels[k] for k in position.argsort())


def positions(name: str, y: Floats | Categories, present: Any, classes: tuple[Any, ...]) -> Floats:
    """Each row's position among classes that were settled from all the data."""
    if classes == (0, 1) and _is_zero_or_one(y):
        return y
    position = {one: k for k, one in enumerate(classes)}
    if not (isinstance(y, Categories) and position.keys() >= {*y.levels}):
        y = _used(name, y, present, None)
    if not position.keys() >= {*y.levels}:
        raise DataChangedError(f"{name} has a label that it lacked when the data was first read")
    return np.array([position[level] for level in y.levels] or [0], np.float64).take(y.codes)


def _order(name: str, labels: Categories, levels: Any) -> list[Any]:
    if levels is None:
        if labels.ordered:
            return list(labels.levels)
        if any(isinstance(level, str) for level in labels.levels):
            raise InputError(
                f"{name} is text with no order. Pass levels=[...], from the lowest to the highest "
                f"of its {_counted(labels)}"
            )
        return sorted(labels.levels)
    if isinstance(levels, str | set | frozenset) or not np.iterable(levels):
        raise InputError(f"levels must be a list, from the lowest to the highest, not {levels!r}")
    levels = list(levels)
    for level in labels.levels:
        if (count := levels.count(level)) != 1:
            fault = "repeats" if count else "lacks"
            raise InputError(f"levels must list each value of {name} once, but {fault} {level!r}")
    return [level for level in levels if level in labels.levels]


def _used(name: str, y: Floats | Categories, present: Any, advice: str | None) -> Categories:
    """The labels of the rows that are `present`. Other labels become the first.

    Numbers that look like measurements are refused with the `advice`, if there is any.
    """
    if not isinstance(y, Categories):
        whole: NDArray[Any] = y.astype(np.int64)
        if not (whole == y)[present].all():
            values = np.unique(y[present])
            # A few other numbers can only be labels, unless they could be proportions.
            measured = len(values) > max(2, len(y) // 10) or 0 <= values[0] <= values[-1] <= 1
            if measured and advice is not None:
                row = int(np.argmax(whole != y))
                raise InputError(
                    f"{name} must be labels, but {row_name(row)} is {y[row]:.12g}. {advice}"
                )
            whole = y
        if whole is not y and whole.max() - (least := int(whole.min())) < MOST_CLASSES:
            y = Categories(whole - least, tuple(range(least, int(whole.max()) + 1)))
        else:
            levels, codes = np.unique(whole, return_inverse=True)
            y = Categories(codes, tuple(levels.tolist()))
    used = np.bincount(y.codes[present], minlength=len(y.levels)) > 0
    if used.all():
        return y
    kept = tuple(level for level, use in zip(y.levels, used, strict=True) if use)
    return Categories(np.maximum(used.cumsum() - 1, 0)[y.codes], kept, y.ordered)


def _counted(labels: Categories) -> str:
    return f"{len(labels.levels):,}: {listing(labels.levels)}"
