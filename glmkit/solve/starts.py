"""Starting values: a valid point, and a better one from a sample or from compiled steps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from glmkit.aliases import Floats
from glmkit.errors import ConvergenceError
from glmkit.kernels import sweep
from glmkit.kernels.approach import MISLED, NO_STEPS
from glmkit.solve import schedule
from glmkit.solve.cholesky import factorise, factorise_with_ridge
from glmkit.solve.newton import LAST_STEP_GAIN, Goal, Model, Run, minimise
from glmkit.solve.objective import Ask, Objective, Point
from glmkit.solve.problem import Block, Problem, require_finite

ARRIVED = 1e-7  # standard errors, which leaves the Newton loop nothing to do
WIDE_OFFSET = 20.0  # An offset that spans more than this can put a plain start far out.
SAMPLE_ROWS_PER_COEFFICIENT = 400  # leaves the start about 5% of a row's spread from the optimum
SMALLEST_STRIDE = 8  # A larger sample costs more than the passes it saves.
SAMPLE_STARTS = 2
FAR_OUT = 100  # times the coefficients of the plain start
WORTH_SAMPLING = 1e6  # nanoseconds for a pass with its Hessian


def descend(objective: Objective, goal: Goal, starts: Sequence[Floats] = ()) -> Run:
    """One stint of Newton's method, from the first valid one of `starts`, or else from scratch."""
    problem = objective.problem
    # The information and the dispersion come from before the last step, which must then be tiny.
    strict = goal.information or problem.family.has_dispersion
    accuracy = ARRIVED * (1 if strict else LAST_STEP_GAIN)
    plan = schedule.plan(objective, accuracy) if goal.watches_drift else NO_STEPS
    ask = Ask(1, report=goal.report and plan.sweeps > 0, plan=plan)
    for coef in starts if problem.size else [np.zeros(problem.shape)]:
        warm = ask._replace(plan=plan._replace(every=1))
        if (point := objective.evaluate(problem.flat(coef), warm)).valid:
            break
    else:
        if objective.exact and not plan.sweeps and (sampled := from_sample(objective)):
            return minimise(objective, sampled[0], goal, sampled[1])
        point = valid_point(objective, ask)
    run = minimise(objective, point, goal)
    run.losses[:0] = point.earlier
    return run


def from_sample(objective: Objective, start: Floats | None = None) -> tuple[Point, Model] | None:
    """Fit a sample of the rows, to its own precision, unless it says too little."""
    problem = objective.problem
    if not problem.in_memory:
        return _from_drawn_rows(objective, start)
    if objective.pass_cost + objective.hessian_cost < WORTH_SAMPLING or problem.family.quadratic:
        return None
    demand = schedule.demand(objective)
    wanted = max(objective.rows / (SAMPLE_ROWS_PER_COEFFICIENT * demand), SMALLEST_STRIDE)
    every = min(int(wanted), schedule.widest_stride(objective))
    if every < SMALLEST_STRIDE // 2:
        return None
    sample = objective.sampled(every)
    start = problem.flat(next(candidates(problem))) if start is None else start
    point = sample.evaluate(start, Ask(stride=1))
    if not (point.valid and point.sums[sweep.SCORE_SQUARES]):
        return None
    # Rare events and uneven weights leave a few rows with all the information.
    effective = point.sums[sweep.SCORE_SIZE] ** 2 / point.sums[sweep.SCORE_SQUARES] / every
    if effective < schedule.ROWS_PER_COEFFICIENT * demand / 4:
        return None
    sampling_error = (problem.size * every) ** 0.5
    run = minimise(sample, point, Goal(tolerance=sampling_error / 4, wary=True))
    if not run.converged:
        return None
    # The sample's Hessian is from far away, so the first full pass usually takes a new one.
    stride = schedule.first_stride(objective, every)
    whole = objective.evaluate(run.coef, Ask(stride))
    return (
        None
        if _misleads(problem, point, whole)
        else (whole, replace(run.model, stride=every * run.model.stride))
    )


def _misleads(problem: Problem, start: Point, whole: Point) -> bool:
    """Whether a sample's fit is plainly worse, on all the rows, than the start that it had.

    A loss that is not convex may only level off for the rows that the sample lacks.
    """
    far = np.abs(whole.coef).max() > FAR_OUT * (1 + np.abs(start.coef).max())
    worse = not whole.loss <= start.loss + MISLED * start.sums[sweep.LOSS_SIZE]
    return worse or not whole.valid or (far and not problem.family.convex)


def _from_drawn_rows(objective: Objective, start: Floats | None) -> tuple[Point, Model] | None:
    """Each pass over batches is dear, so their sample is fitted in full, whatever its size."""
    problem = objective.problem
    sample = objective.sampled(max(2, problem.tally.rows // problem.sample.design.rows))
    starts = map(problem.flat, candidates(problem)) if start is None else [start]
    points = (sample.evaluate(coef, Ask(stride=1)) for coef in islice(starts, SAMPLE_STARTS))
    if (point := next((point for point in points if point.valid), None)) is None:
        return None
    if not (run := minimise(sample, point, Goal(wary=True))).converged:
        return None
    whole = objective.evaluate(run.coef, Ask(stride=1))
    return None if _misleads(problem, point, whole) else (whole, run.model)


def valid_point(objective: Objective, ask: Ask) -> Point:
    problem, best = objective.problem, None
    compare = (offset := problem.sample.offset) is not None and np.ptp(offset) > WIDE_OFFSET
    for coef in candidates(problem):
        point = objective.evaluate(problem.flat(coef), ask)
        if not point.valid:
            problem.total(require_finite)
        elif not compare:
            return point
        elif best is None or point.loss < best.loss:
            best = point
    if best is None:
        raise ConvergenceError(
            f"no coefficients give every row a valid mean under the {problem.family.link} link: "
            "check the offset, add an intercept, or use a link such as log that allows any value"
        )
    return best


def candidates(problem: Problem) -> Iterator[Floats]:
    """Coefficients to start from, the likeliest and cheapest first."""
    design, family, sample = problem.design, problem.family, problem.sample
    if sample.weights is not None and not sample.weights.any():  # All of it is separated.
        sample = replace(sample, weights=None)
    level = sample.null_eta.take(problem.fitted)
    offset = None if sample.offset is None else sample.offset[problem.fitted]
    if family.response == "ordered":  # All move together, to where a cut that is not free is held.
        for k in 1 + np.flatnonzero(~problem.mask[1:].any(axis=1))[:1]:
            level = level - level[k] + (0.0 if offset is None else np.median(offset[k]))
    masked = problem.free is not None
    intercepts = design.intercept
    if masked:
        intercepts = (problem.intercepts.any(axis=1) == problem.mask.any(axis=1)).all()
    present: Any = sample.row_weights > 0 if offset is not None or not intercepts else None

    def constant(values: Floats) -> Floats:
        if masked:
            return problem.intercepts * values[:, None]
        coef = np.zeros(problem.shape)
        if design.intercept:
            coef[:, 0] = values
        return coef

    if intercepts:
        yield constant(level if offset is None else level - offset.mean(axis=1, where=present))
    if present is not None:
        target = (level[:, None] - (0.0 if offset is None else offset)) * present
        # A sample may lack the rows that determine a coefficient, which must then stay small.
        yield _least_squares(sample, target, present, 0.0 if problem.in_memory else 1.0)
        if offset is not None:
            yield constant(level - offset[:, present].max(axis=1))
            yield constant(level - offset[:, present].min(axis=1))
        yield np.zeros(problem.shape)
        if family.predictors == 1 and np.isfinite(family.eta_range).any():
            from glmkit.solve.programs import inside_range

            yield inside_range(problem, abs(level[0]) or 1.0)


def _least_squares(problem: Block, target: Floats, present: Any, ridge: float) -> Floats:
    """The coefficients that bring each predictor nearest to its target."""
    gram, coef = problem.design.gram(present.astype(np.float64)), np.zeros(problem.shape)
    sums, masks = problem.design.transposed_times(target), problem.mask
    for used in np.unique(masks, axis=0):
        own = gram[np.ix_(used, used)] + ridge * np.eye(used.sum())
        factor = factorise(own) or factorise_with_ridge(own)
        for k in np.flatnonzero((masks == used).all(axis=1)):
            coef[k, used] = factor.solve(sums[k, used])
    return coef
