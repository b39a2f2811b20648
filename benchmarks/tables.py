"""What every section shares: the options of a run, and its figures as Markdown."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks import contest
from benchmarks.contest import Contest, Outcome

SIZES = (200, 10_000, 1_000_000)
BRIEFLY = {"budget": 0.08, "hopeless": 3}  # since a matrix has hundreds of entries
FAILED = "**failed**"


@dataclass(frozen=True)
class Options:
    seed: int = 0
    only: str = ""
    sizes: Sequence[int] = SIZES

    def random(self) -> np.random.Generator:
        """A new generator, so that a row gets the same data whichever others are run."""
        return np.random.default_rng(self.seed)

    def chosen(self, rows: Mapping[str, Any]) -> dict[str, Any]:
        return {name: row for name, row in rows.items() if re.search(self.only, name, re.I)}


def line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def heading(*titles: str, text: Sequence[int] = (0,)) -> str:
    """The columns at the positions in `text` are aligned left."""
    rule = "|".join("---" if at in text else "--:" for at in range(len(titles)))
    return f"{line(*titles)}\n|{rule}|"


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.{3 if seconds < 1e-4 else 2 if seconds < 0.01 else 0}f}"


def ratio(outcome: Outcome) -> str:
    """How many times as fast as its peer glmkit was. A loss is in bold."""
    if math.isnan(times := outcome.theirs / outcome.ours):
        return FAILED if outcome.failed else ""
    text = f"{'> ' * outcome.stopped}{times:.{2 if times < 1 else 1 if times < 10 else 0}f}×"
    return f"**{text}**" if times < 1 else text


def matrix(
    title: str, columns: Sequence[str], rows: Mapping[str, Any], build: Callable[[Any, int], Any]
) -> Iterator[str]:
    """A table of ratios. `build(row, column)` gives a cell's contest, or None to leave it out."""
    yield heading(title, *columns, "Fastest peer", text=(0, len(columns) + 1))
    for name, row in rows.items():
        outcomes = [_outcome(build(row, at)) for at in range(len(columns))]
        peers = dict.fromkeys(outcome.peer for outcome in outcomes if outcome)
        yield line(name, *map(_cell, outcomes), "; ".join(peers))


def by_size(
    title: str, rows: Mapping[str, Any], options: Options, sample: Callable[[int], Any]
) -> Iterator[str]:
    """A matrix with a column for each size. A row turns `sample(size)` into a contest."""
    samples = [sample(size) for size in options.sizes]
    columns = [f"{size:,} rows" for size in options.sizes]
    return matrix(title, columns, options.chosen(rows), lambda row, at: row(samples[at]))


def _outcome(built: Contest | None) -> Outcome | None:
    return built and contest.run(built, **BRIEFLY)


def _cell(outcome: Outcome | None) -> str:
    return f"{ratio(outcome)} ({milliseconds(outcome.ours)})".strip() if outcome else "not run"
