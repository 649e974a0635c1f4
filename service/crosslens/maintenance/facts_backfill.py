"""This backfill reads the files of older images again, for what was not read when they were stored.

An image keeps its vectors, unless its picture was misread then. The backfill also names the
positions that another gazetteer named, which needs no file.
"""

import io
import math
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from more_itertools import chunked

from crosslens.collection.collection import Collection
from crosslens.collection.originals import open_unchanged_original
from crosslens.inference.engine import Engine
from crosslens.inference.model_queue import Priority
from crosslens.ingest.facts import EDITION, edition_of, with_facts
from crosslens.ingest.prepare import PreparedImage, describe, prepare_views, views_of
from crosslens.maintenance.backfill import Backfill, Due
from crosslens.media.file_metadata import FileMetadata
from crosslens.media.images import Picture, decode
from crosslens.media.places import place_facts
from crosslens.media.sidecars import read_sidecar, sidecars_in, sidecars_of
from crosslens_errors import InputError
from crosslens_index.catalogue import (
    Reader,
    dates_and_places,
    duplicates,
    locations,
    representations,
    sources,
    views,
)
from crosslens_index.catalogue.records import ImageItem, Location, View
from crosslens_models.dates_and_places import gazetteer

_RENAMED_AT_ONCE = 50
_MISREAD_LEVELS = 8  # A misread picture's pixels differ by more than this on average, out of 255.
# Mirrored videos and JPEG XL's profiles were misread until the first edition of the facts.
_MISREAD_WITH_OLD_FACTS = "video/", "image/jxl"
_MISREAD_BEFORE_FACTS = "image/heif", "image/avif", "image/png", "image/x-raw"


class _Key(NamedTuple):
    pk: int
    reads_file: bool


def _was_misread(collection: Collection, image: ImageItem, picture: Picture) -> bool:
    """Compare the picture with its old thumbnail, which shows what the model saw."""
    types = _MISREAD_BEFORE_FACTS if image.facts is None else _MISREAD_WITH_OLD_FACTS
    if not picture.media_type.startswith(types):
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
    place = (image.facts or {}).get("place", {})
    return (place["latitude"], place["longitude"]) if "latitude" in place else None


class FactsBackfill(Backfill[_Key]):
    field, title = "catching_up", "Reading older photos' dates, places and labels"

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        # The folder's time is part of the key, since a sidecar may be added during a long pass.
        self._sidecars_in = lru_cache(16)(lambda folder, _modified: sidecars_in(folder))

    def due(self, collection: Collection, cursor: int = 0) -> Due[_Key]:
        self._sidecars_in.cache_clear()
        with collection.read() as reader:
            # An old image may also come back later, from the bin or with its folder.
            changed, sequence = dates_and_places.changed_since(cursor), reader.state.sequence
            misplaced = dates_and_places.named_by_another(reader, gazetteer.edition(), changed)
            unread = locations.without_facts(reader, EDITION, changed)
        places = chunked((_Key(pk, reads_file=False) for pk in misplaced), _RENAMED_AT_ONCE)
        files = ([_Key(pk, reads_file=True)] for pk in unread)
        return Due(len(misplaced) + len(unread), chain(places, files), sequence)

    def do(self, collection: Collection, batch: list[_Key]) -> int:
        if batch[0].reads_file:
            return self._read_file(collection, batch[0].pk)
        pks = [key.pk for key in batch]
        with collection.read() as reader:
            positions = list(map(_position, reader.by_pk(ImageItem, pks).values()))
        named = {position: place_facts(position, {}) for position in filter(None, positions)}
        with collection.write() as writer:
            for image in writer.by_pk(ImageItem, pks).values():
                # A position that has changed meanwhile was named by that write.
                if image.facts and (position := _position(image)) and position in named:
                    facts, old = image.facts | named[position], image.facts["place"]
                    facts["place"] = facts["place"] | {k: old[k] for k in old.keys() & {"written"}}
                    writer.amend(replace(image, facts=facts))
        return len(batch)

    def _read_file(self, collection: Collection, pk: int) -> int:
        with collection.read() as reader:
            image, location = reader.get(ImageItem, pk=pk), locations.in_folder(reader, pk)
            if image is None or edition_of(image) >= EDITION:
                return 1
            sidecars = self._read_sidecars(reader, location) if location else []
            stored_views = list(views.of_item(reader, image).values())
        if None in sidecars and image.facts is not None:
            return 0  # It keeps what that sidecar once gave it. A scan reports the sidecar.
        prepared, misread = self._prepare(collection, image, stored_views)
        with collection.write() as writer:
            image = writer.get(ImageItem, pk=pk, sha256=image.sha256)
            if image is None or edition_of(image) >= EDITION:
                return 1
            if locations.in_folder(writer, pk) != location:  # It may have other sidecars now.
                return 0
            if image.facts is None or misread:
                duplicates.put(writer, image.sha256, prepared.perceptual_hash)
            image = replace(image, file=image.file | prepared.file, exif=image.exif | prepared.exif)
            image = with_facts(image, prepared.metadata, list(filter(None, sidecars)))
            writer.amend(image)
            for view in misread:
                representations.outdate(writer, view.sha256)
            if prepared.views:
                writer.add_views(image, prepared.views)
            if location:
                locations.put(writer, location)  # Its date may change which files are one shot.
        if prepared.views:
            collection.keep_thumbnail(image.sha256, prepared.thumbnail)
        return 1

    def _read_sidecars(self, reader: Reader, location: Location) -> list[FileMetadata | None]:
        """One that can't be read gives None."""
        sidecars: list[FileMetadata | None] = []
        for source in sources.list_sources(reader, pk=location.source_pk):
            path = source.file(location.path or b"")
            try:
                listed = self._sidecars_in(path.parent, path.parent.stat().st_mtime_ns)
            except OSError:
                return [None]
            for sidecar in sidecars_of(path.name, listed):
                try:
                    sidecars.append(read_sidecar(sidecar))
                except InputError:
                    sidecars.append(None)
        return sidecars

    def _prepare(
        self, collection: Collection, image: ImageItem, stored_views: list[View]
    ) -> tuple[PreparedImage, list[View]]:
        """Encode the tiles that the image lacks, and its stored views if those were misread."""
        engine, bundle = self._engine, collection.bundle
        with open_unchanged_original(collection, image) as content:
            picture = engine.decode(bundle, content)
            misread = stored_views if _was_misread(collection, image, picture) else []
            tiles = views_of(engine, content, picture)[1:] if image.facts is None else []
            due = [*misread, *tiles]
            encoded = prepare_views(
                engine, bundle, content, due, Priority.BACKGROUND, collection, picture, misread
            )
            return describe(content, picture, encoded), misread
