import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from tests.support.daemon import forking
from tests.support.programs import lacking
from tests.support.recordings import DATA, suite_names

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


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
