"""From a problem and the caller's penalty to standardised columns and a starting fit."""

import math
from dataclasses import dataclass, replace

import numpy as np

from glmkit.aliases import Floats, Indices, Mask
from glmkit.caching import cached_property
from glmkit.data.design import Design
from glmkit.errors import InputError
from glmkit.solve.penalised import null as nulls
from glmkit.solve.penalised.penalty import Penalty, renumbered
from glmkit.solve.problem import Block, Problem, deviance_offset, require_finite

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
    null: nulls.Null  # the fit to those alone
    start: Floats  # that fit, in these columns
    deviance_offset: float

    def with_l1_ratio(self, l1_ratio: float) -> "Setup":
        same = l1_ratio == self.terms.l1_ratio
        return self if same else replace(self, terms=replace(self.terms, l1_ratio=l1_ratio))

    @cached_property
    def penalty(self) -> Penalty:
        """At alpha = 1, for every coefficient, whether free or not."""
        return _penalty(self.terms, len(self.start), self.scale, self.total_weight)

    @cached_property
    def gradient(self) -> Floats:
        """The loss's gradient at the start."""
        return self.problem.total(gradients, [self.start])[0]

    def original(self, coef: Floats) -> Floats:
        """Working coefficients (..., fitted, columns) in the caller's units.

        Classes are centred where that is free.
        """
        scaled = coef * self.scale
        np.minimum(np.maximum(scaled, self.terms.lower, out=scaled), self.terms.upper, out=scaled)
        scaled[..., 0] -= np.einsum("...j,j", scaled, self.shift)  # BLAS would wake its threads.
        if len(self.start) > len(self.null.estimate.fitted):
            scaled[..., self.plain] -= scaled[..., self.plain].mean(axis=-2, keepdims=True)
        return scaled


def prepare(problem: Problem, terms: Terms) -> Setup:
    design = problem.design
    mean, sd, constant, offset = _describe(problem)
    (plain,) = ((terms.factor == 0) & np.isinf(terms.lower) & np.isinf(terms.upper)).nonzero()
    # A softmax is unchanged by a shift of every class, so one is held where no penalty settles it.
    anchored = len(problem.fitted) - len(problem.identified)
    null = nulls.fit(problem, plain, offset)
    free = np.ones(problem.shape, bool)
    if np.count_nonzero(constant) > design.intercept:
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
    held = free if np.count_nonzero(free) < free.size else None
    # If the plain columns separate some rows, the penalised ones are fitted to the others.
    working = null.problem.map(_scaled, shift, scale, problem.fitted, held)
    start = np.zeros(problem.shape)
    start[anchored:, plain] = null.estimate.finite
    start[:, 0] += start @ shift
    start /= scale
    offset = deviance_offset(working) if null.limit else offset
    return Setup(working, terms, problem.tally.weight, shift, scale, plain, null, start, offset)


def _scaled(
    block: Block, shift: Floats, scale: Floats, fitted: Indices, free: Mask | None
) -> Block:
    scaled = block.with_design(block.design.scaled(shift, scale))
    scaled.fitted, scaled.free = fitted, free
    return scaled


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


def _moments(block: Block, origin: Floats, total_weight: float) -> tuple[Floats, Floats, float]:
    """The means of the columns and of their squares. The deviance's offset shares their pass."""
    moved = block.design.scaled(origin, np.ones(len(origin)))
    (mean,), (square,) = moved.moments(block.row_weights[None] / total_weight)
    return mean, square, deviance_offset(block)


def _row(design: Design, row: int) -> Floats:
    """One row's dense values, with 0 in the other columns."""
    values = np.zeros(design.columns)
    dense = [part[row : row + 1].ravel() for part in design.parts if isinstance(part, np.ndarray)]
    values[design.is_dense] = np.concatenate(dense) if dense else 0.0
    return values


def _squared_deviations(block: Block, columns: Indices, mean: Floats) -> Floats:
    values = (block.design.narrowed(np.array([j])).times(np.ones((1, 1)))[0] for j in columns)
    return np.array([(x - m) ** 2 @ block.row_weights for x, m in zip(values, mean, strict=True)])


def _describe(problem: Problem) -> tuple[Floats, Floats, Mask, float]:
    """Each column's weighted mean, its sd and whether it is constant; and `deviance_offset`."""
    design, sample, weight = problem.design, problem.sample, problem.tally.weight
    # Measuring from the heaviest row loses no digits to a large mean.
    origin = _row(sample.design, 0 if sample.weights is None else int(sample.weights.argmax()))
    mean, square, offset = problem.total(_moments, origin, weight)
    if not math.isfinite(square.sum()):
        problem.total(require_finite)
    variance = square - mean**2
    # Sparse columns cannot be measured from there, but few can be full enough to lose digits.
    if len(full := ((variance < CANCELLED * square) & ~design.is_dense).nonzero()[0]):
        variance[full] = problem.total(_squared_deviations, full, mean[full]) / weight
    size = np.abs(origin + mean)
    if len(odd := (~(square < np.inf) | ((square == 0) & (mean != 0))).nonzero()[0]):
        raise InputError(
            f"column {odd[0] - design.intercept} is too large or small to square: rescale it"
        )
    sd = np.sqrt(np.maximum(variance, 0.0))
    return origin + mean, sd, sd <= CONSTANT * size, offset


def _penalty(terms: Terms, predictors: int, scale: Floats, strength: float) -> Penalty:
    """A group of columns is one group across the predictors, and weighs the root of its size."""
    unit, factor, group = 1.0 if terms.standardize else scale, terms.factor * strength, terms.group
    lasso, ridge = factor * (terms.l1_ratio * unit), factor * ((1 - terms.l1_ratio) * unit**2)
    if group is not None:
        lasso *= np.sqrt(np.bincount(group))[group]
        alone = np.concatenate([factor == 0] * predictors)
        own = np.arange(len(scale), len(scale) + len(alone))
        group = renumbered(np.where(alone, own, np.concatenate([group] * predictors)))
    arrays = [ridge, lasso, terms.lower / scale, terms.upper / scale]
    ridge, lasso, lower, upper = np.tile(arrays, predictors) if predictors > 1 else arrays
    return Penalty(ridge, lasso, lower, upper, group)
