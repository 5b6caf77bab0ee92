"""Stored files: named arrays in a versioned .npz."""

import io
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dfl_daemon.errors import DflError

Arrays = dict[str, NDArray[Any]]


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
