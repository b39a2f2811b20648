"""Mathematics in a textbook's notation and term order, as LaTeX and as plain text."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

import sympy as sp
from sympy.printing.latex import LatexPrinter
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from derivations.domain import ends
from derivations.notation import InOrder, Notation, bracketed

GREEK = {
    unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda"): letter
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
_SPELLINGS = {"lam": "lambda", "lamda": "lambda"} | {letter: name for name, letter in GREEK.items()}
_ESCAPES = {c: rf"\{c}" for c in "#$%&_{}"} | {
    "\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "–": "--", "—": "---",
}  # fmt: skip
# An exponent with more operations than this is written exp(…), not as a superscript.
SUPERSCRIPT_OPERATIONS = 2


def escape(text: str) -> str:
    """Any text as LaTeX that pdflatex can set. Characters that it lacks become their code."""

    def one(character: str) -> str:
        if character in _ESCAPES:
            return _ESCAPES[character]
        if character in GREEK.values():
            return rf"\ensuremath{{\{_SPELLINGS[character]}}}"
        if character.isspace():
            return " "
        accented = "À" <= character <= "ÿ" and bool(unicodedata.decomposition(character))
        return character if " " <= character <= "~" or accented else f"U+{ord(character):04X}"

    return "".join(map(one, text))


def _terms(expr: sp.Expr) -> list[sp.Expr]:
    """The terms of a sum in reading order: 1 + e^η and 1 − φ, but e^λ − 1."""
    if isinstance(expr, InOrder):
        return [part for term in expr.args for part in (_terms(term) if term.is_Add else [term])]
    ordered = sorted(expr.args, key=lambda term: (sp.count_ops(term), str(term)))
    return sorted(
        ordered, key=lambda t: (_is_negative(t), not t.is_Number, not t.has(sp.Symbol("y")))
    )


def _is_negative(term: sp.Expr) -> bool:
    leading = term.args[0] if isinstance(term, sp.Mul) else term
    return bool(leading.is_Number and leading < 0)


def _sum(expr: sp.Expr, show: Callable[[sp.Expr], str], minus: str) -> str:
    parts = []
    for term in _terms(expr):
        negative = _is_negative(term)
        size = -term if negative else term
        shown = f"({show(size)})" if negative and isinstance(size, InOrder) else show(size)
        parts.append(f"{minus if negative else '+'} {shown}")
    joined = " ".join(parts)
    return joined[2:] if joined[0] == "+" else minus + joined[2:]


def _factors(product: sp.Expr) -> tuple[list[sp.Expr], list[sp.Expr]]:
    """The factors above and below the line, in reading order: 2·y·φ·(1 − φ)·log φ."""

    def rank(factor: sp.Expr) -> tuple[bool, bool, bool, bool, bool, str]:
        base = factor.base if factor.is_Pow else factor
        late = isinstance(base, sp.Function | sp.Sum | Notation) and not isinstance(
            base, sp.KroneckerDelta
        )
        named = str(base).startswith(("y", "KroneckerDelta"))
        return (
            not factor.is_number,
            isinstance(base, sp.log | sp.Sum),
            late,
            base.is_Add,
            not named,
            str(factor),
        )

    top, bottom = [], []
    for factor in sorted(sp.Mul.make_args(product), key=rank):
        if factor.is_Rational:
            top.append(sp.S(factor.p))
            bottom.append(sp.S(factor.q))
        elif factor.is_Pow and _is_negative(factor.exp):
            bottom.append(factor.base**-factor.exp)
        else:
            top.append(factor)
    return [f for f in top if f != 1] or [sp.S.One], [f for f in bottom if f != 1]


def _filled(template: sp.Basic, arguments: list[str]) -> str:
    first, *rest = str(template).split("@")
    return first + "".join(shown + text for shown, text in zip(arguments, rest, strict=True))


def _response_first(delta: sp.KroneckerDelta) -> list[sp.Expr]:
    return sorted(delta.args, key=lambda index: (str(index) != "y", str(index)))


def _zeta_parts(call: sp.Expr) -> tuple[int, list[sp.Expr]]:
    s, a, order = call.args
    return int(order), [s] if a == 1 else [s, a]


def _integers(values: sp.Set, show: Callable[[sp.Expr], str], dots: str) -> str:
    low, high = ends(values)
    step = getattr(values, "step", 1)
    head = [dots] if low.is_infinite else [show(low), show(low + step)]
    return ", ".join(
        [*head, *([dots] if low.is_finite else []), *([] if high.is_infinite else [show(high)])]
    )


class _Latex(LatexPrinter):
    def _print_Symbol(self, symbol: sp.Symbol, style: str = "plain") -> str:
        stem, _, subscript = re.sub(r"(?<=[A-Za-z])(\d+)$", r"_\1", symbol.name).partition("_")
        stem = _SPELLINGS.get(stem, stem)
        if not re.fullmatch(r"[A-Za-z]+", stem) or not re.fullmatch(r"[A-Za-z0-9]*", subscript):
            return rf"\text{{{escape(symbol.name)}}}"
        shown = rf"\{stem}" if stem in GREEK else stem if len(stem) == 1 else rf"\mathrm{{{stem}}}"
        return f"{{{shown}_{{{subscript}}}}}" if subscript else shown

    def _print_MatrixSymbol(self, symbol: sp.MatrixSymbol) -> str:
        return self._print_Symbol(symbol)

    def _print_Notation(self, expr: Notation) -> str:
        return _filled(expr.args[0], [f"{{{self._print(a)}}}" for a in expr.args[2:]])

    def _print_Add(self, expr: sp.Expr, order: Any = None) -> str:
        return _sum(expr, self._print, "-")

    _print_InOrder = _print_MatAdd = _print_Add

    def _print_Mul(self, expr: sp.Expr) -> str:
        if _is_negative(expr):
            return "-" + self._product([-expr], alone=False)
        top, bottom = _factors(expr)
        above, below = (self._product(side, alone=len(side) == 1) for side in (top, bottom))
        return rf"\frac{{{above}}}{{{below}}}" if bottom else above

    def _product(self, factors: list[sp.Expr], alone: bool) -> str:
        shown = (self._print(f if alone else bracketed(f)) for f in factors)
        return " ".join(rf"\cdot {t}" if k and t[0].isdigit() else t for k, t in enumerate(shown))

    def _print_ExpBase(self, expr: sp.Expr, exp: str | None = None) -> str:
        argument = expr.args[0]
        simple = argument.has(Notation) or sp.count_ops(argument) <= SUPERSCRIPT_OPERATIONS
        if simple and not argument.has(InOrder):
            return self._do_exponent(f"e^{{{self._print(argument)}}}", exp)
        return self._do_exponent(rf"\exp\!\left({self._print(argument)}\right)", exp)

    def _print_log(self, expr: sp.Expr, exp: str | None = None) -> str:
        (argument,) = expr.args
        bare = argument.is_Atom or isinstance(argument, sp.Indexed)
        inner = self._print(argument)
        return self._do_exponent(rf"\log {inner}" if bare else rf"\log\!\left({inner}\right)", exp)

    def _print_KroneckerDelta(self, expr: sp.KroneckerDelta, exp: str | None = None) -> str:
        return self._do_exponent("[{} = {}]".format(*map(self._print, _response_first(expr))), exp)

    def _print_Transpose(self, expr: sp.Transpose) -> str:
        return rf"{self._print(expr.arg)}^\top"

    def _print_DiagMatrix(self, expr: sp.DiagMatrix) -> str:
        return rf"\mathrm{{diag}}({self._print(expr.args[0])})"

    def _print_polygamma(self, expr: sp.Expr, exp: str | None = None) -> str:
        return self._primed(r"\psi", expr.args[0], expr.args[1:], exp)

    def _print_zeta(self, expr: sp.Expr, exp: str | None = None) -> str:
        return self._primed(r"\zeta", *_zeta_parts(expr), exp)

    def _primed(self, name: str, order: int, arguments: Sequence[sp.Expr], exp: str | None) -> str:
        inside, primes = ", ".join(map(self._print, arguments)), "'" * int(order)
        return self._do_exponent(rf"{name}{primes}\!\left({inside}\right)", exp)

    def _print_Phi(self, expr: sp.Expr, exp: str | None = None) -> str:
        return self._do_exponent(rf"\Phi({self._print(expr.args[0])})", exp)

    def _print_Range(self, values: sp.Set) -> str:
        return r"\{" + _integers(values, self._print, r"\ldots") + r"\}"

    _print_Naturals = _print_Naturals0 = _print_Range


class _Text(StrPrinter):
    printmethod = "_plain_text"  # Not the name that SymPy's classes print themselves by.

    def _print_Mul(self, expr: sp.Expr) -> str:
        if _is_negative(expr):
            return "−" + self._product([-expr])
        top, bottom = _factors(expr)
        below = f"({self._product(bottom)})" if len(bottom) > 1 else self._product(bottom)
        return f"{self._product(top)}/{below}" if bottom else self._product(top)

    def _product(self, factors: list[sp.Expr]) -> str:
        return "·".join(self._print(bracketed(f)) for f in factors)

    def _print_Symbol(self, symbol: sp.Symbol) -> str:
        return GREEK.get(_SPELLINGS.get(symbol.name, symbol.name), symbol.name)

    _print_MatrixSymbol = _print_Symbol

    def _print_Indexed(self, expr: sp.Indexed) -> str:
        return f"{self._print(expr.base.label)}_{self._print(expr.indices[0])}"

    def _print_Notation(self, expr: Notation) -> str:
        return _filled(expr.args[1], [self._print(a) for a in expr.args[2:]])

    def _print_Add(self, expr: sp.Expr, order: Any = None) -> str:
        return _sum(expr, self._print, "−")

    _print_InOrder = _print_MatAdd = _print_Add

    def _print_KroneckerDelta(self, expr: sp.KroneckerDelta) -> str:
        return "[{} = {}]".format(*map(self._print, _response_first(expr)))

    def _print_Sum(self, expr: sp.Sum | sp.Product) -> str:
        index, low, high = map(self._print, expr.limits[0])
        operator = "Σ" if isinstance(expr, sp.Sum) else "Π"
        return f"{operator}_{{{index}={low}…{high.replace(' ', '')}}} {self._print(expr.function)}"

    _print_Product = _print_Sum

    def _print_Integral(self, expr: sp.Integral) -> str:
        return f"∫ {self._print(expr.function)} d{self._print(expr.variables[0])}"

    def _print_Transpose(self, expr: sp.Transpose) -> str:
        return f"{self._print(expr.arg)}ᵀ"

    def _print_Inverse(self, expr: sp.Inverse) -> str:
        return f"({self._print(expr.arg)})⁻¹"

    def _print_DiagMatrix(self, expr: sp.DiagMatrix) -> str:
        return f"diag({self._print(expr.args[0])})"

    def _print_Relational(self, expr: sp.Rel) -> str:
        return f"{self._print(expr.lhs)} {expr.rel_op.replace('==', '=')} {self._print(expr.rhs)}"

    def _print_polygamma(self, expr: sp.Expr) -> str:
        return f"ψ{'′' * int(expr.args[0])}({self._print(expr.args[1])})"

    def _print_zeta(self, expr: sp.Expr) -> str:
        order, arguments = _zeta_parts(expr)
        return f"ζ{'′' * order}({self.stringify(arguments, ', ')})"

    def _print_factorial(self, expr: sp.Expr) -> str:
        return self.parenthesize(expr.args[0], PRECEDENCE["Func"]) + "!"

    def _print_Interval(self, values: sp.Interval) -> str:
        inside = f"{self._print(values.start)}, {self._print(values.end)}"
        return "[("[bool(values.left_open)] + inside + "])"[bool(values.right_open)]

    def _print_Range(self, values: sp.Set) -> str:
        return "{" + _integers(values, self._print, "…") + "}"

    _print_Naturals = _print_Naturals0 = _print_Range
    _print_Reals = _print_Interval


def as_latex(expr: sp.Basic) -> str:
    """An expression as LaTeX, for mathematics mode."""
    return _Latex().doprint(expr)


def as_text(expr: sp.Basic) -> str:
    """An expression on one line of Unicode text."""
    text = _Text().doprint(expr).replace("**", "^").replace("*", "·").replace("-", "−")
    for word, glyph in {"oo": "∞", "pi": "π", "Phi": "Φ", "gamma": "Γ"}.items():
        text = re.sub(rf"\b{word}\b", glyph, text)
    return text
