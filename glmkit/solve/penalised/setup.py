"""From a problem and the caller's penalty to standardised columns and a starting fit."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from glmkit.data.columns import Floats, Indices, Mask
from glmkit.errors import InputError
from glmkit.solve.likelihood import maximise
from glmkit.solve.penalised.penalty import Penalty
from glmkit.solve.problem import Block, Problem, deviance_offset, require_finite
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
        return self.problem.total(gradients, [self.start])[0]

    @cached_property
    def deviance_offset(self) -> float:
        return deviance_offset(self.problem)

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
    null = maximise(problem.map(Block.narrowed, plain, problem.identified, None), information=False)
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
    working = null.problem.map(_widened, shift, scale, problem.fitted, free)
    start = np.zeros(problem.shape)
    start[anchored:, plain] = null.estimate.finite
    start[:, 0] += start @ shift
    start /= scale
    return Setup(working, terms, problem.tally.weight, shift, scale, plain, null, start)


def _widened(block: Block, shift: Floats, scale: Floats, fitted: Indices, free: Mask) -> Block:
    assert block.wider is not None
    design = block.wider.scaled(shift, scale)
    return replace(block, design=design, fitted=fitted, free=free, wider=None)


def gradients(block: Block, coefs: list[Floats]) -> Floats:
    """A task: the loss's gradient at each of `coefs`, in all the columns before any narrowing."""
    pulls = block.design.times(np.concatenate(coefs))
    for own in np.split(pulls, len(coefs)):
        shape = block.family.predictors, len(block.y)
        eta = np.zeros(shape) if block.offset is None else block.offset.copy()
        eta[block.fitted] += own
        own[:] = block.scores(eta)
    design = block.wider or block.design
    return design.transposed_times(pulls).reshape(len(coefs), len(block.fitted), -1)


def _moments(block: Block, origin: Floats, total_weight: float) -> tuple[Floats, Floats]:
    moved = block.design.scaled(origin, np.ones(len(origin)))
    (mean,), (square,) = moved.moments(block.row_weights[None] / total_weight)
    return mean, square


def _squared_deviations(block: Block, columns: Indices, mean: Floats) -> Floats:
    values = (block.design.narrowed(np.array([j])).times(np.ones((1, 1)))[0] for j in columns)
    return np.array([(x - m) ** 2 @ block.row_weights for x, m in zip(values, mean, strict=True)])


def _describe(problem: Problem) -> tuple[Floats, Floats, Mask]:
    """Each column's weighted mean and standard deviation, and whether it is constant."""
    design, sample, weight = problem.design, problem.sample, problem.tally.weight
    # Measuring from the heaviest row loses no digits to a large mean.
    heaviest = sample.design.take(np.array([sample.row_weights.argmax()]))
    origin = heaviest.transposed_times(np.ones((1, 1)))[0] * design.is_dense
    mean, square = problem.total(_moments, origin, weight)
    if not np.isfinite(square.sum()):
        problem.total(require_finite)
    variance = square - mean**2
    # Sparse columns cannot be measured from there, but few can be full enough to lose digits.
    if len(full := np.flatnonzero((variance < CANCELLED * square) & ~design.is_dense)):
        variance[full] = problem.total(_squared_deviations, full, mean[full]) / weight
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
