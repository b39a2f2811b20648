"""Refuses a model whose matrices cannot fit in memory, before any is allocated."""

from glmkit.errors import ModelTooLargeError
from glmkit.solve.problem import Problem
from glmkit.threads import get_threads

# Held at once: the Hessians of two points, their factors, the basis and the covariance.
MATRICES = 8
ALWAYS_FITS = 2**28  # bytes


def require_room(problem: Problem) -> None:
    size = len(problem.fitted) * problem.design.stored
    needed = 8 * size**2 * MATRICES
    if needed < ALWAYS_FITS:
        return
    import psutil

    needed += 8 * size**2 * get_threads()
    if needed > (available := psutil.virtual_memory().available):
        raise ModelTooLargeError(
            f"a model with {problem.size:,} coefficients needs about {needed / 1e9:,.1f} GB, and "
            f"{available / 1e9:,.1f} GB is free. Add a penalty, such as alpha=1e-4, which needs "
            "no such matrix; or use fewer columns or classes"
        )
