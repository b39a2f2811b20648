"""Solves one penalty after another on a fixed set of columns, each from where the last ended."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from glmkit.data.columns import Floats, Indices
from glmkit.errors import ConvergenceError
from glmkit.kernels import sweep
from glmkit.solve import boundary
from glmkit.solve.newton import Goal, Run, minimise
from glmkit.solve.objective import Ask, Point
from glmkit.solve.penalised.inner import ProximalMetric
from glmkit.solve.penalised.objective import PenalisedObjective
from glmkit.solve.penalised.penalty import Penalty
from glmkit.solve.penalised.setup import Setup
from glmkit.solve.problem import Block
from glmkit.solve.starts import from_sample

# A fit is promised within 1e-5·|coef| + 1e-6·max|coef|, and a path within 1e-6 of the objective.
OWN_SHARE, LARGEST_SHARE = 3e-6, 3e-7
PATH_ACCURACY = 2e-7
MOST_STINTS = 20
ANCHOR_FALL = 1e-3  # A parabola is anchored again once the objective has fallen to this share.
LOSS_OVER_OBJECTIVE = 1e6  # Beyond this, the loss's rounding would show in the objective.
NO_GAIN = 1e-20  # of the objective


@dataclass(frozen=True, eq=False)
class Stop:
    """The optimum at one alpha."""

    alpha: float
    columns: Indices  # those that took part
    coef: Floats  # (fitted, those columns), in working units
    deviance: float
    objective: float
    losses: list[float]
    on_boundary: bool

    def widened(self, shape: tuple[int, int]) -> Floats:
        """The coefficients of every column."""
        coef = np.zeros(shape)
        coef[:, self.columns] = self.coef
        return coef


def _excess(accuracy: float, coef: Floats, step: Floats, decrement: float) -> float:
    """How many times too long a step is, where the objective may miss by `accuracy`."""
    return math.sqrt(decrement / accuracy) if accuracy else math.inf if decrement else 0.0


class Walker:
    """It keeps the last point and the last Hessian, so that a small step costs one pass."""

    def __init__(self, setup: Setup, columns: Indices, coef: Floats, objective: float) -> None:
        whole, self.columns, self.objective = setup.problem, columns, objective
        assert whole.free is not None
        free, self.scale = whole.free[:, columns], setup.scale[columns]
        self.problem = whole.map(
            Block.narrowed, columns, whole.fitted, None if free.all() else free
        )
        places = np.arange(whole.free.size).reshape(whole.shape)[:, columns]
        self.penalty = setup.penalty.take(places[free])
        # The null fit lies inside the valid range, and the given start may be on its edge.
        self.inside, self.coef = (
            np.clip(self.problem.flat(given[:, columns]), self.penalty.lower, self.penalty.upper)
            for given in (setup.start, coef)
        )
        self.run: Run | None = None
        self.reported: Point | None = None
        self.passed: list[tuple[float, Floats]] = []
        self.anchor: Point | None = None
        self.wasted = 0.0  # the cost of the passes that a newer Hessian would have saved
        self.deviance_offset = setup.deviance_offset

    def remember(self, passed: list[tuple[float, Floats]]) -> None:
        """Take in earlier alphas and their optima over all the columns."""
        self.passed = [(alpha, self.problem.flat(coef[:, self.columns])) for alpha, coef in passed]

    def solve(self, alpha: float, precise: bool) -> Stop:
        """The coefficients themselves are accurate if `precise`, and otherwise the objective."""
        penalty = self.penalty.times(alpha)
        while True:
            accuracy = 0.0 if precise else PATH_ACCURACY * self.objective
            objective = PenalisedObjective(self.problem, penalty, accuracy / 4)
            objective.anchor = None if precise else self._anchor(objective)
            objective.guess = self._extrapolated(alpha)
            goal = Goal(measure=self._error if precise else partial(_excess, accuracy))
            run, on_boundary = self._converge(objective, goal)
            deviance = self._deviance(objective, run)
            assumed, self.objective = self.objective, deviance / 2 + penalty.value(run.coef)
            if precise or not self.objective < assumed / 2:
                self.passed = [*self.passed[-1:], (alpha, run.coef)]
                coef = self.problem.matrix(run.coef)
                return Stop(
                    alpha, self.columns, coef, deviance, self.objective, run.losses, on_boundary
                )

    def _deviance(self, objective: PenalisedObjective, run: Run) -> float:
        """It moves with the loss, so needs its own pass only once, or where rounding hides that."""
        point, known = run.point, self.reported
        if known is None or point.sums[sweep.LOSS_SIZE] > LOSS_OVER_OBJECTIVE * self.objective:
            known = point if point.ask.report else objective.evaluate(point.coef, Ask(report=True))
        self.reported = known
        # The last step was not evaluated, and is too short to need more than its slope.
        rise = (
            point.sums[sweep.LOSS]
            - known.sums[sweep.LOSS]
            + float(point.gradient @ (run.coef - point.coef))
        )
        return max(known.sums[sweep.DEVIANCE] + 2 * rise - self.deviance_offset, 0.0)

    def _extrapolated(self, alpha: float) -> Floats | None:
        """The line through the last two optima, without crossing 0 or a bound."""
        if len({passed for passed, _ in self.passed}) < 2:
            return None
        (first, earlier), (second, later) = self.passed[-2:]
        guess = later + (later - earlier) * (alpha - second) / (second - first)
        return np.clip(
            np.where(guess * later > 0, guess, 0.0), self.penalty.lower, self.penalty.upper
        )

    def _anchor(self, objective: PenalisedObjective) -> Point | None:
        """A quadratic loss needs no pass after the first, until its fall swamps the rounding."""
        if not (self.problem.family.quadratic and objective.formed):
            return None
        if self.anchor is None or self.objective < ANCHOR_FALL * self.anchor.loss:
            self.anchor = objective.evaluate(self.coef, Ask(stride=1, report=True))
        return self.anchor

    def _error(self, coef: Floats, step: Floats, decrement: float) -> float:
        """How many times the promised accuracy a step is, in standard units and in the caller's."""
        size, moved = (np.abs(self.problem.matrix(values)) for values in (coef + step, step))
        worst, skip = 0.0, int(self.problem.design.intercept and size[:, 1:].any())
        for unit in (1.0, self.scale):
            largest = (size * unit)[:, skip:].max(initial=0.0)
            allowed = OWN_SHARE * size * unit + LARGEST_SHARE * largest
            worst = max(
                worst,
                np.divide(moved * unit, allowed, out=moved * 0, where=moved > 0).max(initial=0.0),
            )
        # Where the optimum is not unique, steps may wander along it for no gain.
        return min(worst, _excess(NO_GAIN * self.objective, coef, step, decrement))

    def _converge(self, objective: PenalisedObjective, goal: Goal) -> tuple[Run, bool]:
        """The last run, and whether it ended on the boundary."""
        has_edge = self.problem.has_edge
        run = self._stints(objective, goal, 1 if has_edge else MOST_STINTS)
        if run.converged:
            return run, boundary.touches(self.problem, self.problem.matrix(run.coef))
        if has_edge and (barrier := self._follow_barrier(objective.penalty)).converged:
            run = self._stints(objective, goal, 1)  # The edge may only have been in the way.
            if run.converged:
                return run, boundary.touches(self.problem, self.problem.matrix(run.coef))
            return replace(barrier, coef=barrier.point.coef), True
        raise ConvergenceError(
            "the penalised fit did not converge. If bounded, unpenalised columns separate the "
            "data, there is no optimum: penalise them"
        )

    def _follow_barrier(self, penalty: Penalty) -> Run:
        self.coef = self.inside
        for nudge in boundary.NUDGES:
            eased = PenalisedObjective(boundary.nudged(self.problem, nudge), penalty)
            run, self.run = self._stints(eased, boundary.goal(nudge), MOST_STINTS), None
        return run

    def _stints(self, objective: PenalisedObjective, goal: Goal, most: int) -> Run:
        for _ in range(most):
            run = self._resume(objective, goal)
            self.run, self.coef = run if run.converged else None, run.point.coef
            if run.converged:
                break
        return run

    def _resume(self, objective: PenalisedObjective, goal: Goal) -> Run:
        last = self.run
        if last is not None and self.wasted <= objective.hessian_cost:
            assert isinstance(last.model.metric, ProximalMetric)
            metric = objective.proximal(last.model.metric.hessian)
            point = objective.priced(replace(last.point, hessian=None))
            run = minimise(objective, point, goal, replace(last.model, metric=metric))
            self.wasted += max(len(run.losses) - 2, 0) * objective.pass_cost
            return run
        self.wasted = 0.0
        if (
            last is None
            and objective.formed
            and not objective.accuracy
            and (sampled := from_sample(objective, self.coef))
        ):
            return minimise(objective, sampled[0], goal, sampled[1])
        point = objective.evaluate(self.coef, Ask(stride=1, report=True))
        if not point.valid:
            point = objective.evaluate(self.inside, Ask(stride=1))
        if not point.valid:
            raise ConvergenceError("the bounds put some row's mean outside the link's range")
        return minimise(objective, point, goal)
