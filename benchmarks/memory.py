"""Peak memory on top of the data, and how it and the time grow with the rows."""

import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import glmkit
from benchmarks import contest, data


def peak_bytes(call: Callable[[], Any]) -> int:
    """Compiled code allocates nothing, so Python's own accounting sees everything."""
    call()
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def report(random: np.random.Generator) -> Iterator[str]:
    yield "| Fit | Data (MB) | Peak on top (MB) | Time (ms) |\n|---|--:|--:|--:|"

    def line(name: str, size: int, call: Callable[[], Any]) -> str:
        peak, taken = peak_bytes(call), contest.seconds(call)
        return f"| {name} | {size / 1e6:,.0f} | {peak / 1e6:.1f} | {taken * 1e3:,.0f} |"

    X = data.features(random, 1_000_000, 50)
    y = data.binary(random, X)
    layouts = {"C order": X, "Fortran order": np.asfortranarray(X), "float32": X.astype(np.float32)}
    for name, array in layouts.items():
        array.flags.writeable = False
        call = partial(glmkit.fit, array, y, family="bernoulli")
        yield line(f"Logistic, 1M × 50, read-only, {name}", array.nbytes, call)
    for millions in (1, 10):
        table = data.policies(random, millions * 1_000_000)
        formula = f"claims ~ {' + '.join(table.filter(like='f'))} + offset(log(years))"
        call = partial(glmkit.fit, formula, table, family="poisson")
        yield line(f"Claim counts, {millions}M rows", table.memory_usage().sum(), call)
