import batched
import pytest

from glmkit.data import sample
from glmkit.data.sources import base


@pytest.fixture(autouse=True)
def small_bounds(monkeypatch):
    """So that a few thousand rows are many batches, and far more than the sample."""
    monkeypatch.setattr(sample, "MOST_ROWS", 300)
    monkeypatch.setattr(base, "MOST_ROWS", 700)


@pytest.fixture(scope="session")
def frame():
    return batched.table()


@pytest.fixture(scope="session")
def folder(frame, tmp_path_factory):
    """Files of very different sizes, one of them empty."""
    path, cuts = tmp_path_factory.mktemp("parts"), [0, 300, 301, 301, 2000, 2950, len(frame)]
    for k in range(len(cuts) - 1):
        frame.iloc[cuts[k] : cuts[k + 1]].to_parquet(path / f"{k}.parquet", row_group_size=900)
    return path
