"""From a plan to the zones' states, in a simulated flat. benchmarks/flats.py plays ten."""

import numpy as np

from dfl_daemon.planning.plan import plan_nodes
from dfl_daemon.simulation.flats import three_rooms
from tests.support.flats import measure


def test_each_room_follows_a_resident_and_none_the_neighbour():
    flat = three_rooms()
    tally = measure(flat, plan_nodes(flat.floor), 0, "ESP32")
    assert np.mean(tally.right) >= 0.97
    assert len(tally.delays_s) > 4 and np.median(tally.delays_s) <= 1
    assert np.mean(tally.errors_m) <= np.nanmean(tally.expected_m)
    assert tally.false_motion and not any(tally.false_motion)
