"""Finds a direction along which the loss falls for ever, and the model that is its limit.

A separating direction grows some margins and leaves the rest exactly as they are. Only margins that
are already easy are suspected: the direction must lie in the null space of the others, which is
usually empty, and a linear program settles what is left. Every direction is checked on all the
rows, so there are no false alarms.
"""

from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from glmkit.aliases import Floats
from glmkit.data.sources import Source
from glmkit.families.recession import can_recede
from glmkit.families.shape import is_paired
from glmkit.solve import rank
from glmkit.solve.basis import Basis
from glmkit.solve.margins import ZERO, Loose, Suspects
from glmkit.solve.problem import Block, Problem

MINOR = 0.02  # A share of a direction that it may be able to do without.


@dataclass(frozen=True)
class Limit:
    """The model at the end of a separating direction."""

    problem: Problem  # without the separated margins, and the coefficients that only they determine
    blocks: Source[tuple[Block, Block]]  # each as it was, and as it is in that problem
    separated: int  # how many margins
    direction: Floats  # (fitted, columns), scaled so that a margin below ZERO is rounding
    null: Floats  # (undetermined, fitted, columns): the directions that leave the limit unchanged
    orthonormal: Floats  # (fitted, columns, determined): see `rank.Reduction`
    rounding: Floats  # how far from 0 the held margins may be, for `direction` and each of `null`
    start: Floats  # coefficients of `problem` that keep the other margins where they were
    plateau: bool  # whether only a second predictor diverges, to another density


def find(base: Basis, known: Limit | None, coef: Floats) -> Limit | None:
    """The limit, if the fit at `coef` gives away a separation beyond the `known` one."""
    problem, paired = base.problem, is_paired(base.problem.family)
    if not can_recede(problem.family):
        return None
    blocks, before = (known.blocks, known.separated) if known else (problem.blocks.map(_twice), 0)
    cancelled = problem.flat(np.tile(base.cancelled, (len(problem.fitted), 1)))
    suspects, flat = blocks.map(Suspects.easy, cancelled, coef), problem.flat(coef)
    loose, _, relevant = suspects.total(Suspects.counts)
    while loose > before:
        if not len((held := rank.reduce(suspects, cancelled)).null):
            return None
        # A margin that a random null vector leaves at 0 is left at 0 by them all.
        probe, mattered = mixture(held.null), relevant
        suspects = suspects.map(Suspects.moved_by, probe)
        loose, first, relevant = suspects.total(Suspects.counts)
        if relevant != mattered or loose <= before:
            continue
        direction, stuck = _direction(suspects, held, probe, flat)
        if direction is not None:
            # A step may have overshot a peak, and landed on the plateau beyond it.
            if paired and suspects.total(Suspects.fall, direction) < 0:
                return None
            return _limit(problem, suspects, held, direction, flat, loose, paired and not first)
        suspects, suspected = suspects.map(Suspects.without, probe, stuck), (loose, relevant)
        loose, _, relevant = suspects.total(Suspects.counts)
        if (loose, relevant) == suspected:
            return None
    return None


def _twice(block: Block) -> tuple[Block, Block]:
    return block, block


def mixture(vectors: Floats) -> Floats:
    """A fixed, generic combination of some vectors, each of about the same size."""
    sizes = np.abs(vectors).reshape(len(vectors), -1).max(axis=1)
    return np.tensordot(np.random.default_rng(0).uniform(1, 2, len(vectors)) / sizes, vectors, 1)


def _direction(
    suspects: Source[Suspects], held: rank.Reduction, probe: Floats, coef: Floats
) -> tuple[Floats | None, Floats]:
    """A null vector of the held margins that grows all the loose ones.

    Failing that, the values along the probe of some that none grows.
    """
    from glmkit.solve.programs import positive_direction

    def search(null: Floats, guess: Floats) -> tuple[Floats | None, Floats]:
        return positive_direction(suspects.map(Loose, null, probe), guess)

    # Each null vector has a 1 for its own aliased column.
    z, stuck = search(held.null, np.delete(coef, held.kept))
    if z is None:
        return None, stuck
    # Columns that only widen a narrow gap should not be said to diverge.
    major = np.abs(z) > MINOR * np.abs(z).max()
    if z[~major].any() and (plain := search(held.null[major], z[major])[0]) is not None:
        return plain @ held.null[major], stuck
    return z @ held.null, stuck


def _limit(
    problem: Problem,
    suspects: Source[Suspects],
    held: rank.Reduction,
    direction: Floats,
    coef: Floats,
    separated: int,
    plateau: bool,
) -> Limit:
    free = problem.matrix(np.isin(np.arange(problem.size), held.kept).astype(np.float64)) > 0
    blocks = suspects.map(Suspects.limit, free)
    resolution = suspects.sample.margins.resolution(direction)
    vectors = np.vstack([direction * ZERO / resolution, held.null])
    matrices = np.array([problem.matrix(vector) for vector in vectors])
    determined = held.orthonormal.shape[1]
    return Limit(
        problem=problem.over(blocks.map(itemgetter(1))),
        blocks=blocks,
        separated=separated,
        direction=matrices[0],
        null=matrices[1:],
        orthonormal=problem.padded(held.orthonormal).reshape(*problem.shape, determined),
        rounding=rank.ALIASED * np.abs(vectors) @ held.blur,
        start=problem.matrix(coef - np.delete(coef, held.kept) @ held.null),
        plateau=plateau,
    )
