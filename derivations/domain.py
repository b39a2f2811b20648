"""The ranges of symbols: their ends, points inside them, and the signs they imply."""

import random
from collections.abc import Iterable, Mapping
from functools import lru_cache

import mpmath
import sympy as sp

from derivations.errors import DerivationError
from derivations.evaluate import Point, close, value

# Each symbol's range. A range may depend on the symbols before it.
Domain = Mapping[sp.Symbol, sp.Set]

SAMPLES = 12


def is_discrete(values: sp.Set) -> bool:
    """Whether a set is a list of points, not an interval."""
    return not isinstance(values, sp.Interval)


def ends(values: sp.Set) -> tuple[sp.Expr, sp.Expr]:
    """The lower and upper end of an interval, a run of integers or a finite set."""
    if isinstance(values, sp.Range) and values.free_symbols and values.step == 1:
        return values.start, values.stop - 1
    if isinstance(values, sp.Interval):
        return values.start, values.end
    if values in (sp.S.Naturals, sp.S.Naturals0, sp.S.Integers) or (
        values and not values.free_symbols and isinstance(values, sp.Range | sp.FiniteSet)
    ):
        return values.inf, values.sup
    raise DerivationError(
        f"cannot use the set {values}: give an Interval, a Range, a FiniteSet of numbers, "
        "S.Reals, S.Integers, S.Naturals or S.Naturals0"
    )


def fresh(name: str, taken: Iterable[sp.Basic], **assumptions: bool) -> sp.Symbol:
    """A symbol called `name`, or `name_1` and so on if that is taken."""
    names = {str(symbol) for symbol in taken}
    candidates = [name, *(f"{name}_{k + 1}" for k in range(len(names)))]
    return sp.Symbol(next(c for c in candidates if c not in names), **assumptions)


def onto(values: sp.Set, u: sp.Expr) -> sp.Expr:
    """Map a positive `u` onto the inside of a range, increasingly."""
    low, high = ends(values)
    if low.is_infinite:
        return u - 1 / u if high.is_infinite else high - 1 / u
    return low + u if high.is_infinite else (low + high * u) / (1 + u)


def draw(values: sp.Set, generator: random.Random) -> sp.Expr:
    """An exact point of a set, of moderate size."""
    if not is_discrete(values):
        return onto(values, sp.Rational(round(1009 * 8 ** generator.uniform(-1, 1)), 1009))
    low, high = ends(values)
    if low.is_finite and high.is_finite:
        ordered = values if isinstance(values, sp.Range) else sorted(values)
        return ordered[generator.randrange(len(ordered))]
    step = generator.randrange(SAMPLES) * getattr(values, "step", 1)
    return low + step if low.is_finite else high - step if high.is_finite else sp.S(step - 5)


def points(domain: Domain, count: int = SAMPLES) -> list[Point]:
    """Exact points scattered over a domain, the same on every call."""
    return [dict(_point(tuple(domain.items()), seed)) for seed in range(count)]


@lru_cache(maxsize=4096)
def _point(ranges: tuple[tuple[sp.Symbol, sp.Set], ...], seed: int) -> Point:
    generator = random.Random(seed)
    point: Point = {}
    for symbol, values in ranges:
        point[symbol] = draw(values.subs(point) if values.free_symbols else values, generator)
    return point


def agree(a: sp.Expr, b: sp.Expr, domain: Domain) -> bool:
    """Whether two expressions have the same values at points over the domain."""
    return all(close(value(a, point), value(b, point)) for point in points(domain))


def sign(expr: sp.Expr, domain: Domain) -> int:
    """+1 or −1 if the expression has that sign at points over the domain, else 0.

    This guides a rewrite. It proves nothing, so the rewrite is checked afterwards.
    """
    if expr.is_positive or expr.is_negative:
        return 1 if expr.is_positive else -1
    values = [value(expr, point) for point in points(domain, 2 * SAMPLES)]
    signs = {mpmath.sign(v) for v in values if v != 0 and not mpmath.isnan(v)}
    return 1 if signs == {1} else -1 if signs == {-1} else 0


def signed(domain: Domain) -> tuple[Point, Point]:
    """Substitutions to symbols whose sign SymPy knows, and back.

    A half-line becomes its end plus a positive symbol, and an interval a ratio like u/(1 + u).
    """
    forward: Point = {}
    back: Point = {}
    for position, (symbol, values) in enumerate(domain.items()):
        low, high = ends(values)
        name = f"signed{position}"
        if low.is_infinite and high.is_infinite:
            forward[symbol] = u = sp.Symbol(name, real=True)
            back[u] = symbol
        elif is_discrete(values):
            integer = not isinstance(values, sp.FiniteSet) or None
            facts = {"positive": low.is_positive, "nonnegative": low.is_nonnegative}
            known = {fact: True for fact, holds in facts.items() if holds}
            forward[symbol] = u = sp.Symbol(name, real=True, integer=integer, **known)
            back[u] = symbol
        else:
            u = sp.Symbol(name, positive=True)
            if low.is_infinite:
                image, back[u] = high - u, high - symbol
            else:
                image = onto(values, u)
                back[u] = symbol - low if high.is_infinite else (symbol - low) / (high - symbol)
            forward[symbol] = image.xreplace(forward)
    return forward, back


def assumed(domain: Domain) -> tuple[Point, Point]:
    """Like `signed`, but a renaming: each symbol only learns its sign, so results stay legible."""
    forward: Point = {}
    for position, (symbol, values) in enumerate(domain.items()):
        low, high = (end.xreplace(forward) for end in ends(values))
        closed = is_discrete(values)
        if low.is_positive or (low.is_nonnegative and not closed):
            facts = {"positive": True}
        elif low.is_nonnegative:
            facts = {"nonnegative": True}
        else:
            facts = {"negative": True} if high.is_nonpositive and not closed else {"real": True}
        if closed and not isinstance(values, sp.FiniteSet):
            facts["integer"] = True
        forward[symbol] = sp.Symbol(f"assumed{position}", **facts)
    return forward, {new: old for old, new in forward.items()}
