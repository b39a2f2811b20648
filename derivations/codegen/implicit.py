"""A function that has no closed form, defined as the root of an equation.

SymPy can differentiate it and mpmath can evaluate it, which is all that a polynomial fit needs.
"""

import functools
from collections.abc import Callable
from typing import Any

import mpmath as mp
import sympy as sp

from derivations.domain import onto
from derivations.evaluate import numeric

# A root is sought from e⁻²⁵⁶ to e²⁵⁶ away from the ends of its range.
STRIDES = tuple(2.0**k for k in range(-4, 8))
# The secant method takes over from bisection within this distance, on that logarithmic scale.
BRACKET = 2.0**-8
MOST_STEPS = 16
# The first step from a root that is already known to fewer digits.
REFINEMENT = 2.0**-48
# A search starts from the last root, unless that was so far out that the function may cancel there.
WARM_START = 16


def root(function: sp.Expr, x: sp.Symbol, values: sp.Set, target: sp.Expr, eta: sp.Symbol) -> Any:
    """The x in `values` at which the monotone function(x) equals target(η), as a function of η.

    >>> x, eta = sp.symbols("x eta", positive=True)
    >>> found = root(x + sp.log(x), x, sp.Interval.open(0, sp.oo), eta, eta)
    >>> round(float(found.func._imp_(mp.mpf(1))), 12), found.diff(eta)
    (1.0, 1/(1 + 1/solution(eta)))
    """
    slope = target.diff(eta) / function.diff(x)
    value, wanted = numeric(function.replace(sp.log, _log_abs), (x,)), numeric(target, (eta,))
    place = numeric(onto(values, sp.exp(x)), (x,))
    rising = 1 if value(place(mp.mpf(0.75))) > value(place(mp.mpf(-0.25))) else -1
    roots: dict[Any, Any] = {}
    latest = [mp.mpf(0)]  # Roots are asked for in runs of neighbours.

    @functools.cache
    def solve(at: Any, precision: int) -> Any:
        goal = wanted(at)

        def excess(u: Any) -> Any:
            try:
                return rising * (value(place(u)) - goal)
            except ZeroDivisionError:  # A stride has overshot what this precision can resolve.
                return mp.nan

        if at in roots:  # From a lower precision.
            found = _secant(excess, roots[at], roots[at] + REFINEMENT)
        else:
            found = roots[at] = _search(excess, latest[0])
        latest[0] = found if abs(found) < WARM_START else mp.mpf(0)
        return place(found)

    def fdiff(self: Any, argindex: int = 1) -> sp.Expr:
        return slope.xreplace({x: self, eta: self.args[0]})

    members = {"fdiff": fdiff, "_imp_": staticmethod(lambda at: solve(at, mp.mp.prec))}
    return type(sp.Function)("solution", (sp.Function,), members | {"is_real": True})(eta)


def _log_abs(x: sp.Expr) -> sp.Expr:
    return sp.log(sp.Abs(x, evaluate=False), evaluate=False)


def _search(function: Callable[[Any], Any], start: Any) -> Any:
    """The root of an increasing function of the real line."""
    near = start + mp.mpf(2) ** -40  # Off any removable singularity at zero.
    side = -1 if function(near) > 0 else 1
    for stride in STRIDES:
        far = near + side * stride
        if not side * function(far) < 0:
            while abs(far - near) > BRACKET:
                middle = (near + far) / 2
                near, far = (middle, far) if side * function(middle) < 0 else (near, middle)
            return _secant(function, near, far)
        near = far
    raise OverflowError("no root within reach")


def _secant(function: Callable[[Any], Any], a: Any, b: Any) -> Any:
    at_a, at_b = function(a), function(b)
    for _ in range(MOST_STEPS):
        if at_a == at_b or abs(b - a) < mp.eps**0.7:  # The last step has gained the other digits.
            break
        a, at_a, b = b, at_b, b - at_b * (b - a) / (at_b - at_a)
        at_b = function(b)
    return b
