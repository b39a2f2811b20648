"""The boundary of a binary classifier, in the one form that all three of them share."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from glmkit.aliases import Floats
from glmkit.data.coding import Coding
from glmkit.errors import InputError
from glmkit.families import Family
from glmkit.model import Model

# Every link in use passes one half well within this distance of η = 0.
REACH = 30.0
INSET = 1e-9  # from an end of the range of η, where the mean may have no value
TWO_CLASSES = ("binary", "proportion")


class Hyperplane(NamedTuple):
    """The second class is predicted where ``intercept + x @ normal`` is positive."""

    intercept: float
    normal: Any  # a value for each column but the intercept


def labelled(coding: Coding, values: Any, index: Any) -> Any:
    """A pandas Series if the model has named columns, and otherwise the values as they are."""
    if not coding.labelled:
        return values
    import pandas as pd

    return pd.Series(values, index)


def of_coefficients(coding: Coding, coef: Floats) -> Hyperplane:
    first = int(coding.intercept)
    normal = labelled(coding, coef[first:].copy(), coding.names[first:])
    return Hyperplane(float(coef[0]) if first else 0.0, normal)


def of_model(model: Model) -> Hyperplane:
    """Where a binary model's probability is one half. In a separated one, the direction's."""
    sign, threshold = _crossing(model.family)
    if (direction := model.estimate.direction) is not None:
        return of_coefficients(model.coding, sign * direction[0])
    intercept, normal = of_coefficients(model.coding, sign * model.estimate.finite[0])
    return Hyperplane(intercept - sign * threshold, normal)


def decides(family: Family) -> bool:
    """Whether the side of the boundary gives every row's class: no η is without a mean."""
    whole_line = family.eta_range == (-np.inf, np.inf)
    return family.builtin and family.response in TWO_CLASSES and whole_line


def decision(model: Model, eta: Any) -> Any:
    """The linear predictor, measured from where the probability is one half."""
    sign, threshold = _crossing(model.family)
    return eta if (sign, threshold) == (1, 0) else sign * (eta - threshold)


@lru_cache(maxsize=64)
def _crossing(family: Family) -> tuple[float, float]:
    """Whether the probability rises (1) or falls (−1) with η, and where it is one half."""
    if family.response not in TWO_CLASSES:
        raise InputError(
            f"only a model of two classes has one boundary, not the {family.name} family"
        )

    def excess(eta: float) -> float:
        return float(family.mean(np.array([[eta]]))[0, 0]) - 0.5

    low, high = np.clip(family.eta_range, -REACH, REACH) + np.array([INSET, -INSET])
    sign = float(np.sign(excess(high)))
    if low < 0 < high and excess(0.0) == 0:
        return sign, 0.0
    return sign, family.start(0.5)
