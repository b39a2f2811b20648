"""Looks for a higher peak, where the likelihood is not concave.

Rival peaks come from fitting different rows well, so each start is a fit to a few random rows. With
plenty of rows, a few starts that all lead back to the known peak are enough. Any sign of
another peak brings more.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain

import numpy as np

from glmkit.aliases import Floats, Indices
from glmkit.families.shape import is_paired
from glmkit.kernels import sweep
from glmkit.solve import schedule
from glmkit.solve.newton import Goal, Run, longest, minimise, noise
from glmkit.solve.objective import Ask, Objective, Point
from glmkit.solve.problem import Block
from glmkit.solve.starts import candidates, descend

MOST_RIVALS, FEWEST_RIVALS = 12, 2
RIVALS_COST = 4e6  # nanoseconds of passes to share among them
PLENTY = 15  # rows for each coefficient, from which one rival in `FIRST_LOOK` may be enough
FIRST_LOOK = 3
DRAWS = 4  # sets of rivals, where they are cheap and there is more than one peak
RIVAL_SHARES = (1.0, 0.7, 0.5, 0.3, 0.1)
SAME_PEAK = 1e-9  # Losses closer than this, relatively, belong to one peak.
# In standard errors: near enough for a start, and to compare one peak with another.
LOOSELY, ROUGHLY = 0.3, 1e-2
FEW_SWEEPS = 14  # A few rows are often separated, and more steps would only lead far away.
SCOUT_ROWS_PER_COEFFICIENT, FEWEST_SCOUT_ROWS = 100, 800


def better_peak(objective: Objective, run: Run) -> Floats | None:
    """Coefficients with a lower loss than the run's, if other starts lead to any."""
    best = _search(objective, run)[0]
    return None if best is run.point else objective.problem.matrix(best.coef)


def _search(objective: Objective, run: Run) -> tuple[Point, bool]:
    """The best point found, and whether there was more than one peak."""
    problem, home, sample = objective.problem, run.point, objective.problem.sample
    if not len(present := np.flatnonzero(sample.row_weights)):
        return home, False
    size = max(SCOUT_ROWS_PER_COEFFICIENT * problem.size, FEWEST_SCOUT_ROWS)
    if (many := len(present) > 2 * size) or not problem.in_memory:
        # A sample is searched first, and all the rows only if it has several peaks.
        scout = Objective(sample.take(present[_draws(len(present), (size,))]) if many else sample)
        there = descend(scout, Goal(), [problem.matrix(home.coef)])
        found, several = _search(scout, there)
        if there.converged and not several:
            return home, False
        rounds: Iterable[list[Floats]] = [[found.coef]]
        if problem.in_memory and not is_paired(problem.family):  # Otherwise passes are too dear.
            rounds = chain(rounds, _rounds(objective, sample, present))
        return _best_of(objective, run, rounds, several=True)
    return _best_of(objective, run, _rounds(objective, sample, present), several=False)


def _best_of(
    objective: Objective, run: Run, rounds: Iterable[list[Floats]], several: bool
) -> tuple[Point, bool]:
    best = home = run.point
    same = SAME_PEAK * home.sums[sweep.LOSS_SIZE] + noise(objective, home, run.model)
    for tried, starts in enumerate(rounds):
        rivals = [rival for start in starts if (rival := _climb(objective, home, start))]
        for point, converged in rivals:
            # A second predictor can give a spike with no top, which is not an estimate.
            if point.loss < best.loss - same and (
                converged or not is_paired(objective.problem.family)
            ):
                best = point
        elsewhere = [converged for point, converged in rivals if not _is_at(home, point)]
        several |= any(elsewhere) or best is not home
        if not several and (tried or (len(rivals) >= FEWEST_RIVALS and not elsewhere)):
            break
    return best, several


def _rounds(objective: Objective, block: Block, present: Indices) -> Iterator[list[Floats]]:
    for seed in range(DRAWS if objective.pass_cost * MOST_RIVALS < RIVALS_COST else 1):
        yield from _starts(objective, block, present, seed)


def _is_at(home: Point, point: Point) -> bool:
    """Whether a point is within a tenth of a standard error, by the spread of the scores."""
    move = point.coef - home.coef
    return point.hessian is not None and (
        abs(move @ point.hessian @ move) * point.curvature <= 0.01 * point.sums[sweep.SCORE_SQUARES]
    )


@lru_cache(maxsize=16)
def _draws(rows: int, sizes: tuple[int, ...], seed: int = 0) -> Indices:
    """Random sets of rows of these sizes, one after another."""
    random = np.random.default_rng(seed)
    return np.concatenate([np.sort(random.choice(rows, size, replace=False)) for size in sizes])


def _starts(
    objective: Objective, block: Block, present: Indices, seed: int
) -> Iterator[list[Floats]]:
    """Fits to a few rows: those for a first look, and then the others."""
    count = min(max(int(RIVALS_COST / objective.pass_cost), FEWEST_RIVALS), MOST_RIVALS)
    least = block.size + 1
    sizes = [int(least * (12 * block.size / least) ** (k / (count - 1))) for k in range(count)]
    if is_paired(block.family):  # With fewer rows than this, the variance usually collapses.
        sizes = [max(size, 3 * block.size) for size in sizes[::2]]
    sizes = [min(size, max(len(present) * 3 // 4, 1)) for size in sizes]
    drawn = block.take(present[_draws(len(present), tuple(sizes), seed)])
    ends = np.cumsum(sizes).tolist()
    few, level = Objective(drawn), block.flat(next(candidates(block)))

    def fit(k: int) -> Floats | None:
        rows = range(ends[k] - sizes[k], ends[k])
        if (plan := schedule.plan(few, LOOSELY * (few.rows / sizes[k]) ** 0.5)).sweeps:
            point = few.evaluate(level, Ask(1, plan=plan._replace(sweeps=FEW_SWEEPS), rows=rows))
            return point.coef if point.valid else None
        alone = Objective(drawn.take(np.array(rows)))
        point = alone.evaluate(level, Ask(stride=1))
        return minimise(alone, point, Goal(LOOSELY)).coef if point.valid else None

    step = FIRST_LOOK if len(present) >= PLENTY * block.size and len(sizes) > FIRST_LOOK else 1
    for wanted in (True, False):
        fits = (fit(k) for k in range(len(sizes)) if (k % step == 0) == wanted)
        yield [start for start in fits if start is not None]


def _climb(objective: Objective, home: Point, start: Floats) -> tuple[Point, bool] | None:
    """The peak that a start leads to, and whether it was reached."""
    ask = Ask(1, plan=schedule.plan(objective, ROUGHLY))
    # A fit to a few rows may be far out or put others out of range, so it is drawn in.
    move = start - home.coef
    move *= min(1.0, longest(home, move))
    for share in RIVAL_SHARES:
        if (point := objective.evaluate(home.coef + share * move, ask)).valid:
            if point.arrived:
                return point, True
            run = minimise(objective, point, Goal(ROUGHLY))
            return run.point, run.converged
    return None
