"""The built-in inverse links, and a user's own. Only the inverse link is typed in."""

from dataclasses import dataclass

import mpmath
import sympy as sp

from derivations.errors import DerivationError

ETA = sp.Symbol("eta", real=True)


class Phi(sp.Function):
    """The standard normal distribution function.

    It stays opaque because its form in `erf` cancels in the lower tail. Its complement is
    ``Phi(-x)``.
    """

    nargs = 1
    _imp_ = staticmethod(mpmath.ncdf)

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
