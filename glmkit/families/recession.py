"""The directions in which a family's loss levels off, and the predictors' limits along them."""

from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glmkit.aliases import Floats, Mask
from glmkit.families.base import Family
from glmkit.families.pair import PairFamily
from glmkit.families.scalar import ScalarFamily
from glmkit.families.shape import FAR_PAIRED, is_paired

FAR = 1000.0  # A margin this wide is infinite to float64, and leaves η 13 decimals.
LEVEL = 1e-6  # A row whose loss is this near its limit in the second predictor has reached it.


class Cone(NamedTuple):
    """Each row's margins: combinations of its predictors that decide whether its loss has a limit.

    The loss never rises along a direction that grows those marked `grows`, and holds the others.
    Where the family is `paired`, the loss may also level off along the second predictor, but rise
    on the way there. So that margin grows only for rows that have already reached their plateau.
    """

    kind: NDArray[np.integer]  # (rows,)
    margins: Floats  # (kinds, margins, predictors)
    grows: Mask  # (kinds, margins)
    paired: bool = False
    first_decides: bool = False  # whether a row has no loss left once its first margin is infinite

    @property
    def far(self) -> float:
        """How wide a margin stands for an infinite one."""
        return FAR_PAIRED if self.paired else FAR

    def relevant(self, growing: Mask) -> Mask:
        """The margins (margins, rows) that still matter while some are `growing`."""
        relevant = np.ones(growing.shape, bool)
        if self.first_decides:
            relevant[1] = ~growing[0]
        return relevant


def can_recede(family: Family) -> bool:
    """Whether the loss of some response levels off, so that data can be separated."""
    return not isinstance(family, ScalarFamily) or any(family.link_code.recession)


def recession_cone(family: Family, y: Floats, eta: Callable[[], Floats]) -> Cone:
    """`eta` gives the predictors of the current fit, which only a paired family needs."""
    unit = np.eye(family.predictors)
    if family.response == "classes":  # A row's own class may pull away from each of the others.
        return Cone(y.astype(np.intp), unit[:, None] - unit, unit == 0)
    if family.response == "ordered":  # A row may pull away from the cut on each side of its class.
        above = unit - unit[0]
        margins = np.stack([-above, np.roll(above, -1, axis=0)], axis=1)
        return Cone(y.astype(np.intp), margins, np.abs(margins).sum(axis=2) > 0)
    if is_paired(family):
        return _paired_cone(family, y, eta())
    signs = np.array([-1.0, 1.0, 1.0]).reshape(3, 1, 1)
    return Cone(family.recession(y) + 1, signs, np.array([[True], [False], [True]]))


def _paired_cone(family: PairFamily, y: Floats, eta: Floats) -> Cone:
    """A row's kind is the way, of −1, 0 and 1, in which each of its predictors may go."""

    def loss(first: Any, second: Any) -> Floats:
        return family.evaluate(family.score, np.stack(np.broadcast_arrays(first, second)), y)[0]

    now, first, far = loss(*eta), family.recession(y), FAR_PAIRED * np.array([1.0, 1.5])
    down, up = (np.ptp([now, *(loss(eta[0], at) for at in way * far)], axis=0) for way in (-1, 1))
    second = np.where(up < LEVEL, 1, np.where(down < LEVEL, -1, 0))
    limit = loss(first * far[0], 0.0)
    first = np.where(np.abs(loss(first * far[1], 0.0) - limit) < LEVEL, first, 0)
    # A count of 0 with a mean of 0 says nothing of the spread, but a density's row still does.
    decides = (np.abs(loss(first * far[0], 1.0) - limit)[first != 0] < LEVEL).all()
    ways = np.array(list(product((-1, 0, 1), repeat=2)))
    margins = np.where(ways < 0, -1.0, 1.0)[:, :, None] * np.eye(2)
    return Cone(3 * first + second + 4, margins, ways != 0, True, bool(decides))


def limit_each(eta: Floats, drift: Floats, loose: Floats, zero: float) -> Floats:
    """The limit of η + t·drift, and NaN where `loose` shows that it is not determined."""
    return np.where(
        np.abs(drift) > zero, drift * np.inf, np.where(np.abs(loose) > zero, np.nan, eta)
    )


def limit_eta(family: Family, eta: Floats, drift: Floats, loose: Floats, zero: float) -> Floats:
    """Predictors with the same means as that limit, where only their differences matter."""
    if family.response == "classes":  # Only the classes that keep up with the leader remain.
        leading = drift >= drift.max(axis=0) - zero
        highest = loose.max(axis=0, where=leading, initial=-np.inf)
        lowest = loose.min(axis=0, where=leading, initial=np.inf)
        return np.where(highest - lowest > zero, np.nan, np.where(leading, eta, -np.inf))
    if family.response == "ordered":
        eta, drift, loose = (values - values[0] for values in (eta, drift, loose))
    return limit_each(eta, drift, loose, zero)
