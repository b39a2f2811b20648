"""A penalised optimum in the caller's columns."""

from dataclasses import replace

import numpy as np

from glmkit.data.columns import Floats
from glmkit.solve.objective import Ask, Objective
from glmkit.solve.penalised import screening
from glmkit.solve.penalised.setup import Setup, Terms, prepare
from glmkit.solve.penalised.walker import Stop
from glmkit.solve.problem import Problem
from glmkit.solve.solution import Estimate, Solution


@np.errstate(all="ignore")
def minimise_penalised(problem: Problem, terms: Terms, alpha: float) -> Solution:
    """The minimum of deviance / (2 Σ weights) + alpha · penalty."""
    return solution(prepare(problem, terms), alpha)


@np.errstate(all="ignore")
def solution(setup: Setup, alpha: float) -> Solution:
    (stop,) = screening.walk(setup, [alpha], precise=True)
    working, coef = setup.problem, stop.widened(setup.problem.shape)
    point = Objective(working).evaluate(working.flat(coef), Ask(report=True))
    return Solution(
        estimate(setup, stop), working, coef, None, None, point, stop.losses, setup.null.limit
    )


def checksum(setup: Setup) -> int:
    """A number that changes if the design is edited."""
    problem = setup.problem
    return Objective(problem).evaluate(problem.flat(setup.start), Ask(report=True)).checksum


def estimate(setup: Setup, stop: Stop) -> Estimate:
    """Only the plain columns can be aliased or separate, so that is as in the null fit."""
    null, plain, working = setup.null.estimate, setup.plain, stop.widened(setup.problem.shape)
    finite = setup.original(working)
    rows = slice(len(finite) - len(null.fitted), None)

    def spread(values: Floats | None, predictors: int = len(finite)) -> Floats | None:
        if values is None:
            return None
        full = np.zeros((predictors, finite.shape[1]))
        full[-len(values) :, plain] = values
        return full

    shown, aliased = finite.copy(), np.zeros(finite.shape[1], bool)
    shown[rows, plain] = np.where(np.isfinite(null.shown), finite[rows, plain], null.shown)
    shown[:, plain[null.aliased]], aliased[plain] = np.nan, null.aliased
    used = int(np.count_nonzero(np.delete(working, plain, axis=1)))
    status = "boundary" if stop.on_boundary else "converged"
    return replace(
        null,
        status="separated" if null.status == "separated" else status,
        fitted=setup.problem.fitted,
        finite=finite,
        aliased=aliased,
        rank=null.rank + used,
        shown=shown,
        alias_probe=spread(null.alias_probe, 1),
        direction=spread(null.direction),
        limit_probe=spread(null.limit_probe),
    )
