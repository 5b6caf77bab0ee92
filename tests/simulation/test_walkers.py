import numpy as np
import pytest
from scipy.spatial.distance import pdist

from dfl_daemon.simulation.rooms import random_room
from dfl_daemon.simulation.walkers import APART_M, random_walkers


@pytest.mark.parametrize(("seed", "count"), [(0, 2), (1, 3), (2, 4), (3, 8)])
def test_walkers_come_in_keep_apart_cover_ground_and_leave(seed, count):
    room = random_room(seed)
    people = random_walkers(room, count, 60, start_s=30, seed=seed)
    low, high = room.bounds_m

    def inside(spots):
        return ((low <= spots) & (spots <= high)).all(axis=-1)

    assert not inside(np.array([p.position(t_s) for p in people for t_s in (p.start_s, p.end_s)])).any()
    spots = np.array([[person.position(t_s) for person in people] for t_s in np.arange(30, 90, 0.25)])
    assert inside(spots[20:]).mean() > 0.99
    assert min(pdist(moment).min() for moment in spots) >= APART_M
    steps_m = np.linalg.norm(np.diff(spots, axis=0), axis=2)
    assert steps_m.max() < 0.25 * 1.5
    assert steps_m.sum(axis=0).min() > 15
