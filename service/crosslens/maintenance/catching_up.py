"""Reads the files of images from before format 0005, for their facts, likenesses and tiles.

Each is a write of its own. A photo keeps its vectors, unless it turns out to have been misread.
"""

import io
import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from crosslens.collection.collection import Collection
from crosslens.collection.live import Live
from crosslens.collection.originals import open_original
from crosslens.inference.engine import Engine
from crosslens.inference.model_queue import Priority
from crosslens.ingest.facts import with_facts
from crosslens.ingest.prepare import PreparedImage, describe, prepare_views, views_of
from crosslens.media.evidence import Evidence
from crosslens.media.images import Picture, decode
from crosslens.media.sidecars import read_sidecar, sidecars_in, sidecars_of
from crosslens_errors import InputError, NotFoundError
from crosslens_index.catalogue import Reader, duplicates, locations, representations, sources
from crosslens_index.catalogue.records import ImageItem, Location

_PAGE, _RETRY_SECONDS, _MISREAD_LEVELS = 200, 3600, 8
_NOW_READ_BETTER = "image/heif", "image/avif", "image/png", "image/x-raw"


@dataclass(frozen=True)
class CatchingUpReport:
    """Counts of images. Those that are `waiting` have no readable file."""

    total: int = 0
    done: int = 0
    waiting: int = 0


class CatchingUp:
    def __init__(self, collection: Collection, engine: Engine) -> None:
        self._collection, self._engine = collection, engine
        self._sidecars_in = lru_cache(16)(sidecars_in)

    def _beside(self, reader: Reader, place: Location | None) -> list[Evidence]:
        found = []
        for source in sources.list_sources(reader, pk=place.source_pk) if place else ():
            path = Path(os.fsdecode(source.root), os.fsdecode((place and place.path) or b""))
            for own in sidecars_of(path.name, self._sidecars_in(path.parent)):
                with suppress(InputError):  # A scan names it.
                    found.append(read_sidecar(own))
        return found

    def _was_misread(self, image: ImageItem, whole: Picture) -> bool:
        """Its thumbnail shows what the model saw, as of HDR in the wrong colours."""
        if whole.media_type not in _NOW_READ_BETTER:
            return False
        if (whole.width, whole.height) != (image.file.get("width"), image.file.get("height")):
            return True
        with suppress(InputError):
            old = decode(io.BytesIO(self._collection.read_thumbnail(image.sha256) or b"")).image
            then, now = (np.asarray(own.resize((8, 8)), int) for own in (old, whole.image))
            is_whole = math.isclose(old.width / old.height, whole.width / whole.height, rel_tol=0.1)
            return is_whole and np.abs(then - now).mean() > _MISREAD_LEVELS
        return False

    def _prepare(self, image: ImageItem) -> tuple[PreparedImage, bool]:
        """Its views are only those that are new, or that were misread."""
        engine, bundle = self._engine, self._collection.bundle
        with open_original(self._collection, image) as content:
            if content.sha256 != image.sha256:
                raise InputError("The file has changed since it was indexed.")
            whole = engine.decode(bundle, content)
            was_misread, views = self._was_misread(image, whole), views_of(engine, content, whole)
            views = views if was_misread else views[1:]
            parts = Priority.BACKGROUND, self._collection, whole, views[: int(was_misread)]
            represented = prepare_views(engine, bundle, content, views, *parts)
            return describe(content, whole, represented), was_misread

    def _catch_up(self, pk: int) -> bool:
        collection = self._collection
        with collection.read() as reader:
            image, place = reader.get(ImageItem, pk=pk), locations.in_folder(reader, pk)
            if image is None or image.facts is not None:
                return True
            beside = self._beside(reader, place)
        prepared, was_misread = self._prepare(image)
        with collection.write() as writer:
            now = writer.get(ImageItem, pk=pk, sha256=image.sha256)
            if now is None or now.facts is not None or locations.in_folder(writer, pk) != place:
                return now is None or now.facts is not None
            now = replace(now, file=now.file | prepared.file, exif=now.exif | prepared.exif)
            writer.amend(now := with_facts(now, prepared.evidence, beside))
            duplicates.put(writer, now.sha256, prepared.perceptual_hash)
            if was_misread:
                representations.outdate(writer, now.sha256)
            if prepared.views:
                writer.add_views(now, prepared.views)
            if place:
                locations.put(writer, place)  # Its date may change which files are one shot.
        if prepared.views:
            collection.keep_thumbnail(image.sha256, prepared.thumbnail)
        return True

    def run(self, after: int = 0) -> Iterator[tuple[int, CatchingUpReport]]:
        """Each report comes with the last key that was tried. It may be left at any."""
        with self._collection.read() as reader:
            report = CatchingUpReport(locations.count_without_facts(reader, after))
        yield after, report
        pages = self._collection.pages(
            lambda reader, last: locations.without_facts(reader, last, _PAGE), after, int
        )
        for pk in (own for page in (pages if report.total else ()) for own in page):
            is_done = False
            with suppress(InputError, NotFoundError):
                is_done = self._catch_up(pk)
            done, waiting = report.done + is_done, report.waiting + (not is_done)
            yield pk, (report := replace(report, done=done, waiting=waiting))


class BackgroundCatchingUp:
    """A server's. It waits while a folder is being indexed, and tries again now and then."""

    def __init__(self, live: Live, engine: Engine, is_indexing: Callable[[], bool]) -> None:
        self._live, self._engine, self._is_indexing = live, engine, is_indexing
        self.report: CatchingUpReport | None = None
        self._after, self._retry_at = 0, math.inf

    def work(self, stop: threading.Event) -> None:
        if self._is_indexing():
            return
        if time.monotonic() > self._retry_at:
            self._after, self._retry_at, self.report = 0, math.inf, None
        before = self.report or CatchingUpReport()
        for last, now in CatchingUp(self._live.current(), self._engine).run(self._after):
            self._after = last
            if now.total:
                done, waiting = before.done + now.done, before.waiting + now.waiting
                total = before.done + before.waiting + now.total
                self.report = CatchingUpReport(total, done, waiting)
                self._retry_at = time.monotonic() + _RETRY_SECONDS
            if stop.is_set() or self._is_indexing():
                return
