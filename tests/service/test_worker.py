import queue
import time

import pytest

from dfl_daemon.calibration.capture import Capture
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.pipeline import Pipeline
from dfl_daemon.service.worker import Worker
from dfl_daemon.simulation.rooms import outdoor
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.wire import packets
from dfl_daemon.sources.live import make_decoder
from tests.support.sites import Site


class Bench:
    def __init__(self):
        site = Site()
        self.chunks, self.reports = list(packets(Scenario(outdoor()), seconds=8)), queue.SimpleQueue()
        decoder, capture = make_decoder(site.config), Capture(site.mesh)
        self.rounds = [round_ for chunk in self.chunks for round_ in decoder.feed(chunk.t_s, chunk.data)]
        for round_ in self.rounds:
            capture.add(round_)
        self.worker = Worker(Pipeline(site.config, Calibration(capture.finish(0.0))), self.reports.put)

    def feed(self):
        for chunk in self.chunks:
            self.worker.on_bytes(0, time.monotonic(), chunk.data)

    def first(self, condition):
        while not condition(report := self.reports.get(timeout=30)):
            pass
        return report


@pytest.fixture
def bench():
    bench = Bench()
    yield bench
    bench.worker.stop()


def test_a_backlog_is_taken_whole_and_solved_once(bench):
    bench.feed()
    bench.worker.start()
    counters = bench.first(lambda report: report.of_round).traffic.counters
    assert (counters["rounds"], counters["skipped_solves"]) == (len(bench.rounds), len(bench.rounds) - 1)


def test_a_solver_error_is_unknown_for_one_round(bench, monkeypatch):
    monkeypatch.setattr(bench.worker.pipeline.estimator, "solve", lambda: 1 / 0)
    bench.feed()
    bench.worker.start()
    failed = bench.first(lambda report: report.snapshot.health.problems).snapshot
    assert failed.site.occupancy is None and "ZeroDivisionError" in failed.health.problems["solver"]
    monkeypatch.undo()
    bench.feed()
    assert "solver" not in bench.first(lambda report: report.of_round).snapshot.health.problems


def test_a_gateway_that_is_plugged_back_in_gets_time_for_its_first_round(bench):
    def problems_at(t_s):
        worker.now_s = lambda: t_s
        worker._conclude()
        return list(bench.reports.get_nowait().snapshot.health.problems)

    worker = bench.worker
    worker._note_port(0, "unplugged")
    assert problems_at(60) == ["port"]
    worker._note_port(0, None)
    assert (problems_at(60.2), problems_at(62.8), problems_at(63.2)) == ([], [], ["no_data"])
