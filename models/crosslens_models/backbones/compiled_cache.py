"""Caches compiled models beside the downloaded ones. A fault in the cache only costs a compile."""

import logging
import mmap
import os
import sys
import time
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
    """Map an entry into memory, which processes then share. Return None if its checksum fails."""
    with suppress(OSError, ValueError), _path(name).open("rb") as file:
        data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        if _checksum(data[:-4]) == data[-4:]:
            with suppress(OSError):
                os.utime(_path(name))
            return data[:-4]
    return None


def release(entry: memoryview) -> None:
    """Take a mapped entry's pages out of the process's memory. They are read again if needed."""
    if isinstance(entry.obj, mmap.mmap) and sys.platform != "win32":
        entry.obj.madvise(mmap.MADV_DONTNEED)


def _drop_unused() -> None:
    for path in _path("").glob("*/*"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                path.unlink()


def write(name: str, data: bytes | memoryview) -> None:
    """Store an entry. This needn't be atomic, since `read` rejects half of one."""
    path = _path(name)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # Another process may have it mapped, so never write over it.
        with path.open("xb") as file:
            file.writelines([data, _checksum(data)])
        _drop_unused()
    except OSError as error:
        log.warning("A compiled model can't be kept, so the next start is slower: %s", error)
        with suppress(OSError):
            path.unlink()
