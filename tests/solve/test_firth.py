import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import glmkit


def test_a_saturated_table_gains_half_a_count_in_each_cell():
    fit = glmkit.fit([0, 1], [0, 7], trials=[10, 7], family="binomial", firth=True)
    assert_allclose(fit.fitted, [0.5 / 11, 7.5 / 8])
    fit = glmkit.fit([0, 0, 1, 1], [0, 0, 3, 4], family="poisson", firth=True)
    assert_allclose(fit.fitted, [0.25, 0.25, 3.75, 3.75])


@pytest.mark.parametrize(
    ("link", "law"),
    [("logit", stats.logistic), ("probit", stats.norm), ("cloglog", stats.gumbel_l)],
)
def test_separated_data_gets_the_maximum_of_the_penalised_likelihood(link, law):
    x = np.linspace(-1, 1, 12)
    X, y = np.c_[np.ones(12), x], x > 0.2

    def loss(coef):
        eta = X @ coef
        weights = np.exp(2 * law.logpdf(eta) - law.logcdf(eta) - law.logsf(eta))
        loglik = np.where(y, law.logcdf(eta), law.logsf(eta)).sum()
        return -loglik - np.linalg.slogdet(X.T * weights @ X)[1] / 2

    best = optimize.minimize(
        loss, [0, 1], method="Nelder-Mead", options={"xatol": 1e-9, "fatol": 1e-14}
    )
    assert_allclose(
        glmkit.fit(x * 1e6, y, family="bernoulli", link=link, firth=True).coef * [1, 1e6],
        best.x,
        rtol=1e-6,
    )


def test_many_rows_satisfy_the_modified_score_equations():
    random = np.random.default_rng(0)
    X = np.c_[np.ones(100_000), random.normal(size=100_000), np.arange(100_000) < 5]
    y = (random.random(100_000) < special.expit(X[:, 1])) & (X[:, 2] == 0)
    mean = glmkit.fit(X[:, 1:], y, family="bernoulli", firth=True).fitted
    hat = (np.linalg.qr(X * np.sqrt(mean * (1 - mean))[:, None])[0] ** 2).sum(axis=1)
    assert_allclose(X.T @ (y - mean + hat * (0.5 - mean)), 0, atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [{"family": "gamma"}, {"family": "multinomial"}, {"family": "bernoulli", "link": "log"}],
)
def test_other_models_are_refused(options):
    with pytest.raises(glmkit.InputError, match="firth=True"):
        glmkit.fit([1, 2, 3], [1, 1, 2], firth=True, **options)
