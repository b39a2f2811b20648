import pytest
from hypothesis import HealthCheck, settings

import glmkit

# The first example may compile, so there is no deadline.
settings.register_profile(
    "glmkit",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("glmkit")


@pytest.fixture
def two_threads():
    glmkit.set_threads(2)
    yield
    glmkit.set_threads(None)
