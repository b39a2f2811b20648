"""Time limits on SymPy calls. They use no signals, so they work in any thread."""

import ctypes
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")

# An interruption that lands in a finaliser is dropped, so it is sent again at this interval.
RESEND_SECONDS = 0.25

_patience: ContextVar[float] = ContextVar("patience", default=1.0)


@contextmanager
def patient(factor: float) -> Iterator[None]:
    """Stretch every limit, for work whose outcome must not depend on the machine's load."""
    token = _patience.set(factor)
    try:
        yield
    finally:
        _patience.reset(token)


class _Interruption(BaseException):
    """Not an Exception, which SymPy might catch."""


@dataclass(frozen=True)
class _QuietHook:
    """A `sys.unraisablehook` that passes on everything but a dropped interruption."""

    report: Callable[[Any], object]

    def __call__(self, unraisable: Any) -> None:
        if not issubclass(unraisable.exc_type, _Interruption):
            self.report(unraisable)


def _interrupt(thread: int, kind: type[_Interruption]) -> None:
    """Raise `kind` in another thread.

    The hook is never taken off again, since some other thread's interruption may be on its way.
    """
    if not isinstance(hook := sys.unraisablehook, _QuietHook):
        sys.unraisablehook = _QuietHook(hook)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(kind))


def within(seconds: float, compute: Callable[[], T]) -> T:
    """Return `compute()`, or interrupt it and raise TimeoutError. Limits may be nested."""

    class Expired(_Interruption):
        """One class a call, so that limits nest."""

    seconds *= _patience.get()
    caller = threading.get_ident()
    # Bare locks, because an Event is Python code, which an interruption could leave half done.
    running, sending = threading.Lock(), threading.Lock()
    running.acquire()

    def watch() -> None:
        wait = seconds
        while not running.acquire(timeout=wait):
            with sending:
                if running.locked():
                    _interrupt(caller, Expired)
            wait = RESEND_SECONDS

    try:
        try:
            threading.Thread(target=watch, daemon=True).start()
            return compute()
        finally:
            running.release()
            with sending:  # An interruption that is being sent must land here, not in the caller.
                pass
    except Expired:
        raise TimeoutError(f"no answer within {seconds:g} s") from None


def attempt(seconds: float, compute: Callable[[], T]) -> T | None:
    """Return `compute()`, or None if it is too slow or fails.

    For optional work only. SymPy gives up by raising almost any exception.
    """
    try:
        return within(seconds, compute)
    except Exception:
        return None
