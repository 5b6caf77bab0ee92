"""A user says that a target is no person."""

from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.rooms import random_room
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.site.reconstruction_settings import ReconstructionSettings
from dfl_daemon.tracking.people import People
from tests.support import stories


def counts_after_dismissal(room):
    """A body comes to rest and is dismissed at 25 s. At 45 s, someone else walks in."""
    door_m, (spot_m, other_m) = room.door(outside_m=1.5), stories.spots_m(room, 2)
    body = Person.at(1, door_m, t_s=3).walk(spot_m).lie(100)
    scenario = Scenario(room, [body, Person.at(2, door_m, t_s=45).walk(other_m).stand(100)])
    people, counts, dismissed = People(ReconstructionSettings(), stories.calibrated(scenario)), {}, False
    for round_, _ in scenario.rounds(60):
        people.take(round_)
        estimate = people.solve()
        if round_.t_s > 25 and not dismissed:
            assert not people.take_for_thing(1000)
            dismissed = all([people.take_for_thing(target.id) for target in estimate.targets])  # noqa: C419
        counts[int(round_.t_s)] = estimate.count
    return counts[24], {counts[t_s] for t_s in range(26, 45)}, counts[59]


def test_a_dismissal_outlasts_the_search_that_follows_a_start():
    def last_count(room):
        scenario = Scenario(room, [Person.at(1, *stories.spots_m(room, 1)).stand(9)])
        people, dismissed = People(ReconstructionSettings(), stories.calibrated(scenario)), False
        for round_, _ in scenario.rounds(8):
            people.take(round_)
            if (estimate := people.solve()).targets and not dismissed:
                dismissed = people.take_for_thing(estimate.targets[0].id)
        return dismissed, estimate.count

    counts = [last_count(random_room(seed, 20)) for seed in range(400, 405)]
    assert counts.count((True, 0)) >= 4, counts


def test_it_stays_a_thing_and_the_next_person_counts():
    found = [counts_after_dismissal(random_room(seed, 20)) for seed in range(400, 403)]
    assert found.count((1, {0}, 1)) >= 2, found
