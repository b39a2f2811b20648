"""Equal ways to write an expression, among which some avoid each cancellation and overflow.

Each exponential becomes a symbol, so that the expression is a rational function that can be
factored. Every rewrite is an identity on the whole range: only its rounding depends on η.
"""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import sympy as sp

from derivations.algebra import factored, zeta
from derivations.codegen.printing import (
    Exp,
    arccot,
    erfcx,
    exp_product,
    expm1,
    exprel,
    ive,
    log1p,
    raised,
)
from derivations.links import Phi

# Each of this many exponentials is tried both ways up; any others stay as they are.
MOST_FLIPS = 3
# Factoring takes too long beyond this many operations, and a fit takes over.
LARGEST_FACTORED = 400
HYPERBOLIC = (sp.sinh, sp.cosh, sp.tanh, sp.coth, sp.sech, sp.csch)
INVERSE_HYPERBOLIC = (sp.asinh, sp.acosh, sp.atanh, sp.acoth)


def rewrites(expression: sp.Expr, eta: sp.Symbol) -> Iterator[sp.Expr]:
    """Expressions equal to `expression`, beginning with itself.

    >>> eta = sp.Symbol("eta", real=True)
    >>> "eta + log1p(exp(-eta))" in map(str, rewrites(sp.log(1 + sp.exp(eta)), eta))
    True
    """
    yield expression.replace(sp.exp, Exp)
    implicit = any(hasattr(call, "_imp_") for call in expression.atoms(sp.Function))
    if implicit or expression.has(sp.LambertW) or sp.count_ops(expression) > LARGEST_FACTORED:
        return
    for oriented in _orientations(expression):
        for basis in _bases(oriented, eta):
            for form in basis.forms(oriented):
                yield basis.restore(form)
                yield basis.restore(basis.merge(form))


def with_exact_exponents(expression: sp.Expr, eta: sp.Symbol) -> sp.Expr:
    """Use the primitives that keep a run-time exponent from being rounded."""

    def exponential(exponent: sp.Expr) -> sp.Expr:
        rate, rest = sp.factor_terms(exponent).as_independent(eta, as_Add=False)
        return Exp(exponent) if rate.is_Number else exp_product(rate, rest)

    def power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
        return (
            base**exponent
            if exponent.is_Number
            else raised(base, *sp.expand(exponent).as_coeff_Add())
        )

    return expression.replace(Exp, exponential).replace(sp.Pow, power)


def plain(expression: sp.Expr, eta: sp.Symbol) -> sp.Expr:
    """The expression with its logarithms split and what then cancels gone, fit to differentiate.

    Each logarithm stands for that of an absolute value, which has the same derivative.

    >>> eta = sp.Symbol("eta", real=True)
    >>> p = 1 / (1 + sp.exp(-eta))
    >>> plain(sp.log(p) - sp.log(1 - p), eta)
    eta
    """
    expression = expression.replace(Phi, lambda x: (1 + sp.erf(x / sp.sqrt(2))) / 2)
    expression = expression.replace(sp.erfc, lambda x: 1 - sp.erf(x))
    expression = expression.rewrite(HYPERBOLIC, sp.exp).rewrite(INVERSE_HYPERBOLIC, sp.log)
    expression = _without_abs(in_gamma(expression))
    basis = next(_bases(expression, eta))
    split = functools.partial(basis.log, pivot="plain")
    rational = expression.xreplace(basis.monomials).replace(sp.log, split)
    exponentials = {symbol: sp.exp(exponent) for symbol, exponent in basis.exponents.items()}
    return _without_abs(factored(_without_abs(rational))).xreplace(exponentials)


def in_gamma(expression: sp.Expr) -> sp.Expr:
    """Write factorials and their relatives with the gamma function."""
    relatives = (sp.factorial, sp.binomial, sp.beta, sp.RisingFactorial, sp.FallingFactorial)
    return expression.rewrite(relatives, sp.gamma, piecewise=False)


def _without_abs(expression: sp.Expr) -> sp.Expr:
    def unsigned(argument: sp.Expr) -> sp.Expr:
        factors = (factor.as_base_exp() for factor in sp.Mul.make_args(argument))
        return sp.log(sp.Mul(*((b.args[0] if b.func == sp.Abs else b) ** k for b, k in factors)))

    return expression.replace(sp.log, unsigned)


def _orientations(expression: sp.Expr) -> list[sp.Expr]:
    """The expression with its special functions written in the ways that suit each end."""
    expression = expression.replace(sp.besseli, lambda n, x: ive(n, x) * sp.exp(abs(x)))

    def from_tail(side: int) -> sp.Expr:
        normal = expression.replace(sp.erf, lambda x: side * (1 - erfcx(side * x) * sp.exp(-x * x)))
        return normal.replace(sp.atan, lambda x: side * (sp.pi / 2 - arccot(side * x)))

    def less_one(s: sp.Expr, a: sp.Expr, order: sp.Expr) -> sp.Expr:
        return int(order == 0) + zeta(s, 2, order) if a == 1 else zeta(s, a, order)

    series = expression.replace(zeta, less_one)  # Its first term would hide the rest from a log.
    angle = sp.Wild("angle")
    log_cos = log1p(-2 * sp.sin(angle / 2) ** 2)  # A cosine rounds to 1 long before this is 0.
    halved = expression.replace(sp.log(abs(sp.cos(angle))), log_cos)
    halved = halved.replace(sp.log(sp.cos(angle)), log_cos)
    return list(dict.fromkeys([expression, from_tail(1), from_tail(-1), series, halved]))


@dataclass(frozen=True)
class _Basis:
    """Symbols for exponentials, of which every exponential in an expression is a monomial."""

    eta: sp.Symbol
    exponents: dict[sp.Symbol, sp.Expr]
    monomials: dict[sp.Expr, sp.Expr]

    def forms(self, expression: sp.Expr) -> list[sp.Expr]:
        """The expression in these symbols: as a sum and factored, with each way to take logs."""
        rational = expression.xreplace(self.monomials)
        forms = []
        for pivot in (None, "constant", "varying", "exprel") if rational.has(sp.log) else (None,):
            logs = rational.replace(sp.log, functools.partial(self.log, pivot=pivot))
            terms = sp.Add(*map(factored, sp.Add.make_args(logs)))
            for form in (terms, factored(logs)):
                forms += [form, self.near_one(form), self.near_one(form, relative=True)]
        return list(dict.fromkeys(forms))

    def log(self, argument: sp.Expr, pivot: str | None) -> sp.Expr:
        """log|argument| as a sum over its factors. A sum is first divided by its pivot."""
        argument = factored(argument)
        if pivot in (None, "exprel"):
            argument = self.near_one(argument, relative=pivot == "exprel")
        terms = []
        for factor in sp.Mul.make_args(argument):
            base, power = factor.as_base_exp()
            constant, varying = base.as_independent(self.eta, *self.exponents, as_Add=True)
            if base in self.exponents:
                term = self.exponents[base].xreplace(self.monomials)
            elif isinstance(base, sp.gamma):
                term = sp.loggamma(*base.args)
            elif constant != 0 and varying != 0 and pivot in ("constant", "varying"):
                large, small = (constant, varying) if pivot == "constant" else (varying, constant)
                term = self.log(large, None) + log1p(self.near_one(factored(small / large)))
            else:
                term = sp.expand_log(sp.log(abs(base)))
            terms.append(power * term)
        return sp.Add(*terms)

    def near_one(self, expression: sp.Expr, relative: bool = False) -> sp.Expr:
        """Write each eˣ − 1 as expm1(x), or as x·exprel(x), whose x may then cancel."""

        def difference(*terms: sp.Expr) -> sp.Expr:
            for constant, other in itertools.permutations(terms) if len(terms) == 2 else ():
                symbol, power = (-other / constant).as_base_exp()
                if symbol in self.exponents and not constant.has(symbol):
                    x = power * self.exponents[symbol]
                    less_one = x.xreplace(self.monomials) * exprel(x) if relative else expm1(x)
                    return -constant * less_one
            return sp.Add(*terms)

        return expression.replace(sp.Add, difference)

    def merge(self, expression: sp.Expr) -> sp.Expr:
        """Write each product of exponentials as one, which overflows only if the product does."""
        if expression.is_Mul or expression.is_Pow:
            powers = [factor.as_base_exp() for factor in sp.Mul.make_args(expression)]
            exponent = sum(k * self.exponents[base] for base, k in powers if base in self.exponents)
            others = (self.merge(base) ** k for base, k in powers if base not in self.exponents)
            return sp.Mul(*others) * (Exp(sp.factor_terms(exponent)) if exponent != 0 else 1)
        return expression.func(*map(self.merge, expression.args)) if expression.args else expression

    def restore(self, expression: sp.Expr) -> sp.Expr:
        """Put the exponentials back."""
        calls = {symbol: Exp(exponent) for symbol, exponent in self.exponents.items()}
        restored = expression.xreplace(calls).replace(sp.exp, Exp)
        symbolic_power = any(not power.exp.is_Number for power in restored.atoms(sp.Pow))
        return sp.powsimp(restored, combine="exp") if symbolic_power else restored


def _bases(expression: sp.Expr, eta: sp.Symbol) -> Iterator[_Basis]:
    """A basis for each choice between eˣ and e⁻ˣ."""
    calls = sorted((call for call in expression.atoms(sp.exp) if call.has(eta)), key=str)
    terms = {call: sp.expand_mul(call.exp).as_coefficients_dict() for call in calls}
    units: dict[sp.Expr, sp.Expr] = {}
    for x, multiple in (term for call in calls for term in terms[call].items()):
        if x.has(eta):
            units[x] = sp.gcd(units.get(x, 0), multiple)
    symbols = {
        x: sp.Symbol(f"_exp{i}", positive=True) for i, x in enumerate(sorted(units, key=str))
    }
    for flips in itertools.product((1, -1), repeat=min(len(units), MOST_FLIPS)):
        signs = dict(itertools.zip_longest(symbols, flips, fillvalue=1))
        steps = {x: signs[x] * units[x] for x in units}
        monomials = {
            call: sp.Mul(
                *(
                    symbols[x] ** (multiple / steps[x]) if x in steps else sp.exp(multiple * x)
                    for x, multiple in terms[call].items()
                )
            )
            for call in calls
        }
        yield _Basis(eta, {symbols[x]: steps[x] * x for x in symbols}, monomials)
