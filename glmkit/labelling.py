"""Puts results in the caller's terms: NumPy for arrays, and labelled pandas for named columns."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from glmkit.aliases import Floats, Mask
from glmkit.data.coding import Rows
from glmkit.model import Model


def frame(columns: Any, index: Any) -> Any:
    import pandas as pd

    index = _index(index) if isinstance(index, list) else index
    values = list(columns.values()) if isinstance(columns, Mapping) else []
    if not values or not all(type(one) is np.ndarray and one.dtype == float for one in values):
        return pd.DataFrame(columns, index=index)
    # pandas takes several times as long over separate columns.
    return pd.DataFrame(np.array(values).T, index, _index(list(columns)), copy=False)


def _index(values: list[Any]) -> Any:
    import pandas as pd

    is_text = all(type(value) is str for value in values)
    return _text_index(tuple(values)).view() if is_text else pd.Index(values)


@lru_cache(maxsize=64)
def _text_index(names: tuple[str, ...]) -> Any:
    """pandas is slow to index text, and the same few names recur."""
    import pandas as pd

    return pd.Index(list(names))


def coefficients(model: Model, flat: Floats, name: str) -> Any:
    """A value for each coefficient: a vector, or a column for each class."""
    if (classes := model.layout.predictor_names) is None:
        index = list(model.names) if model.coding.labelled else None
        return _labelled(model, flat.copy(), index, None, name)
    values = flat.reshape(len(classes), -1).T.copy()
    return _labelled(model, values, list(model.coding.names), classes, name)


def square(model: Model, matrix: Floats) -> Any:
    return _labelled(model, matrix, list(model.names), model.names, None)


def per_row(model: Model, values: Floats, rows: Rows, columns: Sequence[Any] | None = None) -> Any:
    """Values (outputs, rows) for the complete rows of an input, under those rows' own index."""
    index = None
    if model.coding.labelled and rows.kept is not None:
        index = np.flatnonzero(rows.kept) if rows.index is None else rows.index[rows.kept]
    elif model.coding.labelled:
        index = rows.index
    if columns is None and len(values) > 1:
        columns = model.classes
    return _labelled(model, values[0] if columns is None else values.T, index, columns, None)


def padded(values: Floats, rows: Rows) -> tuple[Floats, Rows]:
    """Values (outputs, rows) for every row of an input, with NaN for the incomplete ones."""
    if rows.kept is None:
        return values, rows
    full = np.full((len(values), len(rows.kept)), np.nan)
    full[:, rows.kept] = values
    return full, Rows(rows.design, index=rows.index)


def row_table(model: Model, columns: Mapping[str, Floats], rows: Rows) -> Any:
    """Several columns of values for every row of an input, and for every class if there are any."""
    table = {name: padded(values, rows)[0] for name, values in columns.items()}
    if model.classes is None or len(table["estimate"]) == 1:
        return frame({name: values[0] for name, values in table.items()}, rows.index)
    pairs = {
        (name, label): values[k]
        for name, values in table.items()
        for k, label in enumerate(model.classes)
    }
    return frame(pairs, rows.index)


def keyed_table(model: Model, keys: list[tuple[Any, ...]], names: list[str], columns: Any) -> Any:
    """A table with a row for each key, and for each class within it if there are any."""
    import pandas as pd

    if model.outcomes is not None:
        keys, names = [(*key, label) for key in keys for label in model.outcomes], [*names, "class"]
    if len(names) == 1:
        return frame(columns, pd.Index([key for (key,) in keys], name=names[0]))
    levels, codes = zip(*map(_factorised, zip(*keys, strict=True)), strict=True)
    return frame(columns, pd.MultiIndex(levels, codes, names=names, verify_integrity=False))


def _factorised(values: Sequence[Any]) -> tuple[Any, list[int]]:
    """The distinct values in order, and the position of each value among them."""
    levels = list(dict.fromkeys(values))
    with suppress(TypeError):
        levels = sorted(levels)
    position = {level: at for at, level in enumerate(levels)}
    return _index(levels), [position[value] for value in values]


def as_labels(classes: Sequence[Any], positions: Any, missing: Mask) -> Any:
    """The class at each position, and None where that is missing."""
    if np.count_nonzero(missing):
        return np.array([*classes, None], object)[np.where(missing, -1, positions).astype(np.intp)]
    if tuple(classes) == (0, 1):  # Such labels are their own positions.
        return positions.astype(np.array(classes).dtype)
    return np.array(classes).take(positions.astype(np.intp, copy=False))


def _labelled(model: Model, values: Any, index: Any, columns: Any, name: str | None) -> Any:
    if not model.coding.labelled:
        return values
    import pandas as pd

    index = _index(index) if isinstance(index, list) else index
    if columns is None:
        return pd.Series(values, index, name=name, copy=False)
    return pd.DataFrame(values, index, list(columns), copy=False)
