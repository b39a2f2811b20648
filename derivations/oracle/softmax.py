"""The oracle for a family with a predictor for each class: its mass function, differenced."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import mpmath as mp
import numpy as np
import sympy as sp

from derivations.catalog import Categorical
from derivations.evaluate import numeric
from derivations.oracle.scalar import BITS_STEP, FLOAT_BITS, STEP, Exact

# Classes this close to the top predictor hold most of the probability, and are moved together.
LIKELY = 4.0


def categorical(entry: Categorical, eta: Sequence[float], y: int) -> tuple[Exact, Exact]:
    """The loss, gradient and lower triangle of the Hessian under the softmax, and their slopes.

    Classes count from 0.
    """
    return _with_slopes(lambda point: _softmax_differences(entry, point, y), eta)


def probabilities(eta: Sequence[float]) -> tuple[Exact, Exact]:
    """The softmax, and its slopes."""

    def softmax(point: Sequence[Any]) -> Exact:
        weights = np.array([mp.exp(x) for x in point])
        return weights / weights.sum()

    return _with_slopes(softmax, eta)


def _with_slopes(
    function: Callable[[Sequence[Any]], Exact], eta: Sequence[float]
) -> tuple[Exact, Exact]:
    """A function of several predictors, and a slope that is at most Σₖ (1 + |ηₖ|)·|∂/∂ηₖ|."""
    top = max(eta)
    with mp.workprec(4 * BITS_STEP + min(3 * (top - min(eta)), FLOAT_BITS / 2)):
        moved = [mp.mpf(x) + STEP * (1 + abs(x)) * (1 if top - x < LIKELY else -1) for x in eta]
        here, beside = function(eta), function(moved)
        return here, (beside - here) / mp.mpf(STEP)


@cache
def _mass(entry: Categorical, classes: int, y: int) -> tuple[Callable[..., Any], list[int]]:
    """The mass of class y as written, and the classes whose probabilities it takes."""
    mass = entry.density.subs({entry.classes: classes, entry.y: y + 1}).doit()
    used = sorted(mass.atoms(sp.Indexed), key=str)
    return numeric(mass, tuple(used)), [int(p.indices[0]) - 1 for p in used]


def _softmax_differences(entry: Categorical, eta: Sequence[Any], y: int) -> Exact:
    mass, used = _mass(entry, len(eta), y)
    step = mp.mpf(STEP) ** 2
    weights, growth = [mp.exp(x) for x in eta], mp.exp(step)
    total = mp.fsum(weights)

    def loss(*raised: int) -> Any:
        """With each of these classes' predictors raised by one step."""
        changed = {k: weights[k] * growth ** raised.count(k) for k in raised}
        new_total = total + sum(changed[k] - weights[k] for k in changed)
        return -mp.log(mass(*(changed.get(k, weights[k]) / new_total for k in used)))

    base, single = loss(), [loss(k) for k in range(len(eta))]
    gradient = [(value - base) / step for value in single]
    pairs = [(a, b) for a in range(len(eta)) for b in range(a + 1)]
    hessian = [(loss(a, b) - single[a] - single[b] + base) / step**2 for a, b in pairs]
    return np.array([base, *gradient, *hessian])
