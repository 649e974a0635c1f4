"""Reads an AVIF's crop and colour codes, and repairs the alpha that early encoders wrote.

Neither Pillow nor imagecodecs reports the crop or the codes, and pillow-heif ships no AV1 decoder.
"""

import io
import struct

from more_itertools import chunked
from PIL import Image

from crosslens.media.boxes import Box, body_of, boxes_in, pack_box
from crosslens.media.pixels import Colours, OpenedImage

_ESSENTIAL_FLAG = 0x8000
Associations = dict[int, list[int]]  # It maps an item to its properties, which count from 1.


def is_avif(head: bytes) -> bool:
    brands = bytes(body_of(head, b"ftyp")) if head[4:8] == b"ftyp" else b""
    return b"avif" in brands or b"avis" in brands


def _read_associations(tables: list[memoryview]) -> Associations:
    associations: Associations = {}
    for table in tables:
        read, is_wide = io.BytesIO(table[8:]).read, table[3] & 1
        for _ in range(min(int.from_bytes(table[4:8]), len(table) // 3)):
            entries = associations.setdefault(int.from_bytes(read(4 if table[0] else 2)), [])
            for _ in range(int.from_bytes(read(1))):
                entry = int.from_bytes(read(1 + is_wide))
                entries.append(entry if is_wide else (entry & 0x80) << 8 | entry & 0x7F)
    return associations


def _with_associations(data: bytes, associations: Associations) -> bytes:
    """Disable the header and append a new one, so that the offsets in it stay right."""
    table = struct.pack(">II", 1 << 24 | 1, len(associations)) + b"".join(
        struct.pack(f">IB{len(entries)}H", item, len(entries), *entries)
        for item, entries in sorted(associations.items())
    )
    old = next(box for box in boxes_in(data) if box.kind == b"meta")
    properties = pack_box(b"ipco", body_of(body_of(old.body[4:], b"iprp"), b"ipco"))
    boxes = (
        pack_box(kind, properties + pack_box(b"ipma", table) if kind == b"iprp" else body)
        for kind, body, _ in boxes_in(old.body[4:])
    )
    new = pack_box(b"meta", bytes(4) + b"".join(boxes))
    return b"".join([data[: old.start + 4], b"free", memoryview(data)[old.start + 8 :], new])


def _crop(aperture: memoryview, size: tuple[int, int]) -> tuple[int, int, int, int] | None:
    """Read a `clap` box, which gives a width, a height and the centre's offset as fractions."""
    fractions = chunked(struct.unpack(">IIIIiIiI", aperture), 2)
    width, height, right, down = (numerator / (divisor or 1) for numerator, divisor in fractions)
    left, top = round((size[0] - width) / 2 + right), round((size[1] - height) / 2 + down)
    box = left, top, left + round(width), top + round(height)
    return box if 0 <= left < box[2] <= size[0] and 0 <= top < box[3] <= size[1] else None


def open_avif(data: bytes) -> OpenedImage:
    header = body_of(data, b"meta")[4:]
    group = body_of(header, b"iprp")
    properties = dict(enumerate(boxes_in(body_of(group, b"ipco")), 1))
    tables = [box.body for box in boxes_in(group) if box.kind == b"ipma"]
    associations = _read_associations(tables)

    def find(item: int, kind: bytes) -> dict[int, Box]:
        numbers = (entry & ~_ESSENTIAL_FLAG for entry in associations.get(item, ()))
        return {n: properties[n] for n in numbers if n in properties and properties[n].kind == kind}

    primary = int.from_bytes(body_of(header, b"pitm")[4:])
    # Early encoders gave the alpha no size, or a separate table. libavif refuses both.
    sizeless = [item for item in associations if find(item, b"auxC") and not find(item, b"ispe")]
    for item in sizeless:
        associations[item] += find(primary, b"ispe")
    if sizeless or len(tables) > 1:
        data = _with_associations(data, associations)
    file = Image.open(io.BytesIO(data), formats=["AVIF"])
    crops = (_crop(box.body, file.size) for box in find(primary, b"clap").values())
    bodies = (bytes(box.body[:8]) for box in find(primary, b"colr").values())
    codes = (body for body in bodies if body.startswith(b"nclx"))
    colours = next((Colours(*struct.unpack_from(">HH", body, 4)) for body in codes), None)
    return OpenedImage(file, "image/avif", crop=next(crops, None), colours=colours)
