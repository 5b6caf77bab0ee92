"""The state directory: a site's baseline and link model, each with its history, and the drift."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.calibration.drift import DriftState, from_version_1
from dfl_daemon.calibration.files import damaged, pack, unpack
from dfl_daemon.calibration.link_model import LinkModel
from dfl_daemon.disk import locked, make_folder, write_atomically, writing
from dfl_daemon.errors import DflError
from dfl_daemon.site.mesh import Mesh

VERSIONS: dict[type, int] = {Baseline: 1, DriftState: 2, LinkModel: 1}
BASELINE, DRIFT, MODEL = "baseline.npz", "drift.npz", "model.npz"
HISTORIES, MAX_HISTORY = {BASELINE: "baselines", MODEL: "models"}, 10
SAME_PLACE_M = 0.01

Stored = TypeVar("Stored", Baseline, DriftState, LinkModel)
KINDS: dict[str, Any] = {BASELINE: Baseline, DRIFT: DriftState, MODEL: LinkModel}


@dataclass(frozen=True)
class Calibration:
    baseline: Baseline
    model: LinkModel | None = None
    drift: DriftState | None = None


@dataclass(frozen=True)
class Store:
    folder: Path

    def files(self) -> dict[str, bytes]:
        paths = [self.folder / name for name in KINDS]
        return {path.name: data for path in paths if (data := _maybe_read(path)) is not None}

    def salvage(self) -> tuple[dict[str, bytes], dict[str, str]]:
        """The files that open, and what is wrong with each of the others."""
        files, damage = {}, {}
        for name in KINDS:
            try:
                if data := self._sound(name):
                    files[name] = data
            except DflError as error:
                damage[name] = str(error)
        return files, damage

    def load(self, mesh: Mesh) -> Calibration | None:
        return parse_files(self.files(), mesh, self.folder)

    def require(self, mesh: Mesh) -> Calibration:
        if calibration := self.load(mesh):
            return calibration
        raise self.no_baseline()

    def no_baseline(self) -> DflError:
        return DflError(f"no baseline in {self.folder}: run `dfl calibrate` first")

    def save_baseline(self, baseline: Baseline) -> None:
        """The one that it replaces goes into the history, even if it is damaged."""
        self._replace(BASELINE, _to_bytes(baseline))

    def save_drift(self, drift: DriftState) -> None:
        self._sound(DRIFT)
        write_atomically(self.folder / DRIFT, _to_bytes(drift))

    def save_model(self, model: LinkModel | None) -> None:
        """The one that it replaces goes into the history. There, an empty file stands for no model."""
        self._sound(MODEL)
        self._replace(MODEL, _to_bytes(model) if model else None, absent=b"")

    def history(self, name: str = BASELINE) -> list[Path]:
        """The earlier baselines or models, newest first."""
        return sorted((self.folder / HISTORIES[name]).glob("[0-9]" * 6 + ".npz"), reverse=True)

    def _replace(self, name: str, data: bytes | None, absent: bytes | None = None) -> None:
        path, archive = self.folder / name, self.folder / HISTORIES[name]
        with writing(path):
            make_folder(self.folder)
            make_folder(archive)
            with locked(archive.resolve()):
                history, current = self.history(name), _maybe_read(path) if path.exists() else absent
                # A save that was killed, or met a full disk, may have archived it already.
                if current is not None and not (history and _maybe_read(history[0]) == current):
                    number = int(history[0].stem) + 1 if history else 1
                    write_atomically(archive / f"{number:06}.npz", current)
                for oldest in self.history(name)[MAX_HISTORY:]:
                    oldest.unlink(missing_ok=True)
                if data is None:
                    path.unlink(missing_ok=True)
                else:
                    write_atomically(path, data)

    def _sound(self, name: str) -> bytes | None:
        """Raises `DflError` for a file that does not open, so that it is neither used nor overwritten."""
        if (data := _maybe_read(self.folder / name)) is not None:
            _from_bytes(KINDS[name], self.folder / name, data)
        return data


def read_baseline(path: Path) -> Baseline:
    if (data := _maybe_read(path)) is None:
        raise DflError(f"{path} is missing")
    return _from_bytes(Baseline, path, data)


def maybe_read_model(path: Path) -> LinkModel | None:
    return _from_bytes(LinkModel, path, data) if (data := _maybe_read(path)) else None


def parse_files(files: Mapping[str, bytes], mesh: Mesh, folder: Path = Path()) -> Calibration | None:
    """The calibration in these files, or None without a baseline. `folder` names them in messages."""
    if BASELINE not in files:
        return None
    baseline = _from_bytes(Baseline, folder / BASELINE, files[BASELINE])
    if reason := other_nodes(baseline.mesh, mesh):
        raise DflError(f"{folder / BASELINE} is for other nodes: {reason}. Run `dfl calibrate`")
    # Both outlive what they belong to, and are then of no use.
    drift = _from_bytes(DriftState, folder / DRIFT, files[DRIFT]) if DRIFT in files else None
    if drift and (drift.baseline_unix_s, drift.offset_db.shape) != (
        baseline.taken_unix_s,
        baseline.level_db.shape,
    ):
        drift = None
    model = _from_bytes(LinkModel, folder / MODEL, files[MODEL]) if MODEL in files else None
    if model and other_nodes(model.mesh, mesh):
        model = None
    return Calibration(baseline, model, drift)


def to_files(calibration: Calibration) -> dict[str, bytes]:
    """As the store would hold it."""
    files = {BASELINE: _to_bytes(calibration.baseline)}
    files |= {DRIFT: _to_bytes(calibration.drift)} if calibration.drift else {}
    return files | ({MODEL: _to_bytes(calibration.model)} if calibration.model else {})


def other_nodes(stored: Mesh, site: Mesh) -> str | None:
    """How the stored mesh differs from the site's, if it does."""
    if stored.node_ids != site.node_ids:
        return f"it has nodes {list(stored.node_ids)}, and the site has {list(site.node_ids)}"
    for node_id, then_m, now_m in zip(site.node_ids, stored.nodes_m, site.nodes_m, strict=True):
        if np.linalg.norm(now_m - then_m) > SAME_PLACE_M:
            return f"node {node_id} was at {then_m.tolist()}, and is now at {now_m.tolist()}"
    return None if np.array_equal(stored.links, site.links) else "its links are not the site's"


def _maybe_read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise DflError(f"cannot read {path}: {error.strerror}") from error


def _to_bytes(stored: Stored) -> bytes:
    """A stored dataclass is its fields by name, with those of its mesh beside them."""
    values = {field.name: getattr(stored, field.name) for field in fields(stored)}
    if mesh := values.pop("mesh", None):
        values |= {field.name: getattr(mesh, field.name) for field in fields(mesh)}
    return pack(VERSIONS[type(stored)], values)


def _from_bytes(kind: type[Stored], path: Path, data: bytes) -> Stored:
    version, arrays = unpack(str(path), VERSIONS[kind], data)
    values: dict[str, Any] = {name: array if array.ndim else array.item() for name, array in arrays.items()}
    for name in values.keys() & {"node_ids", "channels"}:
        values[name] = tuple(values[name].tolist())
    try:
        if "node_ids" in values:
            values["mesh"] = Mesh(*(values.pop(field.name) for field in fields(Mesh)))
        return kind(**(from_version_1(values) if (kind, version) == (DriftState, 1) else values))
    except (KeyError, TypeError, ValueError) as error:
        raise damaged(str(path)) from error
