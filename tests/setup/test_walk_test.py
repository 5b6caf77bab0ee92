from dataclasses import replace

import pytest

from dfl_daemon.outputs.report import Traffic
from dfl_daemon.setup.walk_test import FADING_S, MISSED_AFTER_S, WalkTest
from tests.support.sites import Site, square

ZONES = (
    square("zones", "desk", 0, 0)
    + square("zones", "bed", 4, 4, more="on_delay_s = 1")
    + square("zones", "sofa", 4, 0)
)


class Walk:
    def __init__(self):
        self.site, self.t_s = Site(ZONES), 0.0
        self.heard = self.site.mesh.node_ids
        self.test = WalkTest(self.site.report(self.site.at(0.0)))

    def stay(self, seconds, *spots, **estimate):
        for _ in range(round(seconds * 4)):
            self.t_s += 0.25
            report = self.site.report(self.site.at(self.t_s, *spots, **estimate))
            self.test.take(replace(report, traffic=Traffic(nodes_heard=self.heard)))


def test_zones_are_ticked_off_timed_or_missed():
    walk = Walk()
    walk.test.step_into("desk")
    walk.stay(0.5)
    walk.stay(1, (1, 1))
    walk.stay(2, (5, 5))
    walk.test.step_into("sofa")
    walk.stay(MISSED_AFTER_S + 1, (3, 3))
    walk.stay(1, (5, 1))  # too late
    rows = [(zone["result"], zone["delay_s"], zone["timed"]) for zone in walk.test.progress()["zones"]]
    assert rows == [("passed", 0.75, True), ("passed", 1.0, False), ("failed", None, False)]


@pytest.mark.parametrize(
    ("stays", "result"),
    [
        ([(2, [(3, 3)], {}), (5, [], {})], "passed"),  # the tester's own track fades
        ([(2, [], {}), (1, [(1, 1)], {}), (5, [], {})], "failed"),
        ([(FADING_S + 3, [(1, 1)], {})], "failed"),
        ([(20, [], {"presence": None, "motion": None, "count": None})], "untested"),
        ([(1, [], {})], "untested"),
    ],
)
def test_the_outside_passes_only_if_dfl_was_looking_and_saw_nothing(stays, result):
    walk = Walk()
    walk.test.go_outside()
    for seconds, spots, estimate in stays:
        walk.stay(seconds, *spots, **estimate)
    walk.test.finish()
    found = walk.test.report()
    assert found["outside"]["result"] == result
    assert {zone["result"] for zone in found["zones"]} == {"untested"}


@pytest.mark.parametrize("dead", [7, 24])
def test_dead_nodes_show_in_the_coverage_even_if_they_die_late(dead):
    walk = Walk()
    walk.stay(10)
    whole = walk.test.report()
    assert whole["coverage"]["blind"] == 0 and {node["state"] for node in whole["nodes"]} == {"sound"}
    walk.heard = walk.heard[dead:]
    walk.stay(1)
    found = walk.test.report()
    assert found["coverage"]["blind"] > 0.02 and found["zones"][0]["covered"] < whole["zones"][0]["covered"]
    assert [node["state"] for node in found["nodes"]] == ["silent"] * dead + ["sound"] * (24 - dead)
