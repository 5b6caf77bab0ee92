"""A replay's y, dictionaries and images as one .npz. docs/architecture.md lists its arrays."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy

from dfl_daemon.arrays import Floats
from dfl_daemon.disk import writing
from dfl_daemon.errors import DflError
from dfl_daemon.reconstruction.atoms import whole
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.tracking.estimate import Estimate
from dfl_daemon.tracking.estimator import Estimator, Exportable
from dfl_daemon.tracking.people import gives_positions

VERSION = 1


class Export:
    """Rounds wait in nameless files beside the export, since an array's length comes before its data."""

    def __init__(self, path: Path, mesh: Mesh, estimator: Exportable, files: ExitStack) -> None:
        self._path, self._mesh, self._estimator, self._files = path, mesh, estimator, files
        self._spools: dict[str, IO[bytes]] = {}
        self._rows: dict[str, Floats] = {}
        self._rounds = 0

    def add(self, estimate: Estimate) -> None:
        """Call it after each solve."""
        grid, live = self._estimator.grid, estimate.live_pairs
        image = np.full(grid.shape, np.nan) if estimate.image is None else grid.image(estimate.image)
        self._rows = {"t_s": np.array(estimate.t_s, float), "image": image.astype(np.float32)}
        for name, (_, y) in self._estimator.tasks().items():
            used = np.repeat(True if live is None else live, y.shape[-1] // len(self._mesh.pairs))
            self._rows[f"y_{name}"] = np.where(used, y, np.nan).astype(np.float32)
        with writing(self._path):
            for name, row in self._rows.items():
                if name not in self._spools:
                    self._spools[name] = self._files.enter_context(TemporaryFile(dir=self._path.parent))  # noqa: SIM115
                self._spools[name].write(row.tobytes())
        self._rounds += 1

    def write(self, file: IO[bytes]) -> None:
        with ZipFile(file, "w") as archive:
            for name, array in self._constants().items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array)
            for name, (atoms, _) in self._estimator.tasks().items():  # one at a time, since each may be large
                with archive.open(f"dictionary_{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, whole(atoms).T)
            for name, row in self._rows.items():
                header: dict[str, Any] = {"descr": row.dtype.str, "fortran_order": False}
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    npy.write_array_header_1_0(member, header | {"shape": (self._rounds, *row.shape)})
                    self._spools[name].seek(0)
                    shutil.copyfileobj(self._spools[name], member)

    def _constants(self) -> dict[str, Any]:
        mesh, grid = self._mesh, self._estimator.grid
        return {
            "format_version": VERSION,
            "node_ids": mesh.node_ids,
            "nodes_m": mesh.nodes_m,
            "pairs": np.array(mesh.node_ids)[mesh.pairs],
            "cells_m": grid.centres_m,
        }


@contextmanager
def exporting(path: Path, mesh: Mesh, estimator: Estimator | None) -> Iterator[Export]:
    """Claims the name at once, and gives it up if the replay fails."""
    if not isinstance(estimator, Exportable) or not gives_positions(mesh):
        raise DflError("this site has too few links for an image, so there is nothing to export")
    if os.path.lexists(path):
        raise DflError(f"{path} exists, and an export overwrites nothing: give another name")
    with writing(path):
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with ExitStack() as files:
            files.callback(os.close, descriptor)
            yield (export := Export(path, mesh, estimator, files))
            with writing(path), open(descriptor, "wb", closefd=False) as file:
                export.write(file)
    except BaseException:
        path.unlink(missing_ok=True)
        raise
