"""This backfill reads the dates, places, perceptual hashes and tiles of older images.

Those were stored before migration 0005. An image keeps its vectors, unless it was misread then.
It also names the positions that another gazetteer named, which needs no file.
"""

import io
import math
import os
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from pathlib import Path

import numpy as np
from more_itertools import chunked

from crosslens.collection.collection import Collection
from crosslens.collection.originals import open_unchanged_original
from crosslens.inference.engine import Engine
from crosslens.inference.model_queue import Priority
from crosslens.ingest.facts import with_facts
from crosslens.ingest.prepare import PreparedImage, describe, prepare_views, views_of
from crosslens.maintenance.backfill import Backfill, Due
from crosslens.media.file_metadata import FileMetadata
from crosslens.media.images import Picture, decode
from crosslens.media.places import place_facts
from crosslens.media.sidecars import read_sidecar, sidecars_in, sidecars_of
from crosslens_errors import InputError
from crosslens_index.catalogue import Reader, dates_and_places, duplicates, locations, representations, sources
from crosslens_index.catalogue.records import ImageItem, Location
from crosslens_models.dates_and_places import gazetteer

_RENAMED_AT_ONCE = 50
_MISREAD_LEVELS = 8  # A misread picture's pixels differ by more than this on average, out of 255.
_TYPES_ONCE_MISREAD = "image/heif", "image/avif", "image/png", "image/x-raw"


def _was_misread(collection: Collection, image: ImageItem, picture: Picture) -> bool:
    """Compare the picture with its old thumbnail, which shows what the model saw."""
    if picture.media_type not in _TYPES_ONCE_MISREAD:
        return False
    if (picture.width, picture.height) != (image.file.get("width"), image.file.get("height")):
        return True
    with suppress(InputError):
        old = decode(io.BytesIO(collection.read_thumbnail(image.sha256) or b"")).image
        before, after = (np.asarray(each.resize((8, 8)), int) for each in (old, picture.image))
        is_whole = math.isclose(old.width / old.height, picture.width / picture.height, rel_tol=0.1)
        return is_whole and np.abs(before - after).mean() > _MISREAD_LEVELS
    return False


def _position(image: ImageItem) -> tuple[float, float] | None:
    place = (image.facts or {}).get("place")
    return (place["latitude"], place["longitude"]) if place else None


class FactsBackfill(Backfill[int]):
    field, title = "catching_up", "Reading older photos' dates and places"

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        # The folder's time is part of the key, since a sidecar may be added during a long pass.
        self._sidecars_in = lru_cache(16)(lambda folder, _modified: sidecars_in(folder))

    def due(self, collection: Collection, cursor: int = 0) -> Due[int]:
        self._sidecars_in.cache_clear()
        with collection.read() as reader:
            # An old image may also come back later, from the bin or with its folder.
            changed, sequence = dates_and_places.changed_since(cursor), reader.state.sequence
            misplaced = dates_and_places.named_by_another(reader, gazetteer.edition(), changed)
            unread = locations.without_facts(reader, changed)
        batches = chain(chunked(misplaced, _RENAMED_AT_ONCE), ([pk] for pk in unread))
        return Due(len(misplaced) + len(unread), batches, sequence)

    def do(self, collection: Collection, batch: list[int]) -> int:
        with collection.read() as reader:
            images = list(reader.by_pk(ImageItem, batch).values())
        if any(image.facts is None for image in images) and len(batch) == 1:
            return self._read_file(collection, batch[0])
        named = {position: place_facts(*position) for position in filter(None, map(_position, images))}
        with collection.write() as writer:
            for image in writer.by_pk(ImageItem, batch).values():
                # A position that has changed meanwhile was named by that write.
                if image.facts and (position := _position(image)) and position in named:
                    writer.amend(replace(image, facts=image.facts | named[position]))
        return len(batch)

    def _read_file(self, collection: Collection, pk: int) -> int:
        with collection.read() as reader:
            image, location = reader.get(ImageItem, pk=pk), locations.in_folder(reader, pk)
            if image is None or image.facts is not None:
                return 1
            sidecars = self._read_sidecars(reader, location) if location else []
        prepared, was_misread = self._prepare(collection, image)
        with collection.write() as writer:
            image = writer.get(ImageItem, pk=pk, sha256=image.sha256)
            if image is None or image.facts is not None:
                return 1
            if locations.in_folder(writer, pk) != location:  # It may have other sidecars now.
                return 0
            image = replace(image, file=image.file | prepared.file, exif=image.exif | prepared.exif)
            writer.amend(image := with_facts(image, prepared.metadata, sidecars))
            duplicates.put(writer, image.sha256, prepared.perceptual_hash)
            if was_misread:
                representations.outdate(writer, image.sha256)
            if prepared.views:
                writer.add_views(image, prepared.views)
            if location:
                locations.put(writer, location)  # Its date may change which files are one shot.
        if prepared.views:
            collection.keep_thumbnail(image.sha256, prepared.thumbnail)
        return 1

    def _read_sidecars(self, reader: Reader, location: Location) -> list[FileMetadata]:
        sidecars = []
        for source in sources.list_sources(reader, pk=location.source_pk):
            path = Path(os.fsdecode(source.root), os.fsdecode(location.path or b""))
            try:
                listed = self._sidecars_in(path.parent, path.parent.stat().st_mtime_ns)
            except OSError:
                continue
            for sidecar in sidecars_of(path.name, listed):
                with suppress(InputError):  # A scan reports a sidecar that can't be read.
                    sidecars.append(read_sidecar(sidecar))
        return sidecars

    def _prepare(self, collection: Collection, image: ImageItem) -> tuple[PreparedImage, bool]:
        """Encode the image's tiles, and its whole view too if that was misread."""
        engine, bundle = self._engine, collection.bundle
        with open_unchanged_original(collection, image) as content:
            picture = engine.decode(bundle, content)
            whole, *tiles = views_of(engine, content, picture)
            misread = [whole] if _was_misread(collection, image, picture) else []
            views = [*misread, *tiles]
            encoded = prepare_views(
                engine, bundle, content, views, Priority.BACKGROUND, collection, picture, misread
            )
            return describe(content, picture, encoded), bool(misread)
