"""The kinds of column that a design is made of."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

from glmkit.aliases import Floats, Indices

if TYPE_CHECKING:
    from scipy.sparse import csr_array


GROUPINGS = ("cluster", "folds")  # The extra values for each row that are labels, not numbers.


@dataclass(frozen=True)
class Coded:
    """A factor, or an interaction with factors, kept as integer codes.

    It stands for the columns ``values[:, None] * contrast[codes]``, which are never formed.
    """

    codes: NDArray[np.int32]  # (rows,), each in range(levels)
    contrast: "csr_array"  # (levels, columns)
    values: Floats | None = None  # (rows,); None means all ones

    def __post_init__(self) -> None:
        # Compiled code reads these through their addresses.
        object.__setattr__(self, "codes", np.ascontiguousarray(self.codes, np.int32))
        if self.values is not None:
            object.__setattr__(self, "values", np.ascontiguousarray(self.values, np.float64))

    @property
    def width(self) -> int:
        return self.contrast.shape[1]

    def __getitem__(self, rows: Indices) -> "Coded":
        values = None if self.values is None else self.values[rows]
        return Coded(self.codes[rows], self.contrast, values)


@dataclass(frozen=True)
class Sparse:
    """Sparse columns. A design has at most one such part, and then no coded ones."""

    matrix: "csr_array"  # float64, with each row's entries in order and none repeated

    @property
    def width(self) -> int:
        return self.matrix.shape[1]

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    def __len__(self) -> int:
        return self.matrix.shape[0]

    @cached_property
    def arrays(self) -> tuple[NDArray[np.int64], NDArray[np.int32], Floats]:
        """The row starts, columns and values, in the types that compiled code reads."""
        matrix = self.matrix
        starts, columns = (
            matrix.indptr.astype(np.int64),
            np.ascontiguousarray(matrix.indices, np.int32),
        )
        return starts, columns, np.ascontiguousarray(matrix.data)

    def __getitem__(self, rows: Indices) -> "Sparse":
        return Sparse(self.matrix[rows])


# An array is one column (rows,) or several (rows, columns), of float32 or float64, in any layout.
Part: TypeAlias = "NDArray[np.floating] | Coded | Sparse"


def width(part: Part) -> int:
    """The number of columns in a part."""
    if isinstance(part, np.ndarray):
        return part.shape[1] if part.ndim == 2 else 1
    return part.width
