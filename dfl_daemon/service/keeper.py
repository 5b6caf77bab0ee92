"""What the daemon keeps on disk as it runs: the drift, and the off delays that are running."""

import asyncio
import fcntl
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, FiniteFloat, ValidationError

from dfl_daemon.calibration.store import KINDS, Store
from dfl_daemon.disk import make_folder, write_atomically
from dfl_daemon.errors import DflError
from dfl_daemon.outputs.report import Report
from dfl_daemon.service.worker import Worker

DRIFT_EVERY_S = 300.0
HOLD_SLACK_S = 60.0  # after a crash, a hold may be wrong by this much; short ones never wear the disk
MIN_FREE_BYTES = 1 << 20


class StoredHolds(BaseModel):
    format_version: Literal[1] = 1
    until_unix_s: dict[str, FiniteFloat]  # by zone id; "" is the site


@contextmanager
def lock_state(state_dir: Path) -> Iterator[None]:
    """The lock is on the folder itself, so it needs no write, and a kill leaves nothing behind."""
    try:
        make_folder(state_dir)
        folder = os.open(state_dir, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        raise DflError(f"cannot open {state_dir}: {error.strerror}. Check [site] state_dir") from error
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise DflError(f"another daemon already runs on {state_dir}: see `dfl status`") from None
        yield
    finally:
        os.close(folder)


class Keeper:
    """Writes from threads of its own, so that a slow disk delays nothing else."""

    def __init__(self, state_dir: Path, worker: Worker, latest: Callable[[], Report]) -> None:
        self._state_dir, self._worker, self._latest = state_dir, worker, latest
        self._holds_file = state_dir / "holds.json"
        self._saved_holds: dict[str, float] = {}
        self._damage: str | None = None
        self._drift_due_s = DRIFT_EVERY_S
        self._judged: object = None
        self._store_damage: list[str] = []

    def restore_holds(self) -> None:
        """Before the worker starts."""
        try:
            stored = StoredHolds.model_validate_json(self._holds_file.read_bytes())
        except FileNotFoundError:
            return
        except (OSError, ValidationError):
            self._damage = f"{self._holds_file} cannot be read, and was left as it is: delete it"
            return
        self._saved_holds = stored.until_unix_s
        now_s = self._worker.now_s()
        until_s = {area: now_s + unix_s - time.time() for area, unix_s in stored.until_unix_s.items()}
        self._worker.pipeline.state.occupancy.resume(now_s, until_s)

    async def keep(self, everything: bool = False) -> str | None:
        """Saves what is due, and returns the problem with the disk, if there is one."""
        problems = []
        try:
            await self._save_holds(0.5 if everything else HOLD_SLACK_S)
            if everything or self._worker.now_s() >= self._drift_due_s:
                await self._save_drift()
        except DflError as error:
            problems.append(str(error))
        problems += await asyncio.to_thread(self._disk_problems)
        return "; ".join(dict.fromkeys(filter(None, [self._damage, *problems]))) or None

    async def _save_holds(self, slack_s: float) -> None:
        if self._damage and os.path.lexists(self._holds_file):
            return
        self._damage, until_s = None, self._latest().held_until_s
        now_s, unix_s = self._worker.now_s(), time.time()
        holds = {area: unix_s + end_s - now_s for area, end_s in until_s.items() if end_s > now_s}
        saved = {area: end_s for area, end_s in self._saved_holds.items() if end_s > unix_s}
        if any(abs(holds.get(area, unix_s) - saved.get(area, unix_s)) > slack_s for area in holds | saved):
            data = StoredHolds(until_unix_s=holds).model_dump_json().encode()
            await asyncio.to_thread(write_atomically, self._holds_file, data)
            self._saved_holds = holds

    async def _save_drift(self) -> None:
        if drift := await self._worker.drift():
            await asyncio.to_thread(Store(self._state_dir).save_drift, drift)
        self._drift_due_s = self._worker.now_s() + DRIFT_EVERY_S

    def _disk_problems(self) -> list[str]:
        try:
            if not os.access(self._state_dir, os.W_OK):
                return [f"cannot write in {self._state_dir}: it is read-only, or gone"]
            if shutil.disk_usage(self._state_dir).free < MIN_FREE_BYTES:
                return [f"the disk of {self._state_dir} is full"]
            paths = [self._state_dir / name for name in KINDS]
            versions = [(path, path.stat().st_ctime_ns) for path in paths if path.exists()]
        except OSError as error:
            return [f"cannot read {self._state_dir}: {error.strerror}"]
        if versions != self._judged:
            self._judged, self._store_damage = versions, list(Store(self._state_dir).salvage()[1].values())
        return self._store_damage
