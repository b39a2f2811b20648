"""A call's rows as a family reads them: the response in numbers, and what each row weighs."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glmkit.data import arrays, response
from glmkit.data.columns import Floats
from glmkit.data.inputs import Inputs
from glmkit.errors import InputError
from glmkit.families import Family
from glmkit.solve.problem import Problem


@dataclass(frozen=True, eq=False)
class Observations:
    """The problem to solve, with the pieces that its weights were made from."""

    inputs: Inputs
    problem: Problem
    classes: tuple[Any, ...] | None  # the labels, where the response has them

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
    inputs: Inputs, family: Family, reference: Any = None, every_class: bool = False
) -> Observations:
    """With `every_class`, as under a penalty, a multinomial model has no reference class."""
    extras, rows = inputs.extras, inputs.rows
    weights = _weights(inputs, family)
    present = slice(None) if weights is None or weights.all() else weights > 0
    y, classes = _response(inputs, family, present)

    fitted = np.zeros(1, np.int64)
    if classes is not None and family.response == "classes":
        family = family.with_classes(len(classes))
        if every_class and reference is not None:
            raise InputError("a penalised fit has coefficients for every class, and no reference=")
        fitted = np.delete(
            np.arange(len(classes)), [] if every_class else _position(reference, classes)
        )
    elif reference is not None:
        raise InputError(f"reference= is for the multinomial family, not {family.name}")
    count = extras["frequency"][present].sum() if "frequency" in extras else len(y[present])
    offset = offset_matrix(rows.offset, family.predictors, fitted)
    return Observations(
        inputs, Problem(rows.design, family, y, weights, offset, count, fitted), classes
    )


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
    return weights


def _response(
    inputs: Inputs, family: Family, present: Any
) -> tuple[Floats, tuple[Any, ...] | None]:
    name, given, trials = inputs.coding.response_name, inputs.y, inputs.extras.get("trials")
    labelled = isinstance(given, response.Categories) and trials is None
    if family.response == "classes":
        return response.as_classes(name, given, present)
    if family.response == "binary" or (family.response == "proportion" and labelled):
        return response.as_binary(name, given, present)

    y, kept = response.as_numbers(name, given, family.name), inputs.rows.kept
    if trials is not None:
        arrays.require(name, (y >= 0) & (y <= trials), y, "must be between 0 and the trials", kept)
        y = y / np.where(trials > 0, trials, 1.0)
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
