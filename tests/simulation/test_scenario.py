import numpy as np
import pytest

from dfl_daemon.simulation.faults import Covered, Dead, Drift, Jammed, Moved, Turned
from dfl_daemon.simulation.people import Chair, Person
from dfl_daemon.simulation.rooms import laboratory, outdoor, random_room
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.site.mesh import Mesh
from dfl_drivers.rounds import ring_links

LINKS = ring_links(20)
OF_NODE_3 = (LINKS == 2).any(axis=1)


def levels(scenario, seconds=10, start_s=0):
    return np.array([round.level_db for round, _ in scenario.rounds(seconds, start_s)])


def change_db(scenario, start_s):
    """How far each link is from where it was in the empty laboratory."""
    before = np.nanmean(levels(Scenario(laboratory(), loss=0)), axis=0)
    return np.ma.masked_invalid(levels(scenario, start_s=start_s) - before).mean(axis=0)[:, 0]


def test_a_scenario_repeats_and_its_seed_changes_only_the_noise():
    first, again, other = (levels(Scenario(laboratory(), seed=seed)) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other, equal_nan=True)
    assert np.median(np.abs(np.nanmean(first, axis=0) - np.nanmean(other, axis=0))) < 0.3


@pytest.mark.parametrize(("nodes", "channels"), [(2, 1), (9, 16), (5, 64), (128, 1)])
def test_rounds_fit_the_scenarios_own_site(nodes, channels):
    scenario = Scenario(random_room(1, nodes), [Person.at(1, (2, 2)).stand(9)], channels)
    round, _ = next(scenario.rounds())
    assert round.level_db.shape == (len(Mesh.of(scenario.config()).links), len(set(round.channels)))
    assert len(set(scenario.channel_numbers)) == len(round.channels) == channels
    heard = round.level_db[~np.isnan(round.level_db)]
    assert heard.dtype == np.float32
    assert (heard == heard.round()).all()
    assert -100 < heard.min() <= heard.max() < -10


def test_sizes_past_the_limits_are_refused():
    with pytest.raises(ValueError, match="128 nodes"):
        random_room(0, 129)
    with pytest.raises(ValueError, match="64 channels"):
        Scenario(outdoor(), channels=65)


def test_the_asked_share_of_readings_is_lost():
    assert np.isnan(levels(Scenario(laboratory(), loss=0.3))).mean() == pytest.approx(0.3, abs=0.02)


def test_truth_holds_a_person_only_while_inside():
    room = outdoor()
    person = Person.at(7, room.door(), t_s=5).walk((0.5, 3), speed_m_s=1).stand(2).walk(room.door())
    inside = {round.t_s: truth[7] for round, truth in Scenario(room, [person]).rounds(20) if truth}
    assert min(inside) == pytest.approx(5.8, abs=0.15)
    assert max(inside) == pytest.approx(14.35, abs=0.15)
    assert all(spot == pytest.approx((0.5, 3)) for t_s, spot in inside.items() if 8.7 < t_s < 10.7)


def test_a_sleeper_shows_less_than_someone_standing_but_more_than_nobody():
    at = Person.at(1, (2.6, 1.7))
    nobody, lying, standing = (
        np.abs(change_db(Scenario(laboratory(), people), 20)).mean()
        for people in ([], [at.lie(60)], [at.stand(60)])
    )
    assert 3 * nobody < lying < standing


def test_a_sleeper_breathes_and_turns():
    sleeper = Person.at(1, (2.6, 1.7)).lie(8 * 3600)
    assert sleeper.end_s == 8 * 3600
    assert 10 < len({sleeper.position(t_s) for t_s in range(0, 8 * 3600, 60)}) < 50
    assert 0.005 < np.ptp(sleeper.body(np.arange(10, 20, 0.1)).top_m) < 0.01


def test_a_moved_chair_leaves_a_lasting_change():
    scenario = Scenario(laboratory(), chairs=[Chair((1.5, 1.5), moved_to=(4, 2.5), moved_s=20)])
    before, after, later = (change_db(scenario, start_s) for start_s in (10, 30, 1000))
    assert np.abs(after - before).mean() > 3 * np.abs(later - after).mean()


def test_drift_is_slow_and_of_the_asked_size():
    scenario = Scenario(laboratory(), drift=Drift(node_db=0, link_db=2))
    assert change_db(scenario, 20).std() < 0.6
    assert 2 < change_db(scenario, 10 * 3600).std() < 3.5


@pytest.mark.parametrize("fault", [Moved, Turned, Covered])
def test_a_disturbed_node_changes_its_own_links_from_then_on(fault):
    scenario = Scenario(laboratory(), faults=[fault(3, start_s=20)])
    assert np.ma.median(np.abs(change_db(scenario, 10)[OF_NODE_3])) < 0.5
    change = np.abs(change_db(scenario, 20))
    assert change[OF_NODE_3].mean() > 1.5
    assert change[~OF_NODE_3].mean() < 0.5


def test_a_dead_node_is_unheard_until_it_is_back():
    scenario = Scenario(laboratory(), faults=[Dead(3, start_s=10, end_s=20)])
    unheard = np.isnan(levels(scenario, 30)[..., 0])
    t_s = np.arange(len(unheard)) * scenario.round_s
    np.testing.assert_array_equal(unheard[:, OF_NODE_3].all(axis=1), (t_s >= 10) & (t_s < 20))
    assert unheard[:, ~OF_NODE_3].mean() < 0.05


def test_jamming_takes_the_weak_links_first():
    quiet = np.nanmean(levels(Scenario(laboratory())), axis=0)
    lost = np.isnan(levels(Scenario(laboratory(), faults=[Jammed(-62)]))).mean(axis=0)
    assert lost[quiet < -64].mean() > 0.95
    assert lost[quiet > -52].mean() < 0.05
    assert np.isnan(levels(Scenario(laboratory(), faults=[Jammed()]))).mean() > 0.999
