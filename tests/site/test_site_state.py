"""Zones, holds, events and health, from dictated estimates."""

import numpy as np
import pytest
from pydantic import ValidationError

from dfl_daemon.snapshot import UNKNOWN, AreaState
from dfl_daemon.tracking.estimate import NodeFault
from dfl_daemon.tracking.people import MIN_LIVE
from dfl_daemon.zones.occupancy import EMPTY, HELD
from tests.support.sites import Site, square


def desk(more=""):
    return square("zones", "desk", 1, 1, more=more)


def happened(snapshot):
    return [(event.event_type, event.zone, event.track) for event in snapshot.events]


def test_a_visit_from_entry_to_the_end_of_its_hold():
    site = Site(desk("on_delay_s = 1\noff_delay_s = 36000\ndwell_s = 5"))
    passing = site.at(0, (2, 2))
    assert (passing.zones["desk"], happened(passing)) == (EMPTY, [("entered", None, 1)])
    entered = site.at(1, (2, 2))
    assert entered.zones["desk"] == AreaState(True, True, 1, False)
    assert (entered.zones_of_track, happened(entered)) == ({1: ["desk"]}, [("entered", "desk", 1)])
    sitting = site.at(5, (2, 2), moving=False)
    assert (sitting.zones["desk"].motion, happened(sitting)) == (False, [("dwelling", "desk", 1)])
    assert happened(site.at(6, (2, 2))) == []
    assert happened(site.at(7)) == [("left", "desk", 1), ("left", None, 1)]
    held = site.at(36_005)
    assert held.site == held.zones["desk"] == HELD and held.estimate.presence is False
    over = site.at(36_007)
    assert over.site == over.zones["desk"] == EMPTY


def test_a_zone_ignores_a_track_until_it_is_strong_enough():
    site = Site(desk("min_strength = 0.4") + square("zones", "room", 0, 0, 4))
    weak = site.at(0, (2, 2), strength=0.1)
    assert (weak.zones["desk"], weak.zones_of_track) == (EMPTY, {1: ["room"]})
    assert weak.site == weak.zones["room"] == AreaState(True, True, 1, False)
    strong = site.at(1, (2, 2), strength=0.4)
    assert (strong.zones["desk"].count, happened(strong)) == (1, [("entered", "desk", 1)])


def test_min_coverage_stops_where_the_estimator_gives_up():
    assert Site(f"min_coverage = {MIN_LIVE}").at(0).sensing
    with pytest.raises(ValidationError, match="min_coverage"):
        Site(f"min_coverage = {MIN_LIVE - 0.01}")


def test_someone_on_the_edge_enters_once():
    site, rng = Site(desk("off_delay_s = 0")), np.random.default_rng(0)
    snapshots = [site.at(step / 5, (3 + rng.normal(0, 0.1), 2)) for step in range(500)]
    assert [e.event_type for s in snapshots for e in s.events if e.zone] == ["entered"]
    assert site.at(101, (3.5, 2)).zones["desk"] == EMPTY


def test_exclusions_and_the_boundary_apply_to_the_whole_site():
    site = Site(
        "boundary = [[0, 0], [4, 0], [4, 6], [0, 6]]\n" + square("exclusions", "fan", 0, 0, 1.5) + desk()
    )
    ignored = site.at(0, (1.2, 1.2), (5, 5))
    assert ignored.site == ignored.zones["desk"] == EMPTY
    assert (ignored.estimate.presence, ignored.estimate.targets, ignored.events) == (False, (), ())
    assert site.at(1, (1.2, 1.2), (5, 5), (2.5, 2.5)).site == AreaState(True, True, 1, False)


def test_a_zone_that_live_links_cannot_see_is_unknown():
    site = Site(square("zones", "corner", 0, 0, 0.4) + square("zones", "garden", 8, 8) + desk())
    assert site.at(0).zones == {"corner": EMPTY, "garden": UNKNOWN, "desk": EMPTY}
    *_, blind = (site.at(t_s, live_pairs=~np.isin(site.mesh.pairs, [0, 1, 23]).any(axis=1)) for t_s in (1, 2))
    assert blind.sensing and blind.zones == {"corner": UNKNOWN, "garden": UNKNOWN, "desk": EMPTY}


def test_someone_without_a_position_leaves_the_zones_unknown():
    site = Site(desk())
    lone_link = site.at(0, presence=True, count=None)
    assert lone_link.site.occupancy and lone_link.zones["desk"] == UNKNOWN
    site.at(1)
    assert site.at(2, presence=True).zones["desk"] == EMPTY  # the track may be about to come
    assert site.at(4, presence=True).zones["desk"] == UNKNOWN


def test_low_coverage_is_unknown_at_once_and_tamper_if_it_lasts():
    site = Site(desk())
    few = np.arange(len(site.mesh.pairs)) < 20
    first, later = site.at(10, (2, 2), live_pairs=few), site.at(13, live_pairs=few)
    assert (first.sensing, first.site, first.estimate.targets) == (False, UNKNOWN, ())
    assert not first.health.tamper and not first.health.problems
    assert "jammed" in later.health.tamper and "low_coverage" in later.health.problems


def test_node_faults_and_a_stale_baseline():
    site = Site()
    dead = site.at(0, node_faults=(NodeFault(3, "silent"),))
    assert list(dead.health.problems) == ["nodes_silent"] and not dead.health.tamper
    assert [(event.event_type, event.node) for event in dead.events] == [("node_lost", 3)]
    moved = site.at(1, node_faults=(NodeFault(4, "changed"),), baseline_stale=True)
    assert "node 4" in moved.health.tamper["nodes_changed"] and "baseline_stale" in moved.health.problems
    assert [(event.event_type, event.node) for event in moved.events] == [("node_back", 3), ("node_lost", 4)]


def test_silence_is_tampering_only_after_data_and_with_the_port_open():
    site = Site(desk())
    assert not site.state.silent(0, expected=True).health.problems
    assert not site.state.silent(4).health.tamper
    site.at(5, (2, 2))
    jammed = site.state.silent(9)
    assert jammed.site == jammed.zones["desk"] == UNKNOWN and "jammed" in jammed.health.tamper
    assert not site.state.silent(10, expected=True).health.tamper


def test_a_reload_keeps_the_tracks_in_a_margin_on_their_side_of_the_fence():
    toml = "boundary = [[0, 0], [4, 0], [4, 6], [0, 6]]\n" + square("exclusions", "fan", 0, 0, 1.5)
    before, after = Site(toml), Site(toml)
    before.at(0, (1.4, 1), (3.9, 3))
    after.state.resume(1, before.state)
    assert [target.id for target in after.at(1, (1.6, 1), (4.1, 3)).estimate.targets] == [2]


def test_a_reload_shortens_holds_and_ends_the_visits_of_removed_zones():
    before = Site(desk("off_delay_s = 900") + square("zones", "sofa", 4, 4, more="off_delay_s = 900"))
    before.at(0, (2, 2), (5, 5))
    after = Site(desk("off_delay_s = 20"))
    after.state.resume(1, before.state)
    assert ("left", "sofa", 2) in happened(after.at(2))
    assert (after.at(20).site, after.at(22).site) == (HELD, EMPTY)
