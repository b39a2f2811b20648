"""Densities with two parameters, and densities that SymPy finds awkward."""

from dataclasses import replace

import pytest
import sympy as sp

from derivations import DerivationError, NotExponentialFamily, Phi, builtin, derivation, derive
from derivations.catalog import POSITIVE, UNIT, y
from derivations.links import LINKS
from derivations.pairs import vector_steps

a, b = sp.symbols("a b")


@pytest.mark.parametrize(
    ("name", "statistics"),
    [
        ("gaussian", (y, y**2)),
        ("gamma", (y, sp.log(y))),
        ("inverse_gaussian", (y, 1 / y)),
        ("beta", (sp.log(y), sp.log(1 - y))),
    ],
)
def test_the_moments_are_the_derivatives_of_the_log_partition(name, statistics):
    family = builtin(name, second=True)
    assert family.sufficient_statistic == statistics
    at = dict(zip(family.distribution.params, (0.3, 1.7), strict=True))
    eta = {e: value.subs(at) for e, value in zip(family.eta, family.natural_parameter, strict=True)}
    gradient = sp.Matrix([family.log_partition]).jacobian(family.eta).T
    assert (gradient - sp.Matrix(family.mean)).subs(eta).norm() < 1e-12
    assert (gradient.jacobian(family.eta) - sp.Matrix(family.variance)).subs(eta).norm() < 1e-12


def test_a_wrong_log_partition_is_caught():
    form = builtin("gaussian", second=True).form
    wrong = replace(form, log_partition=form.log_partition + form.parameters[0] / 10**12)
    with pytest.raises(DerivationError, match="step failed"):
        list(vector_steps(wrong, [LINKS["identity"], LINKS["log"]]))


def test_the_negative_binomials_page_says_when_it_is_an_exponential_family():
    assert "exponential family only for fixed θ" in " ".join(
        builtin("negative_binomial").text().split()
    )


@pytest.mark.parametrize(
    ("density", "error", "message"),
    [
        (
            a / b * (y / b) ** (a - 1) * sp.exp(-((y / b) ** a)),
            NotExponentialFamily,
            "two products",
        ),
        (a * b * sp.exp(-a * b * y), DerivationError, "only one function of a, b"),
        (b * y ** (a - 1) * sp.exp(-b * y), DerivationError, "not normalised"),
        (a * sp.exp(-a * y), DerivationError, "does not depend on b"),
    ],
)
def test_an_unsuitable_density_is_refused(density, error, message):
    with pytest.raises(error, match=message):
        derive(density, y, support=POSITIVE, params={a: POSITIVE, b: POSITIVE})


@pytest.mark.parametrize(
    ("density", "support", "values", "mean"),
    [
        (sp.exp(a * y) / (2 * sp.cosh(a)), sp.FiniteSet(-1, 1), sp.S.Reals, 0.46211715726),
        (
            sp.exp(-((y - a) ** 2) / 2) / sp.sqrt(2 * sp.pi) / Phi(a),
            POSITIVE,
            sp.S.Reals,
            1.00916043384,
        ),
        (
            sp.binomial(5, y) * a**y * (1 - a) ** (5 - y) / (1 - (1 - a) ** 5),
            sp.Range(1, 6),
            UNIT,
            80 / 31,
        ),
    ],
    ids=["coin", "truncated normal", "truncated binomial"],
)
def test_an_awkward_density_has_the_right_mean(density, support, values, mean):
    family = derive(density, y, support=support, params={a: values})
    assert float(family.form.mean.subs(a, sp.S.Half)) == pytest.approx(mean)


def test_an_unexpected_failure_inside_sympy_names_its_cause(monkeypatch):
    monkeypatch.setattr(derivation, "exponential_form", lambda _: {}["ComplexInfinity"])
    with pytest.raises(DerivationError, match="KeyError: 'ComplexInfinity'"):
        derive(a * sp.exp(-a * y), y, support=POSITIVE, params={a: POSITIVE})
