"""Warnings that point at the caller's line."""

import inspect
import warnings

from glmkit.errors import GlmkitWarning

_OURS = ("glmkit.", "formulaic.", "functools", "contextlib")


def warn(message: str) -> None:
    """Issue a warning from the first frame outside glmkit."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "glmkit.").startswith(_OURS):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, GlmkitWarning, stacklevel=level)
