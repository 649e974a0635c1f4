"""Walks the boxes (ISO/IEC 14496-12) of AVIF and JPEG XL files, which their decoders don't show."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

_MAX_BOXES = 10_000


class Box(NamedTuple):
    kind: bytes
    body: memoryview
    start: int


def boxes_in(data: bytes | memoryview) -> Iterator[Box]:
    data, start = memoryview(data), 0
    for _ in range(_MAX_BOXES):
        if start + 8 > len(data):
            return
        (size, kind), header_size = struct.unpack_from(">I4s", data, start), 8
        if size == 1:
            (size,), header_size = struct.unpack_from(">Q", data, start + 8), 16
        size = max(size or len(data) - start, header_size)
        yield Box(kind, data[start + header_size : start + size], start)
        start += size


def body_of(data: bytes | memoryview, kind: bytes) -> memoryview:
    """Return the body of the first box of that kind, or an empty one."""
    return next((box.body for box in boxes_in(data) if box.kind == kind), memoryview(b""))


def pack_box(kind: bytes, body: bytes | memoryview) -> bytes:
    return struct.pack(">I4s", 8 + len(body), kind) + body
