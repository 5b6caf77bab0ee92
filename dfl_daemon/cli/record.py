"""dfl record"""

import signal
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain, count
from pathlib import Path
from typing import Annotated

import typer

from dfl_daemon.calibration.store import Store
from dfl_daemon.cli.options import ConfigOption, finite, load_site, seconds_option
from dfl_daemon.cli.progress import Advance, progress_bar, remark
from dfl_daemon.errors import DflError
from dfl_daemon.service.feed import open_feed
from dfl_daemon.site.config import Config
from dfl_daemon.sources.recorder import Recorder
from dfl_drivers.recording import Event, Kind


def record(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="It must not exist.")],
    config_file: ConfigOption = None,
    duration_s: Annotated[float | None, seconds_option("--duration", "Default: until Ctrl-C.")] = None,
    max_mb: Annotated[
        float, typer.Option("--max-mb", metavar="MB", min=0, callback=finite, help="Stop at this size.")
    ] = 1000,
    rotate: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Go on in numbered files of that size, and keep the last N."),
    ] = None,
) -> None:
    """Save the gateway's bytes with the site and its calibration, through the daemon if one runs.

    \b
    Examples:
      dfl record walk.dfl --duration 120
      dfl record night.dfl --max-mb 100 --rotate 5
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with open_feed(load_site(config_file), remark) as feed, progress_bar("Recording") as advance:
        events = chain([next(feed.events)], feed.events)  # a port that will not open leaves no file
        with closing(_Tape(file, feed.config, round(max_mb * 1e6), rotate)) as tape:
            remark(f"Recording {'through the daemon' if feed.through_daemon else 'from the port'}.")
            with suppress(KeyboardInterrupt):
                for event in _for(duration_s, events, advance):
                    if not tape.write(event):
                        remark(f"Stopped at the size limit of {max_mb:g} MB.")
                        break
    if not tape.data_bytes:
        for path in tape.paths:
            path.unlink()
        raise DflError("no bytes came from the gateway, so nothing is saved: run `dfl doctor`")
    print(*tape.paths, sep="\n")


def _for(duration_s: float | None, events: Iterator[Event], advance: Advance) -> Iterator[Event]:
    start_s = time.monotonic()
    for event in events:
        elapsed_s = time.monotonic() - start_s
        if duration_s is not None and elapsed_s >= duration_s:
            return
        advance(elapsed_s / duration_s if duration_s else None)
        yield event


class _Tape:
    """One file, or a series of them of which only the last few are kept."""

    def __init__(self, file: Path, config: Config, max_bytes: int, keep: int | None) -> None:
        self._config, self._max_bytes, self._keep = config, max_bytes, keep
        self._names = (file.with_stem(f"{file.stem}-{n:04}") if keep else file for n in count(1))
        self.paths: deque[Path] = deque()
        self.data_bytes = 0
        self._open_next()

    def write(self, event: Event) -> bool:
        """False once there is no more room."""
        self._append(event)
        if self._recorder.full and self._keep:
            self.close()
            self._open_next()
            if len(self.paths) > self._keep:
                self.paths.popleft().unlink(missing_ok=True)
            self._append(event)
        return not self._recorder.full

    def close(self) -> None:
        self._recorder.close()

    def _open_next(self) -> None:
        files, damage = Store(self._config.site.state_dir).salvage()
        for problem in damage.values():
            remark(f"{problem}. The recording is without it.")
        self._recorder = Recorder(next(self._names), self._config, files, self._max_bytes)
        self.paths.append(self._recorder.path)

    def _append(self, event: Event) -> None:
        if event.kind == Kind.BYTES:
            self.data_bytes += len(event.data)
            self._recorder.write(event.stream, event.t_s, event.data)
        elif event.kind == Kind.TICK:
            self._recorder.tick(event.t_s)
        else:
            self._recorder.reopened(event.stream, event.t_s)
