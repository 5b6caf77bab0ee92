"""Stored files: named arrays in a versioned .npz, replaced atomically."""

import fcntl
import io
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dfl_daemon.errors import DflError

Arrays = dict[str, NDArray[Any]]
LOCK, PARTIAL = ".lock", ".partial"


def write_atomically(path: Path, data: bytes) -> None:
    """After a kill or a power cut, the old file or the new one is there whole.

    Writers take turns at one temporary name, so the next write removes what a kill has left.
    """
    partial = path.with_name(PARTIAL)
    with writing(path):
        make_folder(path.parent)
        with suppress(FileExistsError), _opened(path.with_name(LOCK), os.O_CREAT | os.O_EXCL) as lock:
            _share(lock, path.parent, 0o640)
        with locked(path.with_name(LOCK)):
            partial.unlink(missing_ok=True)
            try:
                with partial.open("xb") as file:
                    _share(file.fileno(), path.parent, 0o640)
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
        with _opened(path.parent.resolve()) as folder:
            os.fsync(folder)


def make_folder(folder: Path, most_mode: int = 0o770) -> None:
    """A new folder is like its parent, whatever the umask, but closed to other users."""
    if folder.is_dir():
        return
    make_folder(folder.parent, 0o775)
    with suppress(FileExistsError):
        folder.mkdir(0o700)
        with _opened(folder) as made:
            _share(made, folder.parent, folder.parent.stat().st_mode & most_mode | 0o700)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    with _opened(path) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DflError(f"cannot write {path}: {error.strerror}") from error


@contextmanager
def _opened(path: Path, flags: int = 0) -> Iterator[int]:
    descriptor = os.open(path, flags | os.O_RDONLY | os.O_NOFOLLOW, 0o640)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _share(descriptor: int, folder: Path, mode: int) -> None:
    """What root or an operator writes must stay open to the service, which owns the folder."""
    owner = folder.stat()
    with suppress(OSError):  # only root gives files away, and only a member to a group
        os.fchown(descriptor, owner.st_uid if os.geteuid() == 0 else -1, owner.st_gid)
    os.fchmod(descriptor, mode)


def pack(version: int, arrays: Mapping[str, ArrayLike]) -> bytes:
    buffer = io.BytesIO()
    named: dict[str, Any] = {"format_version": version, **arrays}
    np.savez(buffer, **named)
    return buffer.getvalue()


def unpack(name: str, newest: int, data: bytes) -> tuple[int, Arrays]:
    """The version, and the arrays."""
    try:
        # NumPy would act on a damaged header before it met the checksum.
        if zipfile.ZipFile(io.BytesIO(data)).testzip():
            raise zipfile.BadZipFile
        with np.lib.npyio.NpzFile(io.BytesIO(data)) as archive:
            arrays = dict(archive)
        found = int(arrays.pop("format_version"))
    except (zipfile.BadZipFile, zlib.error, ValueError, KeyError, EOFError, OSError, RuntimeError) as error:
        raise damaged(name) from error
    if not 1 <= found <= newest:
        raise DflError(f"{name} has format version {found}, and this dfl reads up to {newest}: upgrade dfl")
    return found, arrays


def damaged(name: str) -> DflError:
    return DflError(f"{name} is damaged, and was left as it is: restore it, or move it away")
