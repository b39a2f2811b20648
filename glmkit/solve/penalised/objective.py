"""The loss plus a penalty, for Newton's method."""

from dataclasses import replace
from typing import Any, Self

from glmkit.aliases import Floats
from glmkit.kernels import sweep
from glmkit.solve.objective import Ask, Metric, Objective, Point
from glmkit.solve.penalised.hessians import Conditioning, Formed, Implicit
from glmkit.solve.penalised.inner import ProximalMetric
from glmkit.solve.penalised.penalty import Penalty
from glmkit.solve.problem import Problem

LARGEST_MATRIX = 3000  # coefficients
PRODUCTS_PER_SOLVE = 150  # Forming and factorising a Hessian may cost as many passes as this.


class PenalisedObjective(Objective):
    """A point's loss includes the penalty. Its gradient and Hessian do not.

    For a quadratic loss, an `anchor` is a point with its Hessian, from which all others follow.
    A `guess` is near the optimum, for the first step to start from.
    """

    def __init__(
        self,
        problem: Problem,
        penalty: Penalty,
        accuracy: float = 0.0,
        every: int = 1,
        anchor: Point | None = None,
        guess: Floats | None = None,
        conditioning: Conditioning | None = None,
    ) -> None:
        super().__init__(problem, every)
        self.penalty, self.accuracy, self.anchor, self.guess = penalty, accuracy, anchor, guess
        self.conditioning, self.exact = conditioning, problem.family.convex
        size = len(problem.fitted) * problem.design.stored
        cost = self.hessian_cost + self.factor_cost
        self.formed = size <= LARGEST_MATRIX and (
            cost < PRODUCTS_PER_SOLVE * self.pass_cost or not penalty.smooth
        )
        self.factor_cost = 0.0  # Steps factorise what they need, whether the Hessian is new or not.
        if not self.formed:
            self.hessian_cost = 0.0

    def sampled(self, every: int) -> Self:
        return type(self)(self.problem, self.penalty, self.accuracy, every)

    def anchored(self, anchor: Point) -> Self:
        hints = anchor, self.guess, self.conditioning
        return type(self)(self.problem, self.penalty, self.accuracy, self.every, *hints)

    def evaluate(self, coef: Floats, ask: Ask) -> Point:
        if self.anchor is not None:
            return self.priced(_along_parabola(self.anchor, coef, ask))
        # The inner step needs a convex model, which only the expected curvature always gives.
        expected = not self.problem.family.convex
        point = super().evaluate(coef, Ask(ask.stride if self.formed else 0, expected, ask.report))
        point.ask = Ask(ask.stride if self.formed else 1, ask.expected, point.ask.report)
        if not self.formed:
            point.hessian = lambda: Implicit(self.problem, coef, expected)
        return self.priced(point)

    def priced(self, point: Point) -> Point:
        """The same point under this objective's penalty."""
        finite = 0 * point.loss
        return replace(point, loss=point.sums[sweep.LOSS] + self.penalty.value(point.coef) + finite)

    def metric(self, point: Point, last: Any) -> tuple[Metric, bool]:
        hessian = Formed(point.hessian, self.conditioning) if self.formed else point.hessian()
        metric = self.proximal(hessian, first=last is None)
        # The expected curvature can be far from the loss's own, so recent steps correct it.
        for step, change in last.lessons if last and not self.exact else ():
            metric.learn(step, change)
        return metric, True

    def proximal(self, hessian: Formed | Implicit, first: bool = True) -> ProximalMetric:
        return ProximalMetric(hessian, self.penalty, self.accuracy, self.guess if first else None)


def _along_parabola(anchor: Point, coef: Floats, ask: Ask) -> Point:
    step, sums = coef - anchor.coef, list(anchor.sums)
    gradient = anchor.gradient + anchor.hessian @ step
    rise = float((anchor.gradient + gradient) @ step) / 2
    sums[sweep.LOSS] += rise
    sums[sweep.DEVIANCE] += 2 * rise
    return Point(coef, 0.0, gradient, anchor.hessian if ask.stride else None, ask, sums, 0)
