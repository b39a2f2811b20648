"""Firth's objective: the loss less half the log-determinant of the information."""

from typing import Any

import numpy as np

from glmkit.aliases import Floats
from glmkit.data.variances import row_variances
from glmkit.solve.cholesky import factorise, factorise_with_ridge
from glmkit.solve.objective import Ask, Metric, Objective, Point
from glmkit.solve.problem import Block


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
        point = super().evaluate(coef, Ask(stride=1, expected=True))
        if not point.valid or (information := factorise(point.hessian)) is None:
            point.loss = np.inf
            return point
        gradient, hessian = self.problem.total(_penalty_sums, coef, information.inverse_root())
        point.loss -= information.log_determinant() / 2
        point.gradient, point.hessian = point.gradient + gradient, point.hessian + hessian
        point.ask = Ask(stride=1)
        return point


def _penalty_sums(block: Block, coef: Floats, root: Floats) -> tuple[Floats, Floats]:
    """The penalty's gradient, and its share of the guide to the Hessian."""
    design, family, eta = block.design, block.family, block.eta(block.matrix(coef))
    variance = row_variances(design, root)  # of each row's η
    weight = block.weighed(family.evaluate(family.expected, eta, block.y)[0])
    slope = block.weighed(family.information_slope(eta))
    gradient = -design.transposed_times((slope * variance)[None])[0] / 2
    return gradient, design.gram(weight * weight * variance)
