"""formulaic's operators, with a bound on the number of terms that they can make."""

from collections.abc import Callable
from functools import partial
from typing import Any

from formulaic.parser import DefaultOperatorResolver
from formulaic.parser.types import Operator, OrderedSet

# Each * doubles the terms, so a short formula could otherwise take hours to expand.
MAX_PRODUCTS = 20_000


class BoundedOperators(DefaultOperatorResolver):
    """Replaces the three operators that multiply sets of terms."""

    @property
    def operators(self) -> list[Operator]:
        ours: dict[str, Callable[..., Any]] = {":": _interact, "*": _cross}
        ours |= {symbol: partial(_power, symbol) for symbol in ("**", "^")}
        return [
            Operator(
                one.symbol,
                arity=one.arity,
                precedence=one.precedence,
                associativity=one.associativity,
                to_terms=ours[one.symbol],
            )
            if one.symbol in ours
            else one
            for one in super().operators
        ]


def _interact(left: Any, right: Any) -> Any:
    if len(left) * len(right) > MAX_PRODUCTS:
        raise ValueError(f"it multiplies out to more than {MAX_PRODUCTS:,} terms")
    return OrderedSet(first * second for first in left for second in right)


def _cross(left: Any, right: Any) -> Any:
    return OrderedSet([*left, *right, *_interact(left, right)])


def _power(symbol: str, terms: Any, exponent: Any) -> Any:
    """Interactions up to an order. Of one term that is the term itself, which nobody means."""
    order = " + ".join(map(str, exponent))
    if not order.isdecimal():
        raise ValueError(f"{symbol} must be followed by a whole number")
    if len(terms) == 1:
        (term,) = terms
        raise ValueError(f"{symbol} makes interactions. For a power, write I({term}**{order})")
    product = terms
    for _ in range(min(int(order), len(terms)) - 1):
        product = _interact(product, terms)
    return product
