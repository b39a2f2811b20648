"""The models and rows that plots are given. Only this module looks inside a model."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmkit.aliases import Floats
from glmkit.classifiers import SVM, Classifier
from glmkit.data import arrays
from glmkit.data.coding import Coding, TableCoding
from glmkit.data.columns import Sparse
from glmkit.data.formula import Labels
from glmkit.data.formula.table import as_column, open_table
from glmkit.errors import InputError, unknown
from glmkit.paths import Path
from glmkit.plot import canvas
from glmkit.results import Fit

Model = Fit | Classifier
SEVERAL = ("multinomial", "ordinal")  # the families that predict a column for each class
GLANCE = 2**22  # Typical values come from this many entries, and new rows are made in such pieces.


def coding(model: Model) -> Coding:
    return model._model.coding if isinstance(model, Fit) else model._coding


def response(fit: Fit) -> tuple[Floats, Floats, Floats]:
    """For each training row: y in numbers, its weight, and how many observations it stands for."""
    observations = fit._rows().observations
    problem = observations.problem
    counts = problem.row_weights > 0 if observations.frequency is None else observations.frequency
    return problem.y, problem.row_weights, counts.astype(float)


def mean_name(fit: Fit) -> str:
    """What a fit predicts, in the caller's words."""
    name, classes = coding(fit).response_name, fit.classes
    if classes is None:
        return f"mean of {name}"
    if fit.family in SEVERAL or classes == (0, 1):
        return f"probability of {name}"
    return f"probability of {name} = {classes[1]}"


def coefficients(fit: Fit, terms: Sequence[str]) -> list[int]:
    """Where these terms or coefficients are in the fit's table."""
    return [int(j) for term in terms for j in fit._model.layout.positions(term)]


def slopes(path: Path) -> tuple[list[str], Floats]:
    """The names and values (alphas, coefficients) of a path's coefficients, less the intercepts."""
    coef = np.asarray(path.coef)
    coef = (
        coef.transpose(0, 2, 1) if coef.ndim == 3 else coef.reshape(len(coef), -1, len(path.names))
    )
    first = int(path._dataset.layout.coding.intercept)
    prefixes = [f"{label}:" for label in path.classes or ()] if coef.shape[1] > 1 else [""]
    names = [prefix + name for prefix in prefixes for name in path.names[first:]]
    return names, coef[:, :, first:].reshape(len(coef), -1)


def named(models: Any, name: Callable[[Any], str]) -> dict[Any, Any]:
    """One model, a list or a dict of them, as a dict."""
    if not isinstance(models, Mapping):
        listed = list(models) if isinstance(models, list | tuple) else [models]
        names = [name(model) for model in listed]
        counts = Counter(names)
        names = [f"{n} {k}" if counts[n] > 1 else n for k, n in enumerate(names, 1)]
        models = dict(zip(names, listed, strict=True))
    if not models:
        raise InputError("there is no model to plot")
    return dict(models)


def kind(model: Any) -> str:
    canvas.require(model, Model, "the results of fit, perceptron or svm")
    if isinstance(model, Fit):
        logit = "logistic" if len(model.classes or ()) == 2 else model.family
        return logit if model.link == "logit" else model.link
    return "SVM" if isinstance(model, SVM) else "perceptron"


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows with their labels. `columns` is a matrix, or a dict of columns."""

    coding: Coding
    columns: Any
    names: tuple[str, ...]
    y: Floats  # each row's position among the classes, or its proportion; NaN if unknown
    weights: Floats

    def values(self, name: str) -> Any:
        if name not in self.names:
            raise unknown("variable", name, self.names)
        if isinstance(self.columns, Mapping):
            return self.columns[name]
        if isinstance(self.columns, Sparse):
            return self.columns.matrix[:, [self.names.index(name)]].toarray()[:, 0]
        return self.columns[:, self.names.index(name)]

    def is_number(self, name: str) -> bool:
        values = self.values(name)
        numeric = isinstance(values, np.ndarray) and values.dtype.kind in "fiu"
        return numeric and not (name in self.coding.variables and self.coding.levels(name))

    def varied(self, changes: Mapping[str, Floats]) -> Iterator[tuple[Any, int]]:
        """New rows in pieces, with their lengths. Variables not in `changes` are typical."""
        changed = np.column_stack(list(changes.values()))
        if isinstance(self.columns, Mapping):
            rest = {name: _typical(self.columns[name]) for name in self.names}
            yield {**rest, **changes}, len(changed)
            return
        if isinstance(self.columns, Sparse):
            typical = np.zeros(len(self.names))
        else:
            typical = np.median(self.columns[:: 1 + self.columns.size // GLANCE], axis=0)
        for piece in np.array_split(changed, 1 + len(changed) * len(typical) // GLANCE):
            new = np.tile(typical.astype(float), (len(piece), 1))
            new[:, [self.names.index(name) for name in changes]] = piece
            yield new, len(new)


def answer(model: Model, method: str, sample: Sample, changes: Mapping[str, Floats]) -> Any:
    """A model's method on `sample.varied` rows. An offset array is taken as 0."""
    pieces = []
    for new, count in sample.varied(changes):
        options = {"offset": np.zeros(count)} if coding(model).needs_offset else {}
        pieces.append(np.asarray(getattr(model, method)(new, **options)))
    return np.concatenate(pieces)


def _typical(column: Any) -> Any:
    """The commonest label, or a median that is one of the values."""
    values = pd.Series(np.asarray(column[:: 1 + len(column) // GLANCE])).dropna()
    if values.dtype.kind in "fiu":
        return values.quantile(0.5, interpolation="lower")
    return values.mode()[0]


def sample(models: list[Model], X: Any, y: Any) -> Sample:
    """The rows given, or else those of the first `Fit`."""
    own = coding(models[0])
    if X is None:
        fit = next((model for model in models if isinstance(model, Fit)), None)
        if fit is None:
            raise InputError("the perceptron and the SVM keep no rows: pass X and y, or the data")
        columns = fit._rows().observations.inputs.variables
        names = tuple(columns if own.labelled else own.variables)
        return Sample(own, columns, names, *response(fit)[:2])
    if own.labelled:
        table = open_table(X)
        encoders = (c.encoder for c in map(coding, models) if isinstance(c, TableCoding))
        names = tuple(dict.fromkeys(name for encoder in encoders for name in encoder.variables))
        columns, count = table.read(names), table.rows
        if isinstance(source := own.response_name if y is None else y, str):
            y = table.read([source])[source] if y is not None or source in table.names else None
    else:
        columns, names = arrays.matrix("X", X), tuple(own.variables)
        count = own.encode(X, np.zeros(len(columns)) if own.needs_offset else None).design.rows
    if y is None:
        raise InputError("pass y, the label of each row")
    return Sample(own, columns, names, _numbers(y, models[0].classes, count), np.ones(count))


def _numbers(y: Any, classes: tuple[Any, ...] | None, count: int) -> Floats:
    """A response in numbers: for labels, their positions among the classes. NaN is missing."""
    column = np.asarray(y if isinstance(y, Labels) else as_column("y", y))
    if classes is None:
        return arrays.one_per_row("y", arrays.numbers("y", column), count).astype(float)
    codes, found = pd.factorize(arrays.one_per_row("y", column, count))
    for value in found.tolist():
        if value not in classes:
            raise InputError(f"y holds {value!r}, which is not one of the classes {list(classes)}")
    return np.array([*map(classes.index, found.tolist()), np.nan])[codes]
