"""A call's rows as a family reads them: the response in numbers, and what each row weighs."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glmkit.data import arrays, response
from glmkit.data.coding import Rows
from glmkit.data.columns import Floats
from glmkit.data.inputs import Inputs
from glmkit.errors import InputError
from glmkit.families import Family
from glmkit.families.shape import is_categorical, is_paired
from glmkit.layout import Layout
from glmkit.solve.problem import Problem


@dataclass(frozen=True, eq=False)
class Observations:
    """The problem to solve, with the pieces that its weights were made from."""

    inputs: Inputs
    problem: Problem
    layout: Layout
    rows: Rows  # joined by the layout, with a copy of the offset that the caller cannot edit
    weights: Floats | None  # prior weights, frequencies and trials, multiplied together

    @property
    def classes(self) -> tuple[Any, ...] | None:
        return self.layout.classes

    @property
    def frequency(self) -> Floats | None:
        return self.inputs.extras.get("frequency")

    @property
    def single_weights(self) -> Floats:
        """The weight of one copy of each row."""
        weights, frequency = self.problem.row_weights, self.frequency
        return weights if frequency is None else weights / np.where(frequency > 0, frequency, 1.0)

    @property
    def trials(self) -> Floats:
        """For a proportion, what it is a proportion of."""
        return self.inputs.extras.get("trials", self.single_weights)


def observe(
    inputs: Inputs,
    family: Family,
    reference: Any = None,
    every_class: bool = False,
    levels: Any = None,
) -> Observations:
    """With `every_class`, as under a penalty, a multinomial model has no reference class."""
    if every_class:
        require_shared_columns(family, "a penalty")
    extras, weights = inputs.extras, _weights(inputs, family)
    present = slice(None) if weights is None or weights.all() else weights > 0
    y, classes = _response(inputs, family, present, levels)
    if classes is not None and is_categorical(family):
        family = family.with_classes(len(classes))
    fitted = _fitted(family, classes, reference, every_class)
    layout = Layout(family, inputs.coding, classes, fitted, inputs.second)
    if layout.free is not None:
        layout.require_distinct_names()
    rows = layout.join(inputs.rows)
    if (offset := offset_matrix(rows.offset, family.predictors, fitted)) is not None:
        rows = replace(rows, offset=offset.T)
    count = extras["frequency"][present].sum() if "frequency" in extras else len(y[present])
    problem = Problem(rows.design, family, y, weights, offset, count, fitted, layout.free)
    if "weights" in extras and is_paired(family) and family.weights_divide:
        problem = _dividing(problem, extras["weights"], extras.get("frequency", 1.0))
    return Observations(inputs, problem, layout, rows, weights)


def require_shared_columns(family: Family, purpose: str) -> None:
    """Refuse a family whose predictors do not all use the same columns."""
    if family.response == "ordered":
        raise InputError(f"{purpose} is not available for the ordinal family")
    if is_paired(family):
        raise InputError(
            f"{purpose} is not available while a second parameter of the {family.name} family is "
            "estimated. Leave out dispersion=, or give a constant its value, as in "
            "glmkit.family('negative_binomial', theta=2)"
        )


def _fitted(family: Family, classes: Any, reference: Any, every_class: bool) -> NDArray[np.int64]:
    """The predictors that have coefficients: all but a reference class."""
    every = np.arange(family.predictors, dtype=np.int64)
    if reference is not None and family.response != "classes":
        raise InputError(f"reference= is for the multinomial family, not {family.name}")
    if reference is not None and every_class:
        raise InputError("a penalised fit has coefficients for every class, and no reference=")
    if every_class or family.response != "classes":
        return every
    return np.delete(every, _position(reference, classes))


def _dividing(problem: Problem, prior: Floats, frequency: Floats | float) -> Problem:
    """The problem in which prior weights divide the dispersion, rather than multiply the loss."""
    offset = np.zeros((2, len(prior))) if problem.offset is None else problem.offset.copy()
    offset[1] -= np.log(np.where(prior > 0, prior, 1.0))
    return replace(problem, weights=(prior > 0) * np.asarray(frequency), offset=offset)


def offset_matrix(
    offset: Floats | None, predictors: int, fitted: NDArray[np.int64]
) -> Floats | None:
    """A private copy (predictors, rows) of an offset for all predictors, or the fitted ones."""
    if offset is None:
        return None
    columns = np.atleast_2d(offset.T)
    if len(columns) not in (predictors, len(fitted)):
        wanted = f"a column for each of the {predictors} classes, or all but the reference"
        raise InputError(
            f"offset must have {wanted if predictors > 1 else 'one value a row'}, "
            f"but its shape is {offset.shape}"
        )
    matrix = np.zeros((predictors, len(offset)))
    matrix[slice(None) if len(columns) == predictors else fitted] = columns
    return matrix


def _weights(inputs: Inputs, family: Family) -> Floats | None:
    given = {name: inputs.extras.get(name) for name in ("weights", "frequency", "trials")}
    factors = {name: values for name, values in given.items() if values is not None}
    if "trials" in factors and family.response != "proportion":
        raise InputError(f"trials= is for the binomial families, not {family.name}")
    for name, values in factors.items():
        arrays.require(name, values >= 0, values, "must not be negative", inputs.rows.kept)
    if not factors:
        return None
    if not (weights := reduce(np.multiply, factors.values())).any():
        raise InputError(f"no row has any weight: check {' and '.join(factors)}")
    arrays.require_moderate(" × ".join(factors), weights)
    return weights


def _response(
    inputs: Inputs, family: Family, present: Any, levels: Any
) -> tuple[Floats, tuple[Any, ...] | None]:
    name, given, trials = inputs.coding.response_name, inputs.y, inputs.extras.get("trials")
    labelled = isinstance(given, response.Categories) and trials is None
    if family.response == "ordered":
        return response.as_ordered(name, given, present, levels)
    if levels is not None:
        raise InputError(f"levels= is for the ordinal family, not {family.name}")
    if family.response == "classes":
        return response.as_classes(name, given, present)
    if family.response == "binary" or (family.response == "proportion" and labelled):
        return response.as_binary(name, given, present)

    y, kept = response.as_numbers(name, given, family.name), inputs.rows.kept
    if trials is not None:
        arrays.require(name, (y >= 0) & (y <= trials), y, "must be between 0 and the trials", kept)
        y = y / np.where(trials > 0, trials, 1.0)
    arrays.require_moderate(name, y[present])
    if fault := family.unsupported(y[present]):
        rows = np.arange(len(y))
        hint = " (to count successes, pass trials=)" if family.response == "proportion" else ""
        rule = f"must be {fault[1]} for the {family.name} family{hint}"
        arrays.require(name, rows != rows[present][fault[0]], y, rule, kept)
    return y, (0, 1) if family.response == "proportion" else None


def _position(reference: Any, classes: tuple[Any, ...]) -> int:
    if reference is not None and reference not in classes:
        raise InputError(f"reference={reference!r} is not one of the classes: {list(classes)}")
    return 0 if reference is None else classes.index(reference)
