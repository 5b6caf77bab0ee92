"""/metrics. It tells of the system and never of people, since Prometheus keeps all that it reads."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from prometheus_client import PROCESS_COLLECTOR, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from dfl_daemon.outputs.report import Report
from dfl_daemon.snapshot import ProblemCode, TamperCode

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
TOTALS = {
    "bytes": "Bytes read from the source.",
    "packets": "Packets decoded.",
    "rounds": "Rounds taken in.",
    "skipped_solves": "Rounds that got no solve of their own, because the worker was behind.",
    "errors": "Rounds that failed.",
}


def render(report: Report) -> bytes:
    return generate_latest(_Collector(report))


@dataclass(frozen=True)
class _Collector:
    report: Report

    def collect(self) -> Iterator[Metric]:
        yield from _gauges(self.report)
        yield from _counters(self.report)
        yield from PROCESS_COLLECTOR.collect()


def _gauges(report: Report) -> Iterator[Metric]:
    health, traffic = report.snapshot.health, report.traffic
    gauge = GaugeMetricFamily
    yield _flags("dfl_site_info", "The site's id.", "site", {report.config.site.id: True})
    yield gauge("dfl_sensing", "1 while data is live and a baseline is valid.", report.snapshot.sensing)
    yield gauge("dfl_coverage_ratio", "The live share of the baseline's links.", health.coverage)
    yield gauge("dfl_solve_seconds", "How long the last solve took.", traffic.solve_ms / 1000)
    if report.baseline:
        yield gauge("dfl_baseline_timestamp_seconds", "When it was taken.", report.baseline.taken_unix_s)
    problems = {code: code in health.problems for code in get_args(ProblemCode)}
    yield _flags("dfl_problem", "1 while the problem lasts.", "code", problems)
    signs = {code: code in health.tamper for code in get_args(TamperCode)}
    yield _flags("dfl_tamper", "1 while the sign of tampering lasts.", "code", signs)
    heard = {str(node): node in traffic.nodes_heard for node in report.mesh.node_ids}
    yield _flags("dfl_node_heard", "1 while the node's packets arrive.", "node", heard)


def _flags(name: str, meaning: str, label: str, flags: dict[str, bool]) -> Metric:
    family = GaugeMetricFamily(name, meaning, labels=[label])
    for value, flag in flags.items():
        family.add_metric([value], flag)
    return family


def _counters(report: Report) -> Iterator[Metric]:
    counters = report.traffic.counters
    for name, meaning in TOTALS.items():
        yield CounterMetricFamily(f"dfl_{name}", meaning, counters.get(name, 0))
    dropped = CounterMetricFamily("dfl_dropped", "Input that could not be used.", labels=["cause"])
    for cause in sorted(counters.keys() - TOTALS.keys()):
        dropped.add_metric([cause], counters[cause])
    yield dropped
