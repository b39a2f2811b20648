"""The worst errors of one family and link, as a line of a table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from derivations.oracle.accuracy import Error
from derivations.oracle.scalar import QUANTITIES

COLUMNS = (*QUANTITIES, "assembled")
FAMILY_WIDTH, LINK_WIDTH, COLUMN_WIDTH = 23, 16, 10


@dataclass(frozen=True)
class Finding:
    """An error, and the constants at which it was found."""

    error: Error
    constants: Mapping[str, float]

    def __str__(self) -> str:
        return "".join([str(self.error), *(f", {k} = {v!r}" for k, v in self.constants.items())])


@dataclass(frozen=True)
class Row:
    """The worst error in each quantity, and the most ulps that are allowed."""

    family: str
    link: str
    worst: Mapping[str, Finding]
    limit: float

    @property
    def misses(self) -> list[str]:
        """A sentence for each quantity that is over the limit."""
        return [
            f"{self.family}, {self.link}: {name} is off by {found.error.ulps:.3g} ulp: {found}"
            for name, found in self.worst.items()
            if not found.error.ulps <= self.limit
        ]

    def __str__(self) -> str:
        cells = (_ulps(self.worst[c].error.ulps) if c in self.worst else "-" for c in COLUMNS)
        return _line(self.family, self.link, cells) + ("  MISS" if self.misses else "  ok")


def header() -> str:
    """The line that goes above the rows."""
    return _line("family", "link", COLUMNS)


def worst_of(
    results: Iterable[tuple[Mapping[str, float], Mapping[str, Error]]],
) -> dict[str, Finding]:
    """The largest error in each quantity, over several settings of the constants."""
    worst: dict[str, Finding] = {}
    for constants, errors in results:
        for name, error in errors.items():
            if name not in worst or error.ulps > worst[name].error.ulps:
                worst[name] = Finding(error, constants)
    return worst


def _ulps(size: float) -> str:
    return f"{size:.1f}" if size < 1e4 else f"{size:.0e}"


def _line(family: str, link: str, cells: Iterable[str]) -> str:
    numbers = "".join(cell.rjust(COLUMN_WIDTH) for cell in cells)
    return f"{family:<{FAMILY_WIDTH - 1}} {link:<{LINK_WIDTH - 1}}{numbers}"
