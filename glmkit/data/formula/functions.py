"""The exact list of functions that a stored formula may call without being trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from formulaic.transforms import TRANSFORMS, stateful_transform

from glmkit.aliases import Floats
from glmkit.data.formula.labels import Labels, Level, as_labels, as_level
from glmkit.data.formula.table import as_column
from glmkit.errors import warn

# A basis is dense, so a slip such as df=10000 would otherwise exhaust memory slowly.
MAX_BASIS = 200
# A share of the range. It lets numerical derivatives step just past the last knot in silence.
_EXTRAPOLATION_SLACK = 1e-3


@dataclass(frozen=True)
class Factor:
    """A categorical value, and how to turn it into columns."""

    labels: Labels
    contrasts: Any = None
    levels: tuple[Level, ...] | None = None  # As listed in the formula.


def categorical(data: Any, contrasts: Any = None, *, levels: Sequence[Any] | None = None) -> Factor:
    """``C(...)``: treat each value as a level."""
    listed = None if levels is None else tuple(as_level(level) for level in levels)
    if listed is not None and len(set(listed)) < len(listed):
        raise ValueError("a level is listed twice")
    return Factor(as_labels(as_column("its argument", data)), contrasts, listed)


def log(x: Any, base: float | None = None) -> Any:
    """The logarithm, natural unless a base is given."""
    return np.log(x) if base is None else np.log(x) / np.log(base)


def _check_size(*sizes: int | None) -> None:
    if any(size is not None and not 0 <= size <= MAX_BASIS for size in sizes):
        raise ValueError(f"df and degree must be between 0 and {MAX_BASIS}")


@stateful_transform
def poly(x: Floats, degree: int = 1, raw: bool = False, _state: Any = None) -> Any:
    """Orthogonal polynomials. Past the number of different values they would be rounding noise."""
    _check_size(degree)
    if not raw and not _state and len(np.unique(x[:1000])) <= degree >= len(np.unique(x)):
        raise ValueError("the degree must be less than the number of different values")
    return TRANSFORMS["poly"](x, degree, raw, _state=_state)


@stateful_transform
def bs(
    x: Floats,
    df: int | None = None,
    knots: Any = None,
    degree: int = 3,
    *,
    _state: Any = None,
    **options: Any,
) -> Any:
    """B-splines. Beyond the boundary knots they continue, with a warning, as in R."""
    _check_size(df, degree)
    settings = {"extrapolation": "extend", **options}
    knots = None if knots is None else np.sort(np.atleast_1d(knots))
    basis = TRANSFORMS["bs"](x, df, knots, degree, _state=_state, **settings)
    low, high = _state["lower_bound"], _state["upper_bound"]
    outside = np.abs(x - (low + high) / 2) > (high - low) * (0.5 + _EXTRAPOLATION_SLACK)
    if outside.any() and "extrapolation" not in options:
        warn(f"bs() is extrapolated to {x[outside][0]:g}, outside its range {low:g} to {high:g}")
    for column in basis.values():
        column[np.isnan(x)] = np.nan
    return basis


@stateful_transform
def ns(x: Floats, df: int = 1, knots: Any = None, _state: Any = None) -> dict[int, Floats]:
    """Natural cubic splines in R's basis: B-splines with no curvature at the boundary knots."""
    from scipy.interpolate import BSpline

    _check_size(df)
    if not _state:
        inner = np.quantile(x, np.arange(1, df) / df) if knots is None else np.atleast_1d(knots)
        _state["knots"] = [float(x.min()), *np.sort(inner).tolist(), float(x.max())]
    low, *inner, high = _state["knots"]
    if not all(low < knot < high for knot in inner):
        raise ValueError(f"the knots {inner} must lie strictly between {low:g} and {high:g}")
    splines = BSpline([*[low] * 4, *inner, *[high] * 4], np.eye(len(inner) + 4)[:, 1:], 3)
    natural = np.linalg.qr(splines([low, high], 2).T, mode="complete").Q[:, 2:]
    inside = np.clip(x, low, high)
    basis = (splines(inside) + (x - inside)[:, None] * splines(inside, 1)) @ natural
    return dict(enumerate(basis.T, start=1))


def _cubic_spline(name: str) -> Any:
    @stateful_transform
    def spline(x: Floats, df: int | None = None, *, _state: Any = None, **options: Any) -> Any:
        _check_size(df)
        return TRANSFORMS[name](x, df, _state=_state, **options)

    return spline


_FORMULAIC = ("I", "center", "scale", "standardize", "Treatment", "Sum", "Helmert", "Diff", "Poly")
_CONTRASTS = ("treatment", "SAS", "sum", "helmert", "diff", "poly", "custom")
_BARE_NUMPY = (
    *("abs", "sqrt", "exp", "exp2", "expm1", "log2", "log10", "log1p", "sin", "cos", "tan"),
    *("floor", "ceil", "round", "sign"),
)
_NUMPY = (
    *_BARE_NUMPY,
    *("log", "absolute", "cbrt", "square", "power", "reciprocal", "trunc", "rint", "mod", "hypot"),
    *("arcsin", "arccos", "arctan", "arctan2", "sinh", "cosh", "tanh", "arcsinh", "arctanh"),
    *("radians", "deg2rad", "minimum", "maximum", "clip", "where", "isin", "digitize", "array"),
    *("logical_and", "logical_or", "logical_not", "pi", "e", "inf", "nan"),
    *("mean", "median", "std", "var", "min", "max", "sum", "quantile", "percentile"),
)

# The objects whose attributes formulas may name; only those in FUNCTIONS are safe to load.
NAMESPACES = {"np": np, "contr": TRANSFORMS["contr"]}

FUNCTIONS: dict[str, Any] = {
    **{name: TRANSFORMS[name] for name in _FORMULAIC},
    **{f"contr.{name}": getattr(TRANSFORMS["contr"], name) for name in _CONTRASTS},
    **{name: getattr(np, name) for name in _BARE_NUMPY},
    **{f"np.{name}": getattr(np, name) for name in _NUMPY},
    **{name: _cubic_spline(name) for name in ("cr", "cs", "cc")},
    "C": categorical,
    "log": log,
    "poly": poly,
    "bs": bs,
    "ns": ns,
    "offset": TRANSFORMS["I"],
    "exp10": lambda x: 10.0**x,
}
