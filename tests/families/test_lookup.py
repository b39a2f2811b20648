import pickle
import subprocess
import sys

import numpy as np
import pytest

import derivations
from glmkit import fit
from glmkit.errors import InputError
from glmkit.families import family, kernel_source, resolve


def run(code, folder):
    return subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: resolve("poison"), "Did you mean 'poisson'"),
        (lambda: resolve("poisson", "logg"), "Did you mean 'log'"),
        (lambda: resolve("multinomial", "probit"), "only the link 'logit'"),
        (lambda: resolve("poisson", {"mu": "log"}), "parameter of poisson is 'lam'"),
        (lambda: resolve("poisson", ["log"]), "link must be"),
        (lambda: resolve("tweedie"), r"glmkit.family\('tweedie', power=...\)"),
        (lambda: resolve(3), "family must be"),
        (lambda: resolve(np), "not written by"),
        (lambda: family("tweedie", pwer=2), "Did you mean 'power'"),
        (lambda: family("tweedie", power=0.5), "power must be at least 1"),
        (lambda: family("negative_binomial", theta=0), "theta must be greater than 0"),
        (lambda: family("negative_binomial", theta=np.inf), "finite number"),
        (lambda: family("negative_binomial", theta="2"), "finite number"),
        (lambda: family("poisson", theta=2), "choices are: none"),
    ],
)
def test_a_wrong_name_or_constant_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("spec", "y", "message"),
    [
        ("binomial", [0, 1, 1.5], "at least 0 and at most 1 .* row 2"),
        ("poisson", [0.5, -1], "at least 0 .* row 1 is -1"),
        ("gaussian", [0, np.inf], "must be finite .* row 1"),
        ("zero_truncated_poisson", [1, 0], "whole number, at least 1 .* row 1"),
        ("geometric", [0, 1.5], "whole number.* row 1"),
        (family("tweedie", power=2), [1, 0], "greater than 0 .* row 1"),
        (family("tweedie", power=2.5), [1, 0], "greater than 0 .* row 1"),
    ],
)
def test_the_first_response_outside_the_support_is_named(spec, y, message):
    with pytest.raises(InputError, match=message):
        fit(range(len(y)), y, family=spec)


@pytest.mark.parametrize("spec", ["exponential", family("tweedie", power=1.99)])
def test_a_zero_that_is_in_the_support_has_a_finite_deviance(spec):
    resolved, y = resolve(spec), np.zeros(1)
    assert resolved.unsupported(y) is None
    assert np.isfinite(resolved.evaluate(resolved.misfit, np.ones((1, 1)), y)).all()


def test_twins_share_their_kernels():
    assert resolve("quasibinomial", "probit").score is resolve("bernoulli", "probit").score
    assert resolve("poisson").observed is resolve("quasipoisson").expected


@pytest.mark.parametrize(("power", "convex"), [(1, True), (1.5, True), (2, True), (2.5, False)])
def test_convexity_follows_the_constants(power, convex):
    assert resolve(family("tweedie", power=power)).convex is convex


def test_a_builtin_derivation_is_the_builtin_under_its_link():
    resolved = resolve("bernoulli", "probit")
    assert resolve(derivations.builtin("bernoulli", "probit")) is resolved
    assert resolve("bernoulli", derivations.link("probit")) is resolved
    assert resolved.derivation.link.name == "probit"


def test_builtins_pickle_by_name():
    for resolved in resolve(family("tweedie", power=1.2)), resolve("multinomial").with_classes(4):
        assert pickle.loads(pickle.dumps(resolved)) is resolved


def test_the_source_of_a_builtin_needs_no_constants():
    assert "def sqrt_observed(eta, y, power):" in kernel_source("tweedie", "sqrt")


def test_a_file_that_hides_the_derivations_package_is_named(tmp_path):
    (tmp_path / "derivations.py").write_text("")
    result = run("from glmkit.families import resolve; resolve('poisson').derivation", tmp_path)
    assert "derivations.py hides the `derivations` package" in result.stderr
