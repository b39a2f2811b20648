"""Solves one penalty after another on a fixed set of columns, each from where the last ended."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import repeat
from typing import NamedTuple

import numpy as np

from glmkit.aliases import Floats, Indices
from glmkit.errors import ConvergenceError
from glmkit.kernels import sweep, walk
from glmkit.kernels.walk import NO_GAIN, PATH_ACCURACY
from glmkit.solve import boundary
from glmkit.solve.newton import LAST_STEP_GAIN, Goal, Run, minimise
from glmkit.solve.objective import Ask, Objective, Point
from glmkit.solve.penalised import compiled
from glmkit.solve.penalised.compiled import Stage
from glmkit.solve.penalised.hessians import Conditioning, Formed, Implicit
from glmkit.solve.penalised.inner import ProximalMetric
from glmkit.solve.penalised.objective import PenalisedObjective
from glmkit.solve.penalised.penalty import Penalty
from glmkit.solve.penalised.setup import Setup
from glmkit.solve.problem import Block
from glmkit.solve.starts import from_sample

MOST_STINTS = 20
ANCHOR_FALL = 1e-3  # A parabola is anchored again once the objective has fallen to this share.
LOSS_OVER_OBJECTIVE = 1e6  # Beyond this, the loss's rounding would show in the objective.
GUIDED = 100  # A step from the expected curvature may understate the error by this factor.
NEGLIGIBLE = 1e-3  # of a fit's accuracy
# times a path's accuracy. A last step this long keeps the promise even if it gains nothing.
LONGEST_UNCHECKED = 3
LONGEST_RUN = 200  # alphas in compiled code, where Python cannot notice Ctrl-C
MOST_REFUSALS = 3  # runs in a row that solve nothing, after which no more are tried


class Stop(NamedTuple):
    """The optimum at one alpha."""

    alpha: float
    columns: Indices  # those that took part
    coef: Floats  # (fitted, those columns), in working units
    deviance: float
    objective: float
    losses: Floats  # on the way there, with NaN for a step that was taken back or never needed
    on_boundary: bool
    point: Point | None = None  # the report on all the columns, if it needs no further pass


def widened(stops: Sequence[Stop], shape: tuple[int, int]) -> Floats:
    """The coefficients (stops, fitted, columns) of every column."""
    if all(len(stop.columns) == shape[1] for stop in stops):
        return np.array([stop.coef for stop in stops])
    coef = np.zeros((len(stops), *shape))
    for own, stop in zip(coef, stops, strict=True):
        own[:, stop.columns] = stop.coef
    return coef


def _excess(accuracy: float, coef: Floats, step: Floats, decrement: float) -> float:
    """How many times too long a step is, where the objective may miss by `accuracy`."""
    return math.sqrt(decrement / accuracy) if accuracy else math.inf if decrement else 0.0


def _path_excess(accuracy: float, coef: Floats, step: Floats, decrement: float) -> float:
    """A path's Hessian may be from an earlier alpha, so a long step is never left unchecked."""
    excess = _excess(accuracy, coef, step, decrement)
    return excess if excess < LONGEST_UNCHECKED else max(excess, LAST_STEP_GAIN + 1)


def _hessian(run: Run) -> Formed | Implicit:
    assert isinstance(run.model.metric, ProximalMetric)
    return run.model.metric.hessian


def _rise(run: Run, precise: bool) -> float:
    """The loss's change over the last step, which was not evaluated. A path needs only a slope."""
    step, hessian = run.coef - run.point.coef, _hessian(run)
    bend = hessian.times(step) / 2 if precise and isinstance(hessian, Formed) else 0.0
    return float((run.point.gradient + bend) @ step)


class Walker:
    """It keeps the last point and the last Hessian, so that a small step costs one pass."""

    def __init__(self, setup: Setup, columns: Indices, coef: Floats, objective: float) -> None:
        whole, self.columns, self.objective = setup.problem, columns, objective
        free, self.problem, self.penalty = whole.mask[:, columns], whole, setup.penalty
        self.is_whole = len(columns) == whole.shape[1]
        if whole.free is not None or not self.is_whole:
            held = None if free.all() else free
            self.problem = whole.map(Block.narrowed, columns, whole.fitted, held)
            places = np.arange(whole.mask.size).reshape(whole.shape)[:, columns]
            self.penalty = setup.penalty.take(places[free])
        column = columns[free.nonzero()[1]]
        self.units = setup.scale[column], column >= whole.design.intercept
        # The null fit lies inside the valid range, and the given start may be on its edge.
        self.inside = self._allowed(setup.start)
        self.coef = self.inside if coef is setup.start else self._allowed(coef)
        self.run: Run | None = None
        self.reported = setup.null.point  # the last point that has a deviance
        self.passed: list[tuple[float, Floats]] = []
        self.anchor: Point | None = None
        self.conditioning = Conditioning()
        self.wasted = 0.0  # the cost of the passes that a newer Hessian would have saved
        self.deviance_offset = setup.deviance_offset

    def _allowed(self, coef: Floats) -> Floats:
        flat = self.problem.flat(coef[:, self.columns])
        return np.minimum(np.maximum(flat, self.penalty.lower), self.penalty.upper)

    def remember(self, passed: list[tuple[float, Floats]], conditioning: Conditioning) -> None:
        """Take in earlier alphas, their optima over all the columns, and their conditioning."""
        self.conditioning = conditioning
        self.passed = [(alpha, self.problem.flat(coef[:, self.columns])) for alpha, coef in passed]

    def walk(self, stages: Sequence[Stage]) -> Iterator[Stop]:
        """Solve the stages in turn: in compiled code where that can, and otherwise one by one."""
        done, tries = 0, MOST_REFUSALS if compiled.is_small(self.problem) else 0
        while done < len(stages):
            stops = self._compiled(stages[done : done + LONGEST_RUN]) if tries > 0 else []
            tries = MOST_REFUSALS if stops else tries - 1
            yield from stops or [self.solve(*stages[done])]
            done += len(stops) or 1

    def _compiled(self, stages: Sequence[Stage]) -> list[Stop]:
        problem, anchor, known = self.problem, None, self.reported
        if problem.family.quadratic and not any(precise for _, precise in stages):
            known = anchor = Objective(problem).evaluate(self.coef, Ask(stride=1, report=True))
        elif known is None or not compiled.is_short(problem):
            return []
        half = (known.sums[sweep.DEVIANCE] - self.deviance_offset) / 2
        rounding = known.sums[sweep.LOSS_SIZE] / LOSS_OVER_OBJECTIVE
        limits = known.sums[sweep.LOSS] - half, max(rounding, ANCHOR_FALL * half if anchor else 0.0)
        task = compiled.solve, self.penalty, stages, self.units, self.coef, *limits, anchor
        walked = (problem.sample if anchor else problem).total(*task)
        if not (done := len(walked.coef)):
            return []
        alphas, coefs = [alpha for alpha, _ in stages[:done]], walked.coef
        self.passed = [*self.passed, *zip(alphas[-2:], coefs[-2:], strict=True)][-2:]
        self.coef, self.objective, self.run = coefs[-1], float(walked.objective[-1]), None
        matrices = problem.padded(coefs.T).T.reshape(done, *problem.shape)
        values = walked.deviance.tolist(), walked.objective.tolist(), walked.losses
        return list(map(Stop, alphas, repeat(self.columns), matrices, *values, repeat(False)))

    def solve(self, alpha: float, precise: bool) -> Stop:
        """The coefficients themselves are accurate if `precise`, and otherwise the objective."""
        penalty, guess = self.penalty.times(alpha), self._extrapolated(alpha)
        while True:
            accuracy = 0.0 if precise else PATH_ACCURACY * self.objective
            objective = PenalisedObjective(
                self.problem, penalty, accuracy / 4, guess=guess, conditioning=self.conditioning
            )
            if self.problem.family.quadratic and objective.formed and not precise:
                objective = objective.anchored(self._anchor(objective))
            goal = Goal(
                report=precise, measure=self._error if precise else partial(_path_excess, accuracy)
            )
            run, on_boundary = self._converge(objective, goal)
            deviance = self._deviance(objective, run)
            assumed, self.objective = self.objective, deviance / 2 + penalty.value(run.coef)
            if precise or not self.objective < assumed / 2:
                self.passed = [*self.passed[-1:], (alpha, run.coef)]
                coef, losses = self.problem.matrix(run.coef), np.array(run.losses)
                report = self._report(run) if precise and not on_boundary else None
                values = deviance, self.objective, losses, on_boundary, report
                return Stop(alpha, self.columns, coef, *values)

    def _report(self, run: Run) -> Point | None:
        """The last point, with its deviance carried over the last step.

        Pearson's statistic cannot be, so a dispersion needs that step to be negligible.
        """
        point, step = run.point, run.coef - run.point.coef
        if not (self.is_whole and point.ask.report and isinstance(_hessian(run), Formed)):
            return None
        if (
            self.problem.family.has_dispersion
            and self._error(point.coef, step, np.inf) > NEGLIGIBLE
        ):
            return None
        sums = list(point.sums)
        sums[sweep.DEVIANCE] += 2 * _rise(run, precise=True)
        return replace(point, sums=sums)

    def _deviance(self, objective: PenalisedObjective, run: Run) -> float:
        """It moves with the loss, so needs its own pass only once, or where rounding hides that."""
        point, known = run.point, self.reported
        largest = LOSS_OVER_OBJECTIVE * self.objective
        if known is None or max(p.sums[sweep.LOSS_SIZE] for p in (point, known)) > largest:
            known = point if point.ask.report else objective.evaluate(point.coef, Ask(report=True))
        self.reported = known
        rise = point.sums[sweep.LOSS] - known.sums[sweep.LOSS] + _rise(run, precise=False)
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

    def _anchor(self, objective: PenalisedObjective) -> Point:
        """A quadratic loss needs no pass after the first, until its fall swamps the rounding."""
        if self.anchor is None or self.objective < ANCHOR_FALL * self.anchor.loss:
            self.anchor = objective.evaluate(self.coef, Ask(stride=1, report=True))
        return self.anchor

    def _error(self, coef: Floats, step: Floats, decrement: float) -> float:
        """How many times the promised accuracy a step is."""
        worst = walk.error(coef, step, *self.units) * (1 if self.problem.family.convex else GUIDED)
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
        if run.blocked:
            boundary.require_finite_edge(self.problem.family)
        raise ConvergenceError(
            "the penalised fit did not converge. Try a larger alpha. If columns with bounds and no "
            "penalty separate the data, there is no optimum: penalise them"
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
            metric = objective.proximal(_hessian(last))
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
