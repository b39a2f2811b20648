"""The penalty's derivatives and proximal steps, which are typed in, against SymPy's."""

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose

from glmkit.kernels import descent
from glmkit.solve.penalised.hessians import Formed
from glmkit.solve.penalised.inner import ProximalMetric
from glmkit.solve.penalised.penalty import Penalty

Z = sp.symbols("z:5", real=True)
RIDGE, LASSO = np.array([0, 0.3, 0.2, 0.3, 0.3]), np.array([0, 0.8, 0.5, 0.8, 0.8])
FREE = np.full(5, np.inf)
GROUPS = pytest.mark.parametrize("group", [None, np.array([0, 1, 2, 1, 1])], ids=["lasso", "group"])
SEEDS = pytest.mark.parametrize("seed", range(6))


def members(group):
    labels = np.arange(5) if group is None else group
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]


def symbolic(group):
    norms = (LASSO[own[0]] * sp.sqrt(sum(Z[j] ** 2 for j in own)) for own in members(group))
    return sum(ridge * z**2 / 2 for ridge, z in zip(RIDGE, Z, strict=True)) + sum(norms)


def at(expression, z):
    return np.array(sp.Matrix(expression).subs(dict(zip(Z, z, strict=True))), float).squeeze()


def model(seed):
    """A Hessian, a point, and the slope there."""
    random = np.random.default_rng(seed)
    root = random.normal(size=(8, 5))
    return root.T @ root / 8, *random.normal(size=(2, 5))


def assert_stationary(penalty, z, slope):
    """No direction descends: by the gradient where there is one, and else by one-sided limits."""
    t, whole = sp.Symbol("t", positive=True), symbolic(penalty.group)
    for own in members(penalty.group):
        if z[own].any():
            push = -slope[own] - at([whole.diff(Z[j]) for j in own], z)
            blocked = np.where(push > 0, z[own] == penalty.upper[own], z[own] == penalty.lower[own])
            assert_allclose(push[~blocked], 0, atol=1e-6)
        else:
            ray = [-slope[j] * t if j in own else 0 for j in range(5)]
            rate = whole.subs(dict(zip(Z, ray, strict=True))).diff(t).subs(t, 0)
            assert rate >= slope[own] @ slope[own]


def bounded(group):
    lower, upper = -FREE, FREE.copy()
    lower[[0, 2]], upper[[0, 2]] = -0.4, 0.6
    return Penalty(RIDGE, LASSO, lower, upper, group)


@GROUPS
def test_a_tiny_change_keeps_its_digits(group):
    _, z, step = model(0)
    penalty, exact = Penalty(RIDGE, LASSO, -FREE, FREE, group), symbolic(group)
    assert_allclose(penalty.value(z), at([exact], z), 1e-14)
    gradient = at([exact.diff(symbol) for symbol in Z], z)
    assert_allclose(penalty.change(z, 1e-13 * step), 1e-13 * step @ gradient, 1e-11)


@GROUPS
@SEEDS
def test_both_newton_steps_use_the_exact_derivatives(group, seed, monkeypatch):
    (hessian, z, slope), exact = model(seed), symbolic(group)
    penalty = Penalty(RIDGE, LASSO, -FREE, FREE, group)
    gradient, bend = at([exact.diff(symbol) for symbol in Z], z), at(sp.hessian(exact, Z), z)
    expected = -np.linalg.solve(hessian + bend, slope + gradient)
    assert_allclose(ProximalMetric(Formed(hessian), penalty)._newton_move(z, slope), expected, 1e-9)
    work = np.empty((5 + descent.WORK_ROWS, 5))
    monkeypatch.setattr(descent, "dot", descent.dot.py_func)
    descent._solve_support.py_func(hessian, z, slope, penalty.shape, work, np.empty(5, np.intp))
    assert_allclose(work[0], expected, 1e-9)


@GROUPS
@SEEDS
def test_a_proximal_step_is_stationary(group, seed):
    (_, z, slope), penalty = model(seed), bounded(group)
    moved = penalty.proximal(z / 3, slope, np.full(5, 1.7))
    assert_stationary(penalty, moved, slope + 1.7 * (moved - z / 3))


@GROUPS
@SEEDS
def test_descent_and_the_compiled_solve_end_where_the_model_is_stationary(group, seed):
    (hessian, _, gradient), penalty = model(seed), bounded(group)
    z, slope = np.zeros(5), gradient.copy()
    descent.descend(hessian, z, slope, penalty.shape, np.empty(5), 5000, 0.0, 0.0)
    assert_stationary(penalty, z, gradient + hessian @ z)
    settled = np.zeros(5)
    for _ in range(3):  # A group's norm is not quadratic, so each call only gains digits.
        assert Formed(hessian).settle(settled, gradient + hessian @ settled, penalty)
    assert_stationary(penalty, settled, gradient + hessian @ settled)
