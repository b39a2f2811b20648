"""The fit to the plain columns alone: those with no penalty and no bounds."""

import contextlib
from dataclasses import dataclass, replace

import numpy as np

from glmkit.aliases import Indices
from glmkit.data.design import Design
from glmkit.errors import ConvergenceError
from glmkit.families.shape import null_eta
from glmkit.kernels import sweep
from glmkit.solve.likelihood import maximise
from glmkit.solve.objective import Ask, Objective, Point
from glmkit.solve.problem import Block, Problem, deviance_offset
from glmkit.solve.separation import Limit
from glmkit.solve.solution import Estimate

BALANCED = 1e-13  # Scores that cancel to this share of their size are at an optimum.


@dataclass(frozen=True, eq=False)
class Null:
    """Only plain columns can be aliased or separate, so this settles both for every alpha."""

    estimate: Estimate
    problem: Problem  # with every column, and without any separated rows
    point: Point | None  # None if only a sample was fitted, whose estimate is just a start
    objective: float  # half the deviance
    limit: Limit | None = None


def fit(problem: Problem, plain: Indices, offset: float) -> Null:
    """`offset` is the problem's `deviance_offset`."""
    regular = problem.family.convex and not problem.has_edge
    if regular and (found := _from_sample(problem, plain) or _from_average(problem, plain, offset)):
        return found
    solution = maximise(
        problem.map(Block.narrowed, plain, problem.identified, None), information=False
    )
    rest = solution.problem.map(_widened)
    objective = (solution.misfit[0] - (deviance_offset(rest) if solution.limit else offset)) / 2
    return Null(solution.estimate, rest, solution.point, objective, solution.limit)


def _widened(block: Block) -> Block:
    assert block.wider is not None
    return replace(block, design=block.wider, wider=None)


def _from_sample(problem: Problem, plain: Indices) -> Null | None:
    """Passes over batches are dear. If some rows have one finite optimum, so have all of them."""
    if problem.in_memory or not (sample := problem.sample).tally.weight:
        return None
    with contextlib.suppress(ConvergenceError):
        found = fit(sample, plain, deviance_offset(sample))
        if found.estimate.status == "converged" and not found.estimate.aliased.any():
            objective = found.objective * problem.tally.weight / sample.tally.weight
            return Null(found.estimate, problem, None, objective)
    return None


def _from_average(problem: Problem, plain: Indices, offset: float) -> Null | None:
    """An intercept alone fits the average response, unless that is on the support's edge."""
    block, fitted = problem.sample, problem.identified
    alone = problem.design.intercept and len(plain) == 1 and problem.free is None
    if not (alone and problem.in_memory and block.offset is None):
        return None
    level = null_eta(block.family, block.y, block.weights, fitted)[fitted]
    ones = Design.of([], block.design.rows, True)
    constant = Block(ones, block.family, fitted, None, False, block.y, block.weights, None)
    constant.tally = block.tally
    point = Objective(constant).evaluate(level, Ask(report=True))
    if not (point.valid and sum(abs(point.gradient)) < BALANCED * point.sums[sweep.SCORE_SIZE]):
        return None
    coef = level[:, None]
    estimate = Estimate("converged", fitted, coef, np.zeros(1, bool), len(fitted), coef)
    return Null(estimate, problem, point, (point.sums[sweep.DEVIANCE] - offset) / 2)
