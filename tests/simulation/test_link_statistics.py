"""The simulator stays close to the real recordings."""

import pytest

from tests.support import link_statistics

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("suite", ["rooftop", "basement"])
def test_a_walker_changes_links_as_a_real_one_does(data, suite):
    real, simulated = link_statistics.compare(data, suite, rooms=3)
    for view in ("Drop", "Deviation", "Motion"):
        assert simulated[view] == pytest.approx(real[view], abs=0.8), view
    assert simulated["Noise, median"] == pytest.approx(real["Noise, median"], abs=0.2)


def test_someone_standing_dims_links_as_a_real_one_does(data):
    real, simulated = link_statistics.compare(data, "field-one", rooms=3)
    for view in ("Drop", "Motion"):
        assert simulated[view] == pytest.approx(real[view], abs=0.8), view
