"""Makes the files of a real library: RAW, HDR, videos, EXIF and sidecars."""

import io
import json
import struct
from fractions import Fraction

import av
import numpy as np
from PIL import ExifTags, Image
from PIL.ExifTags import GPS, Base

from tests.support.photos import saved

LISBON, PORTO, SYDNEY = (38.7223, -9.1393), (41.15, -8.61), (-33.8568, 151.2153)
# From linear sRGB, by BT.2087.
TO_2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])
XYZ_TO_SRGB = 3.2406, -1.5372, -0.4986, -0.9689, 1.8758, 0.0415, 0.0557, -0.204, 1.057


def exif(position=None, **tags):
    found = Image.Exif()
    for name, value in tags.items():
        is_inner = name in ("DateTimeOriginal", "DateTimeDigitized")
        (found.get_ifd(ExifTags.IFD.Exif) if is_inner else found)[Base[name]] = value
    if position:
        north, east = position
        found.get_ifd(ExifTags.IFD.GPSInfo).update(
            {
                GPS.GPSLatitudeRef: "NS"[north < 0],
                GPS.GPSLatitude: (int(abs(north)), abs(north) % 1 * 60, 0),
                GPS.GPSLongitudeRef: "EW"[east < 0],
                GPS.GPSLongitude: (int(abs(east)), abs(east) % 1 * 60, 0),
            }
        )
    return found


def xmp(elements="", attributes=""):
    return (
        '<?xpacket begin="\ufeff"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description '
        'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:exif="http://ns.adobe.com/exif/1.0/" '
        f'xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/" {attributes}>{elements}'
        '</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>'
    ).encode()


def keywords(*words):
    items = "".join(f"<rdf:li>{word}</rdf:li>" for word in words)
    return f"<dc:subject><rdf:Bag>{items}</rdf:Bag></dc:subject>"


def faces(**centres):
    """Each name has the centre of its face, from the left."""
    namespaces = (
        'xmlns:r="http://www.metadataworkinggroup.com/schemas/regions/" '
        'xmlns:a="http://ns.adobe.com/xmp/sType/Area#"'
    )
    items = "".join(
        f'<rdf:li><rdf:Description r:Name="{name}" r:Type="Face">'
        f'<r:Area a:x="{x}" a:y="0.3" a:w="0.1" a:h="0.2"/></rdf:Description></rdf:li>'
        for name, x in centres.items()
    )
    regions = f"<r:RegionList><rdf:Bag>{items}</rdf:Bag></r:RegionList>"
    return f'<r:Regions {namespaces} rdf:parseType="Resource">{regions}</r:Regions>'


def takeout(seconds, position=(0, 0), **more):
    place = dict(zip(("latitude", "longitude"), position, strict=True))
    given = {"title": "a.jpg", "photoTakenTime": {"timestamp": str(seconds)}, "geoData": place}
    return json.dumps(given | more).encode()


def light_of(image):
    level = np.asarray(image) / 255
    return np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)


def hdr_levels(image, transfer):
    """From 0 to 1, by BT.2100, with white at 203 nits."""
    nits = 203 * light_of(image) @ TO_2020.T
    if transfer == 16:
        power = (nits / 10_000) ** 0.1593017578125
        return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    luminance = (nits / 1000 @ [0.2627, 0.678, 0.0593]).clip(1e-9)[..., None]
    scene = nits / 1000 * luminance ** (1 / 1.2 - 1)
    bright = 0.17883277 * np.log((12 * scene - 0.28466892).clip(1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


def _directory(tags, start):
    """A TIFF's, to be put at `start`. Values are bytes, or lists of numbers or of fractions."""
    entries, rest = b"", b""
    for tag, (kind, value) in sorted(tags.items()):
        if kind == 10:
            data = b"".join(
                struct.pack("<ii", round(10_000 * fraction), 10_000) for fraction in value
            )
        else:
            data = struct.pack(f"<{len(value)}{' BBHI'[kind]}", *value)
        place = struct.pack("<I", start + 6 + 12 * len(tags) + len(rest))
        entries += struct.pack("<HHI", tag, kind, len(value))
        entries += data.ljust(4, b"\0") if len(data) <= 4 else place
        rest += data.ljust(len(data) + len(data) % 2, b"\0") * (len(data) > 4)
    return (struct.pack("<H", len(tags)) + entries + bytes(4) + rest).ljust(1000, b"\0")


def dng(image, preview, orientation=1, date="2015:06:14 10:30:00"):
    """The sensor has `image`, and the first directory has `preview`, as a JPEG."""
    light, mosaic = light_of(image), np.empty(image.size[::-1], "<u2")
    for (row, column), channel in {(0, 0): 0, (0, 1): 1, (1, 0): 1, (1, 1): 2}.items():
        mosaic[row::2, column::2] = 65535 * light[row::2, column::2, channel]
    jpeg, sensor = saved(preview, quality=95), mosaic.tobytes()

    def strip(size, start, data):
        numbers = {256: size[0], 257: size[1], 273: start, 278: size[1], 279: len(data)}
        return {tag: (4, [number]) for tag, number in numbers.items()}

    first = strip(preview.size, 2008, jpeg) | {
        254: (4, [1]),
        258: (3, [8] * 3),
        259: (3, [7]),
        262: (3, [6]),
        277: (3, [3]),
        271: (2, b"Maker\0"),
        272: (2, b"Box\0"),
        274: (3, [orientation]),
        330: (4, [1008]),
        306: (2, date.encode() + b"\0"),
        50706: (1, [1, 4, 0, 0]),
        50721: (10, XYZ_TO_SRGB),
        50728: (10, [1, 1, 1]),
        50778: (3, [21]),
    }
    second = strip(image.size, 2008 + len(jpeg), sensor) | {
        254: (4, [0]),
        258: (3, [16]),
        259: (3, [1]),
        262: (3, [32803]),
        277: (3, [1]),
        33421: (3, [2, 2]),
        33422: (1, [0, 1, 1, 2]),
        50717: (4, [65535]),
    }
    return b"II*\0\x08\0\0\0" + _directory(first, 8) + _directory(second, 1008) + jpeg + sensor


def video(
    scenes, seconds=3, kind="mp4", codec="libx264", turned=0, colours=None, mirrored=False, **tags
):
    """Each scene is a picture that stands still for so many seconds."""
    file, rate = io.BytesIO(), 25 if "mpeg" in codec else 5
    options = {"movflags": "use_metadata_tags"} if kind == "mov" else {}
    with av.open(file, "w", kind, options) as container:
        container.metadata.update(tags)
        stream = container.add_stream(codec, rate, bit_rate=2_000_000)
        stream.width, stream.height, stream.pix_fmt = 320, 240, "yuv420p"
        if colours:
            stream.codec_context.color_primaries, stream.codec_context.color_trc = colours
        if turned or mirrored:
            stream.set_display_rotation(turned, hflip=mirrored)
        frames = (
            scene.resize((320, 240)) for scene in scenes for _ in range(round(seconds * rate))
        )
        for number, image in enumerate(frames):
            frame = av.VideoFrame.from_image(image)
            frame.pts, frame.time_base = number, Fraction(1, rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file.getvalue()
