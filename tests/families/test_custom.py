import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import sympy as sp
from scipy import special, stats

import derivations
from derivations.codegen import family as generator
from glmkit.families import export, family, numerical, resolve
from glmkit.kernels.records import Range

y, a, k = sp.symbols("y a k")
POSITIVE = sp.Interval.open(0, sp.oo)
ETA = np.array([[-3.0, 0.2, 2.5]])


@pytest.fixture(scope="module")
def weibull():
    # The names are not safe to put into source code as they stand.
    shape = sp.Symbol("lambda")
    density = shape / a * (y / a) ** (shape - 1) * sp.exp(-((y / a) ** shape))
    derivation = derivations.derive(
        density,
        y,
        support=POSITIVE,
        params={a: POSITIVE},
        constants={shape: POSITIVE},
        name='"""\n',
    )
    return family(derivation, **{"lambda": 1.7})


def test_a_users_family_has_the_density_and_mean_of_scipys(weibull):
    resolved, responses = resolve(weibull, {"a": "log"}), np.array([0.1, 1.0, 30.0])
    exact = stats.weibull_min(1.7, scale=np.exp(ETA[0]))
    deviance = resolved.evaluate(resolved.misfit, ETA, responses)[0]
    loglik = resolved.saturated_loglik(responses, np.ones(3)) - deviance / 2
    np.testing.assert_allclose(loglik, exact.logpdf(responses), rtol=1e-13)
    np.testing.assert_allclose(resolved.mean(ETA)[0], exact.mean(), rtol=1e-12)
    assert resolve(weibull, {"a": "log"}) is resolved


def test_a_named_link_is_on_the_mean_of_y_and_not_of_the_statistic(weibull):
    scale = resolve(weibull, "log").parameters(ETA)["a"]
    np.testing.assert_allclose(stats.weibull_min(1.7, scale=scale).mean(), np.exp(ETA[0]))


def test_a_users_family_survives_pickling(weibull):
    resolved = resolve(weibull, {"a": "log"})
    copy = pickle.loads(pickle.dumps(resolved))
    np.testing.assert_array_equal(copy.mean(ETA), resolved.mean(ETA))
    assert copy.derivation.name == resolved.derivation.name


def test_an_exported_module_is_a_family_without_sympy(weibull, tmp_path):
    export(weibull, tmp_path / "kept.py", link={"a": "log"})
    code = (
        "import pickle, sys, numpy, kept; from glmkit.families import resolve;"
        "kept = pickle.loads(pickle.dumps(resolve(kept)));"
        "print(kept.mean(numpy.zeros((1, 1))).item(), 'sympy' in sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    mean, loaded = result.stdout.split()
    assert (float(mean), loaded) == (pytest.approx(special.gamma(1 + 1 / 1.7)), b"False")


def test_an_exported_twin_leaves_the_cache_of_the_built_in_family_alone(tmp_path):
    export("poisson", tmp_path / "twin.py")
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for setup in ("import twin as given", "given = 'poisson'"):
        code = (
            f"{setup}; import numpy; from glmkit.families import resolve;"
            "print(resolve(given).saturated_loglik(numpy.ones(1), numpy.ones(1)).item())"
        )
        printed = subprocess.check_output(
            [sys.executable, "-c", code], cwd=tmp_path, env=environment
        )
        assert float(printed) == pytest.approx(-1)
        (tmp_path / "twin.py").unlink(missing_ok=True)


@pytest.mark.parametrize(("power", "twin"), [(1, "poisson"), (2, "gamma")])
def test_a_tweedie_power_that_needs_a_logarithm_takes_a_users_link(power, twin):
    link, responses = derivations.link(sp.exp(3 * k)), np.array([0.1, 1.0, 30.0])
    tweedie, logged = resolve(family("tweedie", power=power), link), resolve(twin)
    np.testing.assert_allclose(
        tweedie.evaluate(tweedie.misfit, ETA, responses),
        logged.evaluate(logged.misfit, 3 * ETA, responses),
        rtol=1e-13,
    )


def test_a_users_constant_must_be_in_its_range(weibull):
    with pytest.raises(ValueError, match="lambda must be in"):
        resolve(family(weibull, **{"lambda": -1}))


def test_a_users_link_gets_its_valid_range():
    resolved = resolve("poisson", derivations.link(k**3 - 8))
    assert resolved.eta_range == (2.0, np.inf)
    assert resolved.start(19.0) == pytest.approx(3.0)
    assert resolved.evaluate(resolved.score, np.array([[1.9]]), np.ones(1))[0, 0] == np.inf


def test_the_mean_follows_the_dispersion_where_the_statistic_is_not_y():
    density = sp.exp(-((sp.log(y) - a) ** 2) / (2 * k**2)) / (y * k * sp.sqrt(2 * sp.pi))
    derivation = derivations.derive(
        density, y, support=POSITIVE, params={a: sp.S.Reals}, dispersion=k
    )
    resolved = resolve(derivation, {"a": "identity"})
    dispersion = float(derivation.form.scale.subs(k, 0.6))
    expected = stats.lognorm(0.6, scale=np.exp(ETA[0])).mean()
    np.testing.assert_allclose(resolved.mean(ETA, dispersion)[0], expected, rtol=1e-11)
    np.testing.assert_allclose(resolved.mean_slope(ETA, dispersion), expected, rtol=1e-11)


def test_a_wrong_kernel_is_refused_when_it_is_compiled(monkeypatch):
    module = generator.emit.module

    def corrupted(*parts):
        return module(*parts).replace("return loss, gradient", "return loss, gradient * 1.00000001")

    monkeypatch.setattr(generator.emit, "module", corrupted)
    with pytest.raises(derivations.DerivationError, match=r"gradient .* at eta = "):
        resolve("poisson", derivations.link(sp.exp(2 * k)))


@pytest.mark.parametrize(
    ("distribution", "support", "parameters"),
    [
        (stats.poisson, Range(0, np.inf, step=1), [1e-3, 4.0, 250.0, 1e5]),
        (stats.pareto, Range(1, np.inf), [0.5, 1.0, 1.2, 40.0]),
        (lambda a: stats.norm(a, 0.01), Range(-np.inf, np.inf), [-200.0, 0.003, 7.0]),
        (lambda a: stats.beta(a, 2), Range(0, 1), [0.2, 300.0]),
        (lambda p: stats.binom(9, p), Range(0, 9, step=1), [0.01, 0.7]),
    ],
)
def test_the_numerical_mean_finds_distant_peaks_and_divergence(distribution, support, parameters):
    def log_density(eta, x):
        (at,) = eta
        if distribution is stats.poisson:  # Continued between the whole numbers.
            return x * np.log(at) - at - special.gammaln(x + 1), x[None]
        frozen = distribution(at)
        return (frozen.logpmf(x) if support.step else frozen.logpdf(x)), x[None]

    means = numerical.mean_and_covariances(log_density, np.array([parameters]), support)[0]
    np.testing.assert_allclose(means, distribution(np.array(parameters)).mean(), rtol=1e-9)


def test_numerical_inversion_says_which_means_are_out_of_reach():
    targets = np.array([-1.0, 1e-30, 0.3, 0.999, 2.0])
    eta, inside = numerical.Inverse(lambda x: special.expit(-x), (-np.inf, np.inf), 0.0).exactly(
        targets
    )
    assert inside.tolist() == [False, True, True, True, False]
    np.testing.assert_allclose(eta[inside], -special.logit(targets[inside]), rtol=1e-12)


def test_a_statistic_keeps_its_digits_where_its_logarithms_cancel():
    density = a * sp.exp(-y) / (1 + sp.exp(-y)) ** (a + 1)
    positive = sp.Interval.open(0, sp.oo)
    skewed = derivations.derive(density, y, support=sp.S.Reals, params={a: positive})
    responses = np.array([-5.0, 0.3, 30.0, 800.0])
    statistic = resolve(skewed, {"a": "log"}).statistic(responses)
    np.testing.assert_allclose(statistic, special.log_expit(responses), rtol=1e-14)


def test_the_log_of_a_cosine_keeps_its_digits_near_zero():
    density = sp.cos(a) * sp.exp(a * y) / (2 * sp.cosh(sp.pi * y / 2))
    angles = sp.Interval.open(-sp.pi / 2, sp.pi / 2)
    secant = resolve(derivations.derive(density, y, support=sp.S.Reals, params={a: angles}))
    loss = secant.evaluate(secant.score, np.array([[1e-9]]), np.zeros(1))[0, 0]
    assert loss == pytest.approx(5e-19, rel=1e-12, abs=0)
