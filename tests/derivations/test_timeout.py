"""Time limits: they hold in any thread, nest, and leave no trace."""

import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from derivations import timeout
from derivations.timeout import attempt, within


def spin(*_):
    while True:
        pass


class Endless:
    __del__ = spin


class Faulty:
    def __del__(self):
        raise KeyError("a finaliser's own fault")


def in_a_finaliser():
    Endless()
    spin()


def in_a_weakref_callback():
    weakref.finalize(set(), spin)
    spin()


@pytest.fixture
def reported(monkeypatch):
    """The types of the exceptions that Python would print as ignored."""
    kinds = []
    monkeypatch.setattr(sys, "unraisablehook", lambda ignored: kinds.append(ignored.exc_type))
    return kinds


def test_an_endless_call_is_interrupted_in_any_thread():
    with ThreadPoolExecutor(1) as pool, pytest.raises(TimeoutError):
        pool.submit(within, 0.05, spin).result()


def test_an_inner_limit_does_not_swallow_an_outer_one():
    with pytest.raises(TimeoutError):
        within(0.05, lambda: attempt(60, spin))


@pytest.mark.parametrize("compute", [in_a_finaliser, in_a_weakref_callback])
def test_an_interruption_that_python_drops_is_sent_again_and_not_reported(compute, reported):
    with ThreadPoolExecutor(2) as pool:
        calls = [pool.submit(within, seconds, compute) for seconds in (0.05, 0.1)]
    assert [type(call.exception()) for call in calls] == [TimeoutError, TimeoutError]
    assert reported == []


def test_other_ignored_exceptions_are_still_reported(reported):
    assert attempt(0.05, in_a_finaliser) is None
    Faulty()
    assert reported == [KeyError]


def test_an_interruption_sent_as_the_call_returns_does_not_reach_the_caller(monkeypatch):
    expired = threading.Event()

    def slowly(*arguments, interrupt=timeout._interrupt):
        expired.set()
        time.sleep(0.1)
        interrupt(*arguments)

    monkeypatch.setattr(timeout, "_interrupt", slowly)
    with pytest.raises(TimeoutError):
        within(0.01, expired.wait)
