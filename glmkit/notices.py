"""What a fit says when it is not ordinary: the same words in its warnings and in its summary."""

from collections.abc import Iterator, Sequence

import numpy as np

from glmkit.errors import AliasingWarning, BoundaryWarning, GlmkitWarning, SeparationWarning, warn
from glmkit.model import Model

SHOWN_NAMES = 10

_ALIASED = "These columns are combinations of earlier ones, so their coefficients are NaN: {}."
_SEPARATED = (
    "The data is separated, so there is no finite estimate. This is the limiting model, in which "
    "these coefficients diverge: {}. For finite estimates use firth=True or a penalty, or merge "
    "rare levels."
)
_BOUNDARY = (
    "The optimum is on the boundary: under the {} link, some fitted means are at the edge of their "
    "range. Standard errors and tests do not allow for that."
)


def remarks(model: Model) -> Iterator[tuple[type[GlmkitWarning], str]]:
    estimate = model.estimate
    if estimate.alias_probe is not None:
        yield AliasingWarning, _ALIASED.format(_listing(model.coding.names, estimate.aliased))
    if estimate.status == "separated":
        yield SeparationWarning, _SEPARATED.format(_listing(model.names, np.isinf(model.coef)))
    if estimate.status == "boundary":
        yield BoundaryWarning, _BOUNDARY.format(model.family.link)


def warn_of_status(model: Model) -> None:
    for category, message in remarks(model):
        warn(message, category)


def _listing(names: Sequence[str], chosen: np.ndarray) -> str:
    picked = [names[j] for j in np.flatnonzero(chosen).tolist()]
    more = f" and {len(picked) - SHOWN_NAMES:,} more" if len(picked) > SHOWN_NAMES else ""
    return ", ".join(picked[:SHOWN_NAMES]) + more
