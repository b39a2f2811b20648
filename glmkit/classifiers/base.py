"""What the perceptron and the SVM share: their rows going in, and a hyperplane coming out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from glmkit import hyperplanes, labelling
from glmkit.aliases import Floats, Mask
from glmkit.data import arrays, inputs
from glmkit.data.coding import Coding
from glmkit.data.design import Design
from glmkit.errors import InputError
from glmkit.families import resolve
from glmkit.hyperplanes import Hyperplane
from glmkit.observations import observe


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled rows."""

    coding: Coding
    design: Design
    classes: tuple[Any, ...]
    signs: Floats  # 1 for the second class and −1 for the first
    shares: Floats  # of the total weight
    total_weight: float
    kept: Mask | None  # over the input's rows; None if all are complete


def read(
    X: Any,
    y: Any,
    data: Any,
    intercept: bool,
    extras: Mapping[str, Any],
    context: Mapping[str, Any] | None,
) -> Examples:
    """Read a call as a Bernoulli fit would."""
    given = inputs.read(inputs.Call.of(X, y, data, intercept, extras, context))
    if given.rows.offset is not None:
        raise InputError("the perceptron and the SVM take no offset")
    observations = observe(given, resolve("bernoulli"))
    problem, classes = observations.problem, observations.classes
    assert classes is not None
    weights = problem.row_weights
    for label, members in zip(classes, (problem.y == 0, problem.y == 1), strict=True):
        if not (members & (weights > 0)).any():
            raise InputError(
                f"{given.coding.response_name} must have both classes, but no row with any "
                f"weight is {label!r}"
            )
    total, signs = float(weights.sum()), 2 * problem.y - 1
    return Examples(
        given.coding, given.rows.design, classes, signs, weights / total, total, given.rows.kept
    )


def centred(design: Design, shares: Floats) -> Design:
    """The dense columns less their means, where an intercept can take those up."""
    means = design.transposed_times(shares[None])[0]
    if not np.isfinite(means).all():
        arrays.require_finite(design)
    shift = np.where(design.is_dense & design.intercept, means, 0.0)
    shift[0] = 0.0
    return replace(design, shift=shift, scale=np.ones(design.columns))


def in_original_units(design: Design, coef: Floats) -> Floats:
    """The coefficients of shifted and scaled columns, as those of the caller's."""
    if design.shift is None or design.scale is None:
        return coef
    coef = coef * design.scale
    coef[0] -= design.shift @ coef
    return coef


@dataclass(frozen=True, eq=False)
class Classifier:
    """A hyperplane between two classes. It keeps no training rows, and gives no probabilities.

    Attributes
    ----------
    classes : tuple
        The two labels. The second is on the positive side.
    status : str
    """

    _coding: Coding = field(repr=False)
    _coef: Floats = field(repr=False)
    classes: tuple[Any, ...]
    status: str

    @property
    def coef(self) -> Any:
        """The coefficients, intercept first."""
        return hyperplanes.labelled(self._coding, self._coef.copy(), self._coding.names)

    @property
    def hyperplane(self) -> Hyperplane:
        """The `intercept` and `normal` of the boundary."""
        return hyperplanes.of_coefficients(self._coding, self._coef)

    def decision_function(self, new: Any, *, unseen: str = "error") -> Any:
        """Positive where the second class is predicted, and NaN for an incomplete row."""
        return hyperplanes.labelled(self._coding, *self._decide(new, unseen))

    def classify(self, new: Any, *, unseen: str = "error") -> Any:
        """The label of each new row, or None where that is not known."""
        values, index = self._decide(new, unseen)
        labels = labelling.as_labels(self.classes, values > 0, np.isnan(values))
        return hyperplanes.labelled(self._coding, labels, index)

    def _decide(self, new: Any, unseen: str) -> tuple[Floats, Any]:
        rows = self._coding.encode(new, None, unseen)
        values = rows.design.times(self._coef[None])
        if not np.isfinite(values).all():
            arrays.require_finite(rows.design)
        return labelling.padded(values, rows)[0][0], rows.index
