"""Stable formulas for a loss in two parameters and y, which no grid of branches could cover.

What cancels in such a loss is made to cancel in SymPy. Stirling's formula takes the growth out of
each log Γ, logarithms with one coefficient become the logarithm of a ratio, a logarithm is joined
to its tangent, and what is rational is factored.
"""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import sympy as sp

from derivations.algebra import factored, log_of
from derivations.catalog import Distribution
from derivations.codegen.printing import source
from derivations.codegen.rewrite import in_gamma
from derivations.domain import Domain
from derivations.separate import log_density

# A logarithm cancels against its tangent until its argument, or the reciprocal, is 1 + this.
NEAR_ONE = 3.0

Terms = dict[sp.Expr, sp.Expr]
# Assigns source to a variable whose name begins with a given word, and returns that name.
Name = Callable[[str, str], str]


class Stirling(sp.Function):
    """`Stirling(n, x)`: the error of Stirling's formula, differentiated n times in log x."""

    def fdiff(self, argindex: int = 2) -> sp.Expr:
        order, x = self.args
        return Stirling(order + 1, x) / x


class Log(sp.Function):
    """The logarithm of a ratio that is to stay whole."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return 1 / self.args[0]


# `Stirling(2, x)` less its leading terms at zero.
stirling_bend_rest = sp.Function("stirling_bend_rest")


def _sums() -> Terms:
    return defaultdict(lambda: sp.S.Zero)


def _products(expr: sp.Expr) -> Iterator[sp.Expr]:
    """The terms of a sum, with only the brackets that hold a function multiplied out."""
    for term in sp.Add.make_args(expr):
        bracket = next((f for f in sp.Mul.make_args(term) if f.is_Add and f.has(sp.Function)), None)
        if bracket is None:
            yield term
        else:
            for part in bracket.args:
                yield from _products(term / bracket * part)


@dataclass(frozen=True, eq=False)
class Balance:
    """Rewrites for one density. `complements` names 1 − x for each symbol x that lies in (0, 1)."""

    entry: Distribution
    domain: Domain
    complements: Mapping[sp.Symbol, sp.Symbol]

    def terms(self, expr: sp.Expr) -> Terms:
        """The coefficient of each function in a sum, which is rational in the parameters."""
        found = _sums()
        for term in _products(expr):
            calls = [
                factor
                for factor in sp.Mul.make_args(term)
                if isinstance(factor, sp.log | Log)
                or not factor.is_rational_function(*self.entry.params)
            ]
            found[sp.Mul(*calls)] += term / sp.Mul(*calls)
        sums = {call: factored(found[call]) for call in sorted(found, key=str)}
        return {call: coefficient for call, coefficient in sums.items() if coefficient != 0}

    def with_stirling(self, expr: sp.Expr) -> sp.Expr:
        """Write log Γ of a parameter, and its derivatives, by Stirling's formula and its error."""

        def expansion(x: sp.Expr, order: int) -> sp.Expr:
            z, x = sp.Dummy(positive=True), sp.factor(x)
            whole = (z - sp.S.Half) * sp.log(z) - z + sp.log(2 * sp.pi) / 2 + Stirling(0, z)
            return whole.diff(z, order).xreplace({sp.log(z): log_of(x, self.domain), z: x})

        calls = {sp.log(call): expansion(call.args[0], 0) for call in expr.atoms(sp.gamma)}
        calls |= {c: expansion(c.args[1], c.args[0] + 1) for c in expr.atoms(sp.polygamma)}
        return expr.xreplace({c: value for c, value in calls.items() if c.has(*self.entry.params)})

    @functools.cached_property
    def parts(self) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
        """−log density = growing + slow − log base, where only the last is free of the parameters.

        The first two are of different orders, so factoring them together would expand the first.
        """
        entry = self.entry
        loss = -self.with_stirling(log_density(in_gamma(entry.density), entry.y, self.domain))
        growing = slow = log_base = sp.S.Zero
        logs: dict[sp.Expr, Terms] = defaultdict(_sums)
        back = {name: 1 - x for x, name in self.complements.items()}
        for call, coefficient in self.terms(loss).items():
            if isinstance(call, sp.log) and call.args[0].is_rational_function(*entry.params):
                # The −1 of an exponent such as a − 1 is a term apart.
                lone = sp.expand(coefficient).as_coeff_Add()[0]
                expanded = (
                    sp.expand(self.positive(coefficient - lone)) + lone
                ).as_coefficients_dict()
                for monomial, multiple in expanded.items():
                    monomial = monomial.xreplace(back)
                    if (monomial * call).has(*entry.params):
                        logs[monomial][call.args[0]] += multiple
                    else:
                        log_base -= multiple * monomial * call
            elif call.has(Stirling):
                slow += coefficient * call
            else:
                growing += coefficient * call
        for monomial, powers in logs.items():
            unit = functools.reduce(sp.gcd, powers.values())
            ratio = sp.Mul(*(base ** (power / unit) for base, power in powers.items()))
            if monomial == 1:
                slow += unit * Log(ratio)
            else:
                growing += unit * monomial * Log(ratio)
        return growing, slow, log_base

    def positive(self, expr: sp.Expr) -> sp.Expr:
        """Factor, and write each factor in x and 1 − x, so that it is accurate at both ends."""
        factors = []
        for factor in sp.Mul.make_args(factored(expr)):
            base, power = factor.as_base_exp()
            for x, complement in self.complements.items():
                if base.is_Add and base.has(x) and base.is_polynomial(x):
                    degree = sp.degree(base, x)
                    whole = x + complement
                    base = sp.expand(sp.cancel(base.subs(x, x / whole) * whole**degree))
            factors.append(base**power)
        return sp.Mul(*factors)

    def text(self, expr: sp.Expr, name: Name) -> str:
        """Source for one part of a quantity."""
        terms = self.terms(expr)
        rational = terms.pop(sp.S.One, sp.S.Zero)
        logs = _merged({c.args[0]: terms.pop(c) for c in list(terms) if isinstance(c, Log)})
        split = self._split(terms)
        others = " + ".join([*split, *(self._times(c, self._call(f)) for f, c in terms.items())])
        far = [self._times(c, self._log(ratio, name)) for ratio, c in logs.items()]
        constant = repr(float(rational)) if rational.is_Integer else source(self.positive(rational))
        far += [constant] * (rational != 0)
        body = self._with_tangents(logs, rational, " + ".join(far), name)
        return " + ".join(f"({text})" for text in (body, others) if text)

    def near_zero(self, expr: sp.Expr) -> tuple[str, sp.Expr] | None:
        """A test that Γ's arguments are small, and a form of `expr` that does not cancel there.

        `Stirling(2, x)` begins −x·(log x + 1 + γ). If two of them weigh the same against each
        other, only their logarithms are left of that, and may cancel one from Stirling's formula.
        """
        terms = self.terms(expr)
        bends = {call: call.args[1] for call in terms if isinstance(call, Stirling)}
        if [call.args[0] for call in bends] != [2, 2]:
            return None
        if factored(sum(terms[call] * x for call, x in bends.items())) != 0:
            return None
        rests = {call: stirling_bend_rest(x) - x * Log(x) for call, x in bends.items()}
        test = f"{source(factored(sum(bends.values())))} < 1"
        return test, sp.Add(*(c * rests.get(call, call) for call, c in terms.items()))

    def _split(self, terms: Terms) -> list[str]:
        """Take out c·(S(a) + S(b) − S(a + b)), which may be all of a second derivative."""
        bends = [call for call in terms if isinstance(call, Stirling) and call.args[0] == 2]
        for a, b, whole in itertools.permutations(bends, 3):
            is_sum = sp.expand(a.args[1] + b.args[1] - whole.args[1]) == 0
            if is_sum and terms[a] == terms[b] == -terms[whole]:
                coefficient, *_ = [terms.pop(call) for call in (a, b, whole)]
                parts = ", ".join(source(self.positive(call.args[1])) for call in (a, b))
                return [self._times(coefficient, f"stirling_bend_split({parts})")]
        return []

    def _with_tangents(self, logs: Terms, rational: sp.Expr, far: str, name: Name) -> str:
        """Σ c·log r + rational, by way of r − 1 − log r if it vanishes twice over at r = 1."""
        near = []
        for turn in (1, -1) if logs and all(map(self._is_close, logs)) else ():
            turned = {}
            for ratio, coefficient in logs.items():
                side = turn * (1 if sp.numer(ratio).has(self.entry.y) else -1)
                turned[ratio**side] = side * coefficient
            rest = factored(rational + sum(c * (ratio - 1) for ratio, c in turned.items()))
            steps = [self._steps(ratio, name) for ratio in turned]
            gaps = " + ".join(
                self._times(-c, f"log_gap({up}, {down})")
                for c, (up, down) in zip(turned.values(), steps, strict=True)
            )
            if rest == 0:
                return gaps
            residual = sp.numer(factored(next(iter(logs)) - 1))
            if not factored(sp.denom(factored(rest / residual**2)) / sp.denom(rest)).free_symbols:
                test = " and ".join(f"{step} < {NEAR_ONE}" for pair in steps for step in pair)
                near.append(f"{gaps} + {source(self.positive(rest))} if {test} else {far}")
        return name("balanced", near[0]) if near else far

    def _is_close(self, ratio: sp.Expr) -> bool:
        """Whether the ratio less one is a single difference, over a product."""
        top, bottom = sp.fraction(ratio)
        difference = sp.numer(self.positive(ratio - 1))
        simple = all(len(total.args) <= 2 for total in difference.atoms(sp.Add))
        return simple and not top.is_number and not bottom.is_number

    def _steps(self, ratio: sp.Expr, name: Name) -> tuple[str, str]:
        # y is exact, so 2y − 1 is better than its difference from a rounded 1 − y.
        written = self.positive if factored(ratio).has(*self.entry.params) else factored
        up, down = (name("step", source(written(r - 1))) for r in (ratio, 1 / ratio))
        return up, down

    def _log(self, ratio: sp.Expr, name: Name) -> str:
        if self._is_close(ratio):
            return "log_ratio({}, {})".format(*self._steps(ratio, name))
        if sp.numer(ratio) == 1:
            return f"-{self._log(1 / ratio, name)}"
        return f"log({source(self.positive(ratio))})"

    def _call(self, call: sp.Expr) -> str:
        if isinstance(call, Stirling):
            function = ("error", "slope", "bend")[call.args[0]]
            return f"stirling_{function}({source(self.positive(call.args[1]))})"
        if call.func == stirling_bend_rest:
            return source(call.func(self.positive(*call.args)))
        return f"({source(call)})"

    def _times(self, coefficient: sp.Expr, text: str) -> str:
        if coefficient in (1, -1):
            return "-" * (coefficient == -1) + text
        weight = source(self.positive(coefficient))
        # A count of zero must cancel a logarithm that has overflowed.
        is_count = coefficient.free_symbols == {self.entry.y}
        return f"weighted({weight}, {text})" if is_count else f"({weight}) * {text}"


def _merged(logs: Terms) -> Terms:
    """Join the logarithms whose coefficients differ at most in sign."""
    ratios: Terms = {}
    for ratio, coefficient in logs.items():
        for shared in ratios:
            if (side := sp.cancel(coefficient / shared)) in (1, -1):
                ratios[shared] *= ratio**side
                break
        else:
            ratios[coefficient] = ratio
    return {ratio: coefficient for coefficient, ratio in ratios.items()}
