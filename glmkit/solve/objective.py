"""The loss, gradient and Hessian in the coefficients, from one sweep over the rows."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from glmkit.data.columns import Floats
from glmkit.data.design import Design
from glmkit.families import Family
from glmkit.families.shape import is_categorical
from glmkit.kernels import blocks, sweep
from glmkit.kernels.simd import TILE
from glmkit.solve.cholesky import factorise, factorise_with_ridge
from glmkit.solve.problem import Problem
from glmkit.threads import over_rows

EPSILON = float(np.finfo(np.float64).eps)
CALL_COST = 3e4  # nanoseconds of Python around each sweep


class Ask(NamedTuple):
    """What to compute besides the loss and the gradient."""

    stride: int = 0  # the Hessian from one block of rows in this many; 0 for none
    expected: bool = False  # use the expected curvature for it, not the observed
    report: bool = False  # the deviance, Pearson's statistic and the design's checksum


@dataclass(slots=True)
class Point:
    """The objective at some coefficients."""

    coef: Floats
    loss: float
    gradient: Floats
    hessian: Any  # a matrix, something that stands for one, or None
    ask: Ask
    sums: list[float]  # see `sweep.SUMS`
    checksum: int

    @property
    def valid(self) -> bool:
        """Whether every row's mean is in range, and nothing has overflowed."""
        return abs(self.loss) + self.sums[sweep.SCORE_SQUARES] < np.inf

    @property
    def curvature(self) -> float:
        """The weighted sum of the rows' curvatures, where there is a Hessian."""
        curved = self.sums[sweep.CURVED_WEIGHT]
        return self.sums[sweep.CURVATURE] * self.sums[sweep.WEIGHT] / curved if curved else 0.0


class Metric(Protocol):
    """A Hessian, in a form that gives steps."""

    well_conditioned: bool

    def step(self, coef: Floats, gradient: Floats) -> tuple[Floats, float]:
        """The step to the minimum of the quadratic model, and the decrement: minus its slope."""

    def learn(self, step: Floats, change: Floats) -> None:
        """Take in that `step` changed the gradient by `change`."""


class Objective:
    """A problem's loss on one block of rows in `every`, scaled up to stand for all the rows."""

    exact = True  # whether the Hessian is the loss's own, rather than a guide

    def __init__(self, problem: Problem, every: int = 1) -> None:
        self.problem, self.every = problem, every
        design, predictors = problem.design, len(problem.fitted)
        self.pairs = predictors * (predictors + 1) // 2
        self.rows = design.rows / every
        self._row_costs = design.pass_cost(predictors), self.pairs * design.gram_cost
        # Rough nanoseconds for a sweep, for the Hessian on top of it, and for factorising that.
        self.pass_cost = CALL_COST + self.rows * self._row_costs[0]
        self.hessian_cost = self.rows * self._row_costs[1]
        self.factor_cost = 0.02 * problem.size**3

    def sampled(self, every: int) -> Self:
        return type(self)(self.problem, every)

    def metric(self, point: Point, last: Any) -> tuple[Metric, bool]:
        """The observed Hessian's factor and True, or if it is not definite a stand-in and False."""
        family = self.problem.family
        if (factor := factorise(point.hessian)) is not None:
            return factor, True
        if family.expected is not family.observed:
            point = self.evaluate(point.coef, Ask(point.ask.stride, expected=True))
        return factorise(point.hessian) or factorise_with_ridge(point.hessian), False

    def evaluate(self, coef: Floats, ask: Ask) -> Point:
        problem = self.problem
        design, family, response = problem.design, problem.family, problem.response
        storage, stored = design.storage, design.stored_coef(problem.matrix(coef))
        curvature = family.expected if ask.expected else family.observed
        # A label's best fit has no loss, so its deviance needs no kernel of its own.
        labels = family.response == "binary" or is_categorical(family)
        request = sweep.Request(
            family.score.address,
            curvature.address if ask.stride else 0,
            family.misfit.address if ask.report and not labels else 0,
            ask.report,
            self.every,
            self.every * ask.stride,
        )
        width, pairs = design.stored + TILE, self.pairs if ask.stride else 0

        def task(start: int, stop: int) -> tuple[Any, ...]:
            memory = blocks.workspace(storage, sweep.spare_rows(family.predictors))
            out = (
                np.zeros(sweep.SUMS),
                np.zeros((len(stored), width)),
                np.zeros((pairs, width, width)),
            )
            return sweep.sweep(storage, memory, start, stop, response, request, stored, *out), *out

        cost = self._row_costs[0] + (self._row_costs[1] / ask.stride if ask.stride else 0)
        ranges = over_rows(task, design.rows, cost / self.every, storage.height)
        checksum, sums, gradient, hessian = next(ranges)
        for other in ranges:
            checksum = (checksum + other[0]) % 2**64
            sums += other[1]
            gradient += other[2]
            hessian += other[3]
        if self.every > 1 or ask.stride > 1:
            scale = problem.total_weight / sums[[sweep.WEIGHT, sweep.CURVED_WEIGHT]]
            sums *= scale[0]
            gradient *= scale[0]
            hessian *= scale[1]
        matrix = problem.assemble([design.gather_matrix(h) for h in hessian]) if pairs else None
        totals = sums.tolist()
        if labels:
            totals[sweep.DEVIANCE] = 2 * totals[sweep.LOSS]
        slope = problem.flat(design.gather(gradient))
        # A NaN in a row without weight reaches only the gradient.
        loss = totals[sweep.LOSS] if math.isfinite(slope.sum()) else math.nan
        return Point(coef, loss, slope, matrix, ask, totals, checksum)


def derivatives(
    family: Family, X: Floats, y: Floats, coef: Floats, weights: Floats | None = None
) -> tuple[float, Floats, Floats]:
    """The loss, its gradient (predictors, columns) and its Hessian, as the solver gets them.

    X is used as given, and every predictor has coefficients. This is what verification checks.
    """
    X, y, coef = (np.array(values, np.float64) for values in (X, y, coef))
    weights = None if weights is None else np.array(weights, np.float64)
    design, fitted = Design.of([X], len(X), intercept=False), np.arange(family.predictors)
    problem = Problem(design, family, y, weights, None, len(X), fitted)
    point = Objective(problem).evaluate(problem.flat(coef), Ask(stride=1))
    return point.loss, problem.matrix(point.gradient), point.hessian
