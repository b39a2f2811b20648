"""Conjugate gradients, for a Newton step whose Hessian is known only by its products."""

from collections.abc import Callable

import numpy as np

from glmkit.aliases import Floats

MOST_PRODUCTS = 500

Linear = Callable[[Floats], Floats]


def conjugate_gradients(
    product: Linear, precondition: Linear, target: Floats, share: float
) -> Floats:
    """Solve product(x) = target, to this share of the first residual or until a flat direction."""
    solution, residual, direction = np.zeros(len(target)), target.copy(), precondition(target)
    size = first = residual @ direction
    for _ in range(MOST_PRODUCTS):
        if not size > share**2 * first:
            break
        image = product(direction)
        if not (curvature := direction @ image) > 0:
            break
        solution += size / curvature * direction
        residual -= size / curvature * image
        eased = precondition(residual)
        size, last = residual @ eased, size
        direction = eased + size / last * direction
    return solution
