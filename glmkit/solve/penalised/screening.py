"""A path over many columns, of which few take part.

Several alphas are solved on the likeliest columns. One pass then checks them all against every
column, and the path goes on from the last that held.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from glmkit.aliases import Floats, Indices, Mask
from glmkit.solve.penalised.hessians import Conditioning
from glmkit.solve.penalised.setup import Setup, gradients
from glmkit.solve.penalised.walker import Stop, Walker, widened

FEW_COEFFICIENTS = 500  # Up to this many, all the columns take part.
# Columns taken beyond those in use: a few, and some for each that is expected to enter.
FEWEST_SPARE, SPARE_PER_ENTRANT = 250, 1.8
ROOM_SHARE = 0.25  # A batch ends once this share of its spare columns has entered.
LONGEST_BATCH = 12  # alphas
BATCH_ENTRIES = 2**24
SLACK = 1e-7  # A column at the very point of entering may be left out.
# With fewer rows than this for each column, a lasso goes to a much smaller alpha by stages, which
# keeps its support within the rank.
CROWDED, LARGEST_FALL = 5, 0.3


def largest_alpha(setup: Setup) -> float:
    """The alpha below which the first penalised coefficient leaves 0."""
    exempt = np.flatnonzero(setup.terms.factor == 0)
    # The null fit leaves out columns with bounds, and may have seen only a sample.
    if len(exempt) > len(setup.plain) or (len(exempt) and setup.null.point is None):
        walker = Walker(setup, exempt, setup.start, 0.0)
        (gradient,) = walker.problem.total(gradients, [walker.solve(0.0, precise=True).coef])
    else:
        gradient = setup.gradient
    pressure = _pressure(setup, gradient)
    return float(pressure[np.isfinite(pressure)].max(initial=0.0))


def walk(setup: Setup, alphas: Sequence[float], precise: bool) -> Iterator[Stop]:
    """The optimum at each of the falling alphas."""
    problem, objective = setup.problem, setup.null.objective
    has_lasso = np.count_nonzero(setup.penalty.lasso) and min(alphas) > 0
    screened = has_lasso and problem.size > FEW_COEFFICIENTS
    staged = screened or (has_lasso and problem.tally.observations < CROWDED * problem.shape[1])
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
        walker = Walker(setup, np.arange(problem.shape[1]), setup.start, objective)
        stops = walker.walk(stages)
    wanted = set(alphas)
    return (stop for stop in stops if stop.alpha in wanted)


def _screened(setup: Setup, stages: list[tuple[float, bool]], objective: float) -> Iterator[Stop]:
    problem, coef = setup.problem, setup.start
    pressure = _pressure(setup, setup.gradient)
    entries = len(coef) * max(problem.sample.design.rows, problem.shape[1])  # for each alpha
    length = longest = int(np.clip(BATCH_ENTRIES // entries, 1, LONGEST_BATCH))
    held = np.zeros(problem.shape[1], bool)  # the columns of a try that failed
    entering = 0.0  # columns for each alpha
    passed: list[tuple[float, Floats]] = []
    conditioning = Conditioning()
    while stages:
        columns = _likeliest(setup, coef, pressure, held, entering * length)
        walker = Walker(setup, columns, coef, objective)
        walker.remember(passed, conditioning)
        used = coef[:, columns].any(axis=0)
        stops = _while_there_is_room(walker, stages[:length], int(used.sum()))
        entering = (stops[-1].coef.any(axis=0) & ~used).sum() / len(stops)
        slopes = walker.problem.total(gradients, [stop.coef for stop in stops])
        length, held = min(2 * length, longest), np.zeros_like(held)
        for done, (stop, gradient) in enumerate(zip(stops, slopes, strict=True)):
            coef, objective = widened([stop], problem.shape)[0], stop.objective
            pressure = _pressure(setup, gradient)
            if np.delete(pressure, columns).max(initial=0.0) > stop.alpha * (1 + SLACK):
                length, held[columns] = max(done, 1), not done
                break
            stages.pop(0)
            passed = [*passed[-1:], (stop.alpha, coef)]
            yield stop


def _while_there_is_room(walker: Walker, stages: list[tuple[float, bool]], used: int) -> list[Stop]:
    """Solve stages until so many spare columns have entered that others probably should have."""
    stops, most = [], used + ROOM_SHARE * (len(walker.columns) - used)
    for stage in stages:
        stops.append(walker.solve(*stage))
        if np.count_nonzero(stops[-1].coef.any(axis=0)) > most:
            break
    return stops


def _pressure(setup: Setup, gradient: Floats) -> Floats:
    """For each column, the alpha that would just hold it at 0."""
    pressure = setup.penalty.pressure((gradient * setup.problem.mask).reshape(-1))
    return pressure.reshape(gradient.shape).max(axis=0)


def _likeliest(
    setup: Setup, coef: Floats, pressure: Floats, held: Mask, entrants: float
) -> Indices:
    terms = setup.terms
    chosen = held | coef.any(axis=0) | np.isinf(pressure) | (terms.lower > 0) | (terms.upper < 0)
    spare = FEWEST_SPARE + int(SPARE_PER_ENTRANT * entrants + held.sum() / 2)
    if chosen.sum() + spare >= len(chosen):
        return np.arange(len(chosen))
    chosen[np.argpartition(np.where(chosen, 1.0, -pressure), spare)[:spare]] = True
    return np.flatnonzero(
        chosen if terms.group is None else np.isin(terms.group, terms.group[chosen])
    )
