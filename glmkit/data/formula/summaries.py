"""What transforms such as scale() and poly() learn, found exactly from batches of rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from glmkit.aliases import Floats
from glmkit.data.formula.functions import FUNCTIONS, MAX_BASIS
from glmkit.errors import InputError

State = dict[str, Any]
GLANCE = 1000  # rows, which nearly always show that a column has many different values


@dataclass(frozen=True)
class Spread:
    """A column as Gauss's rule of k weighted points, which has its first 2k − 1 moments.

    Unlike sums of powers, it loses no digits to a large mean or a high degree.
    """

    points: int
    nodes: Floats
    weights: Floats
    count: int
    total: float
    low: float
    high: float

    @classmethod
    def of(cls, x: Floats, points: int) -> "Spread":
        rule = _gauss_rule(x, np.ones(len(x)), points)
        return cls(points, *rule, len(x), x.sum(), x.min(), x.max())

    def __add__(self, other: "Spread") -> "Spread":
        nodes, weights = np.append(self.nodes, other.nodes), np.append(self.weights, other.weights)
        sums = self.count + other.count, self.total + other.total
        ends = min(self.low, other.low), max(self.high, other.high)
        return Spread(self.points, *_gauss_rule(nodes, weights, self.points), *sums, *ends)

    @property
    def mean(self) -> float:
        return self.total / self.count

    def variance(self, ddof: float = 0, about: Any = None) -> float:
        deviations = self.nodes - (self.mean if about is None else about)
        return self.weights @ deviations**2 / (self.count - ddof)


def _gauss_rule(x: Floats, weights: Floats, points: int) -> tuple[Floats, Floats]:
    """Golub and Welsch's method, or the values themselves if there are no more than `points`."""
    if len(np.unique(x[:GLANCE])) <= points:
        values, positions = np.unique(x, return_inverse=True)
        if len(values) <= points:
            return values, np.bincount(positions, weights).astype(np.float64)
    total, centre = weights.sum(), np.average(x, weights=weights)
    basis, x = [np.sqrt(weights / total)], x - centre
    for _ in range(points - 1):
        following = x * basis[-1]
        for earlier in basis * 2:  # The second round removes the first one's rounding.
            following -= (earlier @ following) * earlier
        basis.append(following / np.linalg.norm(following))
    orthonormal = np.array(basis)
    nodes, vectors = np.linalg.eigh(orthonormal * x @ orthonormal.T)
    return centre + nodes, total * vectors[0] ** 2


def _scale(spread: Spread, center: Any = True, scale: Any = True, ddof: float = 1) -> State:
    def chosen(given: Any, learnt: float) -> Any:
        return (learnt if given else None) if isinstance(given, bool) else np.array(given)

    centre = chosen(center, spread.mean)
    size = np.sqrt(spread.variance(ddof, 0.0 if centre is None else centre))
    return {"ddof": ddof, "center": centre, "scale": chosen(scale, size)}


def _standardize(spread: Spread, center: Any = True, rescale: Any = True, ddof: int = 0) -> State:
    return _scale(spread, center, rescale, ddof)


def _poly(spread: Spread, degree: int = 1, raw: bool = False) -> State:
    """The recurrence of the orthogonal polynomials."""
    if raw:
        return {}
    if len(spread.nodes) <= degree:
        raise ValueError("the degree must be less than the number of different values")
    x, alpha, norms = spread.nodes, {}, {-1: 1.0}
    last, current = np.zeros(len(x)), np.ones(len(x))
    for k in range(degree + 1):
        norms[k] = float(spread.weights @ current**2)
        alpha[k] = spread.weights @ (x * current**2) / norms[k]
        last, current = current, (x - alpha[k]) * current - norms[k] / norms[k - 1] * last
    del alpha[degree], norms[-1]
    return {"alpha": alpha, "norms2": norms}


def _spline(name: str) -> Callable[..., State | None]:
    def state(spread: Spread, *args: Any, **options: Any) -> State | None:
        """None unless two unlike columns with this range teach the spline the same."""
        even = np.linspace(0, 1, GLANCE)
        states: list[State] = [{}, {}]
        for shares, learnt in zip((even, even**2), states, strict=True):
            x = np.append(spread.low + (spread.high - spread.low) * shares[:-1], spread.high)
            FUNCTIONS[name](x, *args, _state=learnt, **options)
        same = all(np.array_equal(states[0][key], states[1][key]) for key in states[0])
        return states[0] if same else None

    return state


SPLINES = ("bs", "ns", "cr", "cs", "cc")
# For each listed function that learns from its rows, what it remembers of a column's spread.
RULES: Mapping[str, Callable[..., State | None]] = {
    "center": lambda spread: _scale(spread, scale=False),
    "scale": _scale,
    "standardize": _standardize,
    "poly": _poly,
    **{name: _spline(name) for name in SPLINES},
    "np.mean": lambda spread: {"summary": spread.mean},
    "np.sum": lambda spread: {"summary": spread.total},
    "np.min": lambda spread: {"summary": spread.low},
    "np.max": lambda spread: {"summary": spread.high},
    "np.var": lambda spread, *, ddof=0: {"summary": spread.variance(ddof)},
    "np.std": lambda spread, *, ddof=0: {"summary": np.sqrt(spread.variance(ddof))},
}


@dataclass(frozen=True)
class Lesson:
    """A call, and what some batches have shown of its first argument."""

    text: str
    name: str
    args: tuple[Any, ...]
    options: Mapping[str, Any]
    spread: Spread

    @classmethod
    def of(cls, text: str, name: str, x: Any, *args: Any, **options: Any) -> "Lesson | None":
        """None if there is nothing to learn from. Transforms pass over undefined values."""
        if isinstance(x, dict) or np.ndim(x) != 1 or np.asarray(x).dtype.kind not in "biuf":
            raise refusal(text, name)
        x = np.asarray(x, np.float64)
        if np.isinf(x).any() or (name.startswith("np.") and np.isnan(x).any()):
            raise InputError(f"the argument of {text} must be finite in every row")
        if not len(x := x[~np.isnan(x)]):
            return None
        degree = (*args, options.get("degree", 1))[0] if name == "poly" else 1
        return cls(text, name, args, options, Spread.of(x, min(max(degree, 1), MAX_BASIS) + 1))

    def __add__(self, other: "Lesson") -> "Lesson":
        return Lesson(self.text, self.name, self.args, self.options, self.spread + other.spread)

    def state(self) -> State:
        try:
            state = RULES[self.name](self.spread, *self.args, **self.options)
        except (TypeError, ValueError) as error:
            raise InputError(f"cannot evaluate {self.text} in batches: {error}") from error
        if state is None:
            raise refusal(self.text, self.name)
        return state


def refusal(text: str, name: str) -> InputError:
    """The error for a call whose result depends on all the rows in a way that does not add up."""
    short = name.rpartition(".")[2]
    if name in SPLINES:
        advice = f"Give the knots in place of df, as in {name}(x, knots=[10, 20])"
        advice += ", and leave out constraints='center'" * ("center" in text)
    elif name not in RULES and f"np.{short}" in RULES:
        advice = f"Write np.{short}(x), or the number itself"
    else:
        advice = "Write the numbers that it stands for, as in I(x - 42.5), or make it a column"
    return InputError(f"{text} cannot be found exactly from data that is read in batches. {advice}")
