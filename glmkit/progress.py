"""Progress bars, which appear on a terminal or in a notebook once work has taken a while."""

import sys
from typing import Any

PATIENCE = 2.0  # seconds


def bar(unit: str, spent: float = 0.0, **options: Any) -> Any:
    """A tqdm bar on standard error, for work that has already taken `spent` seconds."""
    from tqdm.auto import tqdm

    hidden = False if "ipykernel" in sys.modules else None  # None hides it from a log.
    return tqdm(unit=unit, delay=max(PATIENCE - spent, 0), leave=False, disable=hidden, **options)
