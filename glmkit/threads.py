"""Runs a task over ranges of rows on several threads, with the same result on every run."""

import contextlib
import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, TypeVar

from glmkit.errors import InputError

Result = TypeVar("Result")

# Costs are rough nanoseconds on one core.
WORTH_A_THREAD = 1.5e5  # Waking a thread takes tens of microseconds.
LONGEST_RANGE = 1e8  # Python notices Ctrl-C only between ranges.
MOST_THREADS = 1024
TINY_MATRIX = 8000  # entries

# Read once, as OpenMP does: starting a Dask cluster sets it in the caller's process too.
_OMP_LIMIT = os.environ.get("OMP_NUM_THREADS", "")

_count: int | None = None
_alone = ContextVar("alone", default=False)


def set_threads(count: int | None) -> None:
    """Set how many threads a fit may use.

    With None, the default, it is ``OMP_NUM_THREADS`` if that was set at import, and otherwise the
    number of cores this process may run on. At a given count, results are bit-identical.

    Examples
    --------
    >>> set_threads(1)
    >>> get_threads()
    1
    >>> set_threads(None)
    """
    global _count
    if count is not None and count not in range(1, MOST_THREADS + 1):
        raise InputError(f"the thread count must be from 1 to {MOST_THREADS}, not {count!r}")
    _count = None if count is None else int(count)


def get_threads() -> int:
    """The number of threads a fit may use. See `set_threads`."""
    if _count is not None:
        return _count
    if _OMP_LIMIT.isdigit() and int(_OMP_LIMIT):
        return min(int(_OMP_LIMIT), MOST_THREADS)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def over_rows(
    task: Callable[[int, int], Result], rows: int, row_cost: float, multiple: int = 1
) -> Iterator[Result]:
    """Yield task(start, stop) for consecutive ranges, which start on a multiple of `multiple`."""
    cost = rows * row_cost
    if cost < 2 * WORTH_A_THREAD or _alone.get():
        yield task(0, rows)
        return
    threads = min(get_threads(), int(cost / WORTH_A_THREAD))
    ranges = threads * int(1 + cost / (threads * LONGEST_RANGE))
    length = -(-rows // (ranges * multiple)) * multiple
    bounds = [(start, min(start + length, rows)) for start in range(0, rows, length)]
    for first in range(0, len(bounds), threads):
        own, *others = bounds[first : first + threads]
        futures = [_pool().submit(task, *other) for other in others]
        yield task(*own)
        for future in futures:
            yield future.result()


def in_order(task: Callable[[Any], Result], items: Iterable[Any]) -> Iterator[Result]:
    """Yield task(item) for each item. Each thread has one in hand, and a few results may wait."""
    threads = get_threads()
    pool, pending = ThreadPoolExecutor(threads, "glmkit"), deque[Future[Result]]()
    try:
        for item in items:
            pending.append(pool.submit(task, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@contextlib.contextmanager
def alone() -> Iterator[None]:
    """Keep this thread's work to itself, as other threads have their own."""
    token = _alone.set(True)
    try:
        yield
    finally:
        _alone.reset(token)


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MOST_THREADS, "glmkit")  # It starts threads only as it needs them.


class _SerialBlas:
    """Holds BLAS to one thread while any fit runs. Its idle threads spin, and would starve ours."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock, self.holders = threading.Lock(), 0

    @functools.cached_property
    def controller(self) -> Any:
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController().select(user_api="blas")

    def __call__(self, size: float) -> contextlib.AbstractContextManager[None]:
        """A context for work on matrices of this size. Tiny ones never wake BLAS's threads."""
        return self._held() if size > TINY_MATRIX else contextlib.nullcontext()

    @contextlib.contextmanager
    def _held(self) -> Iterator[None]:
        with self.lock:
            if not self.holders:
                self.limit = self.controller.limit(limits=1)
            self.holders += 1
        try:
            yield
        finally:
            with self.lock:
                self.holders -= 1
                if not self.holders:
                    self.limit.restore_original_limits()


serial_blas = _SerialBlas()

if hasattr(os, "register_at_fork"):  # A forked child has none of its parent's threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=serial_blas.reset)
