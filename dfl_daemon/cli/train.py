"""dfl train"""

import itertools
import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from dfl_daemon.calibration.store import Calibration, Store
from dfl_daemon.cli.options import ConfigOption, FormatOption, finite, load_site, seconds_option
from dfl_daemon.cli.playback import calibration_for, require_same_nodes
from dfl_daemon.cli.progress import progress_bar, remark, report_skipped
from dfl_daemon.commissioning.teaching import calibration_for_route, figures, guided, keep, learn_route
from dfl_daemon.errors import ConfigError
from dfl_daemon.learning.route import PAUSE_S, Leg, parse_waypoints, plan
from dfl_daemon.learning.training import PASSES, Lesson, learn
from dfl_daemon.learning.truth import read_truth
from dfl_daemon.service.feed import open_feed
from dfl_daemon.site.config import Config
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.sources.files import open_recording
from dfl_drivers.rounds import Round


def train(
    config_file: ConfigOption = None,
    files: Annotated[
        list[Path] | None,
        typer.Option("--from", metavar="FILE", help="A recorded walk. For CSI, one for each receiver."),
    ] = None,
    truth_file: Annotated[
        Path | None, typer.Option("--truth", metavar="CSV", help="The true route, as rows of t,x,y.")
    ] = None,
    route: Annotated[
        str | None, typer.Option("--route", metavar='"X,Y X,Y ..."', help="Walk these waypoints now.")
    ] = None,
    speed_mps: Annotated[
        float, typer.Option("--speed", metavar="M/S", min=0.05, max=2, callback=finite, help="Of the route.")
    ] = 0.4,
    delay_s: Annotated[float, seconds_option("--delay", "Time to reach the first waypoint.")] = 10.0,
    format_: FormatOption = None,
) -> None:
    """Learn the room from one person's walk. The new model is kept only if it is the better one.

    \b
    Examples:
      dfl train --from walk.dfl
      dfl train --from walk.dfl --truth walk.csv
      dfl train --route "1,1 5,1 5,2 1,2 1,3 5,3"
    """
    if bool(files) == bool(route):
        raise ConfigError("give either --from FILE or --route")
    if route and (truth_file or format_):
        raise ConfigError("--truth and --format need --from FILE")
    config = load_site(config_file)
    if files:
        lesson = _from_files(config, files, format_, truth_file)
    else:
        lesson = _live(config, plan(parse_waypoints(route or ""), speed_mps, delay_s))

    print(f"Walk of {lesson.walked_s:.0f} s. On the quarter that was held out: {figures(lesson)}.")
    keep(config, lesson)
    print("Model saved." if lesson.better else "The new model is no better, so the old one stays.")


def _from_files(config: Config, files: list[Path], format_: str | None, truth_file: Path | None) -> Lesson:
    truth = read_truth(truth_file, Mesh.of(config)) if truth_file else None
    with open_recording(files, config, format_) as recording:
        require_same_nodes(recording, config)
        # The walk goes with the baseline of its time, but has to beat the model of today.
        then, now = calibration_for(recording), Store(config.site.state_dir).load(Mesh.of(config))
    calibration, passes = (
        Calibration(then.baseline, now.model if now else None, then.drift),
        itertools.count(),
    )
    with progress_bar("Learning") as advance:

        def walk() -> Iterator[Round]:
            done = next(passes)
            with open_recording(files, config, format_) as recording:
                for round_ in recording.rounds():
                    advance((done + recording.progress()) / PASSES)
                    yield round_
                if not done:
                    report_skipped(recording.skipped)

        return learn(walk, truth, calibration, config.reconstruction, time.time())


def _live(config: Config, legs: Sequence[Leg]) -> Lesson:
    calibration = calibration_for_route(config, legs)
    rounds = list(_guide(config, legs))
    with progress_bar("Learning") as advance:
        advance(None)
        return learn_route(config, calibration, legs, rounds)


def _guide(config: Config, legs: Sequence[Leg]) -> Iterator[Round]:
    """The rounds of the walk. A bell rings at the start of each leg, for an operator who looks away."""
    remark(f"Be alone in the area. The route takes {legs[-1].end_s + PAUSE_S:.0f} s.")
    with open_feed(config, remark) as feed, progress_bar("Starting") as advance:
        for leg, steps in itertools.groupby(guided(feed.rounds(), legs), key=lambda step: step[0]):
            remark(
                f"\aWalk to waypoint {leg.number} of {len(legs)}, at ({leg.to_m[0]:g}, {leg.to_m[1]:g}), "
                f"in {leg.end_s - leg.start_s:g} s. Wait there."
            )
            for _, round_ in steps:
                left_s = leg.end_s - round_.t_s
                label = f"Arrive in {math.ceil(left_s)} s" if left_s > 0 else "Wait"
                advance(min(1.0, (round_.t_s - leg.start_s) / max(leg.end_s - leg.start_s, 1)), label)
                yield round_
