"""Writing files so that a kill or a power cut loses nothing."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from dfl_daemon.errors import DflError

LOCK, PARTIAL = ".lock", ".partial"


def write_atomically(path: Path, data: bytes) -> None:
    """After a kill or a power cut, the old file or the new one is there whole.

    Writers take turns at one temporary name, so the next write removes what a kill has left.
    """
    with writing(path):
        make_folder(path.parent)
        with suppress(FileExistsError), _opened(path.with_name(LOCK), os.O_CREAT | os.O_EXCL) as lock:
            _share(lock, path.parent, 0o640)
        with locked(path.with_name(LOCK)):
            replace_file(path, data, path.with_name(PARTIAL))


def replace_file(path: Path, data: bytes, partial: Path, like: Path | None = None) -> None:
    """The caller keeps other writers from `partial`. The file gets the owner and mode of `like`."""
    partial.unlink(missing_ok=True)
    try:
        with partial.open("xb") as file:
            _share(file.fileno(), like or path.parent, like.stat().st_mode & 0o777 if like else 0o640)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    with _opened(path.parent.resolve()) as folder:
        os.fsync(folder)


def create_private(path: Path) -> BinaryIO:
    try:
        return open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))
    except FileExistsError as error:
        raise DflError(f"{path} exists, and a recording overwrites nothing: give another name") from error
    except OSError as error:
        raise DflError(f"cannot write {path}: {error.strerror}") from error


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


def _share(descriptor: int, like: Path, mode: int) -> None:
    """What root or an operator writes must stay open to the service, which owns the folder."""
    owner = like.stat()
    with suppress(OSError):  # only root gives files away, and only a member to a group
        os.fchown(descriptor, owner.st_uid if os.geteuid() == 0 else -1, owner.st_gid)
    os.fchmod(descriptor, mode)
