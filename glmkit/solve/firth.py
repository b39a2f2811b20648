"""Firth's objective: the loss less half the log-determinant of the information."""

from typing import Any

import numpy as np

from glmkit.data.columns import Floats
from glmkit.data.variances import row_variances
from glmkit.solve.cholesky import factorise, factorise_with_ridge
from glmkit.solve.objective import Ask, Metric, Objective, Point


class FirthObjective(Objective):
    """For families with one predictor.

    The true Hessian costs n·p³. Its guide is the information with each row's weight raised by its
    leverage, which is exact in a saturated model, and BFGS updates make up the rest.
    """

    exact = False

    def metric(self, point: Point, last: Any) -> tuple[Metric, bool]:
        factor = factorise(point.hessian) or factorise_with_ridge(point.hessian)
        factor.updates = last.updates if last else []
        return factor, factor.definite

    def evaluate(self, coef: Floats, ask: Ask) -> Point:
        problem = self.problem
        design, family = problem.design, problem.family
        point = super().evaluate(coef, Ask(stride=1, expected=True))
        if not point.valid or (information := factorise(point.hessian)) is None:
            point.loss = np.inf
            return point
        eta = problem.eta(problem.matrix(coef))
        variance = row_variances(design, information.inverse_root())  # of each row's η
        weight = problem.weighed(family.evaluate(family.expected, eta, problem.y)[0])
        slope = problem.weighed(family.information_slope(eta))
        point.loss -= information.log_determinant() / 2
        point.gradient = point.gradient - design.transposed_times((slope * variance)[None])[0] / 2
        point.hessian = point.hessian + design.gram(weight * weight * variance)
        point.ask = Ask(stride=1)
        return point
