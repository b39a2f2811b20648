"""The exceptions and warnings that glmkit raises."""

import contextlib
import difflib
import inspect
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from types import FrameType
from typing import Any

SHOWN_CHOICES, SHOWN_VALUES = 20, 10
_OURS = ("glmkit.", "formulaic.", "functools", "contextlib")
_row_name: ContextVar[Callable[[int], str]] = ContextVar("row_name", default="row {}".format)
_quiet = ContextVar("quiet", default=False)


class InputError(ValueError):
    """An argument cannot be used. The message names it, and the first bad row and value."""


class ModelTooLargeError(InputError, MemoryError):
    """The model needs more memory than there is. Nothing has been allocated."""


class ConvergenceError(RuntimeError):
    """The solver could not reach the optimum, so there is no fit to return."""


class DataChangedError(RuntimeError):
    """A result needs its data again, and the data has been edited or is no longer attached."""


class GlmkitWarning(UserWarning):
    """The base of glmkit's warnings."""


class AliasingWarning(GlmkitWarning):
    """Some columns are combinations of earlier ones, and have no coefficient."""


class SeparationWarning(GlmkitWarning):
    """The likelihood has no finite maximum, and the fit is its limit."""


class BoundaryWarning(GlmkitWarning):
    """The optimum lies on the edge of the valid range."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among the `known` ones, with the nearest as a suggestion."""
    choices = list(dict.fromkeys(known))
    close = difflib.get_close_matches(str(name), choices, n=1)
    listed = ", ".join(choices[:SHOWN_CHOICES]) + ", ..." * (len(choices) > SHOWN_CHOICES)
    hint = f"Did you mean {close[0]!r}? " if close else ""
    return InputError(f"unknown {kind}: {name!r}. {hint}The choices are: {listed or 'none'}")


def listing(values: Sequence[Any], spell: Callable[[Any], str] = repr) -> str:
    """The first few values, for a message."""
    more = f" and {len(values) - SHOWN_VALUES:,} more" if len(values) > SHOWN_VALUES else ""
    return (", ".join(map(spell, values[:SHOWN_VALUES])) or "none") + more


def row_name(row: Any) -> str:
    """A row of the block in hand, as the caller can find it."""
    return _row_name.get()(int(row))


@contextlib.contextmanager
def naming_rows(name: Callable[[int], str], quiet: bool = False) -> Iterator[None]:
    """Work on part of the data, whose rows have these names. If `quiet`, it gives no warnings."""
    tokens = _row_name.set(name), _quiet.set(quiet)
    try:
        yield
    finally:
        _row_name.reset(tokens[0])
        _quiet.reset(tokens[1])


def outside_caller() -> tuple[FrameType | None, int]:
    """The first frame outside glmkit, and how far up it is from this function's caller."""
    frame, level = inspect.currentframe(), 0
    while frame and frame.f_globals.get("__name__", "").startswith(_OURS):
        frame, level = frame.f_back, level + 1
    return frame, level


def warn(message: str, category: type[GlmkitWarning] = GlmkitWarning) -> None:
    """Issue a warning from the caller's own line."""
    if not _quiet.get():
        warnings.warn(message, category, stacklevel=outside_caller()[1])
