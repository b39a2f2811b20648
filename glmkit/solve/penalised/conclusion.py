"""A penalised optimum in the caller's columns."""

from collections.abc import Sequence

import numpy as np

from glmkit.aliases import Floats
from glmkit.solve.objective import Ask, Objective
from glmkit.solve.penalised import screening
from glmkit.solve.penalised.setup import Setup, Terms, prepare
from glmkit.solve.penalised.walker import Stop, widened
from glmkit.solve.problem import Problem
from glmkit.solve.solution import Estimate, Solution


@np.errstate(all="ignore")
def minimise_penalised(problem: Problem, terms: Terms, alpha: float) -> Solution:
    """The minimum of deviance / (2 Σ weights) + alpha · penalty."""
    return solution(prepare(problem, terms), alpha)


@np.errstate(all="ignore")
def solution(setup: Setup, alpha: float) -> Solution:
    (stop,) = screening.walk(setup, [alpha], precise=True)
    working, (coef,) = setup.problem, widened([stop], setup.problem.shape)
    point = stop.point or Objective(working).evaluate(working.flat(coef), Ask(report=True))
    losses = stop.losses[~np.isnan(stop.losses)].tolist()
    return Solution(
        estimate(setup, stop), working, coef, None, None, point, losses, setup.null.limit
    )


def checksum(setup: Setup) -> int:
    """A number that changes if the design is edited."""
    problem = setup.problem
    return Objective(problem).evaluate(problem.flat(setup.start), Ask(report=True)).checksum


def coefficients(setup: Setup, stops: Sequence[Stop]) -> Floats:
    """`Estimate.shown` at each stop."""
    return _shown(setup, setup.original(widened(stops, setup.problem.shape)))


def _shown(setup: Setup, finite: Floats) -> Floats:
    """Only the plain columns can be aliased or separate, so that is as in the null fit."""
    null, plain = setup.null.estimate, setup.plain
    if np.count_nonzero(known := np.isfinite(null.shown)) == known.size:
        return finite
    shown, rows = finite.copy(), slice(len(setup.start) - len(null.fitted), None)
    shown[..., rows, plain] = np.where(known, finite[..., rows, plain], null.shown)
    shown[..., plain[null.aliased]] = np.nan
    return shown


def estimate(setup: Setup, stop: Stop) -> Estimate:
    null, plain, (working,) = setup.null.estimate, setup.plain, widened([stop], setup.problem.shape)
    finite = setup.original(working)

    def spread(values: Floats | None, predictors: int = len(finite)) -> Floats | None:
        if values is None:
            return None
        full = np.zeros((predictors, finite.shape[1]))
        full[-len(values) :, plain] = values
        return full

    aliased = np.zeros(finite.shape[1], bool)
    aliased[plain] = null.aliased
    used = int(np.count_nonzero(working) - np.count_nonzero(working[:, plain]))
    status = "boundary" if stop.on_boundary else "converged"
    return Estimate(
        status="separated" if null.status == "separated" else status,
        fitted=setup.problem.fitted,
        finite=finite,
        aliased=aliased,
        rank=null.rank + used,
        shown=_shown(setup, finite),
        alias_probe=spread(null.alias_probe, 1),
        direction=spread(null.direction),
        limit_probe=spread(null.limit_probe),
    )
