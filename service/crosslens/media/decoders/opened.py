"""What every decoder hands on."""

from dataclasses import dataclass

from PIL import Image

from crosslens.media.decoders.colours import Colours


@dataclass(frozen=True)
class Opened:
    """What is None is as `file` itself has it."""

    file: Image.Image  # Perhaps not yet loaded.
    media_type: str
    size: tuple[int, int] | None = None  # Of the upright original, if `file` only stands for it.
    orientation: int | None = None
    crop: tuple[int, int, int, int] | None = None  # Before any turning.
    colours: Colours | None = None
    exif: Image.Exif | None = None
    xmp: bytes | None = None
