"""What the solver is given: a weighted loss over rows, as a function of some coefficients."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from glmkit.data.columns import Floats
from glmkit.data.design import Design
from glmkit.families import Family
from glmkit.kernels.sweep import Response

_ABSENT = np.empty((0, 0))


def linear(design: Design, coef: Floats, fitted: NDArray[np.int64], predictors: int) -> Floats:
    """Every predictor (predictors, rows), where those that are not `fitted` are 0."""
    if len(fitted) < predictors:
        coef, given = np.zeros((predictors, design.columns)), coef
        coef[fitted] = given
    return design.times(coef)


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise Σ weights · loss(η, y), where η[fitted] = coef @ Xᵀ, plus the offset.

    Coefficients are a matrix (fitted predictors, columns). Newton's method sees the free ones as a
    flat vector, a predictor at a time.
    """

    design: Design
    family: Family
    y: Floats
    weights: Floats | None  # prior weights, frequencies and trials, multiplied together
    offset: Floats | None  # (predictors, rows)
    observations: float  # rows with weight, counting repeats
    fitted: NDArray[np.int64]  # the predictors that have coefficients
    free: NDArray[np.bool_] | None = None  # the coefficients not held at 0; None means all
    anchored: bool = False  # see `anchor`

    @property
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

    @cached_property
    def size(self) -> int:
        """The number of free coefficients."""
        return self.shape[0] * self.shape[1] if self.free is None else int(self.free.sum())

    @cached_property
    def intercepts(self) -> NDArray[np.bool_]:
        """The free coefficients that add a constant to their predictor."""
        return self.mask & self.design.is_ones

    @property
    def mask(self) -> NDArray[np.bool_]:
        """`free`, spelt out."""
        return np.ones(self.shape, bool) if self.free is None else self.free

    def with_columns(self, columns: NDArray[np.intp]) -> "Problem":
        """The problem with only some of its columns."""
        free = None if self.free is None else self.free[:, columns]
        return replace(self, design=self.design.select(columns), free=free)

    def anchor(self) -> "Problem":
        """The same model, with an intercept in place of its first cut if it has cuts.

        The first and last columns are then ones. Other columns can be centred on an intercept,
        and found to be aliased with it, as they cannot with cuts.
        """
        if self.free is None or self.family.response != "ordered" or not self.free[1:, -1].all():
            return self
        free = self.free.copy()
        free[0, 0], free[1, -1] = True, False
        return replace(self, free=free, anchored=True)

    def released(self, coef: Floats) -> Floats:
        """Coefficients (..., fitted, the caller's columns) as they would be without the anchor."""
        if self.anchored:
            coef = coef.copy()
            coef[..., 1:, -1] -= coef[..., :1, 0]
            coef[..., 0, 0] = 0.0
        return coef

    @cached_property
    def row_weights(self) -> Floats:
        return np.ones(self.design.rows) if self.weights is None else self.weights

    @cached_property
    def total_weight(self) -> float:
        return float(self.design.rows if self.weights is None else self.weights.sum())

    @cached_property
    def evenness(self) -> float:
        """1 for equal weights and no repeated rows, and less otherwise."""
        squares = self.design.rows if self.weights is None else float(self.weights @ self.weights)
        return self.total_weight**2 / (squares * max(self.observations, 1.0))

    @cached_property
    def offset_size(self) -> float:
        return 0.0 if self.offset is None else float(np.abs(self.offset).mean())

    @cached_property
    def response(self) -> Response:
        return Response(
            self.y[None],
            _ABSENT if self.weights is None else self.weights[None],
            _ABSENT if self.offset is None else self.offset,
            self.family.constant_values,
            self.family.predictors,
            self.fitted,
        )

    def take(self, rows: NDArray[np.intp]) -> "Problem":
        """The problem on a copy of some rows."""
        return replace(
            self,
            design=self.design.take(rows),
            y=self.y[rows],
            weights=None if self.weights is None else self.weights[rows],
            offset=None if self.offset is None else self.offset.take(rows, axis=1),
            observations=self.observations * len(rows) / self.design.rows,
        )

    def flat(self, coef: Floats) -> Floats:
        return coef.reshape(-1) if self.free is None else coef[self.free]

    def matrix(self, flat: Floats) -> Floats:
        if self.free is None:
            return flat.reshape(self.shape)
        coef = np.zeros(self.shape)
        coef[self.free] = flat
        return coef

    def eta(self, coef: Floats) -> Floats:
        eta = linear(self.design, coef, self.fitted, self.family.predictors)
        return eta if self.offset is None else np.add(eta, self.offset, out=eta)

    def weighed(self, values: Floats) -> Floats:
        """Values (..., rows) times the weights. A row without weight always gives 0."""
        if self.weights is None:
            return values
        return np.where(self.weights > 0, values, 0.0) * self.weights

    def assemble(self, blocks: list[Floats]) -> Floats:
        """The matrix over the free coefficients, from one symmetric block (columns, columns) for
        each pair of fitted predictors, in the order (0, 0), (1, 0), (1, 1), (2, 0), ..."""
        predictors, columns = self.shape
        if predictors == 1:
            matrix = blocks[0]
        else:
            grid = np.empty((predictors, columns, predictors, columns))
            for a, b, block in zip(*np.tril_indices(predictors), blocks, strict=True):
                grid[a, :, b] = grid[b, :, a] = block
            matrix = grid.reshape(predictors * columns, predictors * columns)
        return self.restricted(matrix)

    def restricted(self, matrix: Floats) -> Floats:
        """A matrix over all the coefficients, cut down to the free ones."""
        return matrix if self.free is None else matrix[np.ix_(*[self.free.reshape(-1)] * 2)]

    def padded(self, vectors: Floats) -> Floats:
        """Vectors (free coefficients, k) with zeros for the other coefficients."""
        if self.free is None:
            return vectors
        full = np.zeros((self.free.size, vectors.shape[1]))
        full[self.free.reshape(-1)] = vectors
        return full
