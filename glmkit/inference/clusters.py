"""Sums of scores within clusters, in bounded memory wherever a cluster's rows may lie.

Clusters are taken in the order of their keys, as many on each pass as there is room for.
"""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from glmkit.aliases import Floats, Indices
from glmkit.data.design import CHUNK_ENTRIES, Design
from glmkit.data.sources import Source, add
from glmkit.data.weights import combined
from glmkit.errors import InputError
from glmkit.solve.problem import Block

Keys = NDArray[np.int64]
ROOM = 2**23  # entries of the sums that one pass over batches keeps


@dataclass(frozen=True)
class Clustered:
    """A block's rows that have any weight, in the order of their clusters."""

    design: Design
    scores: Floats  # (fitted predictors, all the block's rows)
    order: Indices
    keys: Keys  # of the rows in that order

    @classmethod
    def of(cls, block: Block, coef: Floats) -> "Clustered":
        # A cluster counts even if all its rows are separated.
        weights, keys = combined(block.extras), block.extras["cluster"]
        order = np.arange(len(keys)) if weights is None else np.flatnonzero(weights)
        order = order[np.argsort(keys[order])]
        return cls(block.design, block.scores(block.eta(coef)), order, keys[order].astype(np.int64))

    def sums(self, low: int, room: int) -> "_Sums | None":
        """Those of the clusters from the key `low` on, until there is no more room."""
        design, total = self.design, None
        step = max(CHUNK_ENTRIES // (design.dense + len(design.parts)), 1)
        begin = int(np.searchsorted(self.keys, low))
        for first in range(begin, len(self.keys), step):
            keys, rows = self.keys[first : first + step], self.order[first : first + step]
            if total is not None and total.size > room and keys[0] > self.keys[begin]:
                return replace(total, end=min(total.end, int(keys[0])))
            X, columns = design.take(rows).formed(), np.arange(len(rows))
            grouped = [_grouped(keys, columns, own[rows], len(rows)) @ X for own in self.scores]
            part = (sparse.hstack if sparse.issparse(X) else np.hstack)(grouped)
            total = add(total, _Sums(room, ((keys[_starts(keys)[:-1]], part),)))
        return total


def _starts(keys: Keys) -> Indices:
    """Where each run of equal keys begins, and then the end."""
    return np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]]))


def _grouped(keys: Keys, columns: Indices, values: Floats, width: int) -> sparse.csr_array:
    """The matrix that adds up the rows `columns`, times `values`, within each run of keys."""
    starts = _starts(keys)
    return sparse.csr_array((values, columns, starts), (len(starts) - 1, width))


@dataclass(frozen=True)
class _Sums:
    """Pieces of the sums of the clusters whose keys are below `end`."""

    room: int
    parts: tuple[tuple[Keys, Any], ...]  # keys, and an array or sparse matrix with a row for each
    end: float = np.inf

    @property
    def size(self) -> int:
        return sum(sums.size for _, sums in self.parts)

    def __add__(self, other: "_Sums") -> "_Sums":
        both = _Sums(self.room, self.parts + other.parts, min(self.end, other.end))
        return both.merged() if both.size > 2 * self.room else both

    def merged(self) -> "_Sums":
        """One piece, of as many clusters as there is room for."""
        keys, parts = np.concatenate([keys for keys, _ in self.parts]), [s for _, s in self.parts]
        stacked = sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.vstack(parts)
        order = np.argsort(keys, kind="stable")
        order = order[: np.searchsorted(keys[order], self.end)] if self.end < np.inf else order
        sums = _grouped(keys[order], order, np.ones(len(order)), len(keys)) @ stacked
        keys = keys[order][_starts(keys[order])[:-1]]
        fit = max(int(len(keys) * self.room / max(sums.size, 1)), 1)
        end = int(keys[fit]) if fit < len(keys) else self.end
        return _Sums(self.room, ((keys[:fit], sums[:fit]),), end)


def meat(blocks: Source[Clustered]) -> Floats:
    """The sum of the outer products of the clusters' scores, times G / (G − 1)."""
    total, count, low = np.zeros(()), 0, cast(float, np.iinfo(np.int64).min)
    while low < np.inf:
        found = blocks.total(Clustered.sums, int(low), CHUNK_ENTRIES if blocks.in_memory else ROOM)
        assert found is not None
        ((keys, sums),), low = (found := found.merged()).parts, found.end
        if sparse.issparse(sums) and 4 * sums.size > np.prod(sums.shape):
            sums = sums.toarray()
        product = sums.T @ sums
        total = total + (product.toarray() if sparse.issparse(product) else product)
        count += len(keys)
    if count < 2:
        raise InputError("cov='cluster' needs at least two clusters, but cluster has one value")
    return total * (count / (count - 1))
