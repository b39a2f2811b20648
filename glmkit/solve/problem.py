"""What the solver is given: a weighted loss over rows, as a function of some coefficients."""

import abc
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from glmkit.aliases import Floats, Indices, Mask
from glmkit.caching import cached_property
from glmkit.data import arrays
from glmkit.data.design import Design, Outline
from glmkit.data.sources import Largest, Source
from glmkit.data.weights import Tally
from glmkit.families import Family
from glmkit.families.shape import is_paired, null_eta
from glmkit.kernels.sweep import Response

Result = TypeVar("Result")

_ABSENT = np.empty((0, 0))
READ_COST = 3.0  # rough nanoseconds to fetch one value of a batch


def linear(design: Design, coef: Floats, fitted: NDArray[np.int64], predictors: int) -> Floats:
    """Every predictor (predictors, rows), where those that are not `fitted` are 0."""
    if len(fitted) < predictors:
        coef, given = np.zeros((predictors, design.columns)), coef
        coef[fitted] = given
    return design.times(coef)


@dataclass(eq=False)
class Problem(abc.ABC):
    """Minimise Σ weights · loss(η, y), where η[fitted] = coef @ Xᵀ, plus the offset.

    Coefficients are a matrix (fitted predictors, columns). Newton's method sees the free ones as a
    flat vector, a predictor at a time.

    The rows are reached only through `total` and `map`, whose functions are given a `Block` of
    them. A problem is never changed once it is made.
    """

    design: Outline
    family: Family
    fitted: NDArray[np.int64]  # the predictors that have coefficients
    free: Mask | None  # the coefficients not held at 0; None means all
    anchored: bool  # see `Block.anchor`

    @property
    @abc.abstractmethod
    def blocks(self) -> Source["Block"]: ...

    @property
    @abc.abstractmethod
    def tally(self) -> Tally: ...

    @abc.abstractmethod
    def over(self, blocks: Source["Block"]) -> "Problem":
        """The problem of blocks that were made from this one's."""

    def total(self, task: Callable[..., Result], *args: Any) -> Result:
        """The sum of task(block, *args) over the blocks."""
        return self.blocks.total(task, *args)

    def map(self, function: Callable[..., "Block"], *args: Any) -> "Problem":
        """The problem whose blocks are function(block, *args)."""
        return self.over(self.blocks.map(function, *args))

    @property
    def sample(self) -> "Block":
        """All the rows if they are in memory, and else enough of them to start from."""
        return self.blocks.sample

    @property
    def in_memory(self) -> bool:
        return self.sample is self

    @property
    def evenness(self) -> float:
        """1 for equal weights and no repeated rows, and less otherwise."""
        tally = self.tally
        return tally.weight**2 / (tally.squared_weight * max(tally.observations, 1.0))

    @property
    def has_edge(self) -> bool:
        """Whether some values of η are out of range."""
        low, high = self.family.eta_range
        return low > -np.inf or high < np.inf

    def room(self, flat: Floats, step: Floats) -> float:
        """How many times a step may be taken before some row's η leaves its range."""
        if not self.has_edge:
            return np.inf
        with np.errstate(all="ignore"):
            return 1 / self.total(_closing_speed, self.matrix(flat), self.matrix(step)).value

    @property
    def read_cost(self) -> float:
        """Rough nanoseconds to fetch a row."""
        design = self.design
        return 0.0 if self.in_memory else READ_COST * (design.dense + len(design.storage.factors))

    @cached_property
    def shape(self) -> tuple[int, int]:
        return len(self.fitted), self.design.columns

    @property
    def identified(self) -> NDArray[np.int64]:
        """The fitted predictors that a likelihood can tell apart: a softmax needs one held at 0."""
        every_class = (
            self.family.response == "classes" and len(self.fitted) == self.family.predictors
        )
        return self.fitted[int(every_class) :]

    @property
    def diagonal(self) -> NDArray[np.int64]:
        """Where each fitted predictor's own curvature is, in a kernel's lower triangle."""
        return self.fitted * (self.fitted + 1) // 2 + self.fitted

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The lower triangle of the fitted predictors: (0, 0), (1, 0), (1, 1), (2, 0), ..."""
        return [(a, b) for a in range(len(self.fitted)) for b in range(a + 1)]

    @cached_property
    def size(self) -> int:
        """The number of free coefficients."""
        return self.shape[0] * self.shape[1] if self.free is None else int(self.free.sum())

    @cached_property
    def intercepts(self) -> Mask:
        """The free coefficients that add a constant to their predictor."""
        return self.mask & self.design.is_ones

    @property
    def mask(self) -> Mask:
        """`free`, spelt out."""
        return np.ones(self.shape, bool) if self.free is None else self.free

    def released(self, coef: Floats) -> Floats:
        """Coefficients (..., fitted, the caller's columns) as they would be without the anchor."""
        if self.anchored:
            coef = coef.copy()
            coef[..., 1:, -1] -= coef[..., :1, 0]
            coef[..., 0, 0] = 0.0
        return coef

    def flat(self, coef: Floats) -> Floats:
        return coef.reshape(-1) if self.free is None else coef[self.free]

    def matrix(self, flat: Floats) -> Floats:
        if self.free is None:
            return flat.reshape(self.shape)
        coef = np.zeros(self.shape)
        coef[self.free] = flat
        return coef

    def assemble(self, blocks: list[Floats]) -> Floats:
        """The matrix over the free coefficients, from a symmetric one for each of the `pairs`."""
        predictors, columns = self.shape
        if predictors == 1:
            matrix = blocks[0]
        else:
            grid = np.empty((predictors, columns, predictors, columns))
            for (a, b), block in zip(self.pairs, blocks, strict=True):
                grid[a, :, b] = grid[b, :, a] = block
            matrix = grid.reshape(predictors * columns, predictors * columns)
        return self.restricted(matrix)

    def restricted(self, matrix: Floats) -> Floats:
        """A matrix over all the coefficients, cut down to the free ones."""
        if self.free is None:
            return matrix
        free = self.free.reshape(-1)
        return matrix[free][:, free]

    def padded(self, vectors: Floats) -> Floats:
        """Vectors (free coefficients, k) with zeros for the other coefficients."""
        if self.free is None:
            return vectors
        full = np.zeros((self.free.size, vectors.shape[1]))
        full[self.free.reshape(-1)] = vectors
        return full


@dataclass(eq=False)
class Block(Problem):
    """A problem whose rows are in memory: all of them, or one batch."""

    design: Design
    y: Floats
    weights: Floats | None  # prior weights, frequencies and trials, multiplied together
    offset: Floats | None  # (predictors, rows)
    extras: Mapping[str, Any] = field(default_factory=dict)  # see `Inputs`
    wider: Design | None = None  # the design that this one's was `narrowed` from

    @property
    def blocks(self) -> Source["Block"]:
        return Source(self)

    @property
    def sample(self) -> "Block":
        return self

    def over(self, blocks: Source["Block"]) -> "Block":
        return blocks.sample

    def total(self, task: Callable[..., Result], *args: Any) -> Result:
        return task(self, *args)

    def map(self, function: Callable[..., "Block"], *args: Any) -> "Block":
        return function(self, *args)

    @cached_property
    def tally(self) -> Tally:
        return Tally.of(self.design.rows, self.weights, self.extras.get("frequency"))

    @cached_property
    def row_weights(self) -> Floats:
        return np.ones(self.design.rows) if self.weights is None else self.weights

    @property
    def single_weights(self) -> Floats:
        """The weight of one copy of each row."""
        weights, frequency = self.row_weights, self.extras.get("frequency")
        return weights if frequency is None else weights / np.where(frequency > 0, frequency, 1.0)

    @cached_property
    def null_eta(self) -> Floats:
        """Constant predictors at or near the best ones, without the offset."""
        return null_eta(self.family, self.y, self.weights, self.fitted)

    @cached_property
    def offset_size(self) -> float:
        return 0.0 if self.offset is None else float(np.abs(self.offset).mean())

    @property
    def weight_row(self) -> Floats:
        """The weights as compiled code takes them."""
        return _ABSENT if self.weights is None else self.weights[None]

    @cached_property
    def response(self) -> Response:
        return Response(
            self.y[None],
            self.weight_row,
            _ABSENT if self.offset is None else self.offset,
            self.family.constant_values,
            self.family.predictors,
            self.fitted,
        )

    def eta(self, coef: Floats) -> Floats:
        eta = linear(self.design, coef, self.fitted, self.family.predictors)
        return eta if self.offset is None else np.add(eta, self.offset, out=eta)

    def weighed(self, values: Floats) -> Floats:
        """Values (..., rows) times the weights. A row without weight always gives 0."""
        if self.weights is None:
            return values
        return np.where(self.weights > 0, values, 0.0) * self.weights

    def scores(self, eta: Floats) -> Floats:
        """The weighted gradient of each row's loss in the fitted predictors."""
        return self.weighed(self.family.evaluate(self.family.score, eta, self.y)[1 + self.fitted])

    def with_design(self, design: Design) -> "Block":
        """The same rows in other units."""
        shape = self.family, self.fitted, self.free, self.anchored
        return Block(design, *shape, self.y, self.weights, self.offset, self.extras, self.wider)

    def take(self, rows: Indices) -> "Block":
        """The problem on a copy of some rows."""
        return replace(
            self,
            design=self.design.take(rows),
            y=self.y[rows],
            weights=None if self.weights is None else self.weights[rows],
            offset=None if self.offset is None else self.offset.take(rows, axis=1),
            extras={name: values[rows] for name, values in self.extras.items()},
            wider=None,
        )

    def with_columns(self, columns: Indices) -> "Block":
        """The problem with only some of its columns."""
        free = None if self.free is None else self.free[:, columns]
        return replace(self, design=self.design.select(columns), free=free)

    def narrowed(self, columns: Indices, fitted: NDArray[np.int64], free: Mask | None) -> "Block":
        """The problem with some rising columns, of which a pass then reads no others."""
        whole = len(columns) == self.design.columns
        design = self.design if whole else self.design.narrowed(columns)
        return replace(self, design=design, fitted=fitted, free=free, wider=self.design)

    def anchor(self) -> "Block":
        """The same model, with an intercept in place of its first cut if it has cuts.

        The first and last columns are then ones. Other columns can be centred on an intercept,
        and found to be aliased with it, as they cannot with cuts.
        """
        if self.free is None or self.family.response != "ordered" or not self.free[1:, -1].all():
            return self
        free = self.free.copy()
        free[0, 0], free[1, -1] = True, False
        return replace(self, free=free, anchored=True)


@dataclass(eq=False)
class Streamed(Problem):
    """A problem whose blocks are made afresh on each pass."""

    source: Source[Block]
    count: Callable[[], Tally]

    @classmethod
    def of(cls, source: Source[Block], count: Callable[[], Tally]) -> "Streamed":
        own = source.sample
        return cls(own.design, own.family, own.fitted, own.free, own.anchored, source, count)

    @property
    def blocks(self) -> Source[Block]:
        return self.source

    @property
    def tally(self) -> Tally:
        return self.count()

    def over(self, blocks: Source[Block]) -> "Streamed":
        """New weights need another pass to count them, if anything asks."""
        same = blocks.sample.weights is self.sample.weights
        return Streamed.of(blocks, self.count if same else cache(partial(blocks.total, _tally)))


def _tally(block: Block) -> Tally:
    return block.tally


def _closing_speed(block: Block, coef: Floats, step: Floats) -> Largest:
    eta, move = block.design.times(np.array([coef[0], step[0]]))
    low, high = block.family.eta_range
    eta += 0.0 if block.offset is None else block.offset[0]
    speed = move / (np.where(move > 0, high, low) - eta)
    return Largest(np.fmax.reduce(speed, where=block.row_weights > 0, initial=0.0))


def require_finite(block: Block) -> None:
    """A task that refuses a NaN or an infinity in X."""
    arrays.require_finite(block.design)


def deviance_offset(problem: Problem) -> float:
    """What to subtract from a sweep's deviance, for a family whose kernel leaves a term out."""
    family = problem.family
    if is_paired(family) or family.deviance_offset(problem.sample.y[:1]) is not None:
        return problem.total(_deviance_offset)
    return 0.0


@np.errstate(all="ignore")
def _deviance_offset(block: Block) -> float:
    family = block.family
    offset = 2 * family.log_base(block.y) if is_paired(family) else family.deviance_offset(block.y)
    assert offset is not None
    return float(block.weighed(offset).sum())
