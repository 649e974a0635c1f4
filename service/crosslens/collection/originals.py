"""Finds a stored image's file, among the uploads or in a folder, and renders it."""

import math
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from crosslens.collection.storage import Storage
from crosslens.inference.content import Content, stamp_of
from crosslens.inference.engine import Engine
from crosslens.media.images import Box, as_jpeg
from crosslens.settings import Settings
from crosslens_errors import InputError, NotFoundError, StorageError
from crosslens_index.catalogue import locations, sources
from crosslens_index.catalogue.records import ImageItem
from crosslens_models.bundle import Bundle

_LONG_ASPECT_RATIO = 2  # Past this, a preview is made longer than the size that was asked for.
_MAX_JPEG_SIDE = 65_000


def _folder_path(storage: Storage, image: ImageItem) -> tuple[Path | None, str | None]:
    """Return the path and the stamp of a folder's file, or two Nones for an upload."""
    with storage.read() as reader:
        if locations.is_uploaded(reader, image.pk):
            return None, None
        if (location := locations.in_folder(reader, image.pk)) is None:
            raise NotFoundError(
                f"The image {image.id!r} came as precomputed features, with no file."
            )
        root = sources.list_sources(reader, pk=location.source_pk)[0].root
    path = Path(os.fsdecode(root), os.fsdecode(location.path or b""))
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        raise NotFoundError(f"The file of {image.name!r} can't be read. Is its folder mounted?")
    return path, location.stamp


def _missing_upload(image: ImageItem) -> NotFoundError:
    return NotFoundError(f"The file of {image.name!r} is missing. Run `crosslens check`.")


def locate_original(storage: Storage, image: ImageItem) -> bytes | Path:
    """Return an upload's bytes, or the path of a folder's file."""
    if original := _folder_path(storage, image)[0] or storage.originals.get(image.sha256):
        return original
    raise _missing_upload(image)


@contextmanager
def open_original(storage: Storage, image: ImageItem) -> Iterator[Content]:
    path, stamp = _folder_path(storage, image)
    with ExitStack() as opened:
        try:
            if path is not None:
                file = opened.enter_context(path.open("rb"))
                status = os.fstat(file.fileno())
                # Hashing a video for each of its frames would read gigabytes.
                known = image.sha256 if image.is_video and stamp_of(status) == stamp else None
                content = Content.of_file(file, status, image.is_video, known)
            elif upload := storage.originals.open(image.sha256):
                content = Content.of_stream(opened.enter_context(upload))
            else:
                raise _missing_upload(image)
        except OSError as error:
            raise NotFoundError(
                f"The file of {image.name!r} can't be read: {error.strerror}."
            ) from error
        yield content


@contextmanager
def open_unchanged_original(storage: Storage, image: ImageItem) -> Iterator[Content]:
    with open_original(storage, image) as content:
        if content.sha256 != image.sha256:
            raise InputError(f"The file of {image.name!r} has changed. Index its folder first.")
        yield content


def thumbnail(storage: Storage, engine: Engine, bundle: Bundle, image: ImageItem) -> bytes:
    """Return the stored thumbnail, or make it again if it is lost."""
    if data := storage.read_thumbnail(image.sha256):
        return data
    try:
        with open_original(storage, image) as content:
            data = engine.decode(bundle, content).thumbnail()
    except InputError as error:
        raise NotFoundError(f"The file of {image.name!r} has changed. {error}") from error
    with suppress(StorageError):
        storage.keep_thumbnail(content.sha256, data)
    return data


def preview(
    storage: Storage,
    settings: Settings,
    image: ImageItem,
    size: int,
    at: float | None,
    box: Box | None,
) -> bytes:
    if at is not None and not image.is_video:
        raise InputError(f"{image.name!r} is no video. Leave out `at`.")
    x1, y1, x2, y2 = box or (0, 0, 1, 1)
    width, height = image.file.get("width", 1), image.file.get("height", 1)
    short, long = sorted([max(1, (x2 - x1) * width), max(1, (y2 - y1) * height)])
    size = min(max(size, int(size * long / short / _LONG_ASPECT_RATIO)), _MAX_JPEG_SIDE)
    min_side = math.ceil(min(width, height) * min(1, size / long))
    try:
        with open_original(storage, image) as content:
            picture = content.decode(min_side, settings.max_pixels, settings.max_side, at)
    except InputError as error:
        raise NotFoundError(f"The file of {image.name!r} has changed. {error}") from error
    return as_jpeg(picture.part(box) if box else picture.image, size)
