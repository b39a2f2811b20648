"""Profile intervals: the values of one coefficient that a likelihood-ratio test would accept."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from glmkit.aliases import Floats, Indices, Mask
from glmkit.errors import ConvergenceError
from glmkit.inference import goodness, refits
from glmkit.inference.wald import critical_value
from glmkit.model import Model, Training
from glmkit.solve.basis import standardised
from glmkit.solve.firth import FirthObjective
from glmkit.solve.likelihood import maximise
from glmkit.solve.objective import Ask
from glmkit.solve.problem import Block, Problem
from glmkit.solve.solution import Solution

TOLERANCE = 1e-8  # of the distance from the estimate
MOST_DOUBLINGS = 16  # A profile that stays low this far out is taken to be unbounded.
STEEPEST = 10  # The statistic is capped at this many cutoffs, so that root finding can use it.
FLAT_GRADIENT = 1e-5  # in standard errors; the loss is then within its square of the minimum


@np.errstate(all="ignore")
def intervals(model: Model, training: Training, positions: list[int], level: float) -> Floats:
    """The limits (positions, 2) of some reported coefficients."""
    refits.require_model_errors(model, "a profile interval")
    cutoff, problem = critical_value(level, None), training.dataset.problem
    solution = training.solution
    if solution.root is None:
        solution = maximise(problem, firth=model.firth)
    assert solution.root is not None
    se = np.linalg.norm(solution.lift(solution.root), axis=1) * model.dispersion**0.5
    # Where the standard error is no guide, steps are those that change η by about its own size.
    reach, on_boundary = standardised(problem).reach, model.estimate.status == "boundary"
    size = (on_boundary and (np.abs(model.estimate.finite) * reach).max()) or 1.0

    def limits(position: int) -> list[float]:
        estimate, position = model.coef[position], int(model.layout.places[position])
        column = position % problem.design.columns
        if model.estimate.aliased[column] or not model.dispersion > 0:
            return [np.nan, np.nan]
        if np.isnan(estimate):  # Separation leaves it free: every value reaches the same limit.
            return [-np.inf, np.inf]
        rise = partial(_rise, model, problem, position)
        if model.firth:
            rise = partial(_penalised_rise, solution, position)
        ordinary = np.isfinite(estimate) and se[position] > 0 and not on_boundary
        width = cutoff * se[position] if ordinary else size / reach[column]
        return _crossings(rise, estimate, width, cutoff)

    return np.array([limits(position) for position in positions])


def _crossings(
    rise: Callable[[float], float], estimate: float, width: float, cutoff: float
) -> list[float]:
    """Where the root of the likelihood-ratio statistic, which is nearly linear, is the cutoff."""
    from scipy.optimize import brentq

    @cache
    def excess(value: float) -> float:
        statistic = 0.0 if value == estimate else max(np.nan_to_num(rise(value), nan=np.inf), 0.0)
        return min(statistic**0.5, STEEPEST * cutoff) - cutoff

    def crossing(sign: float) -> float:
        # An infinite estimate has no centre: start anywhere, and walk in or out.
        centre = near = estimate if np.isfinite(estimate) else 0.0
        inside = excess(centre) < 0
        for doubling in range(MOST_DOUBLINGS):
            far = centre + (sign if inside else -sign) * width * 2**doubling
            if (excess(far) < 0) != inside:
                return brentq(excess, near, far, xtol=TOLERANCE * width)
            near = far
        return sign * np.inf

    return [estimate if estimate == sign * np.inf else crossing(sign) for sign in (-1.0, 1.0)]


def _rise(model: Model, problem: Problem, position: int, value: float) -> float:
    """The likelihood-ratio statistic, from a fit with one coefficient moved into the offset."""
    k, j = divmod(position, problem.design.columns)
    held = np.zeros(problem.shape)
    held[k, j] = value
    free = problem.mask.copy()
    free[k, j] = False
    unused = (np.arange(free.shape[1]) == j) & ~free.any(axis=0)
    kept = np.flatnonzero(~unused & ~model.estimate.aliased)
    mask = None if free[:, kept].all() else free[:, kept]
    try:
        deviance, _ = goodness.refit(problem.map(_holding, held, kept, mask))
    except ConvergenceError:
        if np.isinf(model.family.eta_range).all():
            raise
        return np.inf  # No coefficients with this value keep every mean in range.
    return (deviance - model.deviance) / model.dispersion


def _holding(block: Block, held: Floats, kept: Indices, free: Mask | None) -> Block:
    return replace(block, design=block.design.select(kept), offset=block.eta(held), free=free)


def _penalised_rise(solution: Solution, position: int, value: float) -> float:
    """The same for Firth's likelihood, whose penalty keeps the held column in the information.

    The search is in standard errors, where the loss is nearly a round bowl, and at right angles to
    the one direction that changes the held coefficient.
    """
    from scipy.optimize import minimize

    objective, root, best = FirthObjective(solution.problem), solution.root, solution.coef[0]
    assert root is not None
    normal = solution.matrix[position] @ root
    start = best + root @ normal * (value - solution.matrix[position] @ best) / (normal @ normal)
    across = root - np.outer(root @ normal, normal) / (normal @ normal)

    def loss(move: Floats) -> tuple[float, Floats]:
        point = objective.evaluate(start + across @ move, Ask())
        return point.loss, point.gradient @ across

    found = minimize(loss, np.zeros(len(normal)), jac=True, method="BFGS", tol=FLAT_GRADIENT)
    return 2 * (found.fun - objective.evaluate(best, Ask()).loss)
