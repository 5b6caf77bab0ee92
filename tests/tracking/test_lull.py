"""Gathering quiet rounds changes no answer, and delays none."""

from dataclasses import replace

import numpy as np
import pytest

from dfl_daemon.pipeline import Pipeline
from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.rooms import laboratory, outdoor
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.tracking.lull import Lull
from tests.support import stories
from tests.support.recordings import estimates

EVENT_S = 21.0


def both_ways(scenario, monkeypatch, change=lambda round_: round_):
    """The answers of each round, with lulls and without."""
    calibration, gathered = stories.calibrated(scenario), []
    rounds = [
        change(round_) if round_.t_s > EVENT_S else round_ for round_, _ in scenario.rounds(EVENT_S + 6)
    ]

    def answers():
        found = estimates(stories.SETTINGS, calibration, rounds)
        return [(each.t_s, each.presence, each.node_faults, each.live_pairs.sum()) for each in found]

    gather = Lull.gather
    monkeypatch.setattr(Lull, "gather", lambda lull, left_db: (gathered.append(1), gather(lull, left_db)))
    lulled = answers()
    assert len(gathered) * scenario.round_s > 5
    monkeypatch.setattr(Lull, "admits", lambda *args: False)
    return lulled, answers()


@pytest.mark.parametrize("room", [outdoor(1), laboratory(2)], ids=lambda room: room.name)
@pytest.mark.parametrize("speed_m_s", [0.3, 1.2])
def test_an_entrant_is_seen_in_the_same_round(room, speed_m_s, monkeypatch):
    entrant = Person.at(1, (3, -0.7), EVENT_S).walk((3, 3), (1, 2), speed_m_s=speed_m_s).stand(9)
    lulled, plain = both_ways(Scenario(room, [entrant]), monkeypatch)
    assert lulled == plain
    assert lulled[-1][1]


@pytest.mark.parametrize(("by_db", "kind"), [(np.nan, "silent"), (-4, "changed")])
def test_a_nodes_fault_is_seen_in_the_same_round(by_db, kind, monkeypatch):
    scenario = Scenario(outdoor(1))
    fault_db = np.where(
        (Mesh.of(scenario.config()).links == 3).any(axis=1, keepdims=True), np.float32(by_db), 0
    )
    lulled, plain = both_ways(
        scenario, monkeypatch, lambda each: replace(each, level_db=each.level_db + fault_db)
    )
    assert lulled == plain
    assert [fault.kind for fault in lulled[-1][2]] == [kind]


def test_a_new_estimator_takes_over_without_a_gap_in_sensing():
    scenario = Scenario(outdoor(1))
    config, calibration = scenario.config(), stories.calibrated(scenario)
    rounds = [round_ for round_, _ in scenario.rounds(10)]
    old, new, unaided = (Pipeline(config, calibration) for _ in range(3))
    *_, last = map(old.step, rounds[:20])
    new.resume(last.t_s, old)
    assert not unaided.step(rounds[20]).sensing
    assert all(new.step(round_).site.occupancy is False for round_ in rounds[20:])
