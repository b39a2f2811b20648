"""A step of a derivation, and the checks that it must pass to exist."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import sympy as sp

from derivations.domain import SAMPLES, Domain, agree, sign, signed
from derivations.errors import DerivationError
from derivations.evaluate import DIGITS
from derivations.notation import evaluated
from derivations.timeout import attempt

# A proof that takes longer gives way to the numeric check, which has already passed.
PROOF_SECONDS = 0.5

Status = Literal["proved", "checked"]
Sentence = tuple[str | sp.Basic, ...]
# An equation is a chain: its left side, then expressions that are all equal to it.
Equation = tuple[sp.Basic, ...]


@dataclass(frozen=True)
class Verdict:
    """How a claim was established: by SymPy, or numerically at high precision."""

    status: Status
    how: str

    def __and__(self, other: "Verdict") -> "Verdict":
        status: Status = "proved" if self.status == other.status == "proved" else "checked"
        return Verdict(status, "; ".join(dict.fromkeys(f"{self.how}; {other.how}".split("; "))))


@dataclass(frozen=True)
class Step:
    """A sentence of reasoning, its equations, the results to box, and how it was checked."""

    title: str
    reason: Sentence
    equations: Sequence[Equation]
    verdict: Verdict
    results: Sequence[Equation] = ()

    @property
    def status(self) -> Status:
        """Either "proved", or "checked" numerically."""
        return self.verdict.status


def say(template: str, *mathematics: sp.Basic) -> Sentence:
    """A sentence in which each `{}` stands for the next piece of mathematics."""
    first, *rest = template.split("{}")
    pairs = zip(map(sp.S, mathematics), rest, strict=True)
    return (first, *(part for pair in pairs for part in pair))


def equal(domain: Domain, *forms: sp.Expr, claim: str = "the two sides are equal") -> Verdict:
    """Establish that all `forms` are equal over the domain, or raise DerivationError."""
    pairs = list(pairwise(map(evaluated, forms)))
    for a, b in pairs:
        if a != b and not agree(a, b, domain):
            raise DerivationError(f"a step failed: {a} is not equal to {b}")
    if attempt(PROOF_SECONDS, lambda: all(_identical(a, b, domain) for a, b in pairs)):
        return Verdict("proved", claim)
    return Verdict("checked", f"{claim} at {SAMPLES} points, in {DIGITS}-digit arithmetic")


def positive(domain: Domain, expr: sp.Expr, claim: str) -> Verdict:
    """Establish that an expression is positive over the domain, or raise DerivationError."""
    if sign(expr, domain) <= 0:
        raise DerivationError(f"a step failed: {expr} is not positive")
    known = expr.xreplace(signed(domain)[0])
    if attempt(PROOF_SECONDS, lambda: known.is_positive or sp.factor(known).is_positive):
        return Verdict("proved", claim)
    return Verdict("checked", f"{claim} at {2 * SAMPLES} points")


def _identical(a: sp.Expr, b: sp.Expr, domain: Domain) -> bool:
    """Whether SymPy reduces a − b to 0, by rewrites that are valid over the whole domain."""
    if a == b:
        return True
    for symbol, values in domain.items():
        if isinstance(values, sp.FiniteSet) and (a.has(symbol) or b.has(symbol)):
            return all(_identical(a.subs(symbol, v), b.subs(symbol, v), domain) for v in values)
    if a.has(sp.LambertW) or b.has(sp.LambertW):  # SymPy only spends its time limit on these.
        return False
    forward, _ = signed(domain)
    a, b = (_normal(side.xreplace(forward)) for side in (a, b))
    if sp.expand(sp.numer(sp.together(a - b))) == 0:
        return True
    return sp.expand(sp.powsimp(a / b)) == 1 or sp.simplify(a - b) == 0


def _normal(expr: sp.Expr) -> sp.Expr:
    """Factor inside every logarithm and symbolic power, so that both split into simple parts."""

    def logarithm(argument: sp.Expr) -> sp.Expr:
        return sp.expand_log(sp.log(sp.factor(argument)), factor=True)

    expr = expr.replace(sp.log, logarithm).replace(
        lambda e: e.is_Pow and not e.exp.is_Integer,
        lambda e: sp.exp(sp.expand(e.exp * logarithm(e.base))),
    )
    return expr.replace(sp.exp, lambda argument: sp.expand(sp.exp(sp.expand(argument))))
