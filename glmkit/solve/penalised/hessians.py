"""The Hessian of a penalised fit: a matrix where that is small enough, and otherwise a product.

Each offers the two moves that `inner.py` alternates: a cheap one that finds which coefficients are
zero or at a bound, and a linear solve over the others.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import iadd

import numpy as np
from scipy.linalg import blas, lapack

from glmkit.aliases import Floats, Indices, Mask
from glmkit.kernels import blocks, descent, sweep
from glmkit.kernels.simd import TILE
from glmkit.solve.cholesky import Factor, factorise, factorise_with_ridge
from glmkit.solve.conjugate import conjugate_gradients
from glmkit.solve.penalised.penalty import Penalty
from glmkit.solve.problem import Block, Problem
from glmkit.threads import over_rows

# Conjugate gradients stop at this share of the first residual. Newton does the rest.
RESIDUAL = 0.02
PROXIMAL_STEPS = 4
# A factorisation costs about as much as this many sweeps of coordinate descent for each column.
SWEEPS_PER_COLUMN = 1 / 7
HEADROOM = 4  # A path aims at this many times the accuracy that its inner steps do.
# The least eigenvalue is measured again once the support has grown so much, or after so many steps.
SUPPORT_GROWTH, MOST_USES = 1.3, 40
INVERSE_ITERATIONS = 3
SMALL = 160  # coefficients. Beyond this, LAPACK gains more than Python costs.


@dataclass(frozen=True)
class Bend:
    """The penalty's own Hessian where it is smooth: diag(diagonal) − Σ over groups of u uᵀ."""

    diagonal: Floats
    u: Floats
    penalty: Penalty

    def times(self, vector: Floats) -> Floats:
        if self.penalty.group is None:
            return self.penalty.ridge * vector
        return self.diagonal * vector - self.u * self.penalty.group_sums(self.u * vector)

    def add_to(self, matrix: Floats, chosen: Indices) -> None:
        if (group := self.penalty.group) is None:
            matrix.flat[:: len(matrix) + 1] += self.penalty.ridge[chosen]
        else:
            u, group = self.u[chosen], group[chosen]
            matrix += np.diag(self.diagonal[chosen]) - np.outer(u, u) * (group == group[:, None])


@dataclass
class Conditioning:
    """The least eigenvalue at the last solve, under a unit diagonal. A path's Hessians share it."""

    least: float = 0.0
    size: int = 0
    uses: int = 0

    def measure(self, factor: Factor) -> None:
        """By inverse iteration, as LAPACK's bound in the 1-norm can be many times too low."""
        vector = np.cos(np.arange(len(factor.upper)) ** 2.0)  # which has no pattern
        for _ in range(INVERSE_ITERATIONS):
            vector = lapack.dpotrs(factor.upper, vector / np.linalg.norm(vector))[0]
        self.least = float(1 / np.linalg.norm(vector)) if factor.definite else 0.0
        self.size, self.uses = len(vector), 0

    def still_holds(self, size: int) -> bool:
        self.uses += 1
        return size <= SUPPORT_GROWTH * self.size and self.uses <= MOST_USES


def _bfgs(step: Floats, change: Floats, foreseen: Floats) -> list[tuple[Floats, Floats]]:
    """The update Aᵀ B that makes a Hessian foresee the change, unless none keeps it definite."""
    pair = np.array([change, foreseen])
    bends = pair @ step
    return [(pair, pair * ([1, -1] / bends)[:, None])] if bends.min() > 0 else []


class Formed:
    """The Hessian as a matrix, which BFGS updates keep useful as the coefficients move."""

    solves_in_a_row = 100

    def __init__(self, matrix: Floats, conditioning: Conditioning | None = None) -> None:
        self.matrix = np.array(matrix, order="C")
        self.conditioning = conditioning or Conditioning()

    def times(self, vector: Floats) -> Floats:
        return self.matrix @ vector

    def learn(self, step: Floats, change: Floats) -> None:
        for pair, scaled in _bfgs(step, change, self.times(step)):
            blas.dgemm(1.0, pair.T, scaled, 1.0, self.matrix.T, overwrite_c=True)

    def settle(self, z: Floats, slope: Floats, penalty: Penalty) -> bool:
        """Both moves in compiled code, if the matrix is small. True if they reached the minimum."""
        if (size := len(z)) > SMALL:
            return False
        work = np.empty((size + descent.WORK_ROWS, size)), np.empty(size, np.intp)
        return descent.settle(self.matrix, z, slope, penalty.shape, *work, 0.0)

    def sort_out(self, z: Floats, slope: Floats, penalty: Penalty, accuracy: float) -> bool:
        """Coordinate descent, for as long as a solve would take. True if that was enough."""
        sweeps = 3 + int(SWEEPS_PER_COLUMN * max(int(np.count_nonzero(z)), len(z) // 8))
        # A slow direction can hide beneath the quick ones. What is left along it is about a
        # sweep's fall over the least eigenvalue, so descent is trusted only while that is known.
        # A group's steps are shorter, by up to its size.
        slightest = HEADROOM * accuracy * self.conditioning.least / penalty.largest_group
        limits = sweeps, accuracy, slightest
        slowed = descent.descend(self.matrix, z, slope, penalty.shape, z.copy(), *limits)
        return slowed and self.conditioning.still_holds(int(penalty.support(z).sum()))

    def solve(self, chosen: Indices, bend: Bend, vector: Floats) -> Floats:
        matrix = self.matrix.take(chosen, 0).take(chosen, 1)
        bend.add_to(matrix, chosen)
        factor = factorise(matrix) or factorise_with_ridge(matrix)
        if len(chosen) and not bend.penalty.smooth:
            self.conditioning.measure(factor)
        return factor.solve(vector[chosen])


class Implicit:
    """The Hessian as a product with a vector, in one pass over the rows."""

    solves_in_a_row = 1

    def __init__(self, problem: Problem, coef: Floats, expected: bool) -> None:
        self.problem, self.expected = problem.map(_held_at, coef), expected
        self.stretch = 1.0  # how much the diagonal understates the Hessian
        self.updates: list[tuple[Floats, Floats]] = []

    def times(self, vector: Floats) -> Floats:
        problem, design = self.problem, self.problem.design
        stored = design.stored_coef(problem.matrix(vector))
        product = problem.flat(design.gather(problem.total(_hessian_times, stored, self.expected)))
        return sum((scaled @ vector @ pair for pair, scaled in self.updates), product)

    def learn(self, step: Floats, change: Floats) -> None:
        self.updates += _bfgs(step, change, self.times(step))

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        """For each predictor, the columns' sums and squares under its own curvature."""
        return self.problem.total(_curved_moments, self.expected)

    def _preconditioner(self, free: Mask, extra: Floats) -> Callable[[Floats], Floats]:
        """The inverse diagonal, as if the columns were centred. Sparse ones cannot be."""
        problem, (sums, squares) = self.problem, self._moments
        inside = problem.matrix(free.astype(np.float64))
        means = (
            sums / sums[:, :1] * inside * inside[:, :1] if problem.design.intercept else 0 * sums
        )
        means[:, :1] = 0.0
        diagonal = np.maximum(squares - means * sums, 1e-12 * squares) + problem.matrix(extra)
        inverse = inside / np.where(diagonal > 0, diagonal, 1.0)

        def apply(vector: Floats) -> Floats:
            residual = problem.matrix(vector)
            result = (residual - means * residual[:, :1]) * inverse
            result[:, 0] -= np.einsum("kj,kj->k", means, result)
            return problem.flat(result)

        return apply

    def settle(self, z: Floats, slope: Floats, penalty: Penalty) -> bool:
        return False

    def sort_out(self, z: Floats, slope: Floats, penalty: Penalty, accuracy: float) -> bool:
        """A few proximal gradient steps, scaled by the diagonal."""
        diagonal = self.problem.flat(self._moments[1])
        diagonal = penalty.group_sums(diagonal) / penalty.group_sums(np.ones(len(z)))
        diagonal = np.where(diagonal > 0, diagonal, 1.0)
        taken = 0
        while taken < PROXIMAL_STEPS:
            move = penalty.proximal(z, slope, self.stretch * diagonal) - z
            if not (assumed := float(move @ (diagonal * move))) > 0:
                break
            change = self.times(move)
            stretch = float(move @ change) / assumed
            if slope @ move + move @ change / 2 + penalty.change(z, move) <= 0:
                z += move
                slope += change
                taken += 1
                self.stretch = max(stretch, self.stretch / 4)
            elif stretch > self.stretch:
                self.stretch = stretch
            else:  # Only rounding is left.
                break
        return False

    def solve(self, chosen: Indices, bend: Bend, vector: Floats) -> Floats:
        free = np.zeros(len(vector), bool)
        free[chosen] = True

        def product(direction: Floats) -> Floats:
            return (self.times(direction) + bend.times(direction)) * free

        precondition = self._preconditioner(free, bend.diagonal - bend.u**2)
        return conjugate_gradients(product, precondition, vector * free, RESIDUAL)[chosen]


def _held_at(block: Block, coef: Floats) -> Block:
    """The block whose offset is the whole of η."""
    return replace(block, offset=block.eta(block.matrix(coef)))


def _hessian_times(block: Block, stored: Floats, expected: bool) -> Floats:
    design, family, response = block.design, block.family, block.response
    storage, kernel = design.storage, (family.expected if expected else family.observed).address

    def task(start: int, stop: int) -> Floats:
        memory = blocks.workspace(storage, sweep.spare_rows(family.predictors))
        out = np.zeros((len(stored), design.stored + TILE))
        sweep.hessian_times(storage, memory, start, stop, response, kernel, stored, out)
        return out

    return reduce(iadd, over_rows(task, design.rows, design.pass_cost(len(stored))))


def _curved_moments(block: Block, expected: bool) -> tuple[Floats, Floats]:
    family, step = block.family, max(1, 2**22 // block.family.predictors**2)
    kernel = family.expected if expected else family.observed
    assert block.offset is not None
    runs = (slice(at, at + step) for at in range(0, block.design.rows, step))
    curvature = [
        family.evaluate(kernel, block.offset[:, r], block.y[r])[block.diagonal] for r in runs
    ]
    return block.design.moments(block.weighed(np.hstack(curvature)))
