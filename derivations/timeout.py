"""Time limits on SymPy calls. They use no signals, so they work in any thread."""

import ctypes
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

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


def within(seconds: float, compute: Callable[[], T]) -> T:
    """Return `compute()`, or interrupt it and raise TimeoutError. Limits may be nested."""

    class Expired(BaseException):
        """Not an Exception, which SymPy might catch; one class a call, so that limits nest."""

    seconds *= _patience.get()
    caller = ctypes.c_ulong(threading.get_ident())
    finished = threading.Event()
    running = True

    def watch() -> None:
        finished.wait(seconds)
        while running:
            ctypes.pythonapi.PyThreadState_SetAsyncExc(caller, ctypes.py_object(Expired))
            finished.wait(RESEND_SECONDS)

    try:
        try:
            threading.Thread(target=watch, daemon=True).start()
            return compute()
        finally:
            running = False
            finished.set()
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
