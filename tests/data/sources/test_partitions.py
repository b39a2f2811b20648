"""Dask collections, on the local scheduler."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import psutil
import pytest
from batched import fitted
from numpy.testing import assert_allclose, assert_array_equal

import glmkit
from glmkit.data import sample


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
