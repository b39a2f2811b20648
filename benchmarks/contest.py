"""The method: the same data and cores, equal accuracy, and each peer at its best."""

import math
import signal
import statistics
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

TOLERANCES = tuple(10.0**-digits for digits in range(2, 13))
FEWEST_RUNS, MOST_RUNS = 3, 300
SLOW = 0.5  # seconds. A call that takes longer is timed once.
WORTH_REPEATING = 3.0  # seconds. A peer's first call can take twice as long as its next.
LEAST_PATIENCE, MOST_PATIENCE = 0.7, 10.0  # seconds, before a peer is stopped
MOMENT = 0.01  # seconds


def _as_numbers(answer: Any) -> Any:
    return np.asarray(answer, dtype=float)


@dataclass(frozen=True)
class Contest:
    """Each entry returns its answer, which `objective` scores independently of all of them.

    Without an objective, the answers are numbers that must agree. List the likeliest peer first.
    """

    ours: Callable[[], Any]
    peers: Mapping[str, Callable[[float], Any]] = field(default_factory=dict)  # of a tolerance
    objective: Callable[[Any], Any] | None = None  # a number, or one for each point of a path
    accuracy: float = 1e-8
    tolerances: Sequence[float] = TOLERANCES
    numbers: Callable[[Any], Any] = _as_numbers  # those, from an answer


def versus(
    ours: Callable[[], Any],
    peer: str,
    theirs: Callable[[], Any],
    answer: Callable[[Any], Any] | None = None,
    accuracy: float = 1e-5,
) -> Contest:
    """A contest with one peer that has no tolerance to choose."""
    return Contest(ours, {peer: lambda _: theirs()}, answer, accuracy, tolerances=[0.0])


@dataclass(frozen=True)
class Outcome:
    """Seconds. The peer's are NaN if there is none, or if the answers failed their check."""

    ours: float
    peer: str = "no peer"
    theirs: float = math.nan
    stopped: bool = False  # The peer had not finished, so its time is a lower bound.
    failed: bool = False


class _Stopped(BaseException):
    """Not an Exception, which a peer might catch."""


def _stop(*_: Any) -> None:
    raise _Stopped


def _wait_for_quiet() -> None:
    """Let the threads of the last entry stop spinning."""
    for _ in range(100):
        start = time.process_time()
        time.sleep(MOMENT)
        if time.process_time() - start < MOMENT / 10:
            return


def _timed(call: Callable[[], Any], limit: float = 0.0) -> tuple[Any, float]:
    """The answer and the seconds that it took. Any `limit` but 0 raises `_Stopped`."""
    signal.signal(signal.SIGALRM, _stop)
    signal.setitimer(signal.ITIMER_REAL, limit)
    try:
        start = time.perf_counter()
        answer, taken = call(), time.perf_counter() - start
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    if 0 < limit <= taken:  # adelie swallows the exception, and returns what it has.
        raise _Stopped
    return answer, taken


def seconds(call: Callable[[], Any], budget: float = 0.5) -> float:
    """The median time of a call that is already warm, repeated for about `budget` seconds."""
    _wait_for_quiet()
    times = [_timed(call)[1]]
    while sum(times) < (SLOW if len(times) < FEWEST_RUNS else budget) and len(times) < MOST_RUNS:
        times.append(_timed(call)[1])
    return statistics.median(times)


def _at_best(call: Callable[[], Any], budget: float) -> float:
    """A peer can lose more than it gains by its threads, so it is also timed with one."""
    threaded = seconds(call, budget / 2)
    with _pools().limit(limits=1):
        return min(threaded, seconds(call, budget / 2))


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()


def _judge(contest: Contest, ours: Any) -> Callable[[Any], int]:
    """A function that is −1 for an answer better than ours, 0 for one as good, and otherwise 1."""
    score = contest.objective or contest.numbers
    reached = score(ours)
    margin = contest.accuracy * (np.abs(reached) if contest.objective else np.abs(reached).max())

    def verdict(answer: Any) -> int:
        gap = score(answer) - reached
        if contest.objective and np.any(gap < -margin):
            return -1
        return int(not np.all(np.abs(gap) <= margin))

    return verdict


def run(contest: Contest, budget: float = 0.5, hopeless: float = 20) -> Outcome:
    """Time glmkit, and each peer at the loosest tolerance that matches glmkit's answer.

    A peer is stopped once it has taken `hopeless` times as long as glmkit, or longer than another.
    """
    with warnings.catch_warnings(action="ignore"):
        answer, ours = contest.ours(), seconds(contest.ours, budget)
        if not contest.peers:
            return Outcome(ours)
        verdict, found = _judge(contest, answer), []
        limit = min(max(hopeless * ours, LEAST_PATIENCE), MOST_PATIENCE)
        for name, peer in contest.peers.items():
            for tolerance in contest.tolerances:
                _wait_for_quiet()
                try:
                    answer, taken = _timed(partial(peer, tolerance), limit)
                except _Stopped:
                    found.append(Outcome(ours, name, limit, stopped=True))
                    break
                except np.linalg.LinAlgError:
                    break
                if (standing := verdict(answer)) < 0:
                    return Outcome(ours, f"{name} did better", failed=True)
                if standing == 0:
                    if taken < WORTH_REPEATING:
                        taken = min(taken, _at_best(partial(peer, tolerance), budget))
                    found.append(Outcome(ours, name, taken))
                    limit = min(limit, 2 * taken + SLOW / 2)  # That leaves room to warm up.
                    break
    # A peer that stops at a worse objective has lost. Other answers that differ need a look.
    nobody = Outcome(ours, "no peer got as far", failed=contest.objective is None)
    return min(found, key=lambda outcome: outcome.theirs, default=nobody)
