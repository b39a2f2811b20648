"""Run the code of one expression, remembering what its calls learn from the training rows."""

import builtins
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType
from typing import Any, Literal

import numpy as np
import pandas as pd

from glmkit.aliases import Mask
from glmkit.data.formula.expressions import Expression
from glmkit.data.formula.functions import FUNCTIONS, NAMESPACES
from glmkit.data.formula.labels import Labels
from glmkit.data.formula.summaries import RULES, Lesson, refusal
from glmkit.data.formula.table import Column, find_gaps, kind_of, refuse_infinite, spread
from glmkit.errors import InputError

_QUANTILES = ("quantile", "percentile")
_PYTHON = ("bool", "float", "int", "len", "list", "max", "min", "range", "sorted", "str", "sum")
KNOWN_NAMES = {**{name: getattr(builtins, name) for name in _PYTHON}, **NAMESPACES, **FUNCTIONS}


@dataclass(frozen=True)
class Scope:
    """What expressions depend on, other than columns."""

    context: Mapping[str, Any]  # The caller's own functions and constants.
    memory: dict[str, dict[str, Any]]  # What each call learnt from the training rows.
    # The rows are all the training rows, a batch of them, or new ones.
    rows: Literal["training", "batch", "new"]
    undefined: dict[str, Any] = field(default_factory=dict)  # `Undefined` rows, by expression

    @property
    def learning(self) -> bool:
        return self.rows == "training"

    def is_opaque(self, expression: Expression) -> bool:
        """Whether it has code that is not on the list, and so may look at other rows."""
        return bool(expression.unlisted or self.context.keys() & expression.names)


class NotYetLearnt(Exception):
    """A batch has reached a call that must first learn from all the batches."""

    def __init__(self, lesson: Lesson | None) -> None:
        self.lesson = lesson


@lru_cache(maxsize=1024)
def _compile(source: str) -> CodeType:
    return compile(source, "<formula>", "eval")


def _as_number(value: Any) -> Any:
    return value.astype(np.float64) if getattr(value, "dtype", None) == np.bool_ else value


@dataclass(frozen=True)
class Run:
    """The hooks that an expression's source calls."""

    expression: Expression
    inputs: Sequence[Column]
    present: Mask | None
    scope: Scope

    def result(self) -> Any:
        hooks = {
            "__builtins__": {"__import__": __import__},  # NumPy imports through its caller's frame.
            "_column": self.inputs.__getitem__,
            "_value": self.value,
            "_name": self.name,
            "_call": self.call,
            "_number": _as_number,
        }
        return eval(_compile(str(self.expression.source)), hooks)

    def name(self, name: str) -> Any:
        return self.scope.context[name] if name in self.scope.context else KNOWN_NAMES[name]

    def value(self, position: int) -> Any:
        """Listed functions get fast arrays; methods and the caller's functions get a Series."""
        column = self.inputs[position]
        values: Any
        if isinstance(column, Labels) and not column.is_numeric:
            values = pd.Categorical.from_codes(column.codes, column.levels, column.ordered)
        else:
            values = np.asarray(column, np.float64 if kind_of(column) == "number" else None).view()
            values.flags.writeable = False
        return pd.Series(values, copy=True) if self.expression.unlisted else values

    def call(self, text: str, function: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
        """Call a function, so that what it learns from the training rows holds for new ones."""
        memory, stateful = self.scope.memory, getattr(function, "__is_stateful_transform__", False)
        # In a batch, the name of a function of the rows that has not learnt from all of them.
        name = None
        if self.scope.rows == "batch" and text not in memory:
            name = dict(self.expression.calls).get(text)
        if name is not None and name in RULES and function is FUNCTIONS[name]:
            raise NotYetLearnt(Lesson.of(text, name, *args, **options))
        if stateful and name is not None:
            raise refusal(text, f"own {name}")
        if stateful:
            return self.transform(text, function, *args, **options)
        if text in memory:
            return memory[text]["summary"]
        if isinstance(function, np.ufunc):  # It would take the logarithm of a boolean in float16.
            args = tuple(map(_as_number, args))
        result = function(*args, **options)
        # A mean or a quantile belongs to the training rows, like the knots of a spline.
        is_quantile = getattr(function, "__name__", "") in _QUANTILES
        if name is not None and (is_quantile or pd.api.types.is_scalar(result)):
            raise refusal(text, name if isinstance(result, np.number | float | int) else "")
        if self.scope.learning and (is_quantile or isinstance(result, np.number | float | int)):
            result = result if np.isscalar(result) else np.asarray(result)
            memory[text] = {"summary": result}
        return result

    def transform(
        self, text: str, function: Callable[..., Any], x: Any, /, *args: Any, **options: Any
    ) -> Any:
        if not self.scope.learning and text not in self.scope.memory:
            raise InputError(f"the stored model lacks what {text} learnt from the training rows")
        state = self.scope.memory.setdefault(text, {})
        if function in FUNCTIONS.values():
            x = np.column_stack([*x.values()]) if isinstance(x, dict) else np.asarray(x)
            if x.dtype.kind not in "biuf":
                raise TypeError("it needs numbers")
            x = x.astype(np.float64, copy=False)
            if (gap := find_gaps(x)) is not None:
                in_place = x if self.present is None else spread(x, self.present)
                refuse_infinite(f"the argument of {text}", in_place, None)
                if not state:  # One NaN would spoil the mean or the knots for every row.
                    function(x[~gap], *args, _state=state, **options)
        return function(x, *args, _state=state, **options)
