"""Chooses and decodes the frames that stand for a video. PyAV never loads the whole file."""

import io
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from fractions import Fraction
from typing import IO, Any

import numpy as np
from PIL import Image, ImageOps

from crosslens.media.images import Picture
from crosslens.media.limits import Limits
from crosslens.media.pixels import Colours, codes_to_srgb
from crosslens.media.video_tags import read_video_tags
from crosslens_errors import InputError, require_extra
from crosslens_models.threads import thread_count

# FFmpeg may use only these containers, since its playlist formats open other files.
_MEDIA_TYPES = {
    "mov": "video/mp4",
    "matroska": "video/x-matroska",
    "avi": "video/x-msvideo",
    "mpegts": "video/mp2t",
    "mpeg": "video/mpeg",
    "mpegvideo": "video/mpeg",
    "asf": "video/x-ms-wmv",
    "flv": "video/x-flv",
    "ogg": "video/ogg",
}
_YCGCO, _UNSPECIFIED = 8, 2  # These are matrices of ITU-T H.273.
_MAX_BAD_PACKETS, _SEEK_BACK_SECONDS = 500, (0, 2, 15)
# Above this many pixels, in a second or in all, only key frames are sampled.
_MAX_PIXEL_RATE, _MAX_TOTAL_PIXELS = 1920 * 1080 * 32, 1920 * 1080 * 30 * 300
_SAMPLE_SIDE = 48
_MIN_STEP_SECONDS, _MAX_SAMPLES = 0.4, 2000
_BLANK_DEVIATION = 6  # The levels of a black or faded frame vary less than this.
_SECONDS_PER_SCENE, _MIN_SCENE_BUDGET = 1.5, 3  # These keep encoding faster than playback.
_PIXELS_COMPARED, _MIN_DISTANCE, _MIN_GAP_SECONDS = 64, 14, 0.7
# A decoder holds a frame for each thread and each reference, and FFmpeg's default is one a core.
_THREADS, _BYTES_PER_PIXEL = min(thread_count(), 4), 45
# Sampling takes minutes, so it has a lock of its own, for which no preview or upload waits.
_one_large_sampling, _LARGE_PIXELS = threading.Lock(), 1920 * 1200


class _Video:
    """Reads a container's first video stream. Times are in seconds from its start."""

    def __init__(self, container: Any, limits: Limits) -> None:
        import av

        cover_art = av.stream.Disposition.attached_pic
        streams = container.streams.video
        stream: Any = next((each for each in streams if not each.disposition & cover_art), None)
        if stream is None:
            raise InputError("The file has no video in it, only sound or data.")
        if stream.codec_context is None:
            raise InputError("The video's codec can't be read. Convert it to H.264.")
        limits.check_sides(stream.width, stream.height)
        stream.thread_type, stream.thread_count = "AUTO", _THREADS
        self.pixels = stream.width * stream.height
        self._container, self._stream = container, stream
        self._start = float((stream.start_time or 0) * stream.time_base)
        self.tags: dict[str, str] = {**stream.metadata, **container.metadata}
        self.first_packet = bytes(next(container.demux(stream)))
        stream_duration = (stream.duration or 0) * stream.time_base
        self.duration = float(stream_duration or (container.duration or 0) / av.time_base)
        # A recording that was streamed doesn't say how long it is, and a bare stream's is a guess.
        if not self.duration or container.format.name == "mpegvideo":
            last = max((packet.pts or 0 for packet in container.demux(stream)), default=0)
            self.duration = max(0.0, float(last * stream.time_base) - self._start)

    @property
    def media_type(self) -> str:
        media_type = _MEDIA_TYPES[self._container.format.name.partition(",")[0]]
        if self.tags.get("major_brand", "").startswith("qt"):
            return "video/quicktime"
        has_webm_codec = self._stream.codec_context.codec.canonical_name in ("vp8", "vp9", "av1")
        return "video/webm" if media_type == "video/x-matroska" and has_webm_codec else media_type

    def _frames(self, since: float, skip: str = "DEFAULT") -> Iterator[tuple[float, Any]]:
        """Yield times and frames from the key frame before `since`. Skip damaged packets."""
        import av

        stream, bad_packets = self._stream, 0
        stream.codec_context.skip_frame = skip
        # MPEG streams seek by decoding time, which starts before presentation time.
        lead = 1 if self._container.format.name in ("mpeg", "mpegts") else 0
        offset = int((self._start + since - lead) / stream.time_base)
        self._container.seek(offset, stream=stream, backward=True)
        for packet in self._container.demux(stream):
            try:
                frames = packet.decode()
            except av.FFmpegError:
                if (bad_packets := bad_packets + 1) > _MAX_BAD_PACKETS:
                    return
                continue
            for frame in frames:
                yield round(max(0.0, (frame.time or 0) - self._start), 3), frame

    def samples(self, step: float) -> Iterator[tuple[float, np.ndarray]]:
        """Yield times and tiny frames that are at least `step` apart."""
        stream, next_time = self._stream, 0.0
        rate = stream.width * stream.height * float(stream.guessed_rate or 30)
        is_cheap = rate <= _MAX_PIXEL_RATE and rate * self.duration <= _MAX_TOTAL_PIXELS
        for time, frame in self._frames(0, "NONREF" if is_cheap else "NONKEY"):
            if time >= next_time:
                next_time = time + step
                yield time, _rgb(frame, _SAMPLE_SIDE, _SAMPLE_SIDE)

    def frame_at(self, time: float) -> tuple[float, Any]:
        """Return the first frame from that time on, or else the last frame, with its time."""
        last = None
        for seek_back in _SEEK_BACK_SECONDS:  # Some containers seek past the key frame.
            for count, last in enumerate(self._frames(max(0, time - seek_back))):
                if last[0] >= time:
                    if count or last[0] == time or seek_back >= time:
                        return last
                    break
            else:
                if last:
                    return last
        if last is None:
            raise InputError("The video is damaged or cut short: no frame of it can be read.")
        return last

    def _display_width(self, frame: Any) -> Fraction:
        return frame.width * min(Fraction(4), self._stream.sample_aspect_ratio or Fraction(1))

    def upright_size(self, frame: Any) -> tuple[int, int]:
        width = max(1, round(self._display_width(frame)))
        return (frame.height, width) if _display_turn(frame)[0] % 2 else (width, frame.height)

    def upright_image(self, frame: Any, min_side: int | None) -> Image.Image:
        sides = self._display_width(frame), frame.height
        factor = max(1, min(sides) // min_side) if min_side else 1
        width, height = (max(1, round(side / factor)) for side in sides)
        progressive = _deinterlaced(frame) if frame.interlaced_frame else frame
        image, (turns, is_mirrored) = (
            Image.fromarray(_rgb(progressive, width, height)),
            _display_turn(frame),
        )
        image = codes_to_srgb(image, Colours(frame.color_primaries, frame.color_trc))
        return (ImageOps.mirror(image) if is_mirrored else image).rotate(90 * turns, expand=True)


def _display_turn(frame: Any) -> tuple[int, bool]:
    """Return the quarter turns to the left, and whether the frame is mirrored before them."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return 0, False
    a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
    return round(math.atan2(c, d) / (math.pi / 2)), a * d < b * c


def _deinterlaced(frame: Any) -> Any:
    import av

    graph, size = av.filter.Graph(), {"width": frame.width, "height": frame.height}
    source = graph.add_buffer(**size, format=frame.format, time_base=Fraction(1, 25))
    graph.link_nodes(source, graph.add("estdif", "mode=frame"), graph.add("buffersink")).configure()
    graph.push(frame)
    graph.push(None)
    return graph.pull()


def _rgb(frame: Any, width: int, height: int) -> np.ndarray:
    scaling = {"width": width, "height": height, "interpolation": "AREA"}
    if frame.colorspace != _YCGCO:
        return frame.to_ndarray(format="rgb24", **scaling).copy()
    frame.colorspace = _UNSPECIFIED  # FFmpeg's scaler refuses YCgCo, so it only scales the planes.
    planes = frame.to_ndarray(format="yuv444p", dst_color_range="JPEG", **scaling).astype(np.int16)
    frame.colorspace, luma, (green, orange) = _YCGCO, planes[0], planes[1:] - 128
    channels = luma - green + orange, luma + green, luma - green - orange
    return np.dstack(channels).clip(0, 255).astype(np.uint8)


@contextmanager
def _open_video(stream: IO[bytes], limits: Limits) -> Iterator[_Video]:
    require_extra("video", "av", "A video")
    import av

    if not stream.seek(0, io.SEEK_END):
        raise InputError("The file is empty.")
    stream.seek(0)
    options = {"format_whitelist": ",".join(_MEDIA_TYPES), "max_pixels": str(limits.pixels)}
    options["export_xmp"] = "1"
    try:
        with av.open(stream, "r", options=options, metadata_errors="replace") as container:
            yield _Video(container, limits)
    except av.FFmpegError as error:
        cause = error.strerror
        raise InputError(f"The video is damaged, cut short, or no video: {cause}.") from error


def decode_frame(
    stream: IO[bytes], at: float | None, min_side: int | None, limits: Limits
) -> Picture:
    """Decode the frame at that time or, with no time, an early frame that isn't blank."""
    with _open_video(stream, limits) as video, limits.reserve(_BYTES_PER_PIXEL * video.pixels):
        duration = video.duration
        for wanted in (min(1, duration / 10), duration / 4, duration / 2) if at is None else [at]:
            time, frame = video.frame_at(round(wanted, 3))
            image = video.upright_image(frame, min_side)
            if np.asarray(image.convert("L")).std() > _BLANK_DEVIATION:
                break
        size, tags = (
            video.upright_size(frame),
            read_video_tags(video.tags, video.first_packet, stream),
        )
        return Picture(image, *size, video.media_type, *tags, round(duration, 3), time)


def _distances(samples: np.ndarray, index: int) -> np.ndarray:
    """Compare all samples with one by their most changed pixels, so that a small thing counts."""
    changes = (np.maximum(samples, samples[index]) - np.minimum(samples, samples[index])).max(-1)
    return np.partition(changes, -_PIXELS_COMPARED)[:, -_PIXELS_COMPARED:].mean(1)


def scene_times(stream: IO[bytes], first: float, max_frames: int, limits: Limits) -> list[float]:
    """Return the times of the scenes other than `first`, chosen by farthest-point sampling."""
    with (
        _open_video(stream, limits) as video,
        _one_large_sampling if video.pixels > _LARGE_PIXELS else nullcontext(),
    ):
        sampled = []
        for time, sample in video.samples(max(_MIN_STEP_SECONDS, video.duration / _MAX_SAMPLES)):
            if sample.mean(-1).std() > _BLANK_DEVIATION:
                sampled.append((time, sample.reshape(-1, 3)))
            if len(sampled) > 2 * _MAX_SAMPLES:  # The video is longer than it says.
                del sampled[1::2]
    if not sampled:
        return []
    times, samples = map(np.array, zip(*sampled, strict=True))
    distances, chosen = _distances(samples, int(np.abs(times - first).argmin())), list[float]()
    budget = min(max_frames - 1, max(_MIN_SCENE_BUDGET, int(times.max() / _SECONDS_PER_SCENE)))
    while len(chosen) < budget and distances.max() >= _MIN_DISTANCE:
        farthest = int(distances.argmax())
        chosen.append(float(times[farthest]))
        distances = np.minimum(distances, _distances(samples, farthest))
        distances[np.abs(times - times[farthest]) < _MIN_GAP_SECONDS] = 0
    return sorted(set(chosen) - {first})
