"""Maximises the SVM's dual one row's pull at a time, which suits wide sparse data.

There many rows end on the margin, so Newton's steps are many and each is dear. The classes must
pull equally, and the intercept is the multiplier of that constraint. Where rows are nearly parallel
the ascent crawls, and then it gives up.
"""

import itertools

import numpy as np
from numpy.typing import NDArray

from glmkit.classifiers.hinge import Certificate, Problem
from glmkit.classifiers.steps import WIDEST_FACTORISED
from glmkit.data.columns import Floats, Sparse
from glmkit.kernels import simd
from glmkit.kernels.jit import entry
from glmkit.kernels.pulls import CORNER

NARROWEST = 300  # columns. With fewer, Newton's steps are cheap.
STIFFNESS = 0.1  # against unequal pulls, as a share of the average row's squared length
AHEAD = 6  # rows. They come in a random order, so each is fetched this long before its turn.
LOOK_AGAIN = 0.1  # Rows that were set aside return once the gap has fallen to this share.
# It gives up if that takes this many visits to each row: fewer if Newton's steps can be factorised.
PATIENCE, BRIEF_PATIENCE = 3000, 100
LEAST_VISITS = 0.02  # An epoch counts as at least this many.


def applies(problem: Problem) -> bool:
    design = problem.design
    return isinstance(design.parts[-1], Sparse) and design.columns >= NARROWEST


@entry
def _epoch(
    matrix: tuple[NDArray[np.int64], NDArray[np.int32], Floats],
    signs: Floats,
    reach: Floats,
    lengths: Floats,
    stiffness: float,
    settled: float,
    active: NDArray[np.int64],
    pulls: Floats,
    coef: Floats,
    intercept: float,
) -> tuple[int, float, float]:
    """Give each `active` row its best pull. A pull of 1 adds reach · sign · x to `coef`.

    Rows that are held at 0 or 1 by more than `settled` are set aside, and the rest are moved to the
    front. Returns how many those are, their largest fault, and their slack weighted by `reach`.
    """
    starts, columns, values = matrix
    kept, worst, slack = 0, 0.0, 0.0
    for turn, i in enumerate(active):
        coming = active[min(turn + AHEAD, len(active) - 1)]
        for e in range(starts[coming], starts[coming + 1], simd.LANES):
            simd.prefetch(simd.address_of(values) + 8 * e)
            simd.prefetch(simd.address_of(columns) + 4 * e)
        entries, score = range(np.uint64(starts[i]), np.uint64(starts[i + 1])), intercept
        for e in entries:
            score += values[e] * coef[np.uint32(columns[e])]
        shortfall, pull = CORNER - signs[i] * score, pulls[i]
        if (pull == 0.0 and shortfall <= 0.0) or (pull == 1.0 and shortfall >= 0.0):
            if abs(shortfall) > settled:
                continue
        else:
            worst = max(worst, abs(shortfall))
            slack += reach[i] * (max(shortfall, 0.0) - pull * shortfall)
            pulls[i] = min(max(pull + shortfall / (reach[i] * (lengths[i] + stiffness)), 0.0), 1.0)
            step = (pulls[i] - pull) * signs[i] * reach[i]
            for e in entries:
                coef[np.uint32(columns[e])] += step * values[e]
            intercept += step * stiffness
        active[kept] = i
        kept += 1
    return kept, worst, slack


@entry
def _squared_lengths(starts: NDArray[np.int64], values: Floats, lengths: Floats) -> None:
    for i in range(len(lengths)):
        for e in range(starts[i], starts[i + 1]):
            lengths[i] += values[e] ** 2


def _best_intercept(problem: Problem, slopes: Floats) -> float:
    """The loss has a kink in the intercept for each row, and is least at a quantile of those."""
    kinks = problem.signs * (CORNER - problem.margins(np.append(0.0, slopes)))
    share = problem.shares @ (problem.signs > 0)
    return float(np.quantile(kinks, share, weights=problem.shares, method="inverted_cdf"))


@np.errstate(all="ignore")
def maximise(problem: Problem, tol: float) -> Certificate | None:
    """A solution whose relative duality gap is at most `tol`, if the ascent finds one soon."""
    design, alpha, part = problem.design, problem.alpha, problem.design.parts[-1]
    assert isinstance(part, Sparse)
    coef, (pulls, lengths) = np.zeros(design.columns), np.zeros((2, design.rows))
    _squared_lengths(part.arrays[0], part.arrays[2], lengths)
    stiffness = STIFFNESS * (float(problem.shares @ lengths) or alpha) * design.intercept
    fixed = part.arrays, problem.signs, problem.shares / alpha, lengths, stiffness
    slopes, every = coef[design.intercept :], np.flatnonzero(problem.shares)

    random, active = np.random.default_rng(0), every.copy()
    multiplier = intercept = imbalance = visits = 0.0
    worst, mark = np.inf, 1.0
    patience = PATIENCE if design.columns > WIDEST_FACTORISED else BRIEF_PATIENCE
    for epoch in itertools.count(1):
        whole = len(active) == len(every)
        visits += max(len(active) / len(every), LEAST_VISITS)
        random.shuffle(active)
        kept, worst, slack = _epoch(*fixed, worst, active, pulls, slopes, intercept)
        active, last = active[:kept], imbalance
        imbalance = float(problem.signed @ pulls) * design.intercept
        multiplier += stiffness * imbalance / alpha
        if imbalance == last != 0 and not slack:  # No row is near enough to the margin to give way.
            multiplier, active = _best_intercept(problem, slopes), every.copy()
        intercept = multiplier + stiffness * imbalance / alpha

        dual = float(problem.shares @ pulls - alpha * (slopes @ slopes) / 2)
        gap = (alpha * slack + abs(imbalance)) / dual if dual > 0 else np.inf
        if gap <= tol * (2 if whole else 0.5):
            coef[: design.intercept] = multiplier
            if (found := problem.certify(coef, pulls, epoch)).gap <= tol:
                return found
        if gap <= LOOK_AGAIN * mark:
            mark, visits = gap, 0.0
        if visits > patience or not np.isfinite(dual):
            break
        if not whole and (not visits or gap <= tol / 2):
            active, worst = every.copy(), np.inf
    return None
