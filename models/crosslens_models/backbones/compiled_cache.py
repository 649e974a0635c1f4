"""Keeps compiled models beside the downloaded ones. Whatever goes wrong with it costs a compile."""

import logging
import mmap
import os
import time
import uuid
import zlib
from contextlib import suppress
from pathlib import Path

from huggingface_hub import constants

log = logging.getLogger(__name__)
_UNUSED_SECONDS = 30 * 24 * 3600  # Each upgrade compiles anew, and leaves 300 MB behind.


def _path(name: str) -> Path:
    return Path(constants.HF_ASSETS_CACHE, "crosslens", name)


def _checksum(data: bytes | memoryview) -> bytes:
    return zlib.crc32(data).to_bytes(4)


def read(name: str) -> memoryview | None:
    """Mapped, so that processes share it. It is checked, since damage would ruin every vector."""
    with suppress(OSError, ValueError), _path(name).open("rb") as file:
        data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        if _checksum(data[:-4]) == data[-4:]:
            with suppress(OSError):
                os.utime(_path(name))
            return data[:-4]
    return None


def _drop_unused() -> None:
    for path in _path("").glob("*/*"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                path.unlink()


def write(name: str, data: bytes) -> None:
    partial = _path(name).with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(data + _checksum(data))
        partial.replace(_path(name))
        _drop_unused()
    except OSError as error:
        log.warning("A compiled model can't be kept, so the next start is slower: %s", error)
        with suppress(OSError):
            partial.unlink()
