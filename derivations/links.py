"""The built-in inverse links, and a user's own. Only the inverse link is typed in."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import mpmath
import sympy as sp

from derivations.catalog import UNIT, Distribution
from derivations.domain import ends
from derivations.errors import DerivationError
from derivations.evaluate import normal_cdf

ETA = sp.Symbol("eta", real=True)


class Phi(sp.Function):
    """The standard normal distribution function.

    It stays opaque because its form in `erf` cancels in the lower tail. Its complement is
    ``Phi(-x)``.
    """

    nargs = 1
    _imp_ = staticmethod(normal_cdf)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.exp(-(self.args[0] ** 2) / 2) / sp.sqrt(2 * sp.pi)

    def _eval_mpmath(self) -> tuple[object, tuple[sp.Expr, ...]]:
        return mpmath.ncdf, self.args

    def _eval_is_positive(self) -> bool | None:
        return self.args[0].is_real or None

    def _eval_rewrite_as_erfc(self, x: sp.Expr, **hints: object) -> sp.Expr:
        return sp.erfc(-x / sp.sqrt(2)) / 2


@dataclass(frozen=True)
class Link:
    """A link, given by its inverse: the linked quantity as an expression in `eta`."""

    name: str
    inverse: sp.Expr
    eta: sp.Symbol = ETA


LINKS = {
    name: Link(name, inverse)
    for name, inverse in {
        "identity": ETA,
        "log": sp.exp(ETA),
        "logit": 1 / (1 + sp.exp(-ETA)),
        "probit": Phi(ETA),
        "cloglog": 1 - sp.exp(-sp.exp(ETA)),
        "cauchit": sp.S.Half + sp.atan(ETA) / sp.pi,
        "inverse": 1 / ETA,
        "inverse_squared": 1 / sp.sqrt(ETA),
        "sqrt": ETA**2,
    }.items()
}


# What `link=` may be: nothing, a link on E[y], or a link for a named parameter.
Choice: TypeAlias = str | Link | sp.Expr | Mapping[Any, Any] | None


def link(inverse: "str | sp.Expr | Link", name: str = "custom") -> Link:
    """Look a link up by name, or make one from an inverse link in one SymPy symbol.

    Examples
    --------
    >>> t = sp.Symbol("t")
    >>> link(sp.log(1 + sp.exp(t)), name="softplus").inverse
    log(exp(eta) + 1)
    """
    if isinstance(inverse, Link):
        return inverse
    if isinstance(inverse, str):
        if inverse not in LINKS:
            raise DerivationError(f"unknown link {inverse!r}; choose from {', '.join(LINKS)}")
        return LINKS[inverse]
    if not isinstance(inverse, sp.Expr) or len(inverse.free_symbols) != 1:
        raise DerivationError(
            "a link is a name, or its inverse as a SymPy expression in exactly one symbol "
            f"(the linear predictor); got {inverse!r}"
        )
    (predictor,) = inverse.free_symbols
    return Link(name, sp.nsimplify(inverse, rational=True).xreplace({predictor: ETA}))


def default_link(values: sp.Set) -> Link:
    """The link that maps every η into a range: the identity, a log or a logit."""
    low, high = ends(values)
    if low.is_infinite:
        return LINKS["identity"] if high.is_infinite else Link("shifted_log", high - sp.exp(-ETA))
    if high.is_infinite:
        return LINKS["log"] if low == 0 else Link("shifted_log", low + sp.exp(ETA))
    scaled = Link("scaled_logit", low + (high - low) * LINKS["logit"].inverse)
    return LINKS["logit"] if (low, high) == ends(UNIT) else scaled


def links_of(entry: Distribution, choice: Choice, mean: sp.Expr | None) -> tuple[Link, ...]:
    """Resolve `link=` for a density with two parameters, whose E[y] is `mean`."""
    chosen = {symbol.name: default_link(values) for symbol, values in entry.params.items()}
    first = next(iter(entry.params))
    if entry.links:
        chosen[first.name] = LINKS[entry.links[0]]
    if isinstance(choice, Mapping):
        if not set(map(str, choice)) <= chosen.keys():
            raise DerivationError(
                f"link names {[str(key) for key in choice]}, but the parameters of {entry.name} "
                f"are {list(chosen)}"
            )
        chosen |= {str(key): link(value) for key, value in choice.items()}
    elif choice is not None:
        if mean != first:
            raise DerivationError(
                f"a link by name applies to E[y], which is not the first parameter of "
                f"{entry.name}. Link the parameters instead, as in link={{{first.name!r}: 'log'}}"
            )
        chosen[first.name] = link(choice)
    return tuple(chosen.values())
