"""dfl record"""

import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from itertools import chain, repeat
from pathlib import Path
from typing import Annotated

import typer

from dfl_daemon.cli.options import ConfigOption, finite, load_site, seconds_option
from dfl_daemon.cli.progress import Advance, Item, progress_bar, remark
from dfl_daemon.errors import DflError
from dfl_daemon.service.feed import lasting_events, open_feed
from dfl_daemon.sources.tape import Tape


def record(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="It must not exist.")],
    config_file: ConfigOption = None,
    duration_s: Annotated[float | None, seconds_option("--duration", "Default: until Ctrl-C.")] = None,
    max_mb: Annotated[
        float, typer.Option("--max-mb", metavar="MB", min=0, callback=finite, help="Stop at this size.")
    ] = 1000,
    rotate: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            help="Go on in numbered files of that size and through restarts; keep the last N.",
        ),
    ] = None,
) -> None:
    """Save the gateway's bytes with the site and its calibration, through the daemon if one runs.

    \b
    Examples:
      dfl record walk.dfl --duration 120
      dfl record night.dfl --max-mb 100 --rotate 5
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    config = load_site(config_file)
    with ExitStack() as source, progress_bar("Recording") as advance:
        feed = source.enter_context(open_feed(config, remark))
        events = (
            lasting_events(config, feed, source, remark) if rotate else zip(feed.events, repeat(feed.config))
        )
        first = next(events)  # a port that will not open leaves no file
        with closing(Tape(file, feed.config, round(max_mb * 1e6), rotate, remark)) as tape:
            remark(f"Recording {'through the daemon' if feed.through_daemon else 'from the port'}.")
            with suppress(KeyboardInterrupt):
                for event, wired in _for(duration_s, chain([first], events), advance):
                    if not tape.write(event, wired):
                        remark(f"Stopped at the size limit of {max_mb:g} MB.")
                        break
    if not tape.paths:
        raise DflError("no bytes came from the gateway, so nothing is saved: run `dfl doctor`")
    print(*tape.paths, sep="\n")


def _for(duration_s: float | None, events: Iterator[Item], advance: Advance) -> Iterator[Item]:
    start_s = time.monotonic()
    for event in events:
        elapsed_s = time.monotonic() - start_s
        if duration_s is not None and elapsed_s >= duration_s:
            return
        advance(elapsed_s / duration_s if duration_s else None)
        yield event
