"""A call's rows as a family reads them: the response in numbers, and what each row weighs."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glmkit.aliases import Floats
from glmkit.data import arrays, response
from glmkit.data.coding import Rows
from glmkit.data.inputs import Inputs
from glmkit.data.weights import FACTORS, combined
from glmkit.errors import InputError
from glmkit.families import Family
from glmkit.families.shape import is_categorical, is_paired
from glmkit.layout import Layout
from glmkit.solve.problem import Block


@dataclass(eq=False, slots=True)
class Observations:
    """A block of the problem to solve, with the pieces that its weights were made from."""

    inputs: Inputs
    problem: Block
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
        return self.problem.single_weights

    @property
    def has_labels(self) -> bool:
        return _is_labelled(self.inputs, self.layout.family)

    @property
    def trials(self) -> Floats:
        """For a proportion, what it is a proportion of."""
        return self.inputs.extras.get("trials", self.single_weights)


class Choices(NamedTuple):
    """How to read a response of classes."""

    reference: Any = None
    every_class: bool = False  # Under a penalty, a multinomial model has no reference class.
    levels: Any = None


USUAL = Choices()


def observe(inputs: Inputs, family: Family, choices: Choices = USUAL) -> Observations:
    """Settle the classes and the coefficients' layout, from all the rows or a sample of them."""
    if not inputs.rows.design.columns:
        raise InputError("the model has no columns and no intercept, so there is nothing to fit")
    if choices.every_class:
        require_shared_columns(family, "a penalty")
    weights, present = _weights(inputs, family)
    if weights is not None:
        factors = [name for name in FACTORS if name in inputs.extras]
        if not weights.any():
            raise InputError(f"no row has any weight: check {' and '.join(factors)}")
        arrays.require_moderate(" × ".join(factors), weights)
    y, classes = _response(inputs, family, present, choices.levels)
    if classes is not None and is_categorical(family):
        family = family.with_classes(len(classes))
    fitted = _fitted(family, classes, choices.reference, choices.every_class)
    layout = Layout(family, inputs.coding, classes, fitted, inputs.second)
    if layout.free is not None:
        layout.require_distinct_names()
    return divided(_assemble(inputs, layout, y, weights))


def observe_batch(inputs: Inputs, layout: Layout) -> Observations:
    """Rows of data whose layout is settled. They are yet to be `divided`."""
    family, name = layout.family, inputs.coding.response_name
    weights, present = _weights(inputs, family)
    if layout.classes is not None and _is_labelled(inputs, family):
        y = response.positions(name, inputs.y, present, layout.classes)
    else:
        y = _numbers(inputs, family, present, alone=False)
    return _assemble(inputs, layout, y, weights)


def _assemble(inputs: Inputs, layout: Layout, y: Floats, weights: Floats | None) -> Observations:
    family, fitted, rows = layout.family, layout.fitted, layout.join(inputs.rows)
    if (offset := offset_matrix(rows.offset, family.predictors, fitted)) is not None:
        rows = replace(rows, offset=offset.T)
    block = Block(
        rows.design, family, fitted, layout.free, False, y, weights, offset, inputs.extras
    )
    return Observations(inputs, block, layout, rows, weights)


def divided(observations: Observations) -> Observations:
    """Where a dispersion is modelled, prior weights divide it rather than multiply the loss."""
    block, prior = observations.problem, observations.inputs.extras.get("weights")
    if prior is None or not (is_paired(block.family) and block.family.weights_divide):
        return observations
    offset = np.zeros((2, len(prior))) if block.offset is None else block.offset.copy()
    offset[1] -= np.log(np.where(prior > 0, prior, 1.0))
    weights = (prior > 0) * np.asarray(block.extras.get("frequency", 1.0))
    return replace(observations, problem=replace(block, weights=weights, offset=offset))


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


def _weights(inputs: Inputs, family: Family) -> tuple[Floats | None, Any]:
    """Each row's weight, and an index of the rows that have any."""
    if "trials" in inputs.extras and family.response != "proportion":
        raise InputError(f"trials= is for the binomial families, not {family.name}")
    weights = combined(inputs.extras, inputs.rows.kept)
    return weights, slice(None) if weights is None or weights.all() else weights > 0


def _is_labelled(inputs: Inputs, family: Family) -> bool:
    """Whether each response is one label, rather than a number or a proportion."""
    if family.response == "proportion":
        return isinstance(inputs.y, response.Categories) and "trials" not in inputs.extras
    return family.response != "number"


def _response(
    inputs: Inputs, family: Family, present: Any, levels: Any
) -> tuple[Floats, tuple[Any, ...] | None]:
    name, given = inputs.coding.response_name, inputs.y
    if family.response == "ordered":
        return response.as_ordered(name, given, present, levels)
    if levels is not None:
        raise InputError(f"levels= is for the ordinal family, not {family.name}")
    if family.response == "classes":
        return response.as_classes(name, given, present)
    if _is_labelled(inputs, family):
        return response.as_binary(name, given, present)
    return _numbers(inputs, family, present), (0, 1) if family.response == "proportion" else None


def _numbers(inputs: Inputs, family: Family, present: Any, alone: bool = True) -> Floats:
    """Rows that are not `alone`, but among other batches, may all be tiny."""
    name, trials, kept = inputs.coding.response_name, inputs.extras.get("trials"), inputs.rows.kept
    y = response.as_numbers(name, inputs.y, family.name)
    if trials is not None:
        arrays.require(name, (y >= 0) & (y <= trials), y, "must be between 0 and the trials", kept)
        y = y / np.where(trials > 0, trials, 1.0)
    if not len(counted := y[present]):
        return y
    arrays.require_moderate(name, counted, 0.0 if alone else 1.0)
    if fault := family.unsupported(counted):
        rows = np.arange(len(y))
        hint = " (to count successes, pass trials=)" if family.response == "proportion" else ""
        rule = f"must be {fault[1]} for the {family.name} family{hint}"
        arrays.require(name, rows != rows[present][fault[0]], y, rule, kept)
    return y


def _position(reference: Any, classes: tuple[Any, ...]) -> int:
    if reference is not None and reference not in classes:
        raise InputError(f"reference={reference!r} is not one of the classes: {list(classes)}")
    return 0 if reference is None else classes.index(reference)
