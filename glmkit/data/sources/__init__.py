"""Where rows come from: memory, Parquet files, a lazy query or Dask's partitions.

Whatever needs all the rows is a *task* on one block of them, whose results add up. A `Source` runs
it on every block, so the solver and the inference are the same code for all of these.
"""

from glmkit.data.sources.base import Attached, Batch, Batches, Largest, Place, Source, add

__all__ = ["Attached", "Batch", "Batches", "Largest", "Place", "Source", "add"]
