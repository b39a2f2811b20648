"""SymPy expressions as Python source, in terms of the functions that kernels can call."""

import functools

import sympy as sp
from sympy.printing.str import StrPrinter

# Functions that SymPy knows nothing about, so that it cannot undo a rewrite.
Exp = sp.Function("exp", positive=True)
expm1 = sp.Function("expm1", real=True)
exprel = sp.Function("exprel", positive=True)  # expm1(x)/x
log1p = sp.Function("log1p", real=True)
erfcx = sp.Function("erfcx", positive=True)  # exp(x²)·erfc(x)
arccot = sp.Function("arccot", positive=True)  # π/2 − atan(x)
ive = sp.Function("ive", positive=True)  # exp(−|x|)·Iₙ(x)
exp_integral = sp.Function("exp_integral", real=True)  # ∫ exp(a·x) dx, even at a = 0
power_integral = sp.Function("power_integral", real=True)  # ∫ xᵃ⁻¹ dx, even at a = 0
exp_product = sp.Function("exp_product", positive=True)  # exp(a·x)
raised = sp.Function("raised", positive=True)  # xᵃ⁺ᵇ
stirling_error = sp.Function("stirling_error", real=True)

LARGEST_EXACT_INTEGER = 2**53


class _Printer(StrPrinter):
    def _print_Abs(self, expression: sp.Expr) -> str:
        return f"abs({self._print(expression.args[0])})"

    def _print_Exp1(self, expression: sp.Expr) -> str:
        return "exp(1)"

    def _print_EulerGamma(self, expression: sp.Expr) -> str:
        return repr(float(expression))

    def _print_Float(self, expression: sp.Expr) -> str:
        return repr(float(expression))

    def _print_Integer(self, expression: sp.Expr) -> str:
        small = abs(expression) < LARGEST_EXACT_INTEGER
        return str(expression.p) if small else repr(float(expression))

    def _print_Infinity(self, expression: sp.Expr) -> str:
        return "inf"

    def _print_NegativeInfinity(self, expression: sp.Expr) -> str:
        return "-inf"

    def _print_Pow(self, expression: sp.Expr, rational: bool = False) -> str:
        if expression.exp.is_Number and expression.exp < -1:
            return f"(1/{self._print(expression.base**-expression.exp)})"
        return str(super()._print_Pow(expression, rational))

    def _print_polygamma(self, expression: sp.Expr) -> str:
        order, x = expression.args
        name = {0: "digamma(", 1: "trigamma("}.get(order, f"polygamma({order}, ")
        return f"{name}{self._print(x)})"

    def _print_Piecewise(self, expression: sp.Expr) -> str:
        cases = (f"{self._print(v)} if {self._print(when)} else " for v, when in expression.args)
        return f"({''.join(cases)}nan)".replace(" if True else nan", "")

    def _print_Relational(self, expression: sp.Expr) -> str:
        return f"{self._print(expression.lhs)} {expression.rel_op} {self._print(expression.rhs)}"


@functools.lru_cache(maxsize=4096)
def source(expression: sp.Expr) -> str:
    """The Python text of `expression`.

    >>> source(sp.polygamma(1, sp.Abs(sp.Symbol("x"))))
    'trigamma(abs(x))'
    """
    return str(_Printer().doprint(expression))
