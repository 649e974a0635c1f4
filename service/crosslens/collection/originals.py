"""Finds a stored image's file and renders it. It gives only the bytes that were indexed."""

import math
import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, NamedTuple

from cachetools import LRUCache, cached

from crosslens.collection.storage import Storage
from crosslens.inference.content import Content, content_hash, stamp_of, stream_hash
from crosslens.inference.engine import Engine
from crosslens.media.images import Box, as_jpeg
from crosslens.settings import Settings
from crosslens_errors import InputError, NotFoundError, StorageError
from crosslens_index.catalogue import locations, sources
from crosslens_index.catalogue.records import ImageItem
from crosslens_models.bundle import Bundle

_LONG_ASPECT_RATIO = 2  # Past this, a preview is made longer than the size that was asked for.
_MAX_JPEG_SIDE = 65_000


class FolderFile(NamedTuple):
    path: Path
    stamp: str
    scanned: float


class CheckedFile(NamedTuple):
    """The file at this path had an image's bytes while it had this status."""

    path: Path
    status: os.stat_result


def identity_of(status: os.stat_result) -> tuple[int, ...]:
    """Return what changes when a file is written or replaced, even if its time is set back."""
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def changed_error(image: ImageItem) -> NotFoundError:
    return NotFoundError(
        f"The file of {image.name!r} has changed since it was indexed. Index its folder again."
    )


def _bad_upload(image: ImageItem) -> NotFoundError:
    return NotFoundError(
        f"The file of {image.name!r} is missing or damaged. Run `crosslens check`."
    )


def _folder_file(storage: Storage, image: ImageItem) -> FolderFile | None:
    """Return None for an upload."""
    with storage.read() as reader:
        if locations.is_uploaded(reader, image.pk):
            return None
        if (location := locations.in_folder(reader, image.pk)) is None:
            raise NotFoundError(
                f"The image {image.id!r} came as precomputed features, with no file."
            )
        source = sources.list_sources(reader, pk=location.source_pk)[0]
    return FolderFile(source.file(location.path or b""), location.stamp or "", source.scanned or 0)


@cached(LRUCache(1024), lambda _, status: identity_of(status), condition=threading.Condition())
def _video_hash(file: IO[bytes], status: os.stat_result) -> str:
    return stream_hash(file)


def _is_as_scanned(place: FolderFile, status: os.stat_result) -> bool:
    """Say whether nothing has touched the file since a scan vouched for it, and it is no link."""
    if stamp_of(status) != place.stamp or status.st_ctime >= place.scanned:
        return False
    return place.path.resolve() == place.path and os.path.samestat(place.path.lstat(), status)


@contextmanager
def _open_checked(place: FolderFile, image: ImageItem) -> Iterator[tuple[Content, os.stat_result]]:
    if not (os.path.isfile(place.path) and os.access(place.path, os.R_OK)):
        raise NotFoundError(f"The file of {image.name!r} can't be read. Is its folder mounted?")
    with ExitStack() as opened:
        try:
            file = opened.enter_context(place.path.open("rb"))
            status, sha256 = os.fstat(file.fileno()), None
            if status.st_size != image.file.get("size", status.st_size):
                raise changed_error(image)
            if image.is_video:  # Hashing one for each range or frame would read gigabytes.
                is_known = _is_as_scanned(place, status)
                sha256 = image.sha256 if is_known else _video_hash(file, status)
            content = Content.of_file(file, status, image.is_video, sha256)
        except OSError as error:
            raise NotFoundError(
                f"The file of {image.name!r} can't be read: {error.strerror}."
            ) from error
        if content.sha256 != image.sha256:
            raise changed_error(image)
        yield content, status


def locate_original(storage: Storage, image: ImageItem) -> bytes | CheckedFile:
    """Return an upload's bytes, or a folder's file."""
    if place := _folder_file(storage, image):
        with _open_checked(place, image) as (_, status):
            return CheckedFile(place.path, status)
    if (upload := storage.originals.get(image.sha256)) and content_hash(upload) == image.sha256:
        return upload
    raise _bad_upload(image)


def open_unchanged_original(storage: Storage, image: ImageItem) -> AbstractContextManager[Content]:
    place = _folder_file(storage, image)
    return open_in_folder(place, image) if place else open_upload(storage, image)


@contextmanager
def open_in_folder(place: FolderFile, image: ImageItem) -> Iterator[Content]:
    with _open_checked(place, image) as (content, _):
        yield content


@contextmanager
def open_upload(storage: Storage, image: ImageItem) -> Iterator[Content]:
    with storage.originals.open(image.sha256) or nullcontext() as upload:
        if upload is None or (content := Content.of_stream(upload)).sha256 != image.sha256:
            raise _bad_upload(image)
        yield content


def thumbnail(storage: Storage, engine: Engine, bundle: Bundle, image: ImageItem) -> bytes:
    """Return the stored thumbnail, or make it again if it is lost."""
    if data := storage.read_thumbnail(image.sha256):
        return data
    try:
        with open_unchanged_original(storage, image) as content:
            data = engine.decode(bundle, content).thumbnail()
    except InputError as error:
        raise NotFoundError(f"The file of {image.name!r} can't be shown. {error}") from error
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
        with open_unchanged_original(storage, image) as content:
            picture = content.decode(min_side, settings.max_pixels, settings.max_side, at)
    except InputError as error:
        raise NotFoundError(f"The file of {image.name!r} can't be shown. {error}") from error
    return as_jpeg(picture.part(box) if box else picture.image, size)
