"""A family whose response is a class, with a predictor for every class and none held at zero."""

import functools
import math
from dataclasses import dataclass, field
from typing import NoReturn

import numpy as np

from glmkit.errors import InputError
from glmkit.families.base import Family
from glmkit.kernels.kernel import Floats, Kernel, kernel
from glmkit.kernels.records import ClassesCode, Range


@dataclass(frozen=True, eq=False)
class ClassFamily(Family):
    """y is the index of the class, counted from zero."""

    code: ClassesCode = field(repr=False)
    probabilities: Kernel = field(repr=False)

    def with_classes(self, classes: int) -> Family:
        return class_family(self.code, classes)

    def unsupported(self, y: Floats) -> tuple[int, Range] | None:
        indices = Range(0, self.predictors - 1, step=1)
        allowed = indices.bounds(y) & (y == np.rint(y))
        return None if allowed.all() else (int(allowed.argmin()), indices)

    def evaluate(self, kernel: Kernel, eta: Floats, y: Floats) -> Floats:
        if fault := self.with_classes(len(eta)).unsupported(np.asarray(y)):  # Kernels index η by y.
            raise InputError(f"y must be {fault[1]}, but row {fault[0]} is {y[fault[0]]:g}")
        return super().evaluate(kernel, eta, y)

    def mean(self, eta: Floats, dispersion: float = 1.0) -> Floats:
        return self.probabilities(eta, eta[0], self.constant_values)

    def saturated_loglik(self, y: Floats, precision: Floats) -> Floats:
        return np.zeros(len(y))

    def parameters(self, eta: Floats) -> dict[str, Floats]:
        return {self.code.parameter: self.mean(eta)}

    def start(self, mean_statistic: float) -> float:
        return 0.0

    def _needs_one_predictor(self, *_: object) -> NoReturn:
        raise InputError(f"this needs a family with one linear predictor, and not {self.name}")

    recession = mean_slope = information_slope = _needs_one_predictor  # type: ignore[assignment]


def _one_each(classes: int) -> int:
    return classes


def _loss_and_gradient(classes: int) -> int:
    return 1 + classes


def _triangle(classes: int) -> int:
    return classes * (classes + 1) // 2


def _pair(classes: int) -> int:
    return 2


def _rebuild(name: str, classes: int) -> Family:
    from glmkit.families.lookup import resolve

    return resolve(name).with_classes(classes)


@functools.cache
def class_family(code: ClassesCode, classes: int = 2) -> Family:
    """The family of a generated module, for this many classes."""
    curvature = kernel(code.curvature, _triangle)
    return ClassFamily(
        name=code.name,
        link=code.link,
        constants={},
        constant_values=np.zeros(0),
        builtin=True,
        score=kernel(code.score, _loss_and_gradient),
        observed=curvature,
        expected=curvature,
        misfit=kernel(code.misfit, _pair),
        predictors=classes,
        response="classes",
        has_dispersion=False,
        has_likelihood=True,
        convex=True,
        quadratic=False,
        eta_range=(-math.inf, math.inf),
        recipe=(_rebuild, (code.name, classes)),
        own_derivation=None,
        code=code,
        probabilities=kernel(code.mean, _one_each),
    )
