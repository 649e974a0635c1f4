import io
import struct
import subprocess

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, PngImagePlugin

from crosslens.media import images
from crosslens.media.boxes import body_of, boxes_in, pack_box
from crosslens.media.limits import Limits
from crosslens.media.tiles import tiles_of
from crosslens_errors import InputError, TooLargeError
from tests.support.library import LISBON, dng, exif, hdr_levels, keywords, light_of, xmp
from tests.support.photos import picture, saved
from tests.support.servers import program

CAT = picture("cat").resize((240, 160))
RED = Image.new("RGB", (64, 64), (200, 30, 30))


def decode(data, **limits):
    return images.decode(io.BytesIO(data), limits=Limits(**limits))


def difference(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second.resize(first.size))).mean()


def similarity(first, second):
    """Correlate the pixels. This ignores exposure, which a RAW leaves open."""
    return np.corrcoef(np.ravel(first), np.ravel(second.resize(first.size)))[0, 1]


def test_a_raw_with_a_tiny_preview_is_developed():
    decoded = decode(dng(CAT, RED.resize((48, 32))))
    assert (decoded.image.size, decoded.media_type) == (CAT.size, "image/x-raw")
    assert similarity(decoded.image, CAT) > 0.95
    assert decoded.exif == {"make": "Maker", "model": "Box", "date": "2015-06-14T10:30:00"}


def test_a_raws_large_preview_is_used():
    assert difference(decode(dng(CAT, RED.resize(CAT.size))).image, RED) < 2


@pytest.mark.parametrize("preview", [CAT, CAT.reduce(8), CAT.rotate(-90, expand=True)])
def test_a_raw_is_turned_upright(preview):
    decoded = decode(dng(CAT, preview, orientation=6))
    assert (decoded.width, decoded.height) == decoded.image.size == (160, 240)
    assert similarity(decoded.image, CAT.rotate(-90, expand=True)) > 0.95


def test_a_cameras_plain_tiff_is_no_raw():
    decoded = decode(saved(CAT, "TIFF", exif=exif(Make="Canon", Model="Canon EOS 5D")))
    assert (decoded.media_type, difference(decoded.image, CAT)) == ("image/tiff", 0)


PIXELS = np.asarray(CAT)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_a_tiff_of_floats_is_read_upright(kind):
    turned = [(274, "H", 1, 6)]
    tifffile.imwrite(
        file := io.BytesIO(), (PIXELS / 255).astype(kind), photometric="rgb", extratags=turned
    )
    decoded = decode(file.getvalue())
    assert (decoded.width, decoded.height) == (160, 240)
    assert difference(decoded.image, CAT.rotate(-90, expand=True)) == 0
    with pytest.raises(TooLargeError, match="240 x 160"):
        decode(file.getvalue(), pixels=1000)


JPEG_XLS = {
    "lossy": lambda: imagecodecs.jpegxl_encode(PIXELS, distance=1),
    "boxed": lambda: imagecodecs.jpegxl_encode(PIXELS, usecontainer=True),
    # The encoder marks deeper samples as linear.
    "16 bits": lambda: imagecodecs.jpegxl_encode((65535 * light_of(CAT)).astype(np.uint16)),
    "12 bits": lambda: imagecodecs.jpegxl_encode(
        (4095 * light_of(CAT)).astype(np.uint16), bitspersample=12
    ),
    "floats": lambda: imagecodecs.jpegxl_encode(light_of(CAT).astype(np.float32)),
    "grey": lambda: imagecodecs.jpegxl_encode(np.asarray(CAT.convert("L"))),
    "alpha": lambda: imagecodecs.jpegxl_encode(np.asarray(CAT.convert("RGBA"))),
    "animated": lambda: imagecodecs.jpegxl_encode(np.stack([PIXELS, 255 - PIXELS])),
    "from a JPEG": lambda: imagecodecs.jpegxl_encode_jpeg(saved(CAT, quality=95)),
}


@pytest.mark.parametrize("kind", JPEG_XLS)
def test_jpeg_xl_is_read(kind):
    decoded = decode(data := JPEG_XLS[kind]())
    assert (decoded.image.size, decoded.media_type) == (CAT.size, "image/jxl")
    assert (
        difference(decoded.image, CAT.convert("L" if kind == "grey" else "RGB").convert("RGB")) < 4
    )
    with pytest.raises(TooLargeError, match="240 x 160"):
        decode(data, pixels=1000)


@pytest.mark.parametrize(("suffix", "distance"), [("png", "0"), ("png", "1"), ("jpg", "0")])
@pytest.mark.parametrize("gamma", [2.4, 2.0])
def test_jpeg_xl_has_the_colours_of_its_icc_profile(tmp_path, suffix, distance, gamma):
    """The profile swaps red and blue. With sRGB's own gamma, cjxl stores only its primaries."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
    profile = srgb.tobytes().replace(*(struct.pack(">i", round(65536 * g)) for g in (2.4, gamma)))
    profile = profile.replace(b"rXYZ", b"swap").replace(b"bXYZ", b"rXYZ").replace(b"swap", b"bXYZ")
    given, made = tmp_path / f"cat.{suffix}", tmp_path / "cat.jxl"
    converted = ImageCms.profileToProfile(CAT, srgb, io.BytesIO(profile))
    converted.save(given, quality=95, icc_profile=profile)
    subprocess.run([program("cjxl"), given, made, "-d", distance, "-e", "3"], check=True)
    assert difference(decode(made.read_bytes()).image, CAT) < 4


def test_jpeg_xl_has_its_orientation_and_metadata():
    tags = exif(LISBON, Orientation=6, DateTimeOriginal="2015:06:14 10:30:00")
    jpeg = saved(CAT, quality=95, exif=tags, xmp=xmp(keywords("Mia")))
    decoded = decode(imagecodecs.jpegxl_encode_jpeg(jpeg, usecontainer=True))
    assert difference(decoded.image, CAT.rotate(-90, expand=True)) < 4
    assert (decoded.exif["date"], decoded.metadata.position) == ("2015-06-14T10:30:00", LISBON)
    assert decoded.metadata.keywords == ["Mia"]


def hdr_heif(levels, transfer):
    file = io.BytesIO()
    made = pillow_heif.from_bytes("RGB;16", (64, 64), (65535 * levels).astype("<u2").tobytes())
    codes = {"color_primaries": 9, "matrix_coefficients": 9, "full_range_flag": 1}
    made.save(file, quality=95, transfer_characteristics=transfer, **codes)
    return file.getvalue()


def hdr_avif(levels, transfer):
    codes = {"primaries": 9, "transfer": transfer, "matrix": 9}
    return imagecodecs.avif_encode((1023 * levels).astype(np.uint16), 95, bitspersample=10, **codes)


def hdr_jpeg_xl(levels, transfer):
    """The encoder can't be told the colours, so its frame gets a header that is written here."""
    data = imagecodecs.jpegxl_encode((255 * levels).round().astype(np.uint8), lossless=True)
    size, plain = [(1, 1), (7, 5), (1, 3)], [(0, 5), (1, 1), (0, 3)]
    curve = [(2, 2), (14, 4)] if transfer == 16 else [(3, 2), (0, 6)]
    colours = [(0, 4), (1, 2), (2, 2), (7, 4), (0, 1), *curve, (1, 2)]
    fields = [*size, *plain, *colours, (0, 2), (1, 1)]
    bits = "".join(f"{value:0{count}b}" for value, count in reversed(fields))
    return data[:2] + int(bits, 2).to_bytes(-(-len(bits) // 8), "little") + data[5:]


def hdr_png(levels, transfer):
    (chunks := PngImagePlugin.PngInfo()).add(b"cICP", bytes([9, transfer, 0, 1]))
    return saved(Image.fromarray((255 * levels).round().astype(np.uint8)), "PNG", pnginfo=chunks)


@pytest.mark.parametrize("transfer", [16, 18])
@pytest.mark.parametrize("make", [hdr_heif, hdr_avif, hdr_jpeg_xl, hdr_png])
def test_hdr_gets_its_colours(make, transfer):
    assert difference(decode(make(hdr_levels(RED, transfer), transfer)).image, RED) < 6


def test_hdr_highlights_keep_their_order():
    ramp = np.broadcast_to(np.linspace(0.5, 0.75, 64)[:, None], (64, 64, 3))
    row = np.asarray(decode(hdr_png(ramp, 16)).image)[0, ::16, 0].tolist()
    assert row == sorted(set(row))


def with_properties(avif, change):
    """Rebuild the header. `change` takes the properties and the items, and returns the tables."""
    old = next(box for box in boxes_in(avif) if box.kind == b"meta")
    group = body_of(old.body[4:], b"iprp")
    properties = [pack_box(kind, body) for kind, body, _ in boxes_in(body_of(group, b"ipco"))]
    read, items = io.BytesIO(body_of(group, b"ipma")[8:]).read, {}
    while item := int.from_bytes(read(2)):
        items[item] = list(read(read(1)[0]))
    tables = b"".join(
        pack_box(
            b"ipma",
            struct.pack(">II", 0, len(table))
            + b"".join(struct.pack(">HB", i, len(row)) + bytes(row) for i, row in table.items()),
        )
        for table in change(properties, items)
    )
    parts = (
        pack_box(
            kind, pack_box(b"ipco", b"".join(properties)) + tables if kind == b"iprp" else body
        )
        for kind, body, _ in boxes_in(old.body[4:])
    )
    return avif.replace(b"meta", b"free", 1) + pack_box(b"meta", bytes(4) + b"".join(parts))


def test_an_avif_is_cropped_before_it_is_turned():
    def crop(properties, items):
        properties.append(pack_box(b"clap", struct.pack(">8i", 100, 1, 60, 1, -100, 2, 30, 1)))
        items[1].insert(-1, 0x80 | len(properties))
        return [items]

    decoded = decode(
        with_properties(saved(CAT, "AVIF", quality=95, exif=exif(Orientation=6)), crop)
    )
    assert (decoded.width, decoded.height) == (60, 100)
    assert difference(decoded.image, CAT.crop((20, 80, 120, 140)).rotate(-90, expand=True)) < 4


def alpha_without_size(properties, items):
    return [items | {2: [n for n in items[2] if properties[(n & 0x7F) - 1][4:8] != b"ispe"]}]


def a_table_each(_, items):
    return [{item: numbers} for item, numbers in items.items()]


@pytest.mark.parametrize("change", [alpha_without_size, a_table_each])
def test_the_older_forms_of_avifs_alpha_are_read(change):
    half = RED.convert("RGBA")
    half.paste((0, 0, 0, 0), (0, 0, 32, 64))
    data = with_properties(saved(half, "AVIF", quality=95), change)
    with pytest.raises((OSError, RuntimeError)):
        Image.open(io.BytesIO(data), formats=["AVIF"])
    decoded = decode(data).image
    assert decoded.getpixel((5, 5)) == (255, 255, 255)
    assert decoded.getpixel((50, 5)) == pytest.approx((200, 30, 30), abs=4)


def test_a_png_with_large_xmp_is_read():
    history = f"<photoshop:DocumentAncestors>{'<a>0123</a>' * 10**6}</photoshop:DocumentAncestors>"
    chunks = PngImagePlugin.PngInfo()
    chunks.add_itxt("XML:com.adobe.xmp", xmp(history + keywords("Mia")).decode(), zip=True)
    assert decode(saved(CAT, "PNG", pnginfo=chunks)).metadata.keywords == ["Mia"]


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("lost", [1, 2, 50, 800])
def test_a_jpeg_that_lacks_its_end_is_read(lost, progressive):
    decoded = decode(saved(CAT, quality=90, progressive=progressive)[:-lost]).image
    assert difference(decoded.crop((0, 0, 240, 128)), CAT.crop((0, 0, 240, 128))) < 5


@pytest.mark.parametrize("kept", [0.02, 0.3, 0.7])
@pytest.mark.parametrize("make", [lambda: dng(CAT, RED), JPEG_XLS["lossy"], JPEG_XLS["boxed"]])
def test_a_cut_file_is_named(make, kept):
    with pytest.raises(InputError, match=r"cut short|not an image"):
        decode((data := make())[: int(kept * len(data))])


@pytest.mark.parametrize("size", [(1080, 20_000), (9000, 1500), (100, 99_000), (250, 100)])
def test_tiles_overlap_and_cover_a_long_picture(size):
    side = int(size[1] > size[0])
    starts, ends = np.array(tiles_of(*size))[:, [side, side + 2]].T
    assert (starts[0], ends[-1]) == (0, pytest.approx(1, abs=2e-4))
    assert (ends[:-1] - starts[1:] > 0.2 * (ends - starts)[1:]).all()
    assert len(starts) <= 32


def test_a_long_screenshots_thumbnail_shows_its_top():
    tall = Image.new("RGB", (1080, 20_000), "white")
    tall.paste(CAT.resize((1080, 1350)))
    small = Image.open(io.BytesIO(decode(saved(tall, "PNG")).thumbnail()))
    assert small.width > 350
    assert difference(small, CAT) < 5
