"""The method: the same data and cores, equal accuracy, and each peer at its best."""

import statistics
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

TOLERANCES = [10.0**-digits for digits in range(2, 13)]
FEWEST_RUNS, MOST_RUNS, SECONDS = 3, 300, 1.5
QUIET_SECONDS = 0.3  # for the threads of the last entry to stop spinning
HOPELESS = 3  # A peer this many times slower than the best so far is not timed again.


@dataclass(frozen=True)
class Contest:
    """Each entry returns its answer, which `objective` scores independently of all of them."""

    ours: Callable[[], Any]
    peers: Mapping[str, Callable[[float], Any]]  # Each takes its tolerance.
    objective: Callable[[Any], Any]  # a number, or one for each point of a path
    accuracy: float = 1e-8
    tolerances: list[float] = field(default_factory=lambda: TOLERANCES)


@dataclass(frozen=True)
class Outcome:
    ours: float
    peer: str
    theirs: float


def seconds(call: Callable[[], Any]) -> float:
    """The median time of a warm call."""
    time.sleep(QUIET_SECONDS)
    times: list[float] = []
    while len(times) < FEWEST_RUNS or (sum(times) < SECONDS and len(times) < MOST_RUNS):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def run(contest: Contest) -> Outcome:
    """Time glmkit, and each peer at the loosest tolerance that matches glmkit's objective."""
    reached = contest.objective(contest.ours())
    margin = contest.accuracy * abs(reached)
    ours, best = seconds(contest.ours), ("none qualified", float("inf"))
    for name, peer in contest.peers.items():
        for tolerance in contest.tolerances:
            with warnings.catch_warnings(action="ignore"):
                start = time.perf_counter()
                answer = peer(tolerance)
                if time.perf_counter() - start > HOPELESS * best[1] + 1:
                    break
                gap = contest.objective(answer) - reached
                if _any(gap < -margin):
                    raise AssertionError(f"{name} reached a better objective than glmkit")
                if not _any(gap > margin):
                    taken = seconds(lambda: peer(tolerance))  # noqa: B023
                    best = min(best, (name, taken), key=lambda entry: entry[1])
                    break
    return Outcome(ours, *best)


def _any(condition: Any) -> bool:
    return bool(condition.any() if hasattr(condition, "any") else condition)
