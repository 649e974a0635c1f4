"""The frames that stand for a video."""

from typing import IO

import numpy as np

from crosslens.media.decoders.limits import Limits
from crosslens.media.decoders.video import open_video
from crosslens.media.images import Picture
from crosslens.media.video_tags import read_video_tags

_FLAT = 6  # The spread of the levels in a black or faded frame.
_LEAST_STEP_SECONDS, _MOST_GLIMPSES = 0.4, 2000
_SECONDS_A_FRAME, _LEAST_ROOM = 1.5, 3  # So that encoding is faster than playing the video.
_LEAST_GAP_SECONDS = 0.7
# The change between two frames is that of their most changed cells, so a small thing counts.
_CELLS_COMPARED, _LEAST_CHANGE = 64, 14


def decode_frame(
    stream: IO[bytes], at: float | None, min_side: int | None, limits: Limits
) -> Picture:
    """With no `at`, an early frame that shows something."""
    with open_video(stream, limits) as video:
        length = video.duration
        for moment in (min(1, length / 10), length / 4, length / 2) if at is None else [at]:
            found, frame = video.frame_at(round(moment, 3))
            image = video.picture_of(frame, min_side)
            if np.asarray(image.convert("L")).std() > _FLAT:
                break
        (width, height), (camera, evidence) = video.size_of(frame), read_video_tags(video.tags)
        return Picture(
            image, width, height, video.media_type, camera, evidence, round(length, 3), found
        )


def _changes(glimpses: np.ndarray, chosen: int) -> np.ndarray:
    other = glimpses[chosen]
    cells = (np.maximum(glimpses, other) - np.minimum(glimpses, other)).max(-1)
    return np.partition(cells, -_CELLS_COMPARED)[:, -_CELLS_COMPARED:].mean(1)


def scenes_of(stream: IO[bytes], first: float, most: int, limits: Limits) -> list[float]:
    """The moments beside `first`. Each is the one that differs most from all chosen before it."""
    with open_video(stream, limits) as video:
        step, seen = max(_LEAST_STEP_SECONDS, video.duration / _MOST_GLIMPSES), []
        for at, glimpse in video.glimpses(step):
            if glimpse.mean(-1).std() > _FLAT:
                seen.append((at, glimpse.reshape(-1, 3)))
            if len(seen) > 2 * _MOST_GLIMPSES:  # It is longer than it says.
                del seen[1::2]
    if not seen:
        return []
    times, glimpses = (np.array(own) for own in zip(*seen, strict=True))
    nearest, chosen = _changes(glimpses, int(np.abs(times - first).argmin())), list[float]()
    room = min(most - 1, max(_LEAST_ROOM, int(times.max() / _SECONDS_A_FRAME)))
    while len(chosen) < room and nearest.max() >= _LEAST_CHANGE:
        chosen.append(float(times[best := int(nearest.argmax())]))
        nearest = np.minimum(nearest, _changes(glimpses, best))
        nearest[np.abs(times - times[best]) < _LEAST_GAP_SECONDS] = 0
    return sorted(set(chosen) - {first})
