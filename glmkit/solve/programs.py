"""Linear programs over many rows, solved on the few that matter.

Each asks for a direction z that makes every margin aᵢᵀz positive. Rows that the last answer
violates are added until there are none.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from glmkit.aliases import Floats, Indices, Mask
from glmkit.caching import cached_property
from glmkit.data.design import Design
from glmkit.data.sources import Source
from glmkit.errors import ConvergenceError
from glmkit.solve.problem import Block, Problem

FIRST_ROWS, ROWS_PER_UNKNOWN = 200, 4  # the rows added in each round
MOST_ROUNDS = 100
MOST_ENTRIES = 2**24  # in the rows that are gathered from batches


class Conditions(Protocol):
    """A block of the vectors aᵢ."""

    @property
    def keys(self) -> Floats:
        """A number for each, which only equal vectors share."""

    def margins(self, z: Floats) -> Floats:
        """All of aᵢᵀz, with 0 for what is only rounding."""

    def vectors(self, chosen: Indices) -> Floats: ...


@dataclass(frozen=True)
class _Lowest:
    """The different vectors with the lowest margins, in rising order."""

    most: int
    margins: Floats
    keys: Floats
    vectors: Floats

    @classmethod
    def of(cls, block: Conditions, z: Floats, most: int) -> "_Lowest | None":
        margins = block.margins(z)
        if not len(chosen := _lowest(margins, block.keys, most)):
            return None
        return cls(most, margins[chosen], block.keys[chosen], block.vectors(chosen))

    def __add__(self, other: "_Lowest") -> "_Lowest":
        margins, keys = np.append(self.margins, other.margins), np.append(self.keys, other.keys)
        chosen, vectors = (
            _lowest(margins, keys, self.most),
            np.vstack([self.vectors, other.vectors]),
        )
        return _Lowest(self.most, margins[chosen], keys[chosen], vectors[chosen])


def _lowest(margins: Floats, keys: Floats, most: int) -> Indices:
    """Only the lowest are sorted, unless too many of those are repeats."""
    candidates = np.argpartition(margins, 4 * most)[: 4 * most] if len(keys) > 4 * most else None
    if candidates is not None:
        distinct = candidates[np.unique(keys[candidates], return_index=True)[1]]
    if candidates is None or len(distinct) < most:
        distinct = np.unique(keys, return_index=True)[1]
    return distinct[np.argsort(margins[distinct], kind="stable")[:most]]


def positive_direction(
    conditions: Source[Conditions], guess: Floats
) -> tuple[Floats | None, Floats]:
    """A short z with every margin positive, or else the keys of some that no z makes positive."""
    batch = FIRST_ROWS + ROWS_PER_UNKNOWN * len(guess)
    rounds = MOST_ROUNDS
    if not conditions.in_memory:
        rounds = min(rounds, MOST_ENTRIES // (batch * len(guess)))

    def lowest(z: Floats) -> _Lowest:
        found = conditions.total(_Lowest.of, z, batch)
        assert found is not None
        return found

    keys, vectors, fallback = np.empty(0), np.empty((0, len(guess))), None
    for attempt in range(rounds):
        if not attempt:
            found = lowest(guess)
            fallback = guess if found.margins[0] > 0 else None
        if not (new := ~np.isin(found.keys, keys)).any():
            return fallback, found.keys[found.margins <= 0]
        keys, vectors = np.append(keys, found.keys[new]), np.vstack([vectors, found.vectors[new]])
        sizes = np.abs(vectors).max(axis=1, keepdims=True, initial=1e-300)
        if (direction := _shortest(matrix := sparse.csr_array(vectors / sizes))) is None:
            return fallback, keys[_stuck(matrix)]
        if (found := lowest(direction)).margins[0] > 0:
            return direction, keys[:0]
    if fallback is not None:
        return fallback, keys[:0]
    raise ConvergenceError(
        f"the data looks separated, and settling that would need more than the {rounds * batch:,} "
        "rows that can be gathered at once. Use a penalty, such as alpha=1e-6, or merge rare levels"
    )


def _shortest(matrix: sparse.csr_array) -> Floats | None:
    """The z of least 1-norm with Az ≥ 1, which leaves out the columns that are not needed."""
    rows, columns = matrix.shape
    both = sparse.hstack([-matrix, matrix])
    result = linprog(np.ones(2 * columns), A_ub=both, b_ub=-np.ones(rows))
    return result.x[:columns] - result.x[columns:] if result.success else None


def _stuck(matrix: sparse.csr_array) -> Mask:
    """The rows that are 0 for every z with Az ≥ 0: maximise Σt subject to Az ≥ t and 0 ≤ t ≤ 1."""
    rows, columns = matrix.shape
    result = linprog(
        np.repeat([0.0, -1.0], [columns, rows]),
        A_ub=sparse.hstack([-matrix, sparse.eye_array(rows)]),
        b_ub=np.zeros(rows),
        bounds=[(None, None)] * columns + [(0, 1)] * rows,
    )
    return result.x[columns:] < 0.5 if result.success else np.zeros(rows, bool)


def inside_range(problem: Problem, size: float) -> Floats:
    """Coefficients that put η strictly inside the family's range, if any do; η is of this `size`.

    With coef = size · b / s, the conditions on (b, s) are homogeneous.
    """
    conditions = problem.blocks.map(_Inside.of, size)
    z, _ = positive_direction(conditions, np.append(np.zeros(problem.design.columns), 1.0))
    return np.zeros(problem.shape) if z is None else size * z[None, :-1] / z[-1]


@dataclass(frozen=True)
class _Inside:
    """The conditions sign · xᵀb + room · s > 0, for each row and edge."""

    design: Design
    row: Indices
    sign: Floats
    room: Floats

    @classmethod
    def of(cls, block: Block, size: float) -> "_Inside":
        present, ends = np.flatnonzero(block.row_weights), block.family.eta_range
        offset = np.zeros(len(present)) if block.offset is None else block.offset[0, present]
        edges = [(s, edge) for s, edge in zip((1, -1), ends, strict=True) if np.isfinite(edge)]
        # A last condition, on no row, keeps s positive.
        row = np.concatenate([np.tile(present, len(edges)), [0]])
        sign = np.concatenate([*(np.full(len(present), s) for s, _ in edges), [0.0]])
        room = np.concatenate([*(s * (offset - edge) / size for s, edge in edges), [1.0]])
        return cls(block.design, row, sign, room)

    @cached_property
    def keys(self) -> Floats:
        return self.margins(np.random.default_rng(0).uniform(1, 2, self.design.columns + 1))

    def margins(self, z: Floats) -> Floats:
        return self.sign * self.design.times(z[None, :-1])[0, self.row] + self.room * z[-1]

    def vectors(self, chosen: Indices) -> Floats:
        values = self.design.take(self.row[chosen]).times(np.eye(self.design.columns))
        return np.vstack([values * self.sign[chosen], self.room[chosen]]).T
