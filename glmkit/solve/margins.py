"""A block's *margins*: for each row, a few combinations of η whose growth never raises its loss."""

from dataclasses import dataclass, replace

import numpy as np

from glmkit.aliases import Floats, Indices, Mask
from glmkit.caching import cached_property
from glmkit.families.recession import Cone, recession_cone
from glmkit.solve.objective import EPSILON
from glmkit.solve.problem import Block

EASY = 0.1  # A margin is a suspect once the loss falls more slowly than this along it.
ZERO = 1e-12  # A margin below this share of the terms it adds up is rounding.
CENTRING_ERROR = 16 * EPSILON  # and so is this share of what centring took from its columns


@dataclass(frozen=True)
class Margins:
    """The margins (margins, rows) as a linear function of the free coefficients."""

    block: Block
    cone: Cone
    cancelled: Floats  # how much centring took from each free coefficient's column

    @cached_property
    def _kinds(self) -> list[tuple[Floats, Indices]]:
        """Each kind of row's margins (margins, fitted predictors), and the rows of that kind."""
        kind = np.where(self.block.row_weights > 0, self.cone.kind, -1)
        table = self.cone.margins[:, :, self.block.fitted]
        return [(margins, np.flatnonzero(kind == k)) for k, margins in enumerate(table)]

    def of(self, flat: Floats) -> Floats:
        design = self.block.design
        eta = design.times(self.block.matrix(flat))
        values = np.zeros((self.cone.margins.shape[1], design.rows))
        for margins, rows in self._kinds:
            values[:, rows] = margins @ eta[:, rows]
        return values

    def transposed(self, values: Floats) -> Floats:
        block = self.block
        pulls = np.zeros((len(block.fitted), block.design.rows))
        for margins, rows in self._kinds:
            pulls[:, rows] = margins.T @ values[:, rows]
        return block.flat(block.design.transposed_times(pulls))

    def gram(self, chosen: Mask) -> Floats:
        block, pairs = self.block, []
        for a, b in block.pairs:
            weights = np.zeros(block.design.rows)
            for margins, rows in self._kinds:
                if (products := margins[:, a] * margins[:, b]).any():
                    weights[rows] = products @ chosen[:, rows]
            pairs.append(block.design.gram(weights))
        return block.assemble(pairs)

    def resolution(self, directions: Floats) -> Floats:
        """The smallest margin that is more than rounding, along each direction."""
        return np.abs(directions) @ (ZERO + CENTRING_ERROR * self.cancelled)

    def rounded(self, values: Floats, directions: Floats) -> Floats:
        """Margins (..., directions), with 0 for those that are only rounding."""
        return np.where(np.abs(values) > self.resolution(directions), values, 0.0)

    def along(self, directions: Floats, margin: Indices, row: Indices) -> Floats:
        """Some margins (chosen, directions)."""
        block = self.block
        coef = np.concatenate([block.matrix(direction) for direction in directions])
        eta = block.design.take(row).times(coef).reshape(len(directions), -1, len(row))
        table = self.cone.margins[self.cone.kind[row], margin][:, block.fitted]
        return self.rounded(np.einsum("ik,dki->id", table, eta), directions)

    def pulls(self, current: Block, coef: Floats) -> Floats:
        """How fast each row's loss falls along each margin, in the current fit."""
        family = current.family
        gradient = family.evaluate(family.score, current.eta(coef), current.y)[1:]
        gradient[:, current.row_weights == 0] = 0.0
        pulls = np.zeros((self.cone.margins.shape[1], current.design.rows))
        for margins, (_, rows) in zip(self.cone.margins, self._kinds, strict=True):
            pulls[:, rows] = np.linalg.pinv(margins).T @ -gradient[:, rows]
        return pulls


@dataclass(frozen=True)
class Suspects:
    """The margins that may be separated. As `rank.Rows`, it is the others that still matter."""

    margins: Margins
    pulls: Floats
    mask: Mask

    @classmethod
    def easy(cls, blocks: tuple[Block, Block], cancelled: Floats, coef: Floats) -> "Suspects":
        """Those that may grow and pull little, given a block as it was and as it is fitted."""
        block, current = blocks
        cone = recession_cone(block.family, block.y, lambda: current.eta(coef))
        margins = Margins(block, cone, cancelled)
        pulls = margins.pulls(current, coef)
        return cls(
            margins, pulls, (pulls < EASY) & cone.grows[cone.kind].T & (block.row_weights > 0)
        )

    @cached_property
    def relevant(self) -> Mask:
        return self.margins.cone.relevant(self.mask)

    @cached_property
    def loose(self) -> Mask:
        return self.mask & self.relevant

    @cached_property
    def held(self) -> Mask:
        return self.relevant & ~self.mask & (self.margins.block.row_weights > 0)

    def counts(self) -> tuple[int, int, int]:
        """How many margins are loose, how many of those are first ones, and how many matter."""
        return int(self.loose.sum()), int(self.loose[0].sum()), int(self.relevant.sum())

    def moved_by(self, probe: Floats) -> "Suspects":
        """Without those that a direction leaves at 0."""
        moved = self.margins.rounded(self.margins.of(probe), probe) != 0
        return replace(self, mask=self.mask & (moved | ~self.relevant))

    def without(self, probe: Floats, values: Floats) -> "Suspects":
        """Without those that have these values along a direction."""
        return replace(
            self, mask=self.mask & ~(self.loose & np.isin(self.margins.of(probe), values))
        )

    def fall(self, direction: Floats) -> float:
        """How fast the loss falls as the loose margins follow a direction."""
        margins = self.margins
        return float(margins.block.weighed(self.pulls * self.loose * margins.of(direction)).sum())

    def limit(self, free: Mask) -> tuple[Block, Block]:
        """The block as it was, and as it is once the loose margins are infinite."""
        block, cone, separated = self.margins.block, self.margins.cone, self.loose
        # A row leaves when all its margins do. Otherwise an offset puts the separated ones far out.
        idle = (np.abs(cone.margins).sum(axis=2) == 0)[cone.kind].T | ~cone.relevant(separated)
        gone, offset = (separated | idle).all(axis=0), block.offset
        if len(partly := np.flatnonzero(separated.any(axis=0) & ~gone)):
            shape = (block.family.predictors, block.design.rows)
            offset = np.zeros(shape) if offset is None else offset.copy()
            for kind in np.unique(cone.kind[partly]):
                rows = partly[cone.kind[partly] == kind]
                inverse = np.linalg.pinv(cone.margins[kind])
                offset[:, rows] += cone.far * inverse @ separated[:, rows]
        return block, replace(block, weights=block.row_weights * ~gone, offset=offset, free=free)

    def gram(self) -> tuple[Floats, float]:
        return self.margins.gram(self.held), float(self.held.sum())

    def combine(self, t: Floats) -> Floats:
        return self.margins.of(t)

    def weigh(self, z: Floats) -> Floats:
        return z * self.held

    def project(self, v: Floats) -> Floats:
        return self.margins.transposed(v)


@dataclass(frozen=True)
class Loose:
    """As `programs.Conditions`: the loose margins, along combinations of some null vectors."""

    suspects: Suspects
    null: Floats
    probe: Floats  # a generic combination of all the null vectors

    @cached_property
    def keys(self) -> Floats:
        return self.suspects.margins.of(self.probe)[self.suspects.loose]

    def margins(self, z: Floats) -> Floats:
        margins, direction = self.suspects.margins, z @ self.null
        return margins.rounded(margins.of(direction)[self.suspects.loose], direction)

    def vectors(self, chosen: Indices) -> Floats:
        margin, row = np.nonzero(self.suspects.loose)
        return self.suspects.margins.along(self.null, margin[chosen], row[chosen])
