"""Stored files: named arrays in a versioned .npz, replaced atomically."""

import io
import os
import tempfile
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dfl_daemon.errors import DflError

Arrays = dict[str, NDArray[Any]]


def write_atomically(path: Path, data: bytes) -> None:
    """After a kill or a power cut, the old file or the new one is there whole."""
    try:
        path.parent.mkdir(mode=0o770, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as file:
            try:
                os.fchmod(file.fileno(), 0o640)  # the service and its operators share a group
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
                Path(file.name).replace(path)
            finally:
                Path(file.name).unlink(missing_ok=True)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    except OSError as error:
        raise DflError(f"cannot write {path}: {error.strerror}") from error


def pack(version: int, arrays: Mapping[str, ArrayLike]) -> bytes:
    buffer = io.BytesIO()
    named: dict[str, Any] = {"format_version": version, **arrays}
    np.savez(buffer, **named)
    return buffer.getvalue()


def unpack(name: str, version: int, data: bytes) -> Arrays:
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(data)) as archive:
            arrays = dict(archive)
        found = int(arrays.pop("format_version"))
    except (zipfile.BadZipFile, zlib.error, ValueError, KeyError, EOFError, OSError, RuntimeError) as error:
        raise damaged(name) from error
    if found != version:
        raise DflError(f"{name} has format version {found}, and this dfl reads {version}: upgrade dfl")
    return arrays


def damaged(name: str) -> DflError:
    return DflError(f"{name} is damaged, and was left as it is: restore it, or move it away")
