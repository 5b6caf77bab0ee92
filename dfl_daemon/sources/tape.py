"""A recording as one file, or as a numbered series of which only the last few are kept."""

import math
import re
import time
from collections.abc import Callable
from pathlib import Path

from dfl_daemon.calibration.store import Store
from dfl_daemon.site.config import Config
from dfl_daemon.sources.recorder import Recorder
from dfl_drivers.files.recording import MAGIC, Input, Kind

CLOCK_SLACK_S = 0.05


class Tape:
    """A series goes on from the files that an earlier run has left, and they count towards `keep`."""

    def __init__(
        self, file: Path, config: Config, max_bytes: int, keep: int | None, on_problem: Callable[[str], None]
    ) -> None:
        self._file, self._config, self._max_bytes, self._keep = file, config, max_bytes, keep
        self._on_problem = on_problem
        self.paths: list[Path] = []  # this run's
        self._least_delay_s = math.inf  # from an event's own time to ours
        self._open_next()

    def write(self, event: Input, config: Config) -> bool:
        """False once there is no more room."""
        rewired = config is not self._config and config.wiring() != self._config.wiring()
        self._config = config
        if not rewired:
            self._append(event)
        if rewired or (self._recorder.full and self._keep):
            self.close()
            self._open_next()
            self._append(event)
        return not self._recorder.full

    def close(self) -> None:
        """A file with no data goes."""
        self._recorder.close()
        if not self._has_data and self._recorder.path in self.paths:
            self.paths.pop().unlink(missing_ok=True)

    def _open_next(self) -> None:
        files, damage = Store(self._config.site.state_dir).salvage()
        for problem in damage.values():
            self._on_problem(f"{problem}. The recording is without it.")
        path = self._file
        if self._keep:
            path = path.with_stem(f"{path.stem}-{max(self._series(), default=0) + 1:04}")
        self._recorder, self._has_data = Recorder(path, self._config, files, self._max_bytes), False
        self._zero_unix_s = math.inf
        self.paths.append(path)

    def _append(self, event: Input) -> None:
        self._keep_clock(event)
        if event.kind == Kind.TICK:
            self._recorder.tick(event.t_s)
        elif event.kind == Kind.REOPENED:
            self._recorder.reopened(event.stream, event.t_s)
        else:
            self._recorder.write(event.stream, event.t_s, event.data)
            if not self._has_data and not self._recorder.full:  # only data may push out data
                self._has_data = True
                self._prune()

    def _keep_clock(self, event: Input) -> None:
        """An event that waited in a queue does not move the time of day, but a clock that is set does."""
        now_s = time.monotonic()
        self._least_delay_s = min(self._least_delay_s, now_s - event.t_s)
        if (
            abs((zero_unix_s := time.time() - now_s + self._least_delay_s) - self._zero_unix_s)
            > CLOCK_SLACK_S
        ):
            self._recorder.set_clock(zero_unix_s)
            self._zero_unix_s = zero_unix_s

    def _prune(self) -> None:
        if self._keep:
            recordings = [path for _, path in sorted(self._series().items()) if _is_recording(path)]
            for path in recordings[: -self._keep]:
                path.unlink(missing_ok=True)
            self.paths = [path for path in self.paths if path.exists()]

    def _series(self) -> dict[int, Path]:
        name = re.compile(
            rf"{re.escape(self._file.stem)}-([0-9]{{4}}|[1-9][0-9]{{4,6}}){re.escape(self._file.suffix)}"
        )
        return {int(m[1]): path for path in self._file.parent.glob("*") if (m := name.fullmatch(path.name))}


def _is_recording(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError:
        return False
