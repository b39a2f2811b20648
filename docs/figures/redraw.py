"""Redraw the manual's figures from its own examples: `python docs/figures/redraw.py`."""

import re
from pathlib import Path

import matplotlib
from matplotlib import pyplot

FIGURES = Path(__file__).parent
# A Python block, or an image, which shows the figure that was drawn last.
PIECE = re.compile(r"^```python\n(.*?)^```$|^!\[[^]]*\]\(figures/([\w.-]+)\)", re.DOTALL | re.M)
DOTS_PER_INCH = 100


def redraw(page: Path) -> None:
    pieces, names = PIECE.findall(page.read_text(encoding="utf-8")), {}
    for code, image in pieces if any(image for _, image in pieces) else ():
        if code:
            exec(compile(code, page.name, "exec"), names)
            continue
        pyplot.savefig(FIGURES / image, dpi=DOTS_PER_INCH, pil_kwargs={"optimize": True})
        pyplot.close("all")


if __name__ == "__main__":
    matplotlib.use("agg")
    for page in sorted(FIGURES.parent.glob("*.md")):
        redraw(page)
