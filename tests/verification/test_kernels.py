"""Compiled kernels against the densities in mpmath, and proof that the comparison can fail."""

import dataclasses
import functools
import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from derivations.catalog import CATALOG
from derivations.codegen.family import pair_and_links
from derivations.codegen.predictor import predictor
from derivations.codegen.shipped import CONSTANT_VALUES
from derivations.codegen.subject import Subject
from derivations.links import ETA, LINKS
from derivations.oracle import accuracy
from derivations.oracle.scalar import Oracle
from glmkit import families
from glmkit.kernels import jit
from glmkit.kernels.elementary import exp, log, log1p
from glmkit.kernels.kernel import kernel
from glmkit.verification import assembled, classes, scalar, several, verify
from glmkit.verification.suite import LIMIT_ULPS

ETAS = st.floats(-700, 700).filter(lambda eta: eta == 0 or abs(eta) > 1e-30)
COUNTS = st.integers(0, 10**6).map(float)


def misses(family, link, **options):
    return [miss for row in verify(family, link, seed=0, **options) for miss in row.misses]


@pytest.mark.parametrize("name", CATALOG)
def test_each_family_passes_under_its_default_link(name):
    assert misses(name, next(iter(CATALOG[name].links), None), points=8) == []


@pytest.mark.parametrize(
    ("name", "link"),
    [
        ("bernoulli", "probit"),
        ("binomial", "cloglog"),
        ("quasibinomial", "cauchit"),
        ("binomial", "log"),
        ("gaussian", "inverse"),
        ("poisson", "identity"),
        ("gamma", "inverse"),
        ("inverse_gaussian", "inverse_squared"),
        ("geometric", "sqrt"),
    ],
)
def test_each_other_link_passes(name, link):
    assert misses(name, link, points=8) == []


@pytest.mark.parametrize("link", ["probit", "cloglog"])
def test_ordered_classes_pass_under_each_other_link(link):
    assert misses("ordinal", link, points=8) == []


@pytest.mark.parametrize("link", ["probit", "cloglog"])
def test_a_class_just_too_wide_for_gauss_rule_is_accurate_on_the_way_to_each_tail(link):
    family = families.resolve("ordinal", link)
    for low in np.linspace(-4.4, 3.9, 24).tolist():
        errors = several.ordered_row(family, LINKS[link].inverse, [0.0, low, low + 0.501], 1)
        assert errors["observed"].ulps <= LIMIT_ULPS


def test_a_pair_with_the_wrong_information_is_caught():
    pair, links = pair_and_links(CATALOG["gamma"], None, {})
    family = families.resolve("gamma", second=True)
    wrong = dataclasses.replace(family, expected=family.observed)
    errors = several.pair_errors(wrong, pair.oracle(links), 5.0, 2, np.random.default_rng(0))
    assert [name for name, error in errors.items() if error.ulps > LIMIT_ULPS] == ["expected"]


@pytest.mark.parametrize("link", ["logit", "cauchit"])
def test_the_betas_mixed_curvature_is_accurate_where_it_vanishes_with_the_precision(link):
    """At y = ½ it is of order φ², though Stirling's formula splits it into terms of φ·log φ."""
    pair, links = pair_and_links(CATALOG["beta"], link, {})
    evaluate = functools.partial(several.computed, families.resolve("beta", link))
    etas = itertools.product([-1e-3, 0.8], [-60.0, -4.0, -1e-3, 1e-3])
    errors = pair.oracle(links).errors(evaluate, etas, [0.5, 0.49999, 0.52])
    assert errors["observed"].ulps <= LIMIT_ULPS


def test_a_mean_link_is_composed_with_the_parameter_of_that_mean():
    subject = Subject(CATALOG["geometric"], {})
    parameter = predictor(subject, "log").written(subject)
    oracle = Oracle(CATALOG["geometric"], parameter, {}, (-math.inf, math.inf))
    mean = oracle.at(2.0, [1.0])[0][accuracy.QUANTITIES.index("mean"), 0]
    assert float(mean) == pytest.approx(math.exp(2), rel=1e-15)


@functools.cache
def case(name, link, **constants):
    family = families.resolve(families.family(name, **constants), link)
    entry = CATALOG[name]
    numbers = {symbol: constants[symbol.name] for symbol in entry.constants}
    numbers |= {entry.dispersion: 1} if entry.dispersion else {}
    loss = Subject(entry, CONSTANT_VALUES).loss(constants)
    return family, Oracle(entry, LINKS[link].inverse, numbers, family.eta_range, loss)


def assert_accurate(family, oracle, eta, y):
    evaluate = functools.partial(scalar.computed, family)
    errors = accuracy.worst_errors(oracle, evaluate, [eta], [y])
    assert {name: e for name, e in errors.items() if not e.ulps <= LIMIT_ULPS} == {}


@settings(max_examples=40, deadline=None)
@given(st.sampled_from(["logit", "probit", "cloglog"]), ETAS, st.sampled_from([0.0, 1.0]))
def test_bernoulli_kernels_are_accurate_anywhere(link, eta, y):
    assert_accurate(*case("bernoulli", link), eta, y)


@settings(max_examples=30, deadline=None)
@given(ETAS, COUNTS)
def test_poisson_kernels_are_accurate_anywhere(eta, y):
    assert_accurate(*case("poisson", "log"), eta, y)


@pytest.mark.parametrize(
    ("name", "link", "constants"),
    [
        ("poisson", "log", {}),
        ("poisson", "sqrt", {}),
        ("gamma", "log", {}),
        ("gamma", "inverse", {}),
        ("tweedie", "log", {"power": 1.03}),
        ("tweedie", "log", {"power": 2.0}),
        ("tweedie", "identity", {"power": 1.0}),
        ("tweedie", "inverse_squared", {"power": 2.03}),
    ],
)
def test_a_loss_is_accurate_where_it_is_zero_at_its_own_minimum(name, link, constants):
    """Uncentred, that is at y = e or 1/e. Centred, it is at 1, with a branch 0.33 away in log μ."""
    family, oracle = case(name, link, **constants)
    for y in np.exp([-1, -0.331, -0.329, -1e-3, 0, 1e-9, 0.1, 0.329, 0.331, 1]).tolist():
        for share in (1e-13, -1e-7, 1e-2):
            assert_accurate(family, oracle, family.start(y * (1 + share)), y)


@settings(max_examples=30, deadline=None)
@given(ETAS, COUNTS, st.floats(-2, 14))
def test_negative_binomial_kernels_are_accurate_at_any_theta(eta, y, magnitude):
    assert_accurate(*case("negative_binomial", "log", theta=10**magnitude), eta, y)


@settings(max_examples=30, deadline=None)
@given(st.integers(2, 50).flatmap(lambda k: st.lists(ETAS, min_size=k, max_size=k)), st.data())
def test_softmax_kernels_are_accurate_for_any_number_of_classes(eta, data):
    family = families.resolve("multinomial").with_classes(len(eta))
    y = data.draw(st.integers(0, len(eta) - 1))
    errors = classes.errors_at(family, CATALOG["multinomial"], np.array(eta), y)
    assert max(error.ulps for error in errors.values()) <= LIMIT_ULPS


@jit.inline
def logistic(eta, y):
    """A sound kernel, for the faults below to be added to."""
    small = exp(-abs(eta))
    tail, body = small / (1 + small), 1 / (1 + small)
    loss = log1p(small) + (1 - y) * max(eta, 0.0) + y * max(-eta, 0.0)
    return loss, (1 - y) * (body if eta > 0 else tail) - y * (tail if eta > 0 else body)


@jit.inline
def cancelling(eta, y):
    return log(1 + exp(eta)) - y * eta, logistic(eta, y)[1]


@jit.inline
def shifted(eta, y):
    loss, gradient = logistic(eta, y)
    return loss + y, gradient


@jit.inline
def slightly_off(eta, y):
    loss, gradient = logistic(eta, y)
    return loss, gradient * (1 + 2e-14)


@jit.inline
def wrong_between_branches(eta, y):
    loss, gradient = logistic(eta, y)
    return loss, -gradient if 11.25 < eta < 11.250001 else gradient


@jit.inline
def noisy_in_a_narrow_band(eta, y):
    loss, gradient = logistic(eta, y)
    bump = 1e9 * exp(-((40 * eta - 133) ** 2))
    return loss, (gradient + bump) - bump


@pytest.mark.parametrize(
    ("score", "caught"),
    [
        (logistic, []),
        (cancelling, ["loss"]),
        (shifted, ["loss"]),
        (slightly_off, ["gradient"]),
        (wrong_between_branches, ["gradient"]),
        (noisy_in_a_narrow_band, ["gradient"]),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_corrupted_kernel_is_caught(score, caught):
    family, oracle = case("bernoulli", "logit")
    corrupted = dataclasses.replace(family, score=kernel(score, 2))
    errors = scalar.errors(corrupted, oracle, 700.0, 8, np.random.default_rng(0))
    assert [name for name, error in errors.items() if error.ulps > LIMIT_ULPS] == caught


def test_a_hessian_assembled_from_the_wrong_curvature_is_caught():
    gamma, y = families.resolve("gamma"), CATALOG["gamma"].y
    loss = ETA + y / LINKS["log"].inverse
    right, wrong = (
        assembled.error(family, loss, [ETA], y, [0.5, 3.0], np.random.default_rng(0))
        for family in (gamma, dataclasses.replace(gamma, observed=gamma.expected))
    )
    assert right.ulps <= LIMIT_ULPS < 1e12 < wrong.ulps
