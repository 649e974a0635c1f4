"""Reads frames of a video through PyAV, and never the whole file."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import IO, Any

import numpy as np
from PIL import Image

from crosslens.media.decoders.colours import Colours, in_srgb
from crosslens.media.decoders.limits import Limits
from crosslens_errors import InputError, require_extra

# An allow-list, since FFmpeg's playlists open other files.
_MEDIA_TYPES = {
    "mov": "video/mp4",
    "matroska": "video/x-matroska",
    "avi": "video/x-msvideo",
    "mpegts": "video/mp2t",
    "mpeg": "video/mpeg",
    "asf": "video/x-ms-wmv",
    "flv": "video/x-flv",
    "ogg": "video/ogg",
}
_MOST_BAD_PACKETS, _GLIMPSE_SIDE, _EARLIER_SECONDS = 500, 48, (0, 2, 15)
# Past this many pixels, in a second or in all, only key frames are looked at.
_CHEAP_RATE, _CHEAP_TOTAL = 1920 * 1080 * 32, 1920 * 1080 * 30 * 300


class Video:
    """Times are in seconds from its start."""

    def __init__(self, container: Any, limits: Limits) -> None:
        import av

        self._container, cover = container, av.stream.Disposition.attached_pic
        streams = [own for own in container.streams.video if not own.disposition & cover]
        if not streams:
            raise InputError("The file has no video in it, only sound or data.")
        self._stream = stream = streams[0]
        if stream.codec_context is None:
            raise InputError("The video's codec can't be read. Convert it to H.264.")
        limits.check_sides(stream.width, stream.height)
        stream.thread_type = "AUTO"
        self._start = float((stream.start_time or 0) * stream.time_base)
        self.tags: dict[str, str] = {**stream.metadata, **container.metadata}
        own = (stream.duration or 0) * stream.time_base
        self.duration = float(own or (container.duration or 0) / av.time_base) or self._last()

    @property
    def media_type(self) -> str:
        found = _MEDIA_TYPES[self._container.format.name.partition(",")[0]]
        if self.tags.get("major_brand", "").startswith("qt"):
            return "video/quicktime"
        is_open = self._stream.codec_context.codec.canonical_name in ("vp8", "vp9", "av1")
        return "video/webm" if found == "video/x-matroska" and is_open else found

    def _last(self) -> float:
        """A recording that was streamed doesn't say how long it is."""
        last = max((own.pts or 0 for own in self._container.demux(self._stream)), default=0)
        return max(0.0, float(last * self._stream.time_base) - self._start)

    def _frames(self, since: float, skip: str = "DEFAULT") -> Iterator[tuple[float, Any]]:
        """From the key frame before `since`. Players pass over damaged packets too."""
        import av

        stream, bad = self._stream, 0
        stream.codec_context.skip_frame = skip
        # MPEG's streams are sought by the time of decoding, which starts before that of showing.
        lead = 1 if self._container.format.name.startswith("mpeg") else 0
        place = int((self._start + since - lead) / stream.time_base)
        self._container.seek(place, stream=stream, backward=True)
        for packet in self._container.demux(stream):
            try:
                frames = packet.decode()
            except av.FFmpegError:
                if (bad := bad + 1) > _MOST_BAD_PACKETS:
                    return
                continue
            for frame in frames:
                yield round(max(0.0, (frame.time or 0) - self._start), 3), frame

    def glimpses(self, step: float) -> Iterator[tuple[float, np.ndarray]]:
        """Tiny frames, at least `step` apart."""
        stream, due = self._stream, 0.0
        rate = stream.width * stream.height * float(stream.guessed_rate or 30)
        is_cheap = rate <= _CHEAP_RATE and rate * self.duration <= _CHEAP_TOTAL
        for at, frame in self._frames(0, "NONREF" if is_cheap else "NONKEY"):
            if at >= due:
                due, side = at + step, _GLIMPSE_SIDE
                yield (
                    at,
                    frame.to_ndarray(
                        width=side, height=side, format="rgb24", interpolation="AREA"
                    ).copy(),
                )

    def frame_at(self, at: float) -> tuple[float, Any]:
        """The first from that moment on, or else the last."""
        last = None
        for earlier in _EARLIER_SECONDS:  # Some containers seek past the key frame.
            for count, last in enumerate(self._frames(max(0, at - earlier))):
                if last[0] >= at:
                    if count or last[0] == at or earlier >= at:
                        return last
                    break
            else:
                if last:
                    return last
        if last is None:
            raise InputError("The video is damaged or cut short: no frame of it can be read.")
        return last

    def size_of(self, frame: Any) -> tuple[int, int]:
        """As it is shown."""
        width = max(1, round(frame.width * self._stretch))
        return (frame.height, width) if round(frame.rotation / 90) % 2 else (width, frame.height)

    @property
    def _stretch(self) -> Fraction:
        return min(Fraction(4), self._stream.sample_aspect_ratio or Fraction(1))

    def picture_of(self, frame: Any, min_side: int | None) -> Image.Image:
        """Upright and in sRGB."""
        sides = frame.width * self._stretch, frame.height
        factor = max(1, min(sides) // min_side) if min_side else 1
        width, height = (max(1, round(side / factor)) for side in sides)
        image = frame.to_image(width=width, height=height, interpolation="AREA")
        image = in_srgb(image, Colours(frame.color_primaries, frame.color_trc))
        return image.rotate(90 * round(frame.rotation / 90), expand=True)


@contextmanager
def open_video(stream: IO[bytes], limits: Limits) -> Iterator[Video]:
    require_extra("video", "av", "A video")
    import av

    if not stream.seek(0, 2):
        raise InputError("The file is empty.")
    stream.seek(0)
    options = {"format_whitelist": ",".join(_MEDIA_TYPES), "max_pixels": str(limits.pixels)}
    try:
        with av.open(stream, "r", options=options, metadata_errors="replace") as container:
            yield Video(container, limits)
    except av.FFmpegError as error:
        raise InputError(
            f"The video is damaged, cut short, or no video: {error.strerror}."
        ) from error
