"""Dask, on a real cluster of two worker processes."""

import os

import dask.dataframe as dd
import numpy as np
import pytest
import sympy as sp
from batched import assert_same, fitted
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

import derivations
import glmkit
from glmkit.data import sample


@pytest.fixture(scope="module", autouse=True)
def client():
    def shrink_sample():

        sample.MOST_ROWS = 300

    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        Client(cluster) as client,
    ):
        client.run(shrink_sample)
        yield client


@pytest.mark.parametrize(
    "name", ["offset", "transforms", "theta", "elastic net", "aliased", "separated level"]
)
def test_memory_parquet_and_the_cluster_agree(name, frame, folder):
    def only_in_workers(part, driver):
        assert os.getpid() != driver
        return part

    parts = dd.read_parquet(folder)
    parts = parts.map_partitions(only_in_workers, os.getpid(), meta=parts._meta)
    fit = fitted(name, parts)[0]
    assert_same(fit, fitted(name, frame)[0])
    assert_same(fit, fitted(name, folder)[0])


def test_your_own_family_and_functions_reach_the_workers(frame):
    y, rate = sp.symbols("y rate")
    shifted = derivations.derive(
        sp.exp(-rate) * rate ** (y - 1) / sp.factorial(y - 1),
        y,
        support=sp.S.Naturals,
        params={rate: sp.Interval.open(0, sp.oo)},
    )

    def squashed(x):
        return np.tanh(x)

    formula, parts = "I(claims + 1) ~ squashed(x)", dd.from_pandas(frame, npartitions=4)
    fit = glmkit.fit(formula, parts, family=shifted)
    expected = glmkit.fit(formula, frame, family=shifted)
    assert_same(fit, expected)
    assert_allclose(fit.predict(parts).compute(), expected.predict(frame), 1e-6)


def test_losing_a_worker_in_mid_fit_changes_nothing(client, frame, tmp_path):
    def fragile(part, partition_info=None):
        """The worker that reads one partition for the third time dies."""
        if partition_info["number"] == 5:
            with (tmp_path / "reads").open("a") as log:
                log.write(".")
            if (tmp_path / "reads").read_text() == "...":
                os._exit(1)
        return part

    before, parts = set(client.run(os.getpid).values()), dd.from_pandas(frame, npartitions=12)
    fit = fitted("offset", parts.map_partitions(fragile, meta=parts._meta))[0]
    client.wait_for_workers(2, timeout=60)
    assert len(before - set(client.run(os.getpid).values())) == 1
    assert_same(fit, fitted("offset", frame)[0])
