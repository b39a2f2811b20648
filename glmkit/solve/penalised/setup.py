"""From a problem and the caller's penalty to standardised columns and a starting fit."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from glmkit.data.arrays import require_finite
from glmkit.data.columns import Floats
from glmkit.errors import InputError
from glmkit.solve.likelihood import maximise
from glmkit.solve.penalised.penalty import Indices, Penalty
from glmkit.solve.problem import Problem
from glmkit.solve.solution import Solution

CANCELLED = 1e-6  # A variance below this share of the mean square has lost too many digits.
CONSTANT = 1e-13  # A column whose spread is below this share of its size varies only by rounding.


@dataclass(frozen=True, eq=False)
class Terms:
    """The penalty as the caller means it. Each array has a value for each column."""

    l1_ratio: float
    standardize: bool
    factor: Floats  # 0 for the intercept
    lower: Floats
    upper: Floats
    group: Indices | None


@dataclass(frozen=True, eq=False)
class Setup:
    """A problem whose columns are (original − shift)·scale."""

    problem: Problem
    terms: Terms
    total_weight: float  # of all the rows, separated or not
    shift: Floats
    scale: Floats
    plain: Indices  # the columns with no penalty and no bounds
    null: Solution  # the fit to those alone
    start: Floats  # that fit, in these columns

    def with_l1_ratio(self, l1_ratio: float) -> "Setup":
        same = l1_ratio == self.terms.l1_ratio
        return self if same else replace(self, terms=replace(self.terms, l1_ratio=l1_ratio))

    @cached_property
    def penalty(self) -> Penalty:
        """At alpha = 1, for every coefficient, whether free or not."""
        return _penalty(self.terms, len(self.start), self.scale).times(self.total_weight)

    @cached_property
    def gradient(self) -> Floats:
        """The loss's gradient at the start."""
        return self.problem.design.transposed_times(scores(self.problem, self.start))

    @cached_property
    def deviance_offset(self) -> float:
        offset = self.problem.family.deviance_offset(self.problem.y)
        return 0.0 if offset is None else float(self.problem.weighed(offset).sum())

    def original(self, coef: Floats) -> Floats:
        """Working coefficients in the caller's units. Classes are centred where that is free."""
        scaled = np.clip(coef * self.scale, self.terms.lower, self.terms.upper)
        scaled[:, 0] -= scaled @ self.shift
        if len(scaled) > len(self.null.estimate.fitted):
            scaled[:, self.plain] -= scaled[:, self.plain].mean(axis=0)
        return scaled


def prepare(problem: Problem, terms: Terms) -> Setup:
    design = problem.design
    mean, sd, constant = _describe(problem)
    plain = np.flatnonzero((terms.factor == 0) & np.isinf(terms.lower) & np.isinf(terms.upper))
    # A softmax is unchanged by a shift of every class, so one is held where no penalty settles it.
    anchored = len(problem.fitted) - len(problem.identified)
    null = maximise(
        replace(problem, design=design.narrowed(plain), fitted=problem.identified),
        information=False,
    )
    free = np.ones(problem.shape, bool)
    free[:, constant & design.intercept & (terms.lower <= 0) & (terms.upper >= 0)] = False
    free[:, plain] = ~null.estimate.aliased
    free[:anchored, plain] = False

    shift = mean * (design.intercept & design.is_dense)
    shift[:1] = 0.0
    spread = np.where(constant, np.where(mean != 0, np.abs(mean), 1.0), sd)
    if terms.group is not None and not terms.standardize:  # A group's norm needs one unit.
        spread = np.sqrt(np.bincount(terms.group, spread**2) / np.bincount(terms.group))[
            terms.group
        ]
    scale = 1 / spread
    # If the plain columns separate some rows, the penalised ones are fitted to the others.
    working = replace(
        problem,
        design=replace(design, shift=shift, scale=scale),
        weights=null.problem.weights,
        offset=null.problem.offset,
        free=free,
    )
    start = np.zeros(problem.shape)
    start[anchored:, plain] = null.estimate.finite
    start[:, 0] += start @ shift
    start /= scale
    return Setup(working, terms, problem.total_weight, shift, scale, plain, null, start)


def scores(problem: Problem, *coefs: Floats) -> Floats:
    """The weighted gradient of each row's loss (fitted, rows) at each of `coefs`, stacked."""
    family, fitted = problem.family, problem.fitted
    pulls = problem.design.times(np.concatenate(coefs))
    for own in np.split(pulls, len(coefs)):
        eta = (
            np.zeros((family.predictors, len(problem.y)))
            if problem.offset is None
            else problem.offset.copy()
        )
        eta[fitted] += own
        own[:] = problem.weighed(family.evaluate(family.score, eta, problem.y)[1 + fitted])
    return pulls


def _describe(problem: Problem) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    """Each column's weighted mean and standard deviation, and whether it is constant."""
    design, weights = problem.design, problem.row_weights
    # Measuring from the heaviest row loses no digits to a large mean.
    origin = (
        design.take(np.array([weights.argmax()])).transposed_times(np.ones((1, 1)))[0]
        * design.is_dense
    )
    moved = replace(design, shift=origin, scale=np.ones(design.columns))
    (mean,), (square,) = moved.moments(weights[None] / problem.total_weight)
    if not np.isfinite(square.sum()):
        require_finite(design)
    variance = square - mean**2
    # Sparse columns cannot be measured from there, but few can be full enough to lose digits.
    for j in np.flatnonzero((variance < CANCELLED * square) & ~design.is_dense):
        values = design.narrowed(np.array([j])).times(np.ones((1, 1)))[0]
        variance[j] = np.average((values - mean[j]) ** 2, weights=weights)
    size = np.abs(origin + mean)
    if len(odd := np.flatnonzero(~(square < np.inf) | ((square == 0) & (mean != 0)))):
        raise InputError(
            f"column {odd[0] - design.intercept} is too large or small to square: rescale it"
        )
    sd = np.sqrt(np.maximum(variance, 0.0))
    return origin + mean, sd, sd <= CONSTANT * size


def _penalty(terms: Terms, predictors: int, scale: Floats) -> Penalty:
    """A group of columns is one group across the predictors, and weighs the root of its size."""
    unit, group = np.ones(len(scale)) if terms.standardize else scale, None
    lasso = terms.factor * terms.l1_ratio * unit
    if terms.group is not None:
        lasso = lasso * np.sqrt(np.bincount(terms.group))[terms.group]
        alone = np.tile(terms.factor == 0, predictors)
        own = len(scale) + np.arange(len(alone))
        group = np.unique(
            np.where(alone, own, np.tile(terms.group, predictors)), return_inverse=True
        )[1]
    ridge = terms.factor * (1 - terms.l1_ratio) * unit**2
    arrays = np.tile([ridge, lasso, terms.lower / scale, terms.upper / scale], predictors)
    return Penalty(arrays[0], arrays[1], arrays[2], arrays[3], group)
