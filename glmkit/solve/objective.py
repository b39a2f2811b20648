"""The loss, gradient and Hessian in the coefficients, from one sweep over the rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from operator import iadd
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from glmkit.aliases import Floats
from glmkit.caching import cached_property
from glmkit.data.design import Design
from glmkit.families import Family
from glmkit.families.shape import has_labels
from glmkit.kernels import blocks, sweep
from glmkit.kernels.approach import NO_STEPS, VECTORS, Plan, approach_and_sweep
from glmkit.kernels.simd import STRIP, TILE
from glmkit.solve.cholesky import factorise, factorise_with_ridge
from glmkit.solve.problem import Block, Problem
from glmkit.threads import over_rows

EPSILON = float(np.finfo(np.float64).eps)
_NO_STATE = np.empty(0)
CALL_COST = 3e4  # nanoseconds of Python around each sweep


class Ask(NamedTuple):
    """What to compute besides the loss and the gradient."""

    stride: int = 0  # the Hessian from one block of rows in this many; 0 for none
    expected: bool = False  # use the expected curvature for it, not the observed
    report: bool = False  # the deviance, Pearson's statistic and the rows' checksum
    plan: Plan = NO_STEPS  # steps to take first, for which see `schedule.plan`
    rows: range | None = None  # with a plan, the only rows to use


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
    earlier: Sequence[float] = ()  # the loss before each step of the plan
    arrived: bool = False  # whether those steps reached its accuracy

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
    """A problem's loss on about one row in `every`, scaled up to stand for all the rows."""

    exact = True  # whether the Hessian is the loss's own, rather than a guide

    def __init__(self, problem: Problem, every: int = 1) -> None:
        self.problem, self.every = problem, every
        design, predictors = problem.design, len(problem.fitted)
        self.pairs = predictors * (predictors + 1) // 2
        self.rows = problem.tally.rows / every
        row_cost = design.pass_cost(predictors) + (problem.read_cost if every == 1 else 0.0)
        # Rough nanoseconds for a sweep, for the Hessian on top of it, and for factorising that.
        self.pass_cost = CALL_COST + self.rows * row_cost
        self.hessian_cost = self.rows * self.pairs * design.gram_cost
        self.factor_cost = 0.02 * problem.size**3

    @cached_property
    def entries(self) -> tuple[NDArray[np.int64], Floats]:
        """See `Plan`."""
        problem, expansion = self.problem, self.problem.design.expansion
        if problem.free is None and expansion is None:
            return _plain_entries(*problem.shape)
        predictor, column = np.nonzero(problem.mask)
        matrix = np.eye(problem.design.stored) if expansion is None else expansion
        own = (matrix if isinstance(matrix, np.ndarray) else matrix.toarray()).T[column]
        coefficient, stored = np.nonzero(own)
        return np.column_stack([coefficient, predictor[coefficient], stored]), own[own != 0]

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
        problem = rows = self.problem
        design, every = problem.design, self.every
        if every > 1 and not problem.in_memory:
            rows, every = problem.sample, 1
        elif not problem.in_memory:  # Beside reading the rows, the report costs nothing.
            ask = ask._replace(report=True)
        stored = design.stored_coef(problem.matrix(coef))
        state, size = _NO_STATE, len(coef)
        if ask.plan.sweeps:
            state, stored = np.empty(size + ask.plan.sweeps), stored.copy()
            state[:size], coef = coef, state[:size]
        checksum, steps, arrived, sums, gradient, hessian = rows.total(
            _sweep, stored, ask, every, state
        )
        if self.every > 1 or ask.stride > 1:
            scale = problem.tally.weight / sums[[sweep.WEIGHT, sweep.CURVED_WEIGHT]]
            sums *= scale[0]
            gradient *= scale[0]
            hessian *= scale[1]
        matrix = (
            problem.assemble([design.gather_matrix(h) for h in hessian]) if ask.stride else None
        )
        totals = sums.tolist()
        if has_labels(problem.family):
            totals[sweep.DEVIANCE] = 2 * totals[sweep.LOSS]
        slope = problem.flat(design.gather(gradient))
        # A NaN in a row without weight reaches only the gradient.
        loss = totals[sweep.LOSS] if math.isfinite(np.add.reduce(slope)) else math.nan
        earlier = state[size : size + steps].tolist() if steps else ()
        return Point(coef, loss, slope, matrix, ask, totals, checksum % 2**64, earlier, arrived)


@lru_cache(maxsize=64)
def _plain_entries(predictors: int, columns: int) -> tuple[NDArray[np.int64], Floats]:
    flat = np.arange(predictors * columns)
    return np.column_stack([flat, *divmod(flat, columns)]), np.ones(len(flat))


def _sweep(block: Block, stored: Floats, ask: Ask, every: int, state: Floats) -> tuple[Any, ...]:
    """What the kernel returns, the sums, and the stored columns' gradient and Hessians."""
    design, family, response = block.design, block.family, block.response
    request = sweep.Request(
        family.score.address,
        (family.expected if ask.expected else family.observed).address if ask.stride else 0,
        family.misfit.address if ask.report and not has_labels(family) else 0,
        ask.report,
        every,
        every * ask.stride,
    )
    storage, width, fitted = design.storage, design.stored + TILE, len(stored)
    pairs = fitted * (fitted + 1) // 2 if ask.stride else 0

    plan, spare = ask.plan, sweep.spare_rows(family.predictors)
    if ask.rows is not None:  # A block costs the same however few rows it holds.
        storage = storage._replace(height=min(storage.height, -(-len(ask.rows) // STRIP) * STRIP))

    def task(start: int, stop: int) -> tuple[Any, ...]:
        size = len(state) - plan.sweeps
        memory = blocks.workspace(storage, spare, size * (size + VECTORS))
        out = np.zeros(sweep.SUMS), np.zeros((fitted, width)), np.zeros((pairs, width, width))
        rows = storage, memory, start, stop, response
        return approach_and_sweep(*rows, request, plan, state, stored, *out) + out

    if plan.sweeps:
        return task(0, design.rows) if ask.rows is None else task(ask.rows.start, ask.rows.stop)
    cost = design.pass_cost(fitted) + pairs * design.gram_cost / max(ask.stride, 1)
    return reduce(_accumulate, over_rows(task, design.rows, cost / every, storage.height))


def _accumulate(total: tuple[Any, ...], other: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(map(iadd, total, other))


def derivatives(
    family: Family, X: Floats, y: Floats, coef: Floats, weights: Floats | None = None
) -> tuple[float, Floats, Floats]:
    """The loss, its gradient (predictors, columns) and its Hessian, as the solver gets them.

    X is used as given, and every predictor has coefficients. This is what verification checks.
    """
    X, y, coef = (np.array(values, np.float64) for values in (X, y, coef))
    weights = None if weights is None else np.array(weights, np.float64)
    design, fitted = Design.of([X], len(X), intercept=False), np.arange(family.predictors)
    problem = Block(design, family, fitted, None, False, y, weights, None)
    point = Objective(problem).evaluate(problem.flat(coef), Ask(stride=1))
    return point.loss, problem.matrix(point.gradient), point.hessian
