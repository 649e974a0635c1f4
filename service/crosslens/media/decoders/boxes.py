"""The boxes that AVIF and JPEG XL files are made of (ISO/IEC 14496-12)."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

_MOST_BOXES = 10_000


class Box(NamedTuple):
    kind: bytes
    body: memoryview
    start: int


def boxes_in(data: bytes | memoryview) -> Iterator[Box]:
    data, start = memoryview(data), 0
    for _ in range(_MOST_BOXES):
        if start + 8 > len(data):
            return
        (size, kind), head = struct.unpack_from(">I4s", data, start), 8
        if size == 1:
            (size,), head = struct.unpack_from(">Q", data, start + 8), 16
        size = max(size or len(data) - start, head)
        yield Box(kind, data[start + head : start + size], start)
        start += size


def body_of(data: bytes | memoryview, kind: bytes) -> memoryview:
    """Of the first such box. It is empty if there is none."""
    return next((own.body for own in boxes_in(data) if own.kind == kind), memoryview(b""))


def packed(kind: bytes, body: bytes | memoryview) -> bytes:
    return struct.pack(">I4s", 8 + len(body), kind) + body
