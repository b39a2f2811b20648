"""The variance of each row's predictor, at a cost that does not grow with a factor's levels."""

import numpy as np

from glmkit.aliases import Floats
from glmkit.data.design import CHUNK_ENTRIES, Design
from glmkit.kernels import blocks, review
from glmkit.threads import over_rows

# Looking up one entry of the covariance costs about as much as this many columns of a product.
LOOKUP_COST = 2
# Up to this many levels or sparse columns, it is quickest to treat them as dense ones.
FEW_INDICATORS = 64
PRODUCT_COST = 0.03  # rough nanoseconds for each entry of the root, in each row
CANCELLATION = 1e6  # A sum whose terms are this much larger than it has lost too many digits.


def row_variances(design: Design, root: Floats) -> Floats:
    """‖xᵢ @ root‖² for each row.

    Among many indicators, a row touches few entries of the covariance, so those are summed. Rows
    for which that is slow or inexact are multiplied by the root instead.
    """
    if design.stored - design.dense <= FEW_INDICATORS:
        return _as_dense(design, design.stored_coef(root.T))
    entries = design.dense + len(design.storage.factors)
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


def _as_dense(design: Design, stored: Floats) -> Floats:
    storage, variances = design.storage, np.empty(design.rows)

    def task(start: int, stop: int) -> None:
        memory = blocks.workspace(storage, 2 + design.stored * (design.stored > design.dense))
        review.squared_norms(storage, memory, start, stop, stored, variances)

    list(over_rows(task, design.rows, design.pass_cost(1) + PRODUCT_COST * stored.size))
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
