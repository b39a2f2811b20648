"""Memory

The peak is what Python's allocator reports during a fit with standard errors. X is never copied.
"""

import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import glmkit
from benchmarks import data
from benchmarks.tables import Options, heading, line


def peak_bytes(call: Callable[[], Any]) -> int:
    """Compiled code allocates nothing, so Python's own accounting sees everything."""
    call()
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _logistic(random: np.random.Generator, layout: Callable[[Any], Any]) -> tuple[int, Any]:
    X = layout(data.features(random, 1_000_000, 50))
    X.flags.writeable = False
    return X.nbytes, partial(glmkit.fit, X, data.binary(random, X), family="bernoulli")


def _claims(random: np.random.Generator, rows: int) -> tuple[int, Any]:
    table = data.policies(random, rows)
    return table.memory_usage().sum(), partial(glmkit.fit, data.CLAIMS, table, family="poisson")


FITS = {
    "Logistic, 1M × 50, read-only, C order": partial(_logistic, layout=np.asarray),
    "Logistic, 1M × 50, read-only, Fortran order": partial(_logistic, layout=np.asfortranarray),
    "Logistic, 1M × 50, read-only, float32": partial(_logistic, layout=np.float32),
    "Claim counts, 1M rows": partial(_claims, rows=1_000_000),
    "Claim counts, 10M rows": partial(_claims, rows=10_000_000),
}


def report(options: Options) -> Iterator[str]:
    yield heading("Fit", "Data (MB)", "Peak on top (MB)")
    for name, build in options.chosen(FITS).items():
        size, call = build(options.random())
        yield line(name, f"{size / 1e6:,.0f}", f"{peak_bytes(call) / 1e6:.1f}")
