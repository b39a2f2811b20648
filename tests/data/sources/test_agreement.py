"""Every kind of model gives the same fit from batches as from memory."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow.dataset as ds
import pytest
from batched import MODELS, assert_same, fitted
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import glmkit
from glmkit.data.sources import opening
from glmkit.inference import clusters
from glmkit.solve import programs
from glmkit.solve.penalised import objective, screening


@pytest.mark.parametrize("name", MODELS)
def test_parquet_gives_the_fit_and_the_warnings_of_memory(name, frame, folder):
    (fit, warned), (expected, expected_warnings) = fitted(name, folder), fitted(name, frame)
    assert_same(fit, expected)
    assert warned == expected_warnings
    if "separated" in name or name == "boundary":
        assert fit.status == name.split()[0]
    if name != "separated wholly":  # Between the classes, it matters which direction was found.
        assert_allclose(fit.predict(frame.tail(200)), expected.predict(frame.tail(200)), 1e-5, 1e-9)


SOURCES = {
    "file": lambda frame, folder, path: frame.to_parquet(path) or str(path),
    "dataset": lambda frame, folder, path: ds.dataset(folder),
    "filtered": lambda frame, folder, path: ds.dataset(folder).filter(ds.field("k") < 9),
    "lazy frame": lambda frame, folder, path: pl.from_pandas(frame).lazy(),
    "scan": lambda frame, folder, path: frame.to_parquet(path) or pl.scan_parquet(path),
    "dask": lambda frame, folder, path: dd.from_pandas(frame, npartitions=11),
    "dask files": lambda frame, folder, path: dd.read_parquet(folder),
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("name", ["labels", "offset", "missing", "ordinal", "separated counts"])
def test_every_source_of_tables_agrees(source, name, frame, folder, tmp_path):
    data = SOURCES[source](frame, folder, tmp_path / "all.parquet")
    fit, expected = fitted(name, data)[0], fitted(name, frame)[0]
    assert_same(fit, expected)
    predicted = fit.predict(data)
    predicted = predicted.compute() if "dask" in source else predicted
    assert_allclose(predicted, expected.predict(frame), 1e-5, 1e-9)


def mapped(values, path, monkeypatch):
    monkeypatch.setattr(opening, "SMALL_MEMMAP", 0)
    np.save(path / "X.npy", values)
    return np.load(path / "X.npy", mmap_mode="r")


ARRAYS = {
    "memmap": mapped,
    "dask": lambda values, *_: da.from_array(values, chunks=(450, 2)),
    "sparse": lambda values, *_: da.from_array(values, (450, -1)).map_blocks(sparse.csr_array),
}


@pytest.mark.parametrize("source", ARRAYS)
@pytest.mark.parametrize(
    ("y", "family", "columns", "options"),
    [
        ("hit", "bernoulli", {"weights": "w", "cluster": "firm"}, {}),
        ("bought", "bernoulli", {}, {"alpha": 0.01, "l1_ratio": 0.5}),
        ("claims", "poisson", {"offset": "z", "cluster": "household"}, {"intercept": False}),
        ("grade", "multinomial", {"frequency": "repeats"}, {}),
        ("height", "gaussian", {"dispersion": "z"}, {}),
    ],
)
def test_every_source_of_arrays_agrees(
    source, y, family, columns, options, frame, tmp_path, monkeypatch
):
    X, y = frame[["x", "years", "k"]].to_numpy(), frame[y].to_numpy()
    columns = {name: frame[column].to_numpy() for name, column in columns.items()}
    batches = ARRAYS[source](X, tmp_path, monkeypatch)
    given = da.from_array(y, 1000) if source == "dask" and y.dtype != object else y
    fit = glmkit.fit(batches, given, family=family, **columns, **options)
    expected = glmkit.fit(X, y, family=family, **columns, **options)
    assert_same(fit, expected)
    offset = columns.get("offset")
    assert_allclose(fit.predict(batches, offset=offset), expected.predict(X, offset=offset), 1e-5)


def test_a_memmap_of_integers_has_values_for_each_row(frame, tmp_path, monkeypatch):
    X, y = frame[["k", "trials"]].to_numpy(np.int8), frame["claims"].to_numpy(copy=True)
    fit = glmkit.fit(mapped(X, tmp_path, monkeypatch), y, family="poisson")
    expected = glmkit.fit(X, y, family="poisson")
    assert_allclose(fit.fitted, expected.fitted, 1e-6)
    assert_allclose(fit.cooks_distance(), expected.cooks_distance(), 1e-4)
    y[1234] += 1
    with pytest.raises(glmkit.DataChangedError):
        fit.residuals()


def test_a_dask_frame_may_stand_for_x(frame):
    parts, columns = dd.from_pandas(frame, npartitions=5), ["x", "region"]
    fit = glmkit.fit(parts[columns], parts["claims"], family="poisson", weights=parts["w"])
    assert_same(
        fit, glmkit.fit(frame[columns], frame["claims"], family="poisson", weights=frame["w"])
    )


def test_a_series_beside_a_dask_frame_is_an_array_matched_by_position(frame):
    parts, offset = dd.from_pandas(frame, npartitions=5), np.log(frame["years"])
    y = dd.from_pandas(frame["claims"].set_axis(frame.index + 700), npartitions=5)
    fit = glmkit.fit(parts[["x"]], y, family="poisson", offset=np.log(parts["years"]))
    expected = glmkit.fit(frame[["x"]], frame["claims"], family="poisson", offset=offset)
    assert_same(fit, expected)
    predicted = fit.predict(parts, offset=np.log(parts["years"]))
    assert_allclose(predicted.compute(), expected.predict(frame, offset=offset), 1e-6)
    with pytest.raises(glmkit.InputError, match="pass offset="):
        fit.predict(frame)
    with pytest.raises(glmkit.InputError, match="rows in a partition"):
        glmkit.fit(parts[["x"]], y[y > 0], family="poisson")


@pytest.mark.parametrize("source", ["memmap", "dask"])
@pytest.mark.parametrize("kind", [pd.Series, pd.Categorical, pl.from_pandas])
def test_labels_beside_arrays_keep_their_own_order(source, kind, frame, tmp_path, monkeypatch):
    X, y = frame[["x"]].to_numpy(), frame["bought"].astype(pd.CategoricalDtype(["yes", "no"], True))
    fit = glmkit.fit(ARRAYS[source](X, tmp_path, monkeypatch), kind(y), family="bernoulli")
    assert_same(fit, glmkit.fit(X, kind(y), family="bernoulli"))


def test_dask_arrays_may_have_chunks_of_unknown_size(frame):
    parts, columns = dd.from_pandas(frame, npartitions=5).query("k > 0"), ["x", "z"]
    fit = glmkit.fit(parts[columns].values, parts["hit"], family="bernoulli")
    kept = frame.query("k > 0")
    assert_same(fit, glmkit.fit(kept[columns].to_numpy(), kept["hit"], family="bernoulli"))


def test_clusters_that_do_not_fit_in_one_pass_take_several(frame, folder, monkeypatch):
    monkeypatch.setattr(clusters, "ROOM", 400)
    for name in ("gamma", "multinomial"):
        assert_same(fitted(name, folder)[0], fitted(name, frame)[0])


def test_a_wide_lasso_is_screened_and_solved_by_products(frame, folder, monkeypatch):
    options = {"family": "poisson", "alpha": 0.004, "l1_ratio": 0.9}
    expected = glmkit.fit("claims ~ x + firm", frame, **options)
    monkeypatch.setattr(screening, "FEW_COEFFICIENTS", 10)
    monkeypatch.setattr(screening, "FEWEST_SPARE", 30)
    assert_same(glmkit.fit("claims ~ x + firm", folder, **options), expected)
    expected = glmkit.fit("claims ~ x + size", frame, family="poisson", alpha=0.1)
    monkeypatch.setattr(objective, "LARGEST_MATRIX", 0)
    assert_same(glmkit.fit("claims ~ x + size", folder, family="poisson", alpha=0.1), expected)


def test_paths_tests_and_profiles_agree(frame, folder):
    formula, options = "claims ~ x + size", {"family": "poisson", "offset": "z"}
    paths = [glmkit.path(formula, data, alphas=5, **options) for data in (folder, frame)]
    assert_allclose(paths[0].deviance, paths[1].deviance, 1e-4)
    assert_same(*(path.fit(0.01) for path in paths))
    fit, expected = (glmkit.fit(formula, data, **options) for data in (folder, frame))
    assert_allclose(fit.drop_terms(), expected.drop_terms(), 1e-6)
    assert_allclose(*(one.confint(method="profile", terms="x") for one in (fit, expected)), 1e-6)


def test_the_result_is_the_same_to_the_bit_on_any_number_of_threads(folder, two_threads):
    fit = fitted("offset", folder)[0]
    glmkit.set_threads(1)
    assert_array_equal(fitted("offset", folder)[0].table(), fit.table())


def test_a_saved_fit_predicts_as_it_did(frame, folder, tmp_path):
    fit = fitted("transforms", folder)[0]
    fit.save(tmp_path / "model.json")
    pd.testing.assert_series_equal(
        glmkit.load(tmp_path / "model.json").predict(frame), fit.predict(frame)
    )


def test_a_separation_that_needs_too_many_rows_is_an_error(folder, monkeypatch):
    monkeypatch.setattr(programs, "MOST_ENTRIES", 100)
    with pytest.raises(glmkit.ConvergenceError, match="settling that would need more than"):
        fitted("separated with ties", folder)


@pytest.mark.parametrize(
    "use",
    [
        lambda fit, data: fit.fitted,
        lambda fit, data: fit.residuals(),
        lambda fit, data: fit.leverage(),
        lambda fit, data: fit.simulate(),
        lambda fit, data: fit.marginal_effects(),
        lambda fit, data: glmkit.compare(fit, fit),
        lambda fit, data: glmkit.plot.residuals(fit),
        lambda fit, data: glmkit.cv("hit ~ x", data, family="bernoulli"),
        lambda fit, data: glmkit.svm("hit ~ x", data, alpha=1),
    ],
)
def test_what_needs_every_row_at_once_is_refused(use, folder):
    with pytest.raises(glmkit.InputError, match="in memory"):
        use(glmkit.fit("hit ~ x", folder, family="bernoulli"), folder)
