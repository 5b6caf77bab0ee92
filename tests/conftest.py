import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from tests.support.daemon import forking
from tests.support.programs import lacking
from tests.support.recordings import DATA, suite_names

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# These track people through many minutes of real or simulated data.
LONG_RUNS = (
    "tests/tracking/test_breathing.py",
    "tests/tracking/test_real.py",
    "tests/tracking/test_stories.py",
)


def pytest_itemcollected(item):
    if item.nodeid.startswith(LONG_RUNS):
        item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def cheap_processes():
    with threadpool_limits(1), forking():
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings, which is no part of the project."""
    if not suite_names():
        lacking(f"no real recordings in {DATA}; set DFL_DATA")
    return DATA
