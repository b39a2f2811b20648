"""Families whose response is a class: the multinomial, and ordered classes between cuts."""

import functools
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glmkit.aliases import Floats
from glmkit.errors import InputError
from glmkit.families.base import Family, SeveralPredictors
from glmkit.kernels.kernel import Kernel, kernel
from glmkit.kernels.records import ClassesCode, OrderedCode, Range

# Every ordinal probability has reached its limit here, well inside the kernels' outermost cuts.
FAR = 1e30


@dataclass(frozen=True, eq=False)
class _Classes(SeveralPredictors):
    """y is the index of the class, counted from zero. There are as many predictors as classes."""

    code: Any = field(repr=False)

    def with_classes(self, classes: int) -> Family:
        return class_family(self.code, self.link, classes)

    def unsupported(self, y: Floats) -> tuple[int, Range] | None:
        indices = Range(0, self.predictors - 1, step=1)
        allowed = indices.bounds(y) & (y == np.rint(y))
        return None if allowed.all() else (int(allowed.argmin()), indices)

    def evaluate(self, kernel: Kernel, eta: Floats, y: Floats) -> Floats:
        if fault := self.with_classes(len(eta)).unsupported(np.asarray(y)):  # Kernels index η by y.
            raise InputError(f"y must be {fault[1]}, but row {fault[0]} is {y[fault[0]]:g}")
        return super().evaluate(kernel, eta, y)

    def saturated_loglik(self, y: Floats, precision: Floats) -> Floats:
        return np.zeros(len(y))

    def parameters(self, eta: Floats) -> dict[str, Floats]:
        return {self.code.parameter: self.mean(eta)}

    def start(self, mean_statistic: float) -> float:
        return 0.0


@dataclass(frozen=True, eq=False)
class ClassFamily(_Classes):
    """Each class has a predictor, and none is held at zero."""

    def mean(self, eta: Floats, dispersion: float = 1.0) -> Floats:
        return kernel(self.code.mean, _one_each)(eta, eta[0], self.constant_values)


@dataclass(frozen=True, eq=False)
class OrderedFamily(_Classes):
    """link(P(y < j)) = eta[j] − eta[0]. A row's kernels read only the two cuts of its class."""

    def _class(self, eta: Floats, index: int) -> tuple[Floats, Floats]:
        """One class's probability, and the gradient of minus its logarithm."""
        score = self.evaluate(self.score, np.clip(eta, -FAR, FAR), np.full(eta.shape[1], index))
        unknown = np.isnan(eta[[0, index, min(index + 1, len(eta) - 1)]]).any(axis=0)
        with np.errstate(under="ignore"):  # A loss is NaN where two of its terms have overflowed.
            return np.where(unknown, np.nan, np.nan_to_num(np.exp(-score[0]))), score[1:]

    def mean(self, eta: Floats, dispersion: float = 1.0) -> Floats:
        return np.array([self._class(eta, index)[0] for index in range(len(eta))])

    def mean_jacobian(self, eta: Floats) -> Floats:
        """The slope of each class's probability (first axis) in each predictor (second axis)."""
        classes = (self._class(eta, index) for index in range(len(eta)))
        return np.array([-p * np.where(p > 0, gradient, 0.0) for p, gradient in classes])

    def cuts(self, shares: Floats) -> Floats:
        """The cuts that have these cumulative probabilities where the predictor is zero."""
        binary = _resolve("bernoulli", self.link)
        return np.array([binary.start(share) for share in shares])


def _one_each(classes: int) -> int:
    return classes


def _loss_and_gradient(classes: int) -> int:
    return 1 + classes


def _triangle(classes: int) -> int:
    return classes * (classes + 1) // 2


def _pair(classes: int) -> int:
    return 2


def _resolve(name: str, link: str) -> Family:
    from glmkit.families.lookup import resolve

    return resolve(name, link)


def _rebuild(name: str, link: str, classes: int) -> Family:
    return _resolve(name, link).with_classes(classes)


@functools.cache
def class_family(code: ClassesCode | OrderedCode, link: str, classes: int) -> Family:
    """The family of a generated module under one of its links, for this many classes."""
    functions, ordered = code.links[link], isinstance(code, OrderedCode)
    curvature = kernel(functions.curvature, _triangle)
    return (OrderedFamily if ordered else ClassFamily)(
        name=code.name,
        link=link,
        constants={},
        constant_values=np.zeros(0),
        builtin=True,
        score=kernel(functions.score, _loss_and_gradient),
        observed=curvature,
        expected=curvature,
        misfit=kernel(functions.misfit, _pair),
        predictors=classes,
        response="ordered" if ordered else "classes",
        has_dispersion=False,
        has_likelihood=True,
        convex=True,
        quadratic=False,
        eta_range=(-math.inf, math.inf),
        recipe=(_rebuild, (code.name, link, classes)),
        own_derivation=None,
        code=code,
    )
