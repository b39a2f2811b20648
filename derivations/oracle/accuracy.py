"""How far float64 results are from the oracle's, and where to look.

An error is counted in ulps of |f| + (1 + |η|)·|f′|: what rounding the result, and η itself, would
cost an exact formula.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import mpmath as mp
import numpy as np
import sympy as sp

from derivations.domain import ends, is_discrete
from derivations.errors import DerivationError
from derivations.evaluate import ULP
from derivations.form import SCALE, ExponentialForm
from derivations.oracle.scalar import QUANTITIES, Oracle

# A kernel multiplies a function of η by y, and that function leaves float64 before the product
# does. So a value above OVERFLOW may be infinite, and an error of UNDERFLOW is one ulp.
UNDERFLOW, OVERFLOW = 1e-300, 1e300
# The check of a user's family when it is compiled.
QUICK_REACH, QUICK_TOLERANCE, QUICK_POINTS = 30.0, 1e-10, 24
# With two predictors, whose exponentials multiply, the same span is shared between them.
QUICK_PAIR_REACH = QUICK_REACH / 2
# Where T(y) is exponential in y, only these responses keep it a float.
MODERATE_RESPONSES = sp.Interval(-30, 30)

# Computed quantities by name, given η and y of one length.
Evaluate = Callable[[np.ndarray, np.ndarray], Mapping[str, np.ndarray]]


@dataclass(frozen=True)
class Error:
    """One computed value against the exact one."""

    ulps: float
    eta: Any
    y: Any
    computed: float
    exact: float

    def __str__(self) -> str:
        return f"{self.computed!r} instead of {self.exact!r} at eta = {self.eta!r}, y = {self.y!r}"


def oracle_of(
    form: ExponentialForm,
    parameter: sp.Expr,
    constants: Mapping[str, float],
    eta_range: tuple[float, float],
    loss: sp.Expr,
) -> Oracle:
    """The oracle for a family's kernels, which work at unit dispersion."""
    entry = form.distribution
    numbers = {symbol: constants[symbol.name] for symbol in entry.constants}
    if entry.dispersion is not None:
        numbers[entry.dispersion] = sp.S(form.dispersion_of_scale).subs({SCALE: 1, **numbers})
    if form.sufficient_statistic.has(sp.exp, sp.cosh, sp.sinh):
        entry = replace(entry, support=entry.support & MODERATE_RESPONSES)
    return Oracle(entry, parameter, numbers, eta_range, loss)


def ulps(computed: float, exact: Any, sensitivity: Any) -> float:
    """The error on the scale |exact| + sensitivity."""
    if abs(exact) > OVERFLOW and computed == math.inf * mp.sign(exact):
        return 0.0
    if not math.isfinite(computed):
        return math.inf
    return float(abs(computed - exact) / (ULP * (abs(exact) + abs(sensitivity)) + UNDERFLOW))


def worst(errors: Iterable[tuple[str, Error]]) -> dict[str, Error]:
    """The largest error under each name, in the order that the names first come."""
    largest: dict[str, Error] = {}
    for name, error in errors:
        if name not in largest or error.ulps > largest[name].ulps:
            largest[name] = error
    return largest


def worst_errors(
    oracle: Oracle, evaluate: Evaluate, etas: Sequence[float], ys: Sequence[float]
) -> dict[str, Error]:
    """The worst error of each quantity that `evaluate` returns, over every η with every y."""
    flat = evaluate(
        np.tile(np.array(etas, float), len(ys)), np.repeat(np.array(ys, float), len(etas))
    )
    computed = {name: values.reshape(len(ys), len(etas)) for name, values in flat.items()}
    # Both are (quantities, responses, etas).
    exact, slopes = np.stack([oracle.at(eta, ys, "deviance" in flat) for eta in etas], axis=-1)
    sensitivity = abs(slopes) * (1 + np.abs(etas))
    errors = []
    for j, y in enumerate(ys):
        for i, eta in enumerate(etas):
            # A fit steps back from an overflowed loss, and reads nothing else there.
            for name in ["loss"] if abs(exact[0, j, i]) > OVERFLOW else computed:
                row, value = QUANTITIES.index(name), float(computed[name][j, i])
                if not mp.isnan(wanted := exact[row, j, i]):
                    rejected = name == "loss" and math.isnan(value) and wanted > OVERFLOW
                    size = 0.0 if rejected else ulps(value, wanted, sensitivity[row, j, i])
                    errors.append((name, Error(size, float(eta), y, value, float(wanted))))
    return worst(errors)


def sample_etas(
    eta_range: tuple[float, float], reach: float, count: int, generator: np.random.Generator
) -> np.ndarray:
    """Valid predictors within `reach` of zero, or of the range's end, at every scale."""
    low, high = eta_range
    distances = np.concatenate(
        [
            generator.uniform(0, reach, count // 4),
            generator.uniform(0, min(8.0, high - low), count // 4),
            np.exp(generator.uniform(math.log(0.05), math.log(reach), count // 4)),
            10 ** generator.uniform(-12, -1, count - 3 * (count // 4) - 1),
            [reach],
        ]
    )
    origins = [end for end in eta_range if math.isfinite(end)] + [0.0] * (low < 0 < high)
    candidates = np.add.outer(origins, np.r_[distances, -distances]).ravel()
    valid = candidates[(low < candidates) & (candidates < high)]
    return generator.permutation(valid)[:count]


def sample_responses(support: sp.Set, generator: np.random.Generator) -> list[float]:
    """Responses at the ends of the support, close to them, and up to a million away."""
    if isinstance(support, sp.FiniteSet):
        return [float(y) for y in support]
    low, high = map(float, ends(support))
    distances = np.array([0.0, *(10 ** generator.uniform([-4, -1, 0.3, 3], [-2, 0, 1.5, 6]))])
    if is_discrete(support):
        distances = np.ceil(distances) * abs(int(getattr(support, "step", 1)))
    origins = [end for end in (low, high) if math.isfinite(end)] or [0.0]
    candidates = np.unique(np.add.outer(origins, np.r_[distances, -distances])).tolist()
    return [y for y in candidates if support.contains(sp.Rational(y)) == sp.true]


def quick_check(oracle: Oracle, evaluate: Evaluate, name: str) -> None:
    """Raise `DerivationError`, saying where, unless a family's kernels are right for |η| ≤ 30."""
    generator = np.random.default_rng(0)
    etas = sample_etas(oracle.eta_range, QUICK_REACH, QUICK_POINTS, generator).tolist()
    ys = sample_responses(oracle.support, generator)
    require_accurate(worst_errors(oracle, evaluate, etas, ys), name)


def require_accurate(errors: Mapping[str, Error], name: str) -> None:
    """Raise `DerivationError` for the first error that is too large for a user's family."""
    for quantity, error in errors.items():
        if not error.ulps * ULP <= QUICK_TOLERANCE:
            raise DerivationError(
                f"the compiled {quantity} of {name} is not accurate: it gives {error}. Write the "
                "density in another parameter, or choose another link"
            )
