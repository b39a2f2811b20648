"""Newton's step for the rounded hinge. Only the rows inside the corner have any curvature."""

import numpy as np

from glmkit.data.columns import Floats
from glmkit.data.design import SMALL_COPY, Design
from glmkit.solve.cholesky import factorise, factorise_with_ridge

WIDEST_FACTORISED = 1500  # columns. Past this, conjugate gradients are faster.
MOST_PRODUCTS = 500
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
    from scipy.sparse.linalg import LinearOperator, cg

    scale = (design.moments(weights[None])[1][0] + ridge) ** -0.5

    def product(vector: Floats) -> Floats:
        coef = scale * vector
        loss = design.transposed_times(weights * design.times(coef[None]))[0]
        return scale * (loss + ridge * coef)

    hessian = LinearOperator((len(scale),) * 2, product, dtype=np.float64)
    return scale * cg(hessian, scale * target, rtol=RESIDUAL, maxiter=MOST_PRODUCTS)[0]
