import json
import os
import pickle

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from reference import CASES, MODELS, RARE_LEVEL, ROWS, R, assert_close, data, fit, housing

import derivations
import glmkit


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def assert_survives(result, new, path, **options):
    result.save(path)
    for copy in (glmkit.load(path, **options), pickle.loads(pickle.dumps(result))):
        assert copy.summary().text() == result.summary().text()
        assert copy.classes == result.classes
        assert copy.table().equals(result.table())
        se = result.se is not None
        np.testing.assert_array_equal(copy.predict(new, se=se), result.predict(new, se=se))
        with pytest.raises(glmkit.DataChangedError, match="training rows"):
            copy.residuals()


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("name", MODELS)
def test_a_copy_predicts_and_summarises_identically(name, path):
    assert_survives(fit(name), data(name), path)


@pytest.mark.filterwarnings("ignore::glmkit.GlmkitWarning")
@pytest.mark.parametrize(
    ("formula", "options"),
    [
        (RARE_LEVEL, {}),
        (RARE_LEVEL, {"firth": True}),
        (RARE_LEVEL, {"family": "poisson", "link": "identity"}),
        ("low ~ bwt", {}),
        ("race ~ C(ptl)", {"family": "multinomial", "reference": 2}),
        ("I(low > 0) ~ age + I(2 * age)", {"cov": None}),
        ("low ~ scale(age)", {"cluster": "ftv", "offset": "ui", "frequency": "visits"}),
    ],
)
def test_unusual_fits_survive(formula, options, path):
    frame = data("birthwt")
    assert_survives(glmkit.fit(formula, frame, **{"family": "bernoulli"} | options), frame, path)


@pytest.mark.filterwarnings("ignore::glmkit.GlmkitWarning")
@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("bwt ~ age + I(2 * age)", {"family": "gamma", "dispersion": "~ C(race) + offset(ui)"}),
        ("I(lwt / 300) ~ age", {"family": "beta", "link": "probit"}),
        ("ftv ~ age", {"family": "negative_binomial"}),
        ("low ~ age", {"family": "negative_binomial"}),
        ("ftv ~ age", {"family": "negative_binomial", "dispersion": "~ ui"}),
        ("race ~ 0 + age", {"family": "ordinal", "levels": [3, 1, 2], "link": "cloglog"}),
        ("race ~ C(ptl)", {"family": "ordinal"}),
    ],
)
def test_fits_with_several_parameters_survive(formula, options, path):
    frame = data("birthwt")
    assert_survives(glmkit.fit(formula, frame, **options), frame, path)


def test_the_poisson_limit_loads_with_the_family_and_link_that_were_fitted(path):
    frame, options = data("birthwt"), {"family": "negative_binomial", "link": "sqrt"}
    with pytest.warns(glmkit.BoundaryWarning):
        assert_survives(glmkit.fit("low ~ age", frame, **options), frame, path, **options)


def test_a_dispersion_matrix_survives(path):
    X, y = data("birthwt")[["age", "lwt"]].to_numpy(), data("birthwt").bwt.to_numpy()
    assert_survives(glmkit.fit(X, y, family="gaussian", dispersion=X), X, path)


def test_classes_arrays_and_frames_survive(path):
    assert_survives(housing(), data("housing"), path)
    frame = data("birthwt")
    for X in (frame[["age", "lwt"]], frame[["age", "lwt"]].to_numpy()):
        assert_survives(glmkit.fit(X, frame.low.to_numpy(), family="bernoulli"), X, path)


def test_neither_form_grows_with_the_rows(path):
    frame = pd.concat([data("logistic")] * 100)
    result = fit("logistic", frame, weights=np.ones(len(frame)), cluster=np.arange(len(frame)))
    result.marginal_effects()
    result.save(path)
    assert max(path.stat().st_size, len(pickle.dumps(result))) < len(frame) / 2


def test_a_version_1_file_still_gives_r_s_predictions():
    table = glmkit.load(CASES / "model-v1.json").predict(data("logistic")[:ROWS], se=True)
    assert_close(table[["estimate", "se"]], R["logistic"]["predict"]["response"])


def test_a_failed_write_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"model\.json"):
        fit("exposure").save(path)
    assert [one.read_text() for one in path.parent.iterdir()] == ["old"]


def test_a_truncated_file_is_refused(path):
    whole = (CASES / "model-v1.json").read_bytes()
    for size in range(0, len(whole) - 1, 499):
        path.write_bytes(whole[:size])
        with pytest.raises(glmkit.InputError, match="cut short"):
            glmkit.load(path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 2}, "newer glmkit"),
        ({"format": "other"}, "not a model saved by glmkit"),
        ({"finite": [[1.0]]}, "damaged"),
        ({"shown": None}, "damaged"),
        ({"n": "many"}, "damaged"),
        ({"coding": {}}, "damaged"),
    ],
)
def test_newer_and_damaged_files_are_refused(changes, message, path):
    fit("exposure").save(path)
    edit(path, **changes)
    with pytest.raises(glmkit.InputError, match=message):
        glmkit.load(path)


def test_an_unlisted_function_is_refused_without_being_run(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    glmkit.fit("low ~ log(age)", data("birthwt"), family="bernoulli").save(path)
    path.write_text(path.read_text().replace("log(age)", "np.save('ran', age)"))
    with pytest.raises(glmkit.InputError, match="trusted=True"):
        glmkit.load(path)
    glmkit.load(path, trusted=True)
    assert list(path.parent.iterdir()) == [path]


def decades(age):
    return age / 10


def test_your_own_function_is_passed_again(path):
    frame = data("birthwt")
    result = glmkit.fit("low ~ decades(age)", frame, family="bernoulli")
    assert_survives(result, frame, path, trusted=True, context={"decades": decades})
    with pytest.raises(glmkit.InputError, match="context="):
        glmkit.load(path, trusted=True)


def test_your_own_family_is_passed_again(path):
    y, rate = sp.symbols("y rate")
    own = derivations.derive(
        rate**y * sp.exp(-rate) / sp.factorial(y),
        y,
        support=sp.S.Naturals0,
        params={rate: sp.Interval.open(0, sp.oo)},
        name="my counts",
    )
    result = fit("exposure", family=own)
    assert_close(result.residuals()[:ROWS], R["exposure"]["residuals"]["deviance"])
    assert_close(
        result.marginal_effects("Age")[["estimate", "se"]], R["exposure"]["effects"]["Age"]
    )
    assert_survives(result, data("exposure"), path, family=own)
    with pytest.raises(glmkit.InputError, match=r"my counts.*pass family="):
        glmkit.load(path)
    with pytest.raises(glmkit.InputError, match="differ"):
        glmkit.load(path, family="gamma")
