import io

import av
import numpy as np
import pytest
from PIL import Image, ImageOps

from crosslens.media.limits import Limits
from crosslens.media.videos import decode_frame, scene_times
from crosslens_errors import InputError, TooLargeError
from tests.support.library import hdr_levels, video
from tests.support.photos import photo, picture

SCENES = [picture(name) for name in ("cat", "coffee", "rocket", "astronaut")]


def frame(data, at=None, **limits):
    return decode_frame(io.BytesIO(data), at, 448, Limits(**limits))


def difference(first, second):
    small = (np.asarray(image.resize((32, 32)), float) for image in (first, second))
    return np.abs(np.subtract(*small)).mean()


@pytest.mark.parametrize(
    ("kind", "codec", "media_type"),
    [
        ("mp4", "libx264", "video/mp4"),
        ("mov", "libx265", "video/quicktime"),
        ("webm", "libvpx", "video/webm"),
        ("matroska", "libx264", "video/x-matroska"),
        ("avi", "mpeg4", "video/x-msvideo"),
        ("mpegts", "libx264", "video/mp2t"),
        ("mpeg", "mpeg2video", "video/mpeg"),
        ("mpeg1video", "mpeg1video", "video/mpeg"),
    ],
)
def test_each_scene_gets_one_frame(kind, codec, media_type):
    first = frame(data := video(SCENES, 3, kind, codec))
    assert (first.media_type, first.duration) == (media_type, pytest.approx(12, abs=0.6))
    times = [first.at, *scene_times(io.BytesIO(data), first.at, 48, Limits())]
    assert len(times) == len(SCENES)
    for number, (time, scene) in enumerate(zip(times, SCENES, strict=True)):
        assert 3 * number - 0.1 <= time < 3 * number + 3
        assert difference(frame(data, time).image, scene) < 6


def test_the_frames_are_capped_and_none_is_black():
    first = frame(data := video([Image.new("RGB", (8, 8)), *SCENES], 2))
    assert first.at >= 2
    times = scene_times(io.BytesIO(data), first.at, 3, Limits())
    assert len(times) == 2
    assert min(times) >= 2


def test_a_video_is_turned_upright():
    decoded = frame(video(SCENES[:1], turned=-90))
    assert (decoded.width, decoded.height) == (240, 320)
    assert difference(decoded.image, SCENES[0].rotate(-90, expand=True)) < 6


@pytest.mark.parametrize("turned", [0, 90, 180, -90])
def test_a_mirrored_video_looks_as_in_a_player(turned):
    """PyAV's writer turns first, and then mirrors."""
    decoded = frame(video(SCENES[:1], 1, turned=turned, mirrored=True))
    shown = ImageOps.mirror(SCENES[0].resize((320, 240)).rotate(turned, expand=True))
    assert (decoded.width, decoded.height) == shown.size
    assert difference(decoded.image, shown) < 6


def encoded(planes, pixel_format, **options):
    with av.open(file := io.BytesIO(), "w", "mp4") as container:
        stream = container.add_stream("libx264", 5, {"crf": "10", **options})
        (stream.height, stream.width), stream.pix_fmt = planes.shape[-2:], pixel_format
        frames = (av.VideoFrame.from_ndarray(planes, pixel_format) for _ in range(3))
        for each in *frames, None:
            container.mux(stream.encode(each))
    return file.getvalue()


def test_an_interlaced_video_is_not_combed():
    fields = np.full((3, 64, 64), 128, np.uint8)
    fields[0, ::2, :32] = fields[0, 1::2, 32:] = 235  # A bar has moved between the two fields.
    shown = np.asarray(frame(encoded(fields, "yuv444p", flags="+ildct")).image, float)
    assert np.abs(np.diff(shown, axis=0)).mean() < 3 < shown.std()


def test_a_video_in_ycgco_has_its_colours():
    red, green, blue = np.asarray(SCENES[1].resize((320, 240)), float).transpose(2, 0, 1)
    planes = [
        (red + blue) / 4 + green / 2,
        green / 2 - (red + blue) / 4 + 128,
        (red - blue) / 2 + 128,
    ]
    options = {"x264-params": "colormatrix=YCgCo:fullrange=on"}
    data = encoded(np.array(planes).round().astype(np.uint8), "yuv444p", **options)
    assert difference(frame(data).image, SCENES[1]) < 4


def test_avchds_date_is_in_its_stream():
    entries = bytes.fromhex("03 7001020304 1802201506 1914000003 05")  # The 03 only escapes zeros.
    unit = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM" + entries
    sei = b"\0\0\0\1\6\5" + bytes([len(unit) - 1]) + unit + b"\x80"
    plain, file = io.BytesIO(video(SCENES[:1], 1, "mpegts")), io.BytesIO()
    with av.open(plain) as given, av.open(file, "w", "mpegts") as made:
        stream = made.add_stream_from_template(given.streams.video[0])
        for old in filter(bytes, given.demux()):
            packet = av.Packet(sei + bytes(old))
            packet.pts, packet.dts, packet.time_base = old.pts, old.dts, old.time_base
            packet.stream, packet.is_keyframe = stream, old.is_keyframe
            made.mux(packet)
    assert frame(file.getvalue()).metadata.item_fields()["date"] == "2015-06-14T00:00:05"


@pytest.mark.parametrize(
    ("comment", "date"),
    [
        ("FUJIFILM DIGITAL CAMERA X100", "2015-06-14T12:00:00"),
        ("Its maker's EXIF says 2015:06:14 17:45:00", "2015-06-14T17:45:00"),
        ("Another moment is 2015:06:14 17:44:00", "2015-06-14T22:00:00"),
    ],
)
def test_a_cameras_own_clock_is_not_taken_for_utc(comment, date):
    data = video(SCENES[:1], 1, comment=comment, **ANDROID)
    assert frame(data).metadata.item_fields()["date"] == date


def test_an_hdr_video_gets_its_colours():
    levels = Image.fromarray((255 * hdr_levels(SCENES[1], 18)).astype(np.uint8))
    assert difference(frame(video([levels], 1, colours=(9, 18))).image, SCENES[1]) < 7


APPLE = {
    "com.apple.quicktime.creationdate": "2015-06-14T22:00:00+1000",
    "com.apple.quicktime.location.ISO6709": "-33.8568+151.2153+004.000/",
}
ANDROID = {"creation_time": "2015-06-14T12:00:00Z", "location": "-33.8568+151.2153/"}


@pytest.mark.parametrize(("kind", "tags"), [("mov", APPLE), ("mp4", ANDROID)])
def test_a_videos_date_and_place_are_read(kind, tags):
    fields = frame(video(SCENES[:1], 1, kind, **tags)).metadata.item_fields()
    assert (fields["date"], fields["place"]["city"]) == ("2015-06-14T22:00:00", "Sydney")


def test_a_video_is_never_read_whole():
    class Counted(io.BytesIO):
        def read(self, count=-1):
            assert 0 <= count <= 2**20
            return super().read(count)

    data = video(SCENES)
    assert len(scene_times(Counted(data + bytes(4 * 2**20)), 0, 48, Limits())) == 3


def test_what_is_no_video_is_named(tmp_path):
    (tmp_path / "real.mp4").write_bytes(whole := video(SCENES[:1]))
    playlist = f"ffconcat version 1.0\nfile {tmp_path / 'real.mp4'}\n".encode()
    for data in b"", b"junk", whole[: len(whole) // 2], playlist, photo("cat"):
        with pytest.raises(InputError, match=r"empty|damaged"):
            frame(data)
    with pytest.raises(TooLargeError, match="320 x 240"):
        frame(whole, side=100)
