"""The variance of each row's predictor, at a cost that does not grow with a factor's levels."""

import numpy as np

from glmkit.data.columns import Floats
from glmkit.data.design import CHUNK_ENTRIES, Design

# Looking up one entry of the covariance costs about as much as this many columns of a product.
LOOKUP_COST = 2
CANCELLATION = 1e6  # A sum whose terms are this much larger than it has lost too many digits.


def row_variances(design: Design, root: Floats) -> Floats:
    """‖xᵢ @ root‖² for each row.

    A row of indicators touches few entries of the covariance, so those are summed. Rows for which
    that is slow or inexact are multiplied by the root instead.
    """
    entries = design.storage.affine.shape[1] + len(design.storage.factors)
    if not len(design.storage.factors) or LOOKUP_COST * entries**2 >= root.shape[1]:
        return design.squared_norms(root)
    cov, step = root @ root.T, max(1, CHUNK_ENTRIES // entries**2)
    variances = np.empty(design.rows)
    for start in range(0, design.rows, step):
        rows = np.arange(start, min(start + step, design.rows))
        variances[rows] = _from_entries(design.take(rows), cov, entries)
    rest = np.flatnonzero(np.isnan(variances))
    variances[rest] = design.take(rest).squared_norms(root)
    return variances


def _from_entries(design: Design, cov: Floats, entries: int) -> Floats:
    """xᵢᵀ cov xᵢ; or NaN where a row has more non-zero `entries` than this, or its sum cancels."""
    X = design.formed()
    counts = np.diff(X.indptr)
    used = np.arange(entries) < counts[:, None]
    at = (X.indptr[:-1, None] + np.arange(entries))[used]
    x, columns = np.zeros(used.shape), np.zeros(used.shape, np.intp)
    x[used], columns[used] = X.data[at], X.indices[at]
    sums = np.einsum("ia,iab,ib->i", x, cov[columns[:, :, None], columns[:, None]], x)
    bound = np.einsum("ia,ia->i", np.abs(x), np.sqrt(cov.diagonal())[columns]) ** 2
    return np.where((counts <= entries) & (bound <= CANCELLATION * sums), sums, np.nan)
