import numpy as np
import pytest
from reference import MODELS, RARE_LEVEL, ROWS, R, assert_close, data, fit, housing
from scipy import stats

import glmkit

WITH_A_DISTRIBUTION = [name for name in MODELS if name != "quasi"]
DRAWS = 2000


@pytest.mark.parametrize("name", MODELS)
def test_residuals_and_influence_match_r(name):
    result = fit(name)
    for kind, expected in R[name]["residuals"].items():
        assert_close(result.residuals(kind)[:ROWS], expected)
    assert_close(result.leverage()[:ROWS], R[name]["leverage"])
    assert_close(result.cooks_distance()[:ROWS], R[name]["cooks"])


@pytest.mark.parametrize("name", WITH_A_DISTRIBUTION)
def test_quantile_residuals_lie_within_the_jump_that_r_gives(name):
    low, high = (np.array(R[name]["quantile"][end], float) for end in ("low", "high"))
    residuals = fit(name).residuals("quantile")[:ROWS]
    assert_close(residuals, np.fmin(np.fmax(residuals, low), high))


def test_quantile_residuals_of_rates_are_normal():
    random = np.random.default_rng(0)
    x, years = random.normal(size=5000), random.uniform(0.2, 5, 5000)
    rate = random.poisson(years * np.exp(x / 2)) / years
    result = glmkit.fit(x, rate, family="poisson", weights=years)
    assert stats.kstest(result.residuals("quantile"), "norm").pvalue > 0.01


@pytest.mark.parametrize("name", WITH_A_DISTRIBUTION)
def test_simulations_have_the_mean_and_variance_that_r_fitted(name):
    result, residuals = fit(name), R[name]["residuals"]
    draws = result.simulate(DRAWS, seed=0).to_numpy()[:ROWS] / (20 if name == "trials" else 1)
    mean = np.array(R[name]["predict"]["response"])[:, :1]
    sd = np.divide(residuals["response"], residuals["pearson"])[:, None] * result.dispersion**0.5
    scores = (draws - mean) / sd
    assert abs(scores.mean()) < 4 / scores.size**0.5
    assert abs(np.mean(scores**2) - 1) < 4 * np.std(scores**2) / scores.size**0.5


@pytest.mark.parametrize("family", ["inverse_gaussian", "exponential", "geometric", "poisson"])
def test_a_weight_divides_the_simulated_variance(family):
    result = glmkit.fit("y ~ 1", {"y": [1, 2, 6]}, family=family, weights=[4, 4, 4])
    draws = result.simulate(10 * DRAWS, seed=0).to_numpy()
    variance = (result.residuals("response") / result.residuals("pearson"))[0] ** 2
    assert_close([draws.mean(), draws.var()], [3, variance * result.dispersion], 0.05)


def test_classes_are_simulated_as_labels():
    result = housing()
    draws = result.simulate(DRAWS, seed=0)
    assert draws.equals(result.simulate(DRAWS, seed=0))
    assert_close([(draws == k).mean(axis=None) for k in result.classes], result.fitted.mean(), 0.02)


def test_a_weighted_label_is_still_one_draw():
    result = glmkit.fit("Cont ~ 1", data("housing"), family="binomial", weights="Freq")
    assert_close((result.simulate(DRAWS, seed=0) == "Low").mean(axis=None), result.fitted[0], 0.02)


def test_a_family_that_scipy_lacks_is_refused_by_name():
    result = fit("quasi")
    for ask in (result.simulate, lambda: result.residuals("quantile")):
        with pytest.raises(glmkit.InputError, match="quasipoisson"):
            ask()


def test_rows_with_frequencies_are_diagnosed_as_one_copy():
    frame = data("quine").assign(copies=lambda d: d.index % 3)
    counted = fit("quasi", frame, frequency="copies")
    repeated = fit("quasi", frame.loc[frame.index.repeat(frame.copies)])
    for method in ("residuals", "leverage", "cooks_distance"):
        expected = getattr(repeated, method)().groupby(level=0).first()
        assert_close(getattr(counted, method)(), expected.reindex(frame.index, fill_value=0))


@pytest.mark.filterwarnings("ignore::glmkit.GlmkitWarning")
@pytest.mark.parametrize(
    ("formula", "family", "link", "status"),
    [
        (RARE_LEVEL, "bernoulli", "logit", "separated"),
        (RARE_LEVEL, "poisson", "log", "separated"),
        (RARE_LEVEL, "poisson", "identity", "boundary"),
        ("I(1 - low) ~ lwt + C(ptl)", "binomial", "log", "boundary"),
    ],
)
def test_rows_at_a_limit_have_finite_diagnostics(formula, family, link, status):
    result = glmkit.fit(formula, data("birthwt"), family=family, link=link)
    assert result.status == status
    assert_close((result.residuals() ** 2).sum(), result.deviance)
    for values in (result.residuals("pearson"), result.residuals("quantile"), result.leverage()):
        assert np.isfinite(values).all()
    assert np.isfinite(result.simulate(seed=0)).all(axis=None)


@pytest.mark.parametrize("alpha", [0, 0.05])
@pytest.mark.parametrize(
    ("family", "link", "variance"),
    [
        ("gaussian", "identity", lambda mean: 1.0),
        ("gaussian", "inverse", lambda mean: 1.0),
        ("gamma", "inverse", lambda mean: mean**2),
        ("inverse_gaussian", "inverse_squared", lambda mean: mean**3),
        ("poisson", "sqrt", lambda mean: mean),
        ("bernoulli", "cloglog", lambda mean: mean * (1 - mean)),
    ],
)
def test_residuals_follow_from_the_means_whichever_way_the_link_runs(family, link, variance, alpha):
    random = np.random.default_rng(0)
    rows = {"x": 1e3 + random.random(300), "g": np.arange(300) % 4, "w": np.arange(300) % 3}
    y = 1.0 * (random.random(300) < 0.4) if family == "bernoulli" else random.gamma(9, 0.2, 300)
    rows |= {"y": y, "shift": random.random(300) / 50}
    options = {"family": family, "link": link, "weights": "w", "alpha": alpha}
    result = glmkit.fit("y ~ x + C(g) + offset(shift)", rows, **options)
    mean, deviance = result.fitted, result.residuals()
    assert_close(result.residuals("pearson"), (y - mean) * np.sqrt(rows["w"] / variance(mean)))
    assert_close(np.square(deviance).sum(), result.deviance)
    assert np.array_equal(np.sign(deviance), np.sign((y - mean) * rows["w"]))
