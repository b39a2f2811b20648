"""Plain gradient ascent, to compare with Newton's method on the same objective."""

from dataclasses import replace

import numpy as np

from glmkit.errors import ConvergenceError
from glmkit.solve import basis as bases
from glmkit.solve.memory import require_room
from glmkit.solve.newton import TOLERANCE, Goal, line_search, minimise
from glmkit.solve.objective import Ask, Objective, Point
from glmkit.solve.problem import Problem
from glmkit.solve.solution import Solution, conclude
from glmkit.solve.starts import valid_point
from glmkit.solve.stint import Stint

MOST_STEPS = 20_000
STEPS_BETWEEN_CHECKS = 5


@np.errstate(all="ignore")
def ascend(problem: Problem, information: bool = True) -> Solution:
    """Step along the gradient until Newton's method would find nothing left to do.

    The Hessian only judges convergence. Each step's length starts from the curvature met along the
    last one, and is shortened until the likelihood rises.
    """
    require_room(problem)
    base, aliases = bases.independent(bases.standardised(problem, every_row=True))
    objective = Objective(base.problem)
    point: Point | None = valid_point(objective, Ask(stride=1))
    length = 1 / base.problem.tally.weight
    losses: list[float] = []
    while point is not None and len(losses) < MOST_STEPS:
        losses.append(point.loss)
        if point.hessian is not None:
            run = minimise(objective, point, Goal(TOLERANCE, information=True, steps=0))
            if run.converged:
                stint = Stint(bases.unchanged(base), replace(run, coef=point.coef, losses=losses))
                return conclude(stint, Goal(information=information), base, aliases)
        last, ask = point, Ask(int(len(losses) % STEPS_BETWEEN_CHECKS == 0))
        slope = length * float(last.gradient @ last.gradient)
        point = line_search(objective, last, -length * last.gradient, slope, ask)[0]
        if point is not None:
            step, change = point.coef - last.coef, point.gradient - last.gradient
            length = float(step @ change / (change @ change)) if step @ change > 0 else 2 * length
    raise ConvergenceError(
        f"gradient ascent did not converge in {len(losses):,} steps. The data may be separated, "
        "its columns nearly collinear, or the optimum on a boundary: solver='newton' handles those"
    )
