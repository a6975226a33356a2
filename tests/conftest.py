import sqlite3
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

# The first example compiles kernels, so no deadline can hold.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield connection
