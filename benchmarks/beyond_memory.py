"""Beyond memory

A logistic model with standard errors, of 10 numbers and a text column of 50 levels, from Parquet
files of a million rows. Peak memory is the whole process's, as Linux reports it. Then the same Dask
arrays, already held by a `LocalCluster` of two one-thread workers, go to glmkit and to dask-glm,
which computes no standard errors.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import glmkit
from benchmarks import contest, data, fits
from benchmarks.tables import Options, heading, line, milliseconds, ratio

FILE_ROWS, COLUMNS, LEVELS = 1_000_000, 10, 50
FILES = (10, 30, 100)
ON_CLUSTER = {
    "Logistic, 4M × 20": (4_000_000, 20, 8),
    "Logistic, 10M × 20": (10_000_000, 20, 10),
    "Logistic, 2M × 100": (2_000_000, 100, 8),
}
# Peak memory is the operating system's, so each fit has a process of its own.
FIT = """
import json, sys, time, glmkit, pyarrow.parquet
glmkit.fit("y ~ .", sys.argv[1] + "/0.parquet", family="bernoulli")
began = time.perf_counter()
fit = glmkit.fit("y ~ .", sys.argv[1], family="bernoulli")
taken = time.perf_counter() - began
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]
print(json.dumps([taken, int(peak) * 1024, fit.iterations + 2]))
"""


def write_files(folder: Path, random: np.random.Generator, files: range, truth: Any) -> None:
    names = pa.array([f"region {k}" for k in range(LEVELS)])
    for k in files:
        X = data.features(random, FILE_ROWS, COLUMNS)
        region = random.integers(LEVELS, size=FILE_ROWS)
        eta = X @ truth[:COLUMNS] + truth[COLUMNS + region]
        columns = {f"x{j}": X[:, j] for j in range(COLUMNS)}
        columns |= {"region": names.take(region), "y": eta > random.logistic(size=FILE_ROWS)}
        pq.write_table(pa.table(columns), folder / f"{k}.parquet", use_dictionary=["region"])


def parquet(random: np.random.Generator) -> Iterator[str]:
    yield heading("Rows", "Files (GB)", "Time (s)", "A row (ns)", "Whole passes", "Peak (MB)")
    folder, truth = Path(tempfile.mkdtemp()), random.normal(0, 0.3, COLUMNS + LEVELS)
    try:
        for done, files in zip((0, *FILES), FILES, strict=False):
            write_files(folder, random, range(done, files), truth)
            os.sync()  # so that writing does not compete with the fit
            output = subprocess.check_output([sys.executable, "-c", FIT, folder])
            (taken, peak, passes), rows = json.loads(output), files * FILE_ROWS
            size = sum(file.stat().st_size for file in folder.iterdir())
            figures = f"{size / 1e9:.1f}", f"{taken:.1f}", f"{taken / rows * 1e9:.0f}", str(passes)
            yield line(f"{rows:,}", *figures, f"{peak / 1e6:.0f}")
    finally:
        shutil.rmtree(folder)


def on_cluster(
    random: np.random.Generator, rows: int, columns: int, chunks: int
) -> contest.Outcome:
    """Both start from the same arrays, which the workers already hold."""
    import dask.array as da
    from dask_glm import algorithms, families
    from distributed import Client, LocalCluster, wait

    X = data.features(random, rows, columns)
    y, size = data.binary(random, X), -(-rows // chunks)
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with (
        mock.patch.dict(os.environ),  # The cluster would leave later processes one thread.
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        with_ones = np.column_stack([np.ones(rows), X])
        starts = range(0, rows, size)
        held = [client.scatter([(with_ones[a : a + size], y[a : a + size])])[0] for a in starts]

        def lazy(values: Any, item: int) -> Any:
            shapes = (values[a : a + size].shape for a in starts)
            parts = (client.submit(lambda pair: pair[item], one, pure=False) for one in held)
            blocks = [da.from_delayed(*one, dtype=float) for one in zip(parts, shapes, strict=True)]
            return da.concatenate(blocks).persist()

        wait(arrays := (lazy(with_ones, 0), lazy(y, 1)))

        def peer(solver: str) -> Any:
            solve = getattr(algorithms, solver)
            return lambda tol: solve(*arrays, tol=tol, family=families.Logistic, max_iter=500)

        def ours() -> Any:
            return glmkit.fit(*arrays, family="bernoulli", intercept=False).coef

        peers = {f"dask-glm {solver}": peer(solver) for solver in ("newton", "lbfgs")}
        return contest.run(contest.Contest(ours, peers, lambda coef: fits.log_loss(X, y, coef)))


def report(options: Options) -> Iterator[str]:
    if options.chosen({"Parquet": None}):
        yield from parquet(options.random())
        yield ""
    yield heading(
        "On the cluster", "glmkit (ms)", "Fastest peer", "Peer (ms)", "Ratio", text=(0, 2)
    )
    for name, shape in options.chosen(ON_CLUSTER).items():
        found = on_cluster(options.random(), *shape)
        yield line(
            name, milliseconds(found.ours), found.peer, milliseconds(found.theirs), ratio(found)
        )
