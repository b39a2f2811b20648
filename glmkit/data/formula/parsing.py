"""From formula text to terms. Nothing here evaluates any part of a formula.

formulaic runs code when it lists the variables on the left of a ``~``, so each side is parsed
alone. It also confuses backticked names inside calls, so those are replaced beforehand.
"""

import keyword
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

from formulaic import Formula
from formulaic.errors import FormulaicError
from formulaic.formula import SimpleFormula
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.algos import tokenize
from formulaic.parser.types import Factor, Token

from glmkit.data.formula.expressions import Expression, column_expression, python_expression
from glmkit.data.formula.operators import BoundedOperators
from glmkit.errors import InputError

Term: TypeAlias = tuple[Expression, ...]

_STRING_OR_BACKTICKS = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|`([^`]*)`""")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


@dataclass(frozen=True)
class Side:
    """The right side of a formula."""

    intercept: bool
    terms: tuple[Term, ...]
    offsets: tuple[Expression, ...] = ()

    @cached_property
    def factors(self) -> tuple[Expression, ...]:
        return tuple(dict.fromkeys(factor for term in self.terms for factor in term))


@dataclass(frozen=True)
class Model:
    """A parsed formula, and the one for a second parameter if there is one."""

    formula: str
    second: str | None
    response: Expression
    sides: tuple[Side, ...]
    is_frame: bool = False  # The text only describes the model: its names may not parse.
    dot: tuple[str, ...] = ()  # What a "." in the text stands for.
    mentioned: tuple[str, ...] = ()  # Every bare name, even one that is only subtracted.

    @cached_property
    def expressions(self) -> tuple[Expression, ...]:
        """Everything that prediction evaluates."""
        found = (one for side in self.sides for one in (*side.factors, *side.offsets))
        return tuple(dict.fromkeys(found))


def columns_of(expressions: Sequence[Expression]) -> tuple[str, ...]:
    """Return the columns that the expressions read, each once."""
    return tuple(dict.fromkeys(name for one in expressions for name in one.columns))


def _quote(name: str) -> str:
    """Spell a column's name for a formula."""
    return name if name.isidentifier() and not keyword.iskeyword(name) else f"`{name}`"


def main_effects(response: str, columns: Sequence[str], intercept: bool) -> Model:
    """Return the model with one term for each column."""
    right = " + ".join([*([] if intercept else ["0"]), *map(_quote, columns)]) or "1"
    side = Side(intercept, tuple((column_expression(name),) for name in columns))
    text = f"{_quote(response)} ~ {right}"
    return Model(text, None, column_expression(response), (side,), is_frame=True)


def with_offset(model: Model, column: str | None) -> Model:
    """Add a column to the offset."""
    if column is None:
        return model
    first, *others = model.sides
    first = replace(first, offsets=(*first.offsets, column_expression(column)))
    return replace(model, sides=(first, *others))


@lru_cache(maxsize=256)
def parse(
    formula: str, second: str | None, columns: tuple[str, ...], reserved: tuple[str, ...]
) -> Model:
    """Parse a formula. A ``.`` stands for the columns that are neither reserved nor on the left."""
    parser = _Parser(columns)
    text = formula
    try:
        left, right = parser.split(formula)
        response = parser.response(left, formula)
        others = [name for name in columns if name not in (*response.columns, *reserved)]
        sides = [parser.side(right, others)]
        if second is not None:
            text = second
            left, right = parser.split(second)
            if left.strip():
                raise InputError(f"the formula {second!r} must have nothing before its ~")
            sides.append(parser.side(right, others))
    except InputError:
        raise
    except (FormulaicError, SyntaxError, ValueError, RecursionError) as error:
        reason = " ".join(_COLOUR.sub("", str(error)).split())
        raise InputError(f"cannot read the formula {text!r}: {reason}") from None
    if any((response,) in side.terms for side in sides):
        raise InputError(f"{response.label!r} is on both sides of the formula")
    dot = tuple(others) if parser.has_dot else ()
    return Model(formula, second, response, tuple(sides), False, dot, tuple(parser.mentioned))


class _Parser:
    def __init__(self, columns: Sequence[str]) -> None:
        self.columns = frozenset(columns)
        self.aliases: dict[str, str] = {}
        self.mentioned: list[str] = []
        self.has_dot = False

    def split(self, formula: str) -> tuple[str, str]:
        """Return the text on each side of the ~, with backticks in Python code replaced."""
        formula = "".join(self._without_backticks_in_code(formula))
        tildes = [
            formula.index("~", token.source_start)
            for token in tokenize(formula)
            if token.kind is Token.Kind.OPERATOR
            for _ in range(token.token.count("~"))
        ]
        if len(tildes) > 1:
            raise ValueError("it has more than one ~")
        return (formula[: tildes[0]], formula[tildes[0] + 1 :]) if tildes else ("", formula)

    def _without_backticks_in_code(self, formula: str) -> Iterator[str]:
        done = 0
        for token in tokenize(formula):
            if token.token == ".":
                self.has_dot = True
            elif token.kind is Token.Kind.NAME:
                self.mentioned.append(token.token)
            elif token.kind is Token.Kind.PYTHON:
                if token.token.startswith("as."):
                    raise InputError(f"formulas have no {token.token}: for a factor, write C(x)")
                start = formula.index(token.token, max(done, token.source_start or 0))
                yield formula[done:start]
                yield _STRING_OR_BACKTICKS.sub(self._alias, token.token)
                done = start + len(token.token)
        yield formula[done:]

    def _alias(self, match: re.Match[str]) -> str:
        return match[1] or self.aliases.setdefault(match[2], f"_quoted_{len(self.aliases)}_")

    def response(self, text: str, formula: str) -> Expression:
        if not text.strip():
            raise InputError(f"the formula {formula!r} has no response: write it as 'y ~ x'")
        terms = [self._term(term) for term in _terms(text, (), intercept=False)]
        if len(terms) != 1 or len(terms[0]) != 1 or terms[0][0].label.startswith("cbind("):
            raise InputError(
                f"the formula {formula!r} must have one response. Put arithmetic inside I(), and "
                "for successes out of a total, put the successes on the left and pass trials="
            )
        return terms[0][0]

    def side(self, text: str, others: Sequence[str]) -> Side:
        if not text.strip():
            raise ValueError("nothing follows the ~. For an intercept alone, write 'y ~ 1'")
        terms = [self._term(term) for term in _terms(text, others, intercept=True)]
        offsets = [term for term in terms if any(factor.is_offset for factor in term)]
        written = {
            token.token.replace(" ", "")
            for token in tokenize(text)
            if token.kind is Token.Kind.PYTHON and token.token.startswith("offset(")
        }
        if len(written) > len(offsets) or any(len(term) > 1 for term in offsets):
            raise ValueError("offset() can only be added, not subtracted or put in an interaction")
        ordinary = tuple(term for term in terms if term and term not in offsets)
        return Side(() in terms, ordinary, tuple(term[0] for term in offsets))

    def _term(self, term: Any) -> Term:
        """The intercept is the empty term."""
        quoted = {alias: name for name, alias in self.aliases.items()}
        factors = []
        for factor in term.factors:
            if factor.eval_method is Factor.EvalMethod.LOOKUP:
                factors.append(column_expression(factor.expr))
            elif factor.eval_method is Factor.EvalMethod.PYTHON:
                factors.append(python_expression(factor.expr, quoted, self.columns))
            elif factor.expr != "1":
                raise ValueError(f"arithmetic with the number {factor.expr} belongs inside I()")
        return tuple(factors)


def _terms(text: str, others: Sequence[str], *, intercept: bool) -> SimpleFormula:
    terms = Formula(
        text,
        _parser=DefaultFormulaParser(BoundedOperators(), include_intercept=intercept),
        _context={
            "__formulaic_variables_available__": others,
            "__formulaic_variables_used_lhs__": (),
        },
    )
    if not isinstance(terms, SimpleFormula):
        raise ValueError("| is not supported")
    return terms
