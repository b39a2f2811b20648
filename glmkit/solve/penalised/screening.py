"""A path over many columns, of which few take part.

Several alphas are solved on the likeliest columns. One pass then checks them all against every
column, and the path goes on from the last that held.
"""

from collections.abc import Iterator, Sequence
from itertools import starmap

import numpy as np
from numpy.typing import NDArray

from glmkit.data.columns import Floats
from glmkit.solve.penalised.penalty import Indices
from glmkit.solve.penalised.setup import Setup, scores
from glmkit.solve.penalised.walker import Stop, Walker

FEW_COEFFICIENTS = 500  # Up to this many, all the columns take part.
FEWEST_SPARE, SPARE_SHARE = 100, 0.6  # columns taken beyond those in use
LONGEST_BATCH = 8
BATCH_ENTRIES = 2**24
SLACK = 1e-7  # A column at the very point of entering may be left out.
# With fewer rows than this for each column, a lasso goes to a much smaller alpha by stages, which
# keeps its support within the rank.
CROWDED, LARGEST_FALL = 5, 0.3


def largest_alpha(setup: Setup) -> float:
    """The alpha below which the first penalised coefficient leaves 0."""
    gradient, exempt = setup.gradient, np.flatnonzero(setup.terms.factor == 0)
    if len(exempt) > len(setup.plain):  # The null fit left out those with bounds.
        walker = Walker(setup, exempt, setup.start, 0.0)
        pulls = scores(walker.problem, walker.solve(0.0, precise=True).coef)
        gradient = setup.problem.design.transposed_times(pulls)
    pressure = _pressure(setup, gradient)
    return float(pressure[np.isfinite(pressure)].max(initial=0.0))


def walk(setup: Setup, alphas: Sequence[float], precise: bool) -> Iterator[Stop]:
    """The optimum at each of the falling alphas."""
    problem, objective = setup.problem, (setup.null.misfit[0] - setup.deviance_offset) / 2
    has_lasso = setup.penalty.lasso.any() and min(alphas) > 0
    screened = has_lasso and problem.size > FEW_COEFFICIENTS
    staged = screened or (has_lasso and problem.observations < CROWDED * problem.shape[1])
    stages, above = [], largest_alpha(setup) if staged else 0.0
    for alpha in alphas:
        while alpha < LARGEST_FALL**2 * above:
            above *= LARGEST_FALL
            stages.append((above, False))
        stages.append((alpha, precise))
        above = min(above, alpha)
    if screened:
        stops = _screened(setup, stages, objective)
    else:
        stops = starmap(
            Walker(setup, np.arange(problem.shape[1]), setup.start, objective).solve, stages
        )
    wanted = set(alphas)
    return (stop for stop in stops if stop.alpha in wanted)


def _screened(setup: Setup, stages: list[tuple[float, bool]], objective: float) -> Iterator[Stop]:
    problem, coef = setup.problem, setup.start
    pressure, length = _pressure(setup, setup.gradient), 1
    longest = max(
        1,
        min(
            LONGEST_BATCH, BATCH_ENTRIES // (len(coef) * max(problem.design.rows, problem.shape[1]))
        ),
    )
    held = np.zeros(problem.shape[1], bool)  # the columns of a try that failed
    while stages:
        columns = _likeliest(setup, coef, pressure, held)
        walker = Walker(setup, columns, coef, objective)
        stops = [walker.solve(*stage) for stage in stages[:length]]
        pulls = np.concatenate([scores(walker.problem, stop.coef) for stop in stops])
        gradients = problem.design.transposed_times(pulls).reshape(len(stops), *problem.shape)
        length, held = min(length + 1, longest), np.zeros_like(held)
        for done, (stop, gradient) in enumerate(zip(stops, gradients, strict=True)):
            coef, objective, pressure = (
                np.zeros(problem.shape),
                stop.objective,
                _pressure(setup, gradient),
            )
            coef[:, columns] = stop.coef
            if np.delete(pressure, columns).max(initial=0.0) > stop.alpha * (1 + SLACK):
                length, held[columns] = max(done, 1), not done
                break
            stages.pop(0)
            yield stop


def _pressure(setup: Setup, gradient: Floats) -> Floats:
    """For each column, the alpha that would just hold it at 0."""
    assert setup.problem.free is not None
    pressure = setup.penalty.pressure((gradient * setup.problem.free).reshape(-1))
    return pressure.reshape(gradient.shape).max(axis=0)


def _likeliest(setup: Setup, coef: Floats, pressure: Floats, held: NDArray[np.bool_]) -> Indices:
    terms = setup.terms
    chosen = held | coef.any(axis=0) | np.isinf(pressure) | (terms.lower > 0) | (terms.upper < 0)
    spare = FEWEST_SPARE + int(SPARE_SHARE * chosen.sum())
    if chosen.sum() + spare >= len(chosen):
        return np.arange(len(chosen))
    chosen[np.argpartition(np.where(chosen, 1.0, -pressure), spare)[:spare]] = True
    return np.flatnonzero(
        chosen if terms.group is None else np.isin(terms.group, terms.group[chosen])
    )
