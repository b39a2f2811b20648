"""Newton's step for the rounded hinge. Only the rows inside the corner have any curvature."""

import numpy as np

from glmkit.aliases import Floats
from glmkit.data.design import SMALL_COPY, Design
from glmkit.solve.cholesky import factorise, factorise_with_ridge
from glmkit.solve.conjugate import conjugate_gradients

WIDEST_FACTORISED = 1500  # columns. Past this, conjugate gradients are faster.
RESIDUAL = 0.1  # the share of the gradient at which conjugate gradients stop
COPIED_SHARE = 0.1  # of the rows
COPY_COST = 3e4  # Rough nanoseconds to set up a design of those, however few they are.


def newton_step(design: Design, curvatures: Floats, ridge: Floats, gradient: Floats) -> Floats:
    """Solve (Xᵀ diag(curvatures) X + diag(ridge)) step = −gradient."""
    curved = np.flatnonzero(curvatures > 0)
    if not len(curved):  # The intercept has no curvature, and the line search finds its length.
        return -gradient / np.where(ridge > 0, ridge, 1.0)
    few = len(curved) <= max(COPIED_SHARE * design.rows, SMALL_COPY / 8 / design.columns)
    if few and design.rows * design.gram_cost > COPY_COST:
        design, curvatures = design.take(curved), curvatures[curved]
    if design.columns > WIDEST_FACTORISED:
        return _conjugate_gradients(design, curvatures, ridge, -gradient)
    hessian = design.gram(curvatures) + np.diag(ridge)
    if not np.isfinite(hessian).all():
        return gradient * np.nan
    return -(factorise(hessian) or factorise_with_ridge(hessian)).solve(gradient)


def _conjugate_gradients(design: Design, weights: Floats, ridge: Floats, target: Floats) -> Floats:
    diagonal = design.moments(weights[None])[1][0] + ridge

    def product(coef: Floats) -> Floats:
        return design.transposed_times(weights * design.times(coef[None]))[0] + ridge * coef

    return conjugate_gradients(product, lambda vector: vector / diagonal, target, RESIDUAL)
