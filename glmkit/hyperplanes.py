"""The boundary of a binary classifier, in the one form that all three of them share."""

from typing import Any, NamedTuple

import numpy as np

from glmkit.data.coding import Coding
from glmkit.data.columns import Floats
from glmkit.errors import InputError
from glmkit.model import Model

# Every link in use passes one half well within this distance of η = 0.
REACH = 30.0
INSET = 1e-9  # from an end of the range of η, where the mean may have no value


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
    sign, threshold = _crossing(model)
    if (direction := model.estimate.direction) is not None:
        return of_coefficients(model.coding, sign * direction[0])
    intercept, normal = of_coefficients(model.coding, sign * model.estimate.finite[0])
    return Hyperplane(intercept - sign * threshold, normal)


def decision(model: Model, eta: Any) -> Any:
    """The linear predictor, measured from where the probability is one half."""
    sign, threshold = _crossing(model)
    return sign * (eta - threshold)


def _crossing(model: Model) -> tuple[float, float]:
    """Whether the probability rises (1) or falls (−1) with η, and where it is one half."""
    if model.family.response not in ("binary", "proportion"):
        raise InputError(
            f"only a model of two classes has one boundary, not the {model.family.name} family"
        )

    def excess(eta: float) -> float:
        return float(model.mean(np.array([[eta]]))[0, 0]) - 0.5

    low, high = np.clip(model.family.eta_range, -REACH, REACH) + np.array([INSET, -INSET])
    sign = float(np.sign(excess(high)))
    if low < 0 < high and excess(0.0) == 0:
        return sign, 0.0
    from scipy.optimize import brentq

    return sign, brentq(excess, low, high, xtol=1e-15)
