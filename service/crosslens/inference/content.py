"""The content of a photo or a video is a stream, with the hash that identifies it."""

import hashlib
import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import IO, Self

from crosslens.media.images import Box, Picture, decode
from crosslens.media.limits import Limits
from crosslens.media.videos import decode_frame, scene_times
from crosslens_errors import InputError


def stamp_of(status: os.stat_result) -> str:
    """Return a value that changes whenever the file is written."""
    return f"{status.st_size}:{status.st_mtime_ns}"


def content_hash(content: bytes | str) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def stream_hash(stream: IO[bytes]) -> str:
    stream.seek(0)
    return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]


def view_hash(sha256: str, box: Box | None = None, at: float | None = None) -> str:
    """Return the hash of a box in a picture, or of a video's frame at `at` seconds."""
    if at is not None:
        return content_hash(f"{sha256}@{at!r}")
    return sha256 if box is None else content_hash(f"{sha256}:{','.join(map(repr, box))}")


@dataclass(frozen=True)
class Content:
    """Whoever opened the stream closes it."""

    stream: IO[bytes]
    sha256: str
    size: int
    max_decoded_bytes: int | None = None  # This limits uploads, and not a folder's files.
    has_changed: Callable[[], bool] = lambda: False
    is_video: bool = False

    @classmethod
    def of_stream(cls, stream: IO[bytes], max_decoded_bytes: int | None = None) -> Self:
        return cls(stream, stream_hash(stream), stream.seek(0, io.SEEK_END), max_decoded_bytes)

    @classmethod
    def of_file(
        cls, file: IO[bytes], status: os.stat_result, is_video: bool, sha256: str | None = None
    ) -> Self:
        """Wrap a file that another program may be writing. Take `status` before reading it."""
        return replace(
            cls(file, sha256, status.st_size) if sha256 else cls.of_stream(file),
            has_changed=lambda: stamp_of(os.fstat(file.fileno())) != stamp_of(status),
            is_video=is_video,
        )

    @contextmanager
    def _reading(self, max_pixels: int, max_side: int) -> Iterator[Limits]:
        try:
            yield Limits(max_pixels, max_side, self.max_decoded_bytes)
        finally:
            if self.has_changed():  # Then the picture may not be the one that was hashed.
                raise InputError("The file is still being written. The next scan picks it up.")

    def decode(
        self, min_side: int | None, max_pixels: int, max_side: int, at: float | None = None
    ) -> Picture:
        with self._reading(max_pixels, max_side) as limits:
            if self.is_video:
                return decode_frame(self.stream, at, min_side, limits)
            return decode(self.stream, min_side, limits)

    def scenes(self, first: float, most: int, max_pixels: int, max_side: int) -> list[float]:
        with self._reading(max_pixels, max_side) as limits:
            return scene_times(self.stream, first, most, limits)
