"""Notices a likelihood that has no bound, because the variance of some rows can fall to zero."""

import numpy as np

from glmkit.aliases import Floats
from glmkit.errors import ConvergenceError
from glmkit.families.shape import is_paired
from glmkit.solve.objective import EPSILON
from glmkit.solve.problem import Block, Problem

ONLY_ROUNDING = 16 * EPSILON  # A standard deviation below this share of y describes its last bits.


def require_spread(problem: Problem, coef: Floats) -> None:
    """Refuse a fit in which the density of some row has shrunk to a point."""
    if is_paired(problem.family) and (count := problem.total(_collapsed, coef)):
        raise ConvergenceError(
            f"the dispersion has no finite estimate: the mean fits {count:,} of the rows exactly, "
            "so their variance falls to 0 and the likelihood has no maximum. Merge rare levels in "
            "dispersion=, or give either predictor fewer terms"
        )


def _collapsed(block: Block, coef: Floats) -> int:
    family, size, present = block.family, np.abs(block.y), block.row_weights > 0
    if not (is_paired(family) and present.any()):
        return 0
    size = np.where(size > 0, size, size[present].mean())
    collapsed = np.sqrt(family.variance(block.eta(coef))) <= ONLY_ROUNDING * size
    # A response at the end of its range is the separation's concern.
    return int(np.count_nonzero(collapsed & present & (family.recession(block.y) == 0)))
