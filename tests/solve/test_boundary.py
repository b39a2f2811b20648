import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from scipy.optimize import nnls
from sklearn.metrics import mean_tweedie_deviance

import glmkit


def on_boundary(*arguments, **options):
    with pytest.warns(glmkit.BoundaryWarning) as caught:
        fit = glmkit.fit(*arguments, **options)
    assert (fit.status, len(caught)) == ("boundary", 1)
    return fit


@pytest.mark.parametrize(
    ("family", "link", "edge"),
    [
        ("bernoulli", "log", 1),
        ("bernoulli", "identity", 0),
        ("poisson", "identity", 0),
        ("poisson", "sqrt", 0),
    ],
)
def test_a_group_on_the_edge_is_fitted_exactly(family, link, edge):
    fit = on_boundary(
        [0, 0, 0, 0, 1, 1, 1], [0, 1, 1, 1, edge, edge, edge], family=family, link=link
    )
    assert_allclose(fit.predict([0, 1]), [0.75, edge], atol=1e-9)


@pytest.mark.parametrize(("power", "link"), [(1.01, "sqrt"), (1.5, "identity")])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.filterwarnings("ignore::glmkit.BoundaryWarning")
def test_a_tweedie_fit_near_the_edge_is_no_worse_than_a_direct_search(power, link, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(15, 2))
    y = random.poisson(np.exp(X @ [1.5, -1]))
    fit = glmkit.fit(X, y, family=glmkit.family("tweedie", power=power), link=link)

    def deviance(coef):
        eta = coef[0] + X @ coef[1:]
        mean = eta**2 if link == "sqrt" else eta
        return len(y) * mean_tweedie_deviance(y, mean, power=power) if eta.min() > 0 else np.inf

    found = optimize.minimize(deviance, fit.coef + np.array([0.01, 0, 0]), method="Nelder-Mead")
    assert fit.deviance <= found.fun * (1 + 1e-6)


def test_a_line_through_the_origin_has_an_intercept_of_zero():
    x, y = np.arange(6.0), np.array([0, 0, 1, 3, 6, 9])
    assert_allclose(
        on_boundary(x, y, family="poisson", link="identity").coef, [0, y.sum() / x.sum()]
    )


@pytest.mark.parametrize(("rows", "seed"), [(80, 0), (80, 1), (80, 2), (200_000, 3)])
def test_the_optimum_meets_the_conditions_for_a_constrained_maximum(rows, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3))
    y = random.random(rows) < np.exp(np.minimum(X @ [1, 0.5, 0] - 0.5, 0))
    fit = on_boundary(X, y, family="bernoulli", link="log")
    design, mean = np.c_[np.ones(rows), X], fit.fitted
    gradient = design.T @ np.where(y, 1.0, -mean / np.where(y, 1, 1 - mean))
    assert mean.max() <= 1
    # The gradient pushes only against the rows that are on the edge.
    assert nnls(design[mean > 1 - 1e-8].T, gradient)[1] < 1e-6 * np.sqrt(rows)


def test_separation_beside_a_boundary():
    X, y = np.eye(3)[[0, 0, 1, 1, 2, 2]][:, 1:], [0, 1, 1, 1, 0, 0]
    with pytest.warns(glmkit.SeparationWarning):
        fit = glmkit.fit(X, y, family="bernoulli", link="log")
    assert_allclose(fit.coef, [np.log(0.5), np.log(2), -np.inf])


@pytest.mark.parametrize("alpha", [0.0, 1e-3])
def test_an_optimum_at_an_infinite_mean_is_named(alpha):
    # Weighted least squares on 1/y, which this fit is, would make the first η negative.
    x, y = [0, 1, 2, 3, 9], [1, 2, 5, 50, 0.1]
    with pytest.raises(glmkit.ConvergenceError, match="makes the mean infinite"):
        glmkit.fit(x, y, family="inverse_gaussian", link="inverse", alpha=alpha)
