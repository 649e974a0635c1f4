"""What Pillow leaves out of an AVIF: its crop, its colours, and the alpha of early encoders."""

import io
import struct

from PIL import Image

from crosslens.media.decoders.boxes import Box, body_of, boxes_in, packed
from crosslens.media.decoders.colours import Colours
from crosslens.media.decoders.opened import Opened

_ESSENTIAL = 0x8000
Associations = dict[int, list[int]]  # Each item's properties, counted from 1.


def is_avif(head: bytes) -> bool:
    brands = bytes(body_of(head, b"ftyp"))
    return b"avif" in brands or b"avis" in brands


def _associations(tables: list[memoryview]) -> Associations:
    found: Associations = {}
    for table in tables:
        read, is_wide = io.BytesIO(table[8:]).read, table[3] & 1
        for _ in range(min(int.from_bytes(table[4:8]), len(table) // 3)):
            own = found.setdefault(int.from_bytes(read(4 if table[0] else 2)), [])
            for _ in range(int.from_bytes(read(1))):
                entry = int.from_bytes(read(1 + is_wide))
                own.append(entry if is_wide else (entry & 0x80) << 8 | entry & 0x7F)
    return found


def _with_table(data: bytes, associations: Associations) -> bytes:
    """The new header goes to the end, since the header holds places in the file."""
    table = struct.pack(">II", 1 << 24 | 1, len(associations)) + b"".join(
        struct.pack(f">IB{len(own)}H", item, len(own), *own)
        for item, own in sorted(associations.items())
    )
    old = next(own for own in boxes_in(data) if own.kind == b"meta")
    listed = packed(b"ipco", body_of(body_of(old.body[4:], b"iprp"), b"ipco"))
    parts = (
        packed(kind, listed + packed(b"ipma", table) if kind == b"iprp" else body)
        for kind, body, _ in boxes_in(old.body[4:])
    )
    new = packed(b"meta", bytes(4) + b"".join(parts))
    return b"".join([data[: old.start + 4], b"free", memoryview(data)[old.start + 8 :], new])


def _crop(aperture: memoryview, size: tuple[int, int]) -> tuple[int, int, int, int] | None:
    """The box gives a width, a height and the offset of its middle, as fractions."""
    numbers = struct.unpack(">IIIIiIiI", aperture)
    width, height, right, down = (n / (d or 1) for n, d in zip(*[iter(numbers)] * 2, strict=True))
    left, top = round((size[0] - width) / 2 + right), round((size[1] - height) / 2 + down)
    box = left, top, left + round(width), top + round(height)
    return box if 0 <= left < box[2] <= size[0] and 0 <= top < box[3] <= size[1] else None


def open_avif(data: bytes) -> Opened:
    header = body_of(data, b"meta")[4:]
    group = body_of(header, b"iprp")
    properties = dict(enumerate(boxes_in(body_of(group, b"ipco")), 1))
    tables = [own.body for own in boxes_in(group) if own.kind == b"ipma"]
    associations = _associations(tables)

    def of_item(item: int, kind: bytes) -> dict[int, Box]:
        numbers = (entry & ~_ESSENTIAL for entry in associations.get(item, ()))
        return {n: properties[n] for n in numbers if n in properties and properties[n].kind == kind}

    main = int.from_bytes(body_of(header, b"pitm")[4:])
    # Early encoders gave the alpha no size, or a table of its own. libavif refuses both.
    sizeless = [i for i in associations if of_item(i, b"auxC") and not of_item(i, b"ispe")]
    for item in sizeless:
        associations[item] += of_item(main, b"ispe")
    if sizeless or len(tables) > 1:
        data = _with_table(data, associations)
    file = Image.open(io.BytesIO(data), formats=["AVIF"])
    crops = (_crop(own.body, file.size) for own in of_item(main, b"clap").values())
    described = (bytes(own.body[:8]) for own in of_item(main, b"colr").values())
    codes = (own for own in described if own.startswith(b"nclx"))
    colours = next((Colours(*struct.unpack_from(">HH", own, 4)) for own in codes), None)
    return Opened(file, "image/avif", crop=next(crops, None), colours=colours)
