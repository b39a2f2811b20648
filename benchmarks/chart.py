"""Draws the ratios in the page's tables."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

RATIO = re.compile(r"\**(> )?([\d.]+)×")
WIN, LOSS = "#0072B2", "#D55E00"
TICKS = (0.1, 0.3, 1, 3, 10, 30, 100)


def _rows(text: str) -> list[dict[str, str]]:
    """A section's table, with each row's cells under their titles."""
    lines = [line[2:-2].split(" | ") for line in text.splitlines() if line.startswith("| ")]
    return [dict(zip(lines[0], cells, strict=True)) for cells in lines[1:]]


def _mark(axes: Any, cell: str, height: float, **style: Any) -> None:
    if found := RATIO.match(cell):
        value = float(np.clip(float(found[2]), TICKS[0], TICKS[-1]))
        marker = ">" if found[1] or value == TICKS[-1] else "<" if value == TICKS[0] else "o"
        axes.plot(value, height, marker, color=LOSS if value < 1 else WIN, **style)


def draw(sections: Mapping[str, str], path: Path) -> None:
    figure = Figure(figsize=(11, 6), layout="constrained")
    left, right = figure.subplots(1, 2)

    workloads = _rows(sections.get("workloads", ""))
    for height, row in enumerate(workloads):
        left.plot(float(row["Target"].partition("×")[0]), height, "|", color="black", ms=10)
        _mark(left, row["Ratio"], height)
    left.set_yticks(range(len(workloads)), [row["Workload"] for row in workloads], fontsize=8)
    left.set_title("Workloads, with a bar at each target", fontsize=10)

    rows = [row for name in ("features", "families") for row in _rows(sections.get(name, ""))]
    sizes = list(dict.fromkeys(title for row in rows for title in row if title.endswith(" rows")))
    for row, jitter in zip(rows, np.linspace(-0.35, 0.35, len(rows)), strict=True):
        for height, size in enumerate(sizes):
            _mark(right, row[size], height + jitter, ms=4, alpha=0.7)
    right.set_yticks(range(len(sizes)), sizes, fontsize=8)
    right.set_title("Every feature, family and link", fontsize=10)

    for axes in (left, right):
        axes.set(xscale="log", xlim=(TICKS[0] / 1.2, TICKS[-1] * 1.2))
        axes.set_xticks(TICKS, [f"{tick:g}×" for tick in TICKS], fontsize=8)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.grid(alpha=0.2)
        axes.minorticks_off()
        axes.invert_yaxis()
    figure.supxlabel("Times as fast as the fastest peer. A triangle is a bound.", fontsize=10)
    figure.savefig(path, dpi=100, pil_kwargs={"optimize": True})
