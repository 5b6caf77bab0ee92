"""Zones behind the real estimator, in the simulator."""

import tomllib
from itertools import groupby

import pytest

from dfl_daemon.calibration.capture import Capture
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.pipeline import Pipeline
from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.rooms import laboratory, outdoor
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.site.config import Config
from dfl_daemon.site.mesh import Mesh
from tests.support.sites import square


def desk_states(room, person, seconds):
    """(time, the person's true x, the occupancy) for a zone that starts at x = 3, and has no hold."""
    empty = Scenario(room)
    desk = square("zones", "desk", 3, 1, 2.5, "off_delay_s = 0")
    config = Config.model_validate(tomllib.loads(empty.site_toml() + desk))
    capture = Capture(Mesh.of(config))
    for round_, _ in empty.rounds(30):
        capture.add(round_)
    pipeline = Pipeline(config, Calibration(capture.finish(0.0)))
    return [
        (round_.t_s, person.position(round_.t_s)[0], pipeline.step(round_).zones["desk"].occupancy)
        for round_, _ in Scenario(room, [person], seed=1).rounds(seconds)
    ]


@pytest.mark.parametrize("room", [outdoor(), laboratory()], ids=lambda room: room.name)
def test_a_zone_turns_on_within_a_second_of_an_entry(room):
    states = desk_states(room, Person.at(1, (-0.7, 2.2), t_s=3).walk((4.5, 2.2)).stand(5), 12)
    entered_s = next(t_s for t_s, x_m, _ in states if x_m >= 3)
    on_s = next(t_s for t_s, _, occupied in states if occupied)
    print(f"on after {on_s - entered_s:.2f} s")
    assert abs(on_s - entered_s) <= 1


@pytest.mark.parametrize("room", [outdoor(), laboratory()], ids=lambda room: room.name)
def test_standing_on_the_edge_does_not_flicker(room):
    states = desk_states(room, Person.at(1, (4.5, 2.2)).walk((3, 2.2)).stand(70), 60)
    spells = [occupied for occupied, _ in groupby(occupied for _, _, occupied in states)]
    assert spells.count(True) == 1  # it may settle on either side, but it never comes back
