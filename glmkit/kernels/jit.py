"""How glmkit compiles: numba's options, and a disk cache that is never stale."""

import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])
_njit: Any = numba.njit  # Its type stubs leave out some of the options.

# `contract` allows fused multiply-adds and nothing else: full fastmath makes isfinite(nan) true.
# NumPy's error model turns a division by zero into inf, where Python's would raise inside C code.
OPTIONS: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy"}

# Callers pass in all memory, so compiled code can do without numba's reference counts, whose
# atomic updates make threads wait for each other.
_NO_ALLOCATION: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True}


@functools.cache
def _sources_digest() -> str:
    """A digest of the hand-written compiled code, all of which lives in this folder."""
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha1(b"".join(path.read_bytes() for path in sources)).hexdigest()[:10]


def cached(decorator: Callable[..., Any], function: Callable[..., Any], **options: Any) -> Any:
    """Compile `function` with a numba decorator, through the disk cache where there is one.

    numba keys its cache on the caller's file alone, so an edited callee would go unnoticed. The
    digest in the name makes any edit a miss.
    """
    function.__qualname__ += f"_{_sources_digest()}"
    options = OPTIONS | options
    try:
        return decorator(cache=True, **options)(function)
    except RuntimeError:  # No cache folder is writable, or the source is not in a file.
        return decorator(**options)(function)


def entry(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    return cached(_njit, function, nogil=True, **_NO_ALLOCATION)


def inner(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return _njit(no_cpython_wrapper=True, **_NO_ALLOCATION, **OPTIONS)(function)


def body(function: Function) -> Function:
    """Like `inner`, for a large function with one caller. It is then optimised once, not twice."""
    return _njit(inline="always", **_NO_ALLOCATION, **OPTIONS)(function)


def summing(function: Function) -> Function:
    """Like `inner`, for a function that is one sum, which may then be added up in any order."""
    options: dict[str, Any] = OPTIONS | {"fastmath": {"contract", "reassoc"}}
    return _njit(no_cpython_wrapper=True, forceinline=True, **_NO_ALLOCATION, **options)(function)


def inline(function: Function) -> Function:
    """Compile a small function into each of its callers, so that their loops can vectorise."""
    return _njit(forceinline=True, no_cfunc_wrapper=True, **OPTIONS)(function)


class _FirstUseNotice(event.Listener):
    """Explains the pause the first time that a process has to compile glmkit's code."""

    told = False

    def on_start(self, started: event.Event) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.told and module.startswith("glmkit."):
            self.told = True
            print("glmkit: compiling kernels on first use (a few seconds)", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _FirstUseNotice())
