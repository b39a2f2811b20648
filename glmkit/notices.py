"""What a fit says when it is not ordinary: the same words in its warnings and in its summary."""

from collections.abc import Iterator, Sequence

import numpy as np

from glmkit.errors import (
    AliasingWarning,
    BoundaryWarning,
    GlmkitWarning,
    SeparationWarning,
    listing,
    warn,
)
from glmkit.model import Model

_ALIASED = "These columns are combinations of earlier ones, so their coefficients are NaN: {}."
_SEPARATED = (
    "The data is separated, so there is no finite estimate. This is the limiting model, in which "
    "these coefficients diverge: {}. For finite estimates {}merge rare levels."
)
_POISSON = (
    "The counts vary no more than Poisson counts do, so theta has no finite estimate. This is its "
    "limit, the Poisson model."
)
_PLATEAU = (
    "The optimum is on the boundary: the second parameter has no finite estimate for some rows. "
    "This is the limiting model, in which these coefficients diverge: {}."
)
_BOUNDARY = (
    "The optimum is on the boundary: under the {} link, some fitted means are at the edge of their "
    "range. Standard errors and tests do not allow for that."
)


def remarks(model: Model) -> Iterator[tuple[type[GlmkitWarning], str]]:
    estimate = model.estimate
    if estimate.alias_probe is not None:
        yield AliasingWarning, _ALIASED.format(_named(*_aliased(model)))
    if estimate.status == "converged":
        return
    diverging = _named(model.names, np.isinf(model.coef))
    if estimate.status == "separated":
        # Only then are those ways open.
        plain = model.layout.free is None and model.theta is None
        ways = "use firth=True or a penalty, or " if plain else "drop those terms, or "
        yield SeparationWarning, _SEPARATED.format(diverging, ways)
    if model.theta is not None and model.theta.value == np.inf:
        yield BoundaryWarning, _POISSON
    elif estimate.status == "boundary" and diverging:
        yield BoundaryWarning, _PLATEAU.format(diverging)
    elif estimate.status == "boundary":
        yield BoundaryWarning, _BOUNDARY.format(model.family.link)


def _aliased(model: Model) -> tuple[Sequence[str], np.ndarray]:
    if model.layout.free is None:  # Every predictor has the column, so it is named once.
        return model.coding.names, model.estimate.aliased
    return model.names, model.aliased


def warn_of_status(model: Model) -> None:
    for category, message in remarks(model):
        warn(message, category)


def _named(names: Sequence[str], chosen: np.ndarray) -> str:
    return listing([names[j] for j in np.flatnonzero(chosen).tolist()], str) if chosen.any() else ""
