"""Finds a direction along which the loss falls for ever, and the model that is its limit.

Each row has a few *margins*, linear in η, whose growth never raises its loss. A separating
direction grows some margins and leaves the rest exactly as they are. Only margins that are already
easy are suspected: the direction must lie in the null space of the others, which is usually empty,
and a linear program settles what is left. Every direction is checked on all the rows, so there are
no false alarms.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from glmkit.data.columns import Floats
from glmkit.families.shape import Cone, recession_cone
from glmkit.solve import rank
from glmkit.solve.basis import Basis
from glmkit.solve.objective import EPSILON
from glmkit.solve.problem import Problem

Mask = NDArray[np.bool_]

MINOR = 0.02  # A share of a direction that it may be able to do without.
EASY = 0.1  # A margin is a suspect once the loss falls more slowly than this along it.
ZERO = 1e-12  # A margin below this share of the terms it adds up is rounding.
CENTRING_ERROR = 16 * EPSILON  # and so is this share of what centring took from its columns


@dataclass(frozen=True)
class Limit:
    """The model at the end of a separating direction."""

    problem: Problem  # without the separated margins, and the coefficients that only they determine
    separated: Mask  # (margins, rows)
    direction: Floats  # (fitted, columns), scaled so that a margin below ZERO is rounding
    null: Floats  # (undetermined, fitted, columns): the directions that leave the limit unchanged
    orthonormal: Floats  # (fitted, columns, determined): see `rank.Reduction`
    rounding: Floats  # how far from 0 the held margins may be, for `direction` and each of `null`
    start: Floats  # coefficients of `problem` that keep the other margins where they were
    plateau: bool  # whether only a second predictor diverges, to another density


@dataclass(frozen=True)
class Margins:
    """The margins (margins, rows) of a problem, as a linear function of its free coefficients."""

    basis: Basis
    cone: Cone

    @cached_property
    def _kinds(self) -> list[tuple[Floats, NDArray[np.intp]]]:
        """Each kind of row's margins (margins, fitted predictors), and the rows of that kind."""
        problem = self.basis.problem
        kind = np.where(problem.row_weights > 0, self.cone.kind, -1)
        table = self.cone.margins[:, :, problem.fitted]
        return [(margins, np.flatnonzero(kind == k)) for k, margins in enumerate(table)]

    def of(self, flat: Floats) -> Floats:
        problem = self.basis.problem
        eta = problem.design.times(problem.matrix(flat))
        values = np.zeros((self.cone.margins.shape[1], problem.design.rows))
        for margins, rows in self._kinds:
            values[:, rows] = margins @ eta[:, rows]
        return values

    def transposed(self, values: Floats) -> Floats:
        problem = self.basis.problem
        pulls = np.zeros((len(problem.fitted), problem.design.rows))
        for margins, rows in self._kinds:
            pulls[:, rows] = margins.T @ values[:, rows]
        return problem.flat(problem.design.transposed_times(pulls))

    def columns(self, held: Mask) -> rank.Columns:
        """The matrix with a row for each held margin."""
        problem, blocks = self.basis.problem, []
        for a, b in zip(*np.tril_indices(len(problem.fitted)), strict=True):
            weights = np.zeros(problem.design.rows)
            for margins, rows in self._kinds:
                if (products := margins[:, a] * margins[:, b]).any():
                    weights[rows] = products @ held[:, rows]
            blocks.append(problem.design.gram(weights))
        gram = problem.assemble(blocks)
        blur = np.sqrt(gram.diagonal()) + self.cancelled * np.sqrt(held.sum())
        return rank.Columns(gram, blur, self.of, lambda z: z * held, self.transposed)

    @cached_property
    def cancelled(self) -> Floats:
        problem = self.basis.problem
        return problem.flat(np.tile(self.basis.cancelled, (len(problem.fitted), 1)))

    def resolution(self, directions: Floats) -> Floats:
        """The smallest margin that is more than rounding, along each direction."""
        return np.abs(directions) @ (ZERO + CENTRING_ERROR * self.cancelled)

    def rounded(self, values: Floats, directions: Floats) -> Floats:
        """Margins (..., directions), with 0 for those that are only rounding."""
        return np.where(np.abs(values) > self.resolution(directions), values, 0.0)

    def along(self, directions: Floats, margin: NDArray[np.intp], row: NDArray[np.intp]) -> Floats:
        """Some margins (chosen, directions)."""
        problem = self.basis.problem
        coef = np.concatenate([problem.matrix(direction) for direction in directions])
        eta = problem.design.take(row).times(coef).reshape(len(directions), -1, len(row))
        table = self.cone.margins[self.cone.kind[row], margin][:, problem.fitted]
        return self.rounded(np.einsum("ik,dki->id", table, eta), directions)

    def pulls(self, current: Problem, coef: Floats) -> Floats:
        """How fast each row's loss falls along each margin, in the current fit."""
        family = current.family
        gradient = family.evaluate(family.score, current.eta(coef), current.y)[1:]
        gradient[:, current.row_weights == 0] = 0.0
        pulls = np.zeros((self.cone.margins.shape[1], current.design.rows))
        for margins, (_, rows) in zip(self.cone.margins, self._kinds, strict=True):
            pulls[:, rows] = np.linalg.pinv(margins).T @ -gradient[:, rows]
        return pulls

    def easy(self, pulls: Floats) -> Mask:
        """The margins that may grow, and that pull little."""
        easy = pulls < EASY
        return easy & self.cone.grows[self.cone.kind].T & (self.basis.problem.row_weights > 0)


def find(base: Basis, known: Limit | None, coef: Floats) -> Limit | None:
    """The limit, if the fit at `coef` gives away a separation beyond the `known` one."""
    problem = base.problem
    current = problem if known is None else known.problem
    cone = recession_cone(problem.family, problem.y, lambda: current.eta(coef))
    if not cone.grows[cone.kind].any():
        return None
    margins = Margins(base, cone)
    pulls = margins.pulls(current, coef)
    suspects, before = margins.easy(pulls), 0 if known is None else known.separated.sum()
    while (suspects & (relevant := cone.relevant(suspects))).sum() > before:
        columns = margins.columns(relevant & ~suspects & (problem.row_weights > 0))
        held = rank.reduce(columns)
        if not len(held.null):
            return None
        # A margin that a random null vector leaves at 0 is left at 0 by them all.
        probe = mixture(held.null)
        suspects &= ~relevant | (margins.rounded(margins.of(probe), probe) != 0)
        if (cone.relevant(suspects) != relevant).any():
            continue
        loose = suspects & relevant
        direction, stuck = _direction(margins, held, loose, problem.flat(coef))
        if direction is not None and loose.sum() > before:
            # A step may have overshot a peak, and landed on the plateau beyond it.
            if cone.paired and problem.weighed(pulls * loose * margins.of(direction)).sum() < 0:
                return None
            return _limit(margins, loose, direction, held, columns.blur, problem.flat(coef))
        if direction is not None or not len(stuck):
            return None
        suspects[tuple(np.argwhere(loose)[stuck].T)] = False
    return None


def mixture(vectors: Floats) -> Floats:
    """A fixed, generic combination of some vectors, each of about the same size."""
    sizes = np.abs(vectors).reshape(len(vectors), -1).max(axis=1)
    return np.tensordot(np.random.default_rng(0).uniform(1, 2, len(vectors)) / sizes, vectors, 1)


def _direction(
    margins: Margins, held: rank.Reduction, loose: Mask, coef: Floats
) -> tuple[Floats | None, NDArray[np.intp]]:
    """A null vector of the held margins that grows all the loose ones, or some that none grows."""
    from glmkit.solve.programs import positive_direction

    margin, row = np.nonzero(loose)
    if not len(row):
        return None, row

    def search(null: Floats, guess: Floats) -> tuple[Floats | None, NDArray[np.intp]]:
        return positive_direction(
            lambda chosen: margins.along(null, margin[chosen], row[chosen]),
            lambda z: margins.rounded(margins.of(z @ null)[loose], z @ null),
            guess,
        )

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
    margins: Margins,
    separated: Mask,
    direction: Floats,
    held: rank.Reduction,
    blur: Floats,
    coef: Floats,
) -> Limit:
    problem, cone = margins.basis.problem, margins.cone
    # A row leaves when all its margins do. Otherwise an offset pushes the separated ones far out.
    idle = (np.abs(cone.margins).sum(axis=2) == 0)[cone.kind].T | ~cone.relevant(separated)
    gone = (separated | idle).all(axis=0)
    offset = problem.offset
    if len(partly := np.flatnonzero(separated.any(axis=0) & ~gone)):
        shape = (problem.family.predictors, problem.design.rows)
        offset = np.zeros(shape) if offset is None else offset.copy()
        for kind in np.unique(cone.kind[partly]):
            rows = partly[cone.kind[partly] == kind]
            offset[:, rows] += cone.far * np.linalg.pinv(cone.margins[kind]) @ separated[:, rows]
    free = problem.matrix(np.isin(np.arange(problem.size), held.kept).astype(np.float64)) > 0
    limit = replace(problem, weights=problem.row_weights * ~gone, offset=offset, free=free)
    vectors = np.vstack([direction * ZERO / margins.resolution(direction), held.null])
    matrices = np.array([problem.matrix(vector) for vector in vectors])
    orthonormal = problem.padded(held.orthonormal).reshape(
        *problem.shape, held.orthonormal.shape[1]
    )
    rounding = rank.ALIASED * np.abs(vectors) @ blur
    start = problem.matrix(coef - np.delete(coef, held.kept) @ held.null)
    plateau = cone.paired and not separated[0].any()
    return Limit(limit, separated, matrices[0], matrices[1:], orthonormal, rounding, start, plateau)
