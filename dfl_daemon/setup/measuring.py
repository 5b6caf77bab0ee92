"""What the pages ask of the radios: the doctor's findings, a baseline and a lesson. Each of these blocks."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from functools import partial
from typing import Literal

from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.calibration.link_model import LinkModel
from dfl_daemon.calibration.store import Store
from dfl_daemon.calibration.versions import Versions, baselines, models
from dfl_daemon.commissioning.teaching import calibration_for_route, figures, guided, keep, learn_route
from dfl_daemon.doctor.probes import examine, list_ports
from dfl_daemon.doctor.services import maybe_daemon_findings
from dfl_daemon.errors import DflError
from dfl_daemon.learning.route import Leg
from dfl_daemon.outputs.requests import CalibrateRequest, Json
from dfl_daemon.service.client import RELOAD_S, reload_store, replies
from dfl_daemon.service.control import Progress
from dfl_daemon.service.feed import open_feed
from dfl_daemon.setup.jobs import apart
from dfl_daemon.site.config import Config
from dfl_daemon.site.mesh import Mesh

LISTEN_S = 2.0
LEAST_ROUNDS = 6  # on a ring so slow that these take longer

Stored = Literal["baseline", "model"]


def ports() -> Json:
    return {"ports": [{"name": port.name, "text": str(port)} for port in list_ports()]}


def doctor(config: Config, rounds_hz: float) -> Json:
    """As `dfl doctor`, but that there is no baseline yet is no fault here."""
    seconds = min(max(LISTEN_S, LEAST_ROUNDS / rounds_hz), 10 * LISTEN_S) if rounds_hz else LISTEN_S
    heard = examine(config, None, list_ports(), seconds, lambda share, label: None)
    known = {"no_baseline", *(finding.code for finding in heard.findings)}
    others = [finding for finding in maybe_daemon_findings(config) or [] if finding.code not in known]
    return {"findings": [asdict(finding) for finding in (*heard.findings, *others)]}


def calibrate(config: Config, request: CalibrateRequest, progress: Progress) -> Json:
    with closing(replies(config.site.state_dir, "calibrate", RELOAD_S, **request.model_dump())) as answer:
        while "result" not in (reply := next(answer)):
            progress(reply["progress"])
    return dict(reply["result"])


def teach(config: Config, legs: Sequence[Leg], progress: Progress) -> Json:
    calibration, rounds = calibration_for_route(config, legs), []
    course = [asdict(leg) for leg in legs]
    with open_feed(config) as feed:
        for leg, round_ in guided(feed.rounds(), legs):
            progress({"phase": "walking", "legs": course, "leg": leg.number, "t_s": round_.t_s})
            rounds.append(round_)
    learning = partial(learn_route, config, calibration, legs, rounds)
    lesson = apart(learning, partial(progress, {"phase": "learning"}))
    keep(config, lesson)
    return {"better": lesson.better, "figures": figures(lesson)}


def stored(config: Config) -> Json:
    """The baselines and the models. Of each, the first is in use."""
    store, mesh = Store(config.site.state_dir), Mesh.of(config)
    return {"baseline": _listed(baselines(store, mesh)), "model": _listed(models(store, mesh))}


def roll_back(config: Config, kind: Stored, number: int) -> None:
    store, mesh = Store(config.site.state_dir), Mesh.of(config)
    (baselines(store, mesh) if kind == "baseline" else models(store, mesh)).roll_back(number)
    reload_store(config.site.state_dir)


def _listed(versions: Versions[Baseline] | Versions[LinkModel | None]) -> list[Json]:
    rows: list[Json] = []
    for number in range(len(versions.paths)):
        try:
            kept = versions.numbered(number)
        except DflError:
            continue
        fits = not versions.misfit(kept)
        rows.append({"number": number, "taken_unix_s": kept and kept.taken_unix_s, "fits": fits})
    return rows
