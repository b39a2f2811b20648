"""Dask, on a real cluster of two worker processes and on none."""

import os

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import psutil
import pytest
import sympy as sp
from batched import assert_same, fitted
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

import derivations
import glmkit
from glmkit.data import sample


@pytest.fixture(scope="module")
def client():
    def shrink_sample():
        from glmkit.data import sample

        sample.MOST_ROWS = 300

    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        client.run(shrink_sample)
        yield client


@pytest.fixture
def on_cluster(client):
    with dask.config.set(scheduler=client):
        yield


def only_in_workers(part, driver):
    assert os.getpid() != driver
    return part


@pytest.mark.usefixtures("on_cluster")
@pytest.mark.parametrize(
    "name", ["offset", "transforms", "theta", "elastic net", "aliased", "separated level"]
)
def test_memory_parquet_and_the_cluster_agree(name, frame, folder):
    parts = dd.read_parquet(folder)
    parts = parts.map_partitions(only_in_workers, os.getpid(), meta=parts._meta)
    fit = fitted(name, parts)[0]
    assert_same(fit, fitted(name, frame)[0])
    assert_same(fit, fitted(name, folder)[0])


@pytest.mark.usefixtures("on_cluster")
def test_your_own_family_and_functions_reach_the_workers(frame):
    y, rate = sp.symbols("y rate")
    borel = derivations.derive(
        sp.exp(-rate) * rate ** (y - 1) / sp.factorial(y - 1),
        y,
        support=sp.S.Naturals,
        params={rate: sp.Interval.open(0, sp.oo)},
    )

    def squashed(x):
        return np.tanh(x)

    formula, parts = "I(claims + 1) ~ squashed(x)", dd.from_pandas(frame, npartitions=4)
    fit, expected = (glmkit.fit(formula, data, family=borel) for data in (parts, frame))
    assert_same(fit, expected)
    assert_allclose(fit.predict(parts).compute(), expected.predict(frame), 1e-6)


@pytest.mark.usefixtures("on_cluster")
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
    client.wait_for_workers(2)
    assert len(before - set(client.run(os.getpid).values())) == 1
    assert_same(fit, fitted("offset", frame)[0])


def test_without_a_client_no_port_is_opened(frame):
    def listening():
        return {one.laddr for one in psutil.Process().net_connections() if one.status == "LISTEN"}

    def watched(part):
        assert listening() <= before
        return part

    before, parts = listening(), dd.from_pandas(frame, npartitions=2)
    assert fitted("labels", parts.map_partitions(watched))[0].status == "converged"


def test_predictions_stay_lazy(frame):
    reads = []

    def noted(part):
        reads.append(len(part))
        return part

    fit = glmkit.fit("brand ~ x + region", frame, family="multinomial")
    parts = dd.from_pandas(frame, npartitions=3)
    parts = parts.map_partitions(noted, meta=parts._meta)
    means, labels, table = fit.predict(parts), fit.classify(parts), fit.predict(parts, se=True)
    assert not reads
    assert_allclose(means.compute(), fit.predict(frame))
    assert list(labels.compute()) == list(fit.classify(frame))
    assert_allclose(table.compute(), fit.predict(frame, se=True))


def test_predictions_for_arrays_stay_lazy(frame):
    X = frame[["x", "z"]].to_numpy()
    fit, lazy = glmkit.fit(X, frame["bought"], family="bernoulli"), da.from_array(X, (700, 1))
    for method in (fit.predict, fit.classify, fit.decision_function):
        assert isinstance(method(lazy), da.Array)
        assert_array_equal(method(lazy).compute(), method(X))
    assert_allclose(fit.predict(lazy, se=True).compute(), fit.predict(X, se=True))


def test_no_more_than_the_sample_comes_back(frame):
    fit = fitted("labels", dd.from_pandas(frame, npartitions=40))[0]
    levels = 4 + 4 + 2 + 1
    assert fit._training.dataset.problem.sample.design.rows <= sample.MOST_ROWS + levels


def test_a_bad_value_in_an_array_is_named_by_its_partition(frame):
    X = frame[["x", "z"]].to_numpy(copy=True)
    X[2345, 1] = np.nan
    with pytest.raises(glmkit.InputError, match=r"row 345 \(in partition 2\) of column 1 is NaN"):
        glmkit.fit(da.from_array(X, (1000, -1)), frame["hit"].to_numpy(), family="bernoulli")
    with pytest.raises(glmkit.InputError, match="y has 5 rows, but X has 3,000"):
        glmkit.fit(da.from_array(X), da.ones(5), family="bernoulli")
