"""The built-in derivations reach the textbook's results, and wrong steps are caught."""

from dataclasses import replace

import pytest
import sympy as sp

from derivations import DerivationError, builtin, multinomial
from derivations.catalog import CATALOG, K, lam, mu, phi, power, theta, y
from derivations.exponential import exponential_steps
from derivations.likelihood import regression_steps


@pytest.mark.parametrize("name", ["bernoulli", "multinomial"])
def test_every_step_is_proved(name):
    assert {step.status for step in builtin(name).steps} == {"proved"}


def test_bernoulli_gives_the_sigmoid():
    family = builtin("bernoulli")
    assert family.mean == 1 / (1 + sp.exp(-family.eta))
    assert family.log_partition == sp.log(1 + sp.exp(family.eta))


def test_multinomial_moments_are_derivatives_at_four_classes():
    family = builtin("multinomial")
    eta, at = family.eta, {K: 4, multinomial.i: 1, multinomial.m: 2}
    partition = family.log_partition.subs(at).doit()
    assert partition == sp.log(1 + sum(sp.exp(eta[k]) for k in (1, 2, 3)))
    assert sp.cancel(partition.diff(eta[1]) - family.mean.subs(at).doit()) == 0
    assert sp.cancel(partition.diff(eta[1], eta[2]) - family.variance.subs(at).doit()) == 0


@pytest.mark.parametrize(
    ("name", "variance"),
    [
        ("gaussian", 1),
        ("poisson", lam),
        ("gamma", mu**2),
        ("inverse_gaussian", mu**3),
        ("negative_binomial", mu + mu**2 / theta),
        ("tweedie", mu**power),
    ],
)
def test_variance_functions(name, variance):
    assert sp.simplify(builtin(name).form.variance - variance) == 0


def test_deviances():
    assert builtin("gaussian").deviance.equals((y - mu) ** 2)
    assert builtin("poisson").deviance.equals(2 * (y * sp.log(y / lam) - y + lam))


@pytest.mark.parametrize(
    "part", ["natural_parameter", "log_partition", "log_base_measure", "mean", "variance"]
)
def test_a_wrong_part_is_caught(part):
    form = builtin("bernoulli").form
    wrong = replace(form, **{part: getattr(form, part) + phi / 10**12})
    with pytest.raises(DerivationError, match="step failed"):
        [*exponential_steps(wrong), *regression_steps(wrong, None)]


def test_a_softmax_with_the_wrong_upper_limit_is_caught():
    class Wrong(multinomial.Softmax):
        @property
        def symmetric(self):
            own = sp.exp(multinomial.eta[multinomial.i])
            return own / self.over(own)

    with pytest.raises(DerivationError, match="step failed"):
        list(multinomial.multinomial_steps(Wrong(CATALOG["multinomial"])))


def test_unknown_names_list_the_choices():
    with pytest.raises(DerivationError, match="poisson"):
        builtin("poison")
    with pytest.raises(DerivationError, match="sqrt"):
        builtin("poisson", "probit")
