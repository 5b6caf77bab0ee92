"""What the pipeline says when nodes, links or rounds are missing, or are not the baseline's."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from dfl_daemon.calibration.capture import Capture
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.pipeline import Pipeline
from dfl_daemon.simulation.csi import CsiScenario
from dfl_daemon.simulation.rooms import outdoor, random_room
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.snapshot import UNKNOWN
from dfl_daemon.sources.live import make_decoder
from dfl_daemon.zones.occupancy import EMPTY
from tests.support.csi import channel, csi_records, csi_site
from tests.support.sites import Site, square

SITE = Site(square("zones", "near", 0, 0, 2.5) + square("zones", "far", 4, 4))
NEAR = 1, 2, 3, 23, 24  # the ids of the nodes round that zone


@cache
def empty():
    return [round_ for round_, _ in Scenario(outdoor()).rounds(40)]


def without(rounds, lost_links):
    return [replace(r, level_db=np.where(lost_links[:, None], np.float32("nan"), r.level_db)) for r in rounds]


def links_of(*node_ids):
    return np.isin(SITE.mesh.links + 1, node_ids).any(axis=1)


def calibrated(rounds, config=SITE.config):
    capture = Capture(Mesh.of(config))
    for round_ in rounds:
        capture.add(round_)
    return Pipeline(config, Calibration(capture.finish(0.0)))


def test_a_baseline_that_lacks_nodes_is_a_problem_and_leaves_their_zone_unknown():
    *_, last = map(calibrated(without(empty()[:50], links_of(*NEAR))).step, empty()[50:70])
    assert "lacks node 1, 2, 3, 23, 24" in last.health.problems["baseline_incomplete"]
    assert last.health.coverage == pytest.approx(19 * 18 / (24 * 23))
    assert last.zones == {"near": UNKNOWN, "far": EMPTY} and not last.health.tamper


def test_links_that_the_baseline_lacks_are_a_problem_once_they_are_heard():
    across = (SITE.mesh.links < 12).sum(axis=1) == 1
    pipeline = calibrated(without(empty()[:50], across))
    assert not any(pipeline.step(r).health.problems for r in without(empty()[50:80], across))
    *_, last = map(pipeline.step, empty()[80:130])
    assert "lacks links" in last.health.problems["baseline_incomplete"]


@pytest.mark.parametrize("keeps_estimator", [True, False])
def test_nodes_that_fall_silent_together_are_tampering_until_they_are_back(keeps_estimator):
    pipeline = calibrated(empty()[:50])
    *_, cut = map(pipeline.step, empty()[50:70] + without(empty()[70:92], links_of(*NEAR)))
    assert cut.health.tamper == {"nodes_silent": "fell silent together: node 1, 2, 3, 23, 24"}
    assert cut.zones == {"near": UNKNOWN, "far": EMPTY}

    reloaded = Pipeline(SITE.config, pipeline.calibration, pipeline.estimator if keeps_estimator else None)
    reloaded.resume(cut.t_s, pipeline)
    assert reloaded.step(without(empty(), links_of(*NEAR))[92]).health.tamper == cut.health.tamper
    *_, back = map(reloaded.step, empty()[93:110])
    assert not back.health.tamper and not back.health.problems and back.zones["near"] == EMPTY


@pytest.mark.parametrize("method", ["dfl", "paper"])
def test_batteries_that_give_out_one_by_one_are_no_tampering(method):
    config = Site(f'[reconstruction]\nmethod = "{method}"').config
    rounds = empty()[50:60] + without(empty()[60:130], links_of(3)) + without(empty()[130:], links_of(3, 9))
    snapshots = list(map(calibrated(empty()[:50], config).step, rounds))
    assert "node 3, 9" in snapshots[-1].health.problems["nodes_silent"]
    assert not any(snapshot.health.tamper for snapshot in snapshots)


@pytest.mark.parametrize("packets", [1, 3, 8, 16])
@pytest.mark.parametrize("stall_s", [0, 1, 2.5])
def test_one_round_that_is_cut_off_changes_no_state(packets, stall_s):
    cut_off = without(empty()[70:71], SITE.mesh.links[:, 1] >= packets)
    later = [replace(round_, t_s=round_.t_s + stall_s) for round_ in empty()[71:90]]
    snapshots = list(map(calibrated(empty()[:50]).step, empty()[50:70] + cut_off + later))[15:]
    assert {state for s in snapshots for state in (s.site, *s.zones.values())} == {EMPTY}


def test_the_last_state_does_not_outlast_a_gap_or_a_lasting_loss():
    pipeline = calibrated(empty()[:50])
    *_, lost = map(pipeline.step, empty()[50:70] + without(empty()[70:81], SITE.mesh.links[:, 1] >= 1))
    assert lost.site == UNKNOWN
    assert list(map(pipeline.step, empty()[81:110]))[-1].site == EMPTY
    assert pipeline.step(without(empty(), SITE.mesh.links[:, 1] >= 1)[150]).site == UNKNOWN


def test_a_ring_on_other_channels_is_not_jammed():
    pipeline = calibrated(empty()[:50])
    moved = [replace(round_, channels=("15",)) for round_ in empty()[70:120]]
    snapshots = list(map(pipeline.step, empty()[50:70] + moved + empty()[120:140]))
    assert not any(snapshot.health.tamper or snapshot.events for snapshot in snapshots)
    (said,) = snapshots[60].health.problems.values()
    assert "the data has channel 15, and the baseline has channel 0" in said
    assert (snapshots[60].site, snapshots[-1].site, snapshots[-1].health.problems) == (UNKNOWN, EMPTY, {})


def csi_rounds(**options):
    decoder, records = make_decoder(csi_site()), enumerate(csi_records(400, **options))
    return [round_ for n, record in records for round_ in decoder.feed(n * 0.02, record)]


@pytest.mark.parametrize(
    ("change", "words"),
    [({"csi": channel(streams=2)}, "2 stream(s) at 20 MHz"), ({"rate": 0x900}, "1 stream(s) at 40 MHz")],
)
def test_a_csi_link_at_another_rate_is_unknown_and_says_what_differs(change, words):
    snapshots = list(map(calibrated(csi_rounds(), csi_site()).step, csi_rounds(**change)))
    assert not any(snapshot.health.tamper or snapshot.sensing for snapshot in snapshots)
    said = snapshots[-1].health.problems["baseline_mismatch"]
    assert f"the data has {words}" in said and "the baseline has 1 stream(s) at 20 MHz" in said


def test_slow_senders_that_take_turns_give_no_ghost():
    cards = CsiScenario(Scenario(random_room(2, nodes=3)), packet_hz=5)
    rounds = [round_ for round_, _ in cards.rounds(30)]
    snapshots = list(map(calibrated(rounds[:200], cards.config()).step, rounds[200:]))
    assert {snapshot.site for snapshot in snapshots[20:]} == {EMPTY}


def test_a_ring_that_arrives_in_bursts_is_silent_only_once_they_stop():
    pipeline, sensing = calibrated(empty()[:50]), []
    for burst in range(5):
        assert burst == 0 or pipeline.tick(5.0 * burst - 0.01) is None
        rounds = enumerate(empty()[50 + 24 * burst :][:24])
        sensing += [pipeline.step(replace(r, t_s=5.0 * burst + n * 1e-3)).sensing for n, r in rounds]
    assert all(sensing[48:]) and "jammed" in pipeline.tick(40).health.tamper
