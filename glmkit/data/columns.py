"""The kinds of column that a design is made of."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Floats: TypeAlias = NDArray[np.float64]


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


# An array is one column (rows,) or several (rows, columns), of float32 or float64, in any layout.
Part: TypeAlias = "NDArray[np.floating] | Coded"
