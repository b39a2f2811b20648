"""Newton's method, with a line search and as few Hessians as will do."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glmkit.aliases import Floats
from glmkit.families.shape import has_labels, is_paired
from glmkit.kernels import sweep
from glmkit.kernels.approach import LONGEST_STEP, shortening
from glmkit.solve import schedule
from glmkit.solve.cholesky import Factor
from glmkit.solve.objective import EPSILON, Ask, Metric, Objective, Point

# Newton's decrement bounds the error of every coefficient, in standard errors. The promise is 1e-6.
TOLERANCE = 5e-7
# With a cheap Hessian, the last step is trusted to gain up to this factor without being checked.
LAST_STEP_GAIN = 30
# Labels' report is cheap, so it is made on any pass that may end within this many tolerances.
NEARLY_LAST = 5
# A diverging coefficient has a tiny decrement but keeps moving, by more than this share of itself.
SETTLED = 1e-5
# After a step of this share, the information and the report from before it still hold.
SAME_POINT = 1e-7
# A step this small, relative to all the coefficients, is rounding if it brings no progress.
ROUNDING = 1e-7
# One run is a stint: if it has not converged by then, the caller looks for the reason.
MOST_HESSIANS, MOST_STEPS = 12, 60
MOST_DRIFTS, FEW_ROWS = 3, 1e-3  # steps, and their share of the loss

SUFFICIENT_DECREASE = 1e-4  # Armijo's constant
MOST_TRIALS = 80
TO_THE_EDGE = 0.95  # A step that would cross the edge of η's range goes this share of the way.
MOST_BLOCKED = 4  # steps in a row, after which the optimum is probably on that edge


class Goal(NamedTuple):
    """When to stop, and what the last point must carry."""

    tolerance: float = TOLERANCE
    report: bool = False  # the deviance and Pearson's statistic
    information: bool = False  # the exact expected Hessian
    wary: bool = False  # give up at an ill-conditioned Hessian, or at signs of separation
    steps: int = MOST_STEPS
    # In place of the tolerance: how many times too large a step is, given (coef, step, decrement).
    measure: Callable[[Floats, Floats, float], float] | None = None

    @property
    def watches_drift(self) -> bool:
        return self.measure is None and self.tolerance <= TOLERANCE


@dataclass(slots=True)
class Model:
    """The quadratic model that steps are taken on."""

    metric: Metric
    stride: int  # Its Hessian came from one block in this many.
    curvature: float  # the rows' total curvature there
    faithful: bool  # False if it stands in for a Hessian that was not positive definite


@dataclass(slots=True)
class Run:
    """Where a stint ended."""

    coef: Floats
    point: Point  # At convergence it lies within the tolerance of `coef`.
    model: Model
    converged: bool
    blocked: bool  # whether the last step was cut short by an invalid mean
    losses: list[float]  # at the start and after each step


def minimise(objective: Objective, point: Point, goal: Goal, model: Model | None = None) -> Run:
    """Take Newton steps from a valid point, which has a Hessian unless `model` is given."""
    family = objective.problem.family
    losses, hessians, previous, blocked, fell = [point.loss], 0, math.inf, False, True
    was_exact, jammed, drifts = False, 0, 0
    while True:
        fresh = _refreshes(objective, point)
        if fresh:
            model = _model(objective, point, model)
            hessians += model.stride == 1
        assert model is not None
        step, decrement = model.metric.step(point.coef, point.gradient)
        ratio = math.sqrt(decrement / previous) if previous else 1.0
        if len(losses) == 1:
            ratio = schedule.contraction(objective, model.stride) if model.stride > 1 else 0.5
            ratio = schedule.STALENESS if point.arrived else ratio
        exact = fresh and model.stride == 1
        gain = _last_gain(goal, point, step, ratio, exact and was_exact and objective.exact)
        if goal.measure:
            distance = gain * goal.measure(point.coef, step, decrement)
        else:
            distance = gain * _standard_errors(objective, point, model, decrement) / goal.tolerance

        near = distance <= 1
        if near and goal.watches_drift and not family.quadratic:
            near = _is_within(SETTLED, point, step)
        stalled = (exact or family.quadratic) and not fell and ratio > 0.5
        converged = model.faithful and (near or _is_rounding(objective, point, step, stalled))
        drifts += goal.wary and exact and _drifts(point, ratio, decrement)
        troubled = goal.wary and (not model.metric.well_conditioned or drifts >= MOST_DRIFTS)
        spent = hessians > MOST_HESSIANS or len(losses) > goal.steps or jammed >= MOST_BLOCKED
        if converged or troubled or spent:
            coef = point.coef + step if converged else point.coef
            return Run(coef, point, model, converged and not troubled, blocked, losses)

        ask = _next_ask(objective, model, exact, ratio, distance, goal)
        trial, blocked = line_search(objective, point, step, decrement, ask, model)
        jammed = jammed + 1 if blocked and objective.problem.has_edge else 0
        if trial is None:
            return Run(point.coef, point, model, False, blocked, losses)
        if not (objective.exact and (family.quadratic or _refreshes(objective, trial))):
            model.metric.learn(trial.coef - point.coef, trial.gradient - point.gradient)
        fell = ratio <= 0.5 or trial.loss < point.loss - noise(objective, point, model)
        previous, point, was_exact = decrement, trial, exact
        losses.append(point.loss)


def _drifts(point: Point, ratio: float, decrement: float) -> bool:
    """Whether a few rows' loss is falling by about e a step, as it does along a separation."""
    return 0.5 < ratio < 0.7 and decrement < FEW_ROWS * point.sums[sweep.LOSS_SIZE]


def _last_gain(goal: Goal, point: Point, step: Floats, ratio: float, quadratically: bool) -> float:
    """The share of the error that would be left if this step were the last, and went unchecked."""
    if quadratically and _is_within(SAME_POINT, point, step):
        return min(1.0, 2 * ratio)  # The true share is nearer its square.
    return 1.0 if goal.information else min(1.0, max(2 * ratio, 1 / LAST_STEP_GAIN))


def _refreshes(objective: Objective, point: Point) -> bool:
    """Whether a point has the Hessian that steps use, rather than the information or none."""
    family = objective.problem.family
    return point.hessian is not None and (
        not point.ask.expected or family.expected is family.observed
    )


def _model(objective: Objective, point: Point, last: Model | None) -> Model:
    metric, faithful = objective.metric(point, last and last.metric)
    return Model(metric, point.ask.stride, point.curvature, faithful)


def _standard_errors(objective: Objective, point: Point, model: Model, decrement: float) -> float:
    """A bound on the step, in standard errors."""
    problem = objective.problem
    # The scores' spread stands for the dispersion, so the measure has no units.
    spread = point.sums[sweep.SCORE_SQUARES] / model.curvature if model.curvature else 0.0
    if not spread:
        return math.inf if decrement else 0.0
    dispersion = spread * problem.evenness if problem.family.has_dispersion else min(spread, 1.0)
    return math.sqrt(decrement / dispersion)


def _is_within(share: float, point: Point, step: Floats) -> bool:
    if step.dot(step) <= share**2:  # which is quicker to see
        return True
    return bool((np.abs(step) <= share * (1 + np.abs(point.coef))).all())


def _is_rounding(objective: Objective, point: Point, step: Floats, stalled: bool) -> bool:
    """Whether the coefficients are as good as float64 allows."""
    problem = objective.problem
    if is_paired(problem.family):  # Each predictor has its own units.
        pairs = zip(problem.matrix(point.coef), problem.matrix(step), strict=True)
        return all(_is_negligible(change, coef, stalled) for coef, change in pairs)
    return _is_negligible(step, point.coef, stalled)


def _is_negligible(step: Floats, coef: Floats, stalled: bool) -> bool:
    size = math.sqrt(coef @ coef)
    return math.sqrt(step @ step) <= (ROUNDING * (1 + size) if stalled else 4 * EPSILON * size)


def _next_ask(
    objective: Objective, model: Model, exact: bool, ratio: float, distance: float, goal: Goal
) -> Ask:
    """What the next pass computes. The one expected to be the last also makes the report."""
    family = objective.problem.family
    if family.quadratic and model.stride == 1 and objective.exact:
        return Ask(report=goal.report)
    remaining = distance * (ratio**2 if exact and objective.exact else ratio)
    stride = schedule.next_stride(objective, model.stride, ratio, remaining)
    if remaining <= 1 < distance:
        if goal.information:
            return Ask(1, expected=True, report=goal.report)
        return Ask(stride, report=goal.report)
    maybe_last = remaining <= NEARLY_LAST and has_labels(family) and not goal.information
    stride = 1 if distance <= 1 or not model.faithful else stride
    return Ask(stride, report=goal.report and maybe_last)


def noise(objective: Objective, point: Point, model: Model | None) -> float:
    """How much of the loss is rounding, in the rows' losses and in η."""
    problem = objective.problem
    if model and is_paired(problem.family) and isinstance(model.metric, Factor):
        # The scores' sum mixes two predictors' units, so the curvature stands in for it.
        from_eta = float(np.abs(point.coef / model.metric.scale).sum()) * problem.tally.weight**0.5
    else:
        eta = problem.sample.offset_size + math.sqrt(point.coef @ point.coef)
        from_eta = eta * point.sums[sweep.SCORE_SIZE]
    return 16 * EPSILON * (point.sums[sweep.LOSS_SIZE] + from_eta)


def longest(point: Point, step: Floats) -> float:
    """The most of a step to take where the loss may not be as its slope promises."""
    return LONGEST_STEP * (1 + np.abs(point.coef).max()) / np.abs(step).max()


def line_search(
    objective: Objective,
    point: Point,
    step: Floats,
    decrement: float,
    ask: Ask,
    model: Model | None = None,
) -> tuple[Point | None, bool]:
    """Shorten the step until the loss falls. Also tells whether an invalid mean was met."""
    length, blocked = 1.0, False
    if is_paired(objective.problem.family):
        now, move = (np.abs(objective.problem.matrix(v)[1]).max() for v in (point.coef, step))
        length = min(1.0, (schedule.LONGEST_LEAP + now) / move) if move else 1.0
    if not objective.problem.family.convex:  # Its loss may have a plateau too.
        length = min(length, longest(point, step))
    for _ in range(MOST_TRIALS):
        trial = objective.evaluate(point.coef + length * step, ask)
        rise = trial.loss - point.loss
        shortfall = rise + SUFFICIENT_DECREASE * length * decrement
        if trial.valid and (shortfall <= 0 or shortfall <= noise(objective, point, model)):
            return trial, blocked
        if not (trial.valid or blocked):
            room = objective.problem.room(point.coef, step)
            length = min(length, 2 * TO_THE_EDGE * room) if room > 0 else length
        blocked |= not trial.valid
        share = shortening(length * decrement, rise) if trial.valid else 0.5
        length = min(length * share, longest(point, step))
        ask = Ask(ask.stride)
    return None, blocked
