import io
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image, PngImagePlugin

from crosslens.media import images
from crosslens_errors import InputError, TooLargeError
from tests.support.photos import picture, saved
from tests.support.resavings import RESAVINGS

ORIGINAL = picture("coffee").reduce(3)


def decode(data):
    return images.decode(io.BytesIO(data))


def difference(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second)).mean()


@pytest.mark.parametrize("name", RESAVINGS)
def test_a_resaving_decodes_to_the_same_upright_picture(name):
    decoded = decode(RESAVINGS[name](ORIGINAL))
    assert (decoded.width, decoded.height) == ORIGINAL.size
    assert difference(decoded.image, ORIGINAL) < 7
    assert difference(Image.open(io.BytesIO(decoded.thumbnail())), ORIGINAL) < 8


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_16_bit_grey_is_scaled_and_not_clipped(kind):
    grey = ORIGINAL.convert("L")
    deep = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    assert difference(decode(saved(deep, kind)).image.convert("L"), grey) == 0


@pytest.mark.parametrize(
    ("mode", "kind", "options"),
    [
        ("RGBA", "PNG", {}),
        ("LA", "PNG", {}),
        ("RGBA", "WEBP", {}),
        ("P", "GIF", {"transparency": 0}),
        ("RGB", "PNG", {"transparency": (0, 0, 0)}),
    ],
)
def test_transparency_goes_over_white(mode, kind, options):
    decoded = decode(saved(Image.new(mode, (8, 8)), kind, **options))
    assert decoded.image.getpixel((3, 3)) == (255, 255, 255)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP", "HEIF", "AVIF"])
def test_a_truncated_file_is_refused(kind):
    data = saved(ORIGINAL, kind)
    with pytest.raises(InputError, match=r"cut short|not an image"):
        decode(data[: len(data) * 2 // 3])


@pytest.mark.parametrize("data", [b"<svg onload='x'/>", b"%!PS-Adobe-3.0 EPSF-3.0\n", b"%PDF-1.4"])
def test_other_files_are_no_images(data):
    with pytest.raises(InputError, match="not an image"):
        decode(data)


def test_the_pixel_limit_is_read_from_the_header():
    data = saved(Image.new("L", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + data[24:29]
    with pytest.raises(TooLargeError, match="60000 x 60000"):
        decode(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


def test_the_date_and_the_camera_are_read():
    exif = Image.Exif()
    exif[ExifTags.Base.Model] = "Box 1\0"
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2024:07:01 12:30:00"
    assert decode(saved(ORIGINAL, exif=exif)).exif == {
        "model": "Box 1",
        "date": "2024-07-01T12:30:00",
    }


MEASURE = """
import re, sys
from crosslens.media.images import decode
decoded = decode(open(sys.argv[1], "rb"))
peak = re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]
print(decoded.width, decoded.image.getpixel((0, 0))[0], int(peak) // 1024)
"""


def write_grey_png(path, width, height):
    """Compress row by row, which is several times quicker than Pillow."""
    packer, row = zlib.compressobj(1), b"\0" + bytes([200]) * 3 * width
    pixels = b"".join(packer.compress(row) for _ in range(height)) + packer.flush()
    with path.open("wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        PngImagePlugin.putchunk(file, b"IHDR", struct.pack(">II5B", width, height, 8, 2, 0, 0, 0))
        for start in range(0, len(pixels), 2**16):
            PngImagePlugin.putchunk(file, b"IDAT", pixels[start : start + 2**16])
        PngImagePlugin.putchunk(file, b"IEND")


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
@pytest.mark.parametrize(
    ("kind", "size", "megabytes"),
    [
        ("JPEG", (16_320, 12_240), 200),
        ("JPEG", (60_000, 1500), 300),
        ("PNG", (16_320, 12_240), 1000),
    ],
)
def test_huge_pictures_take_bounded_memory(tmp_path, kind, size, megabytes):
    if kind == "PNG":
        write_grey_png(tmp_path / "huge", *size)
    else:
        Image.new("RGB", size, (200, 200, 200)).save(tmp_path / "huge", kind)
    output = subprocess.check_output([sys.executable, "-c", MEASURE, tmp_path / "huge"])
    width, red, peak = map(int, output.split())
    assert (width, red) == (size[0], 200)
    assert peak < megabytes
