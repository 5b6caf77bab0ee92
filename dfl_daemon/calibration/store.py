"""The state directory: a site's baseline, drift and link model."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.calibration.drift import Drift
from dfl_daemon.calibration.files import pack, unpack, write_atomically
from dfl_daemon.errors import DflError
from dfl_daemon.site.mesh import Mesh

FORMAT_VERSION = 1
BASELINE, DRIFT, MODEL = "baseline.npz", "drift.npz", "model.npz"
SAME_PLACE_M = 0.01

Stored = TypeVar("Stored", Baseline, Drift)


@dataclass(frozen=True)
class Calibration:
    baseline: Baseline
    model: None = None
    drift: Drift | None = None


@dataclass(frozen=True)
class Store:
    folder: Path

    def files(self) -> dict[str, bytes]:
        paths = [self.folder / name for name in (BASELINE, DRIFT, MODEL)]
        try:
            return {path.name: path.read_bytes() for path in paths if path.exists()}
        except OSError as error:
            raise DflError(f"cannot read {error.filename}: {error.strerror}") from error

    def load(self, mesh: Mesh) -> Calibration | None:
        return parse_files(self.files(), mesh, self.folder)

    def save_baseline(self, baseline: Baseline) -> None:
        write_atomically(self.folder / BASELINE, _to_bytes(baseline))

    def save_drift(self, drift: Drift) -> None:
        write_atomically(self.folder / DRIFT, _to_bytes(drift))


def parse_files(files: Mapping[str, bytes], mesh: Mesh, folder: Path = Path()) -> Calibration | None:
    """The calibration in these files, or None without a baseline. `folder` names them in messages."""
    if BASELINE not in files:
        return None
    baseline = _from_bytes(Baseline, folder / BASELINE, files[BASELINE])
    if reason := _other_nodes(baseline.mesh, mesh):
        raise DflError(f"{folder / BASELINE} is for other nodes: {reason}. Run `dfl calibrate`")
    drift = _from_bytes(Drift, folder / DRIFT, files[DRIFT]) if DRIFT in files else None
    if drift and drift.baseline_unix_s != baseline.taken_unix_s:
        drift = None
    return Calibration(baseline, None, drift)


def _other_nodes(stored: Mesh, site: Mesh) -> str | None:
    if stored.node_ids != site.node_ids:
        return f"it has nodes {list(stored.node_ids)}, and the site has {list(site.node_ids)}"
    for node_id, then_m, now_m in zip(site.node_ids, stored.nodes_m, site.nodes_m, strict=True):
        if np.linalg.norm(now_m - then_m) > SAME_PLACE_M:
            return f"node {node_id} was at {then_m.tolist()}, and is now at {now_m.tolist()}"
    return None if np.array_equal(stored.links, site.links) else "its links are not the site's"


def _to_bytes(stored: Stored) -> bytes:
    """A stored dataclass is its fields by name, with those of its mesh beside them."""
    values = {field.name: getattr(stored, field.name) for field in fields(stored)}
    if mesh := values.pop("mesh", None):
        values |= {field.name: getattr(mesh, field.name) for field in fields(mesh)}
    return pack(FORMAT_VERSION, values)


def _from_bytes(kind: type[Stored], path: Path, data: bytes) -> Stored:
    arrays = unpack(str(path), FORMAT_VERSION, data)
    values: dict[str, Any] = {name: array if array.ndim else array.item() for name, array in arrays.items()}
    for name in values.keys() & {"node_ids", "channels"}:
        values[name] = tuple(values[name].tolist())
    try:
        if "node_ids" in values:
            values["mesh"] = Mesh(*(values.pop(field.name) for field in fields(Mesh)))
        return kind(**values)
    except (KeyError, TypeError) as error:
        raise DflError(f"{path} is damaged (it holds other arrays), and was left as it is") from error
