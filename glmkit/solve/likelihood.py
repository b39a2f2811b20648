"""Maximum likelihood: a quick stint for ordinary data, and an investigation for the rest."""

from dataclasses import replace

import numpy as np

from glmkit.aliases import Floats
from glmkit.errors import ConvergenceError
from glmkit.families.shape import is_paired
from glmkit.solve import basis as bases
from glmkit.solve import boundary, collapse, separation
from glmkit.solve.basis import Basis
from glmkit.solve.firth import FirthObjective
from glmkit.solve.memory import require_room
from glmkit.solve.newton import TOLERANCE, Goal
from glmkit.solve.objective import Objective
from glmkit.solve.peaks import better_peak
from glmkit.solve.problem import Block, Problem
from glmkit.solve.solution import Solution, conclude
from glmkit.solve.starts import descend
from glmkit.solve.stint import Stint, advance

# The decrement is measured with a guide to the Hessian, so it may understate the error.
FIRTH_TOLERANCE = TOLERANCE / 100
FIRTH_FEW_ROWS = 30  # for each coefficient
MOST_STINTS = 60  # Newton can need a step for each factor of e between a mean and its start.


# The solver probes invalid means and ill-conditioned matrices, and checks all that it uses.
@np.errstate(all="ignore")
def maximise(
    problem: Problem, information: bool = True, firth: bool = False, guess: Floats | None = None
) -> Solution:
    """The maximum of the likelihood, or its limit. `information` asks for its inverse too.

    `guess` is coefficients near the maximum, which only saves time.
    """
    require_room(problem)
    problem, goal = problem.map(Block.anchor), Goal(report=True, information=information)
    basis, start, losses, peak = bases.standardised(problem), None, [], None
    if not (firth or np.count_nonzero(basis.cancelled >= bases.HEAVY_CENTRING)):
        guesses = [] if guess is None else [basis.working(guess)]
        quick = Stint(basis, descend(Objective(basis.problem), goal._replace(wary=True), guesses))
        losses, reached = quick.run.losses, _working(quick)
        collapse.require_spread(basis.problem, reached)
        if quick.settled and not boundary.touches(basis.problem, reached):
            if (rival := _better_peak(quick)) is None:
                return conclude(quick, goal)
            start, peak = rival, quick
        elif len(losses) > 1:
            start = quick.coef

    base, aliases = bases.independent(bases.standardised(problem, every_row=True))
    starts = [] if start is None or len(aliases) else [base.working(start)]
    try:
        stint, limit = _firth(base) if firth else _investigate(base, starts, goal, losses[:-1])
    except ConvergenceError:
        if peak is None:
            raise
        return conclude(peak, goal)  # The rival start led up a slope with no top.
    return conclude(stint, goal, base, aliases, limit)


def _investigate(
    base: Basis, starts: list[Floats], goal: Goal, losses: list[float]
) -> tuple[Stint, separation.Limit | None]:
    """Run stints until one settles, and between them look for what holds Newton's method up."""
    current, limit, stint = base, None, None
    peak: Stint | None = None
    for _ in range(MOST_STINTS):
        if starts and (found := separation.find(base, limit, starts[0])):
            current, limit = replace(base, problem=found.problem), found
            # Holding some cuts at 0 can put a plain start out of order.
            starts = [] if base.problem.free is None else [found.start]
            peak = None
        elif stint and stint.settled:
            if peak and not stint.run.point.loss < peak.run.point.loss:
                stint, rival = peak, None  # The rival led back, or only seemed better on the edge.
            else:
                peak, rival = stint, _better_peak(stint)
            if rival is None:
                whole = replace(stint.run, losses=[*losses, stint.run.point.loss])
                return replace(stint, run=whole), limit
            starts = [rival]
        stint = advance(current, starts, goal)
        collapse.require_spread(stint.basis.problem, _working(stint))
        if current.problem.has_edge:
            stint = _respecting_edge(current, stint, goal)
        starts, losses = [stint.coef], losses + stint.run.losses[:-1]
    raise _failure(base.problem)


def _respecting_edge(base: Basis, stint: Stint, goal: Goal) -> Stint:
    """The stint itself if the edge did not stop it, and otherwise the constrained optimum."""
    if not stint.settled and stint.run.blocked:
        if (barrier := boundary.follow_barrier(base)) is None:
            boundary.require_finite_edge(base.problem.family)
            raise _failure(base.problem)
        # The edge may only have been in the way of an optimum inside.
        stint = advance(base, [barrier.coef], goal)
        if not stint.settled:
            return barrier
    return replace(stint, on_boundary=boundary.touches(stint.basis.problem, _working(stint)))


def _firth(base: Basis) -> tuple[Stint, None]:
    """Firth's estimate is always finite, so there is nothing to investigate."""
    starts: list[Floats] = []
    for _ in range(MOST_STINTS):
        stint = advance(base, starts, Goal(FIRTH_TOLERANCE), FirthObjective)
        starts = [stint.coef]
        if stint.settled:
            # Where the penalty is not small beside the likelihood, it can make several peaks.
            problem = stint.basis.problem
            few = problem.tally.rows < FIRTH_FEW_ROWS * min(problem.size, FIRTH_FEW_ROWS)
            if not few or (rival := better_peak(FirthObjective(problem), stint.run)) is None:
                return stint, None
            starts = [stint.basis.original(rival)]
    raise _failure(base.problem)


def _working(stint: Stint) -> Floats:
    return stint.basis.problem.matrix(stint.run.coef)


def _better_peak(stint: Stint) -> Floats | None:
    problem = stint.basis.problem
    if problem.family.convex or not problem.size:
        return None
    rival = better_peak(Objective(problem), stint.run)
    return None if rival is None else stint.basis.original(rival)


def _failure(problem: Problem) -> ConvergenceError:
    family = problem.family
    advice = ". Fewer terms in dispersion= may help" if is_paired(family) else ""
    return ConvergenceError(
        f"the {family.name} fit with the {family.link} link did not converge. Its likelihood may "
        "have no maximum on this data: look for a group whose responses all lie at an end of the "
        f"support, or whose average the link cannot reach{advice}"
    )
