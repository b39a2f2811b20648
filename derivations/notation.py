"""SymPy nodes that only say how mathematics is written down."""

import sympy as sp
from sympy.core.symbol import Str
from sympy.printing.precedence import PRECEDENCE


class Notation(sp.Expr):
    """A name such as E[y]: a LaTeX and a text template, then the expressions that fill them."""

    is_commutative = True
    is_number = False


class InOrder(sp.Expr):
    """A sum whose terms are shown in the order given."""

    is_commutative = True
    precedence = PRECEDENCE["Add"]


def notation(latex: str, text: str, *arguments: sp.Basic) -> Notation:
    """A name. Each `@` in the templates stands for the next argument."""
    return Notation(Str(latex), Str(text), *arguments)


def in_order(*terms: sp.Expr) -> sp.Expr:
    """A sum that keeps its order on the page."""
    kept = [sp.S(term) for term in terms if term != 0]
    return InOrder(*kept) if len(kept) > 1 else sp.Add(*kept)


def evaluated(expr: sp.Expr) -> sp.Expr:
    """The ordinary expression that a displayed one stands for."""
    return sp.S(expr).replace(InOrder, sp.Add)


def call(name: str, *arguments: sp.Basic) -> Notation:
    """A function's name applied to arguments, as in A′(η)."""
    slots = ", ".join("@" * len(arguments))
    return notation(f"{name}({slots})", f"{name}({slots})".replace("'", "′"), *arguments)


def expectation(expr: sp.Expr) -> Notation:
    """E[expr]."""
    return notation(r"\mathrm{E}[@]", "E[@]", expr)


def variance_of(expr: sp.Expr) -> Notation:
    """Var[expr]."""
    return notation(r"\mathrm{Var}[@]", "Var[@]", expr)


def partial(expr: sp.Expr, x: sp.Expr, second: sp.Expr | None = None) -> Notation:
    """A first or second partial derivative, left undone."""
    if second is None:
        return notation(r"\frac{\partial @}{\partial @}", "∂@/∂@", expr, x)
    if second == x:
        return notation(r"\frac{\partial^2 @}{\partial @^2}", "∂²@/∂@²", expr, x)
    return notation(r"\frac{\partial^2 @}{\partial @\,\partial @}", "∂²@/∂@∂@", expr, x, second)


def bracketed(expr: sp.Expr) -> sp.Expr:
    """An expression fit to be a factor: in brackets if it is a sum."""
    return notation(r"\left(@\right)", "(@)", expr) if isinstance(expr, sp.Add | InOrder) else expr


def member(x: sp.Expr, values: sp.Set) -> Notation:
    """x ∈ values."""
    return notation(r"@ \in @", "@ ∈ @", x, values)


LOGLIK = notation(r"\ell", "ℓ")
PREDICTOR = notation(r"w^\top x", "wᵀx")
