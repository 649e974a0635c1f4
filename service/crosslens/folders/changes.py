"""Makes a scan's changes, each as a write of its own that first checks that it still holds.

Other scans and the API write meanwhile. A change that they have overtaken is left to the next scan.
"""

import os
import time
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Literal

from crosslens.collection.collection import Collection
from crosslens.folders.folder_captions import FolderCaptions
from crosslens.folders.listing import is_video
from crosslens.folders.reconcile import Arrival, Known, Seen
from crosslens.folders.sidecars import FolderSidecars, Read
from crosslens.folders.survey import root_of, size_of
from crosslens.inference.content import Content, stamp_of
from crosslens.inference.engine import Engine
from crosslens.inference.model_queue import Priority
from crosslens.ingest.captions import (
    Captions,
    given_columns,
    prepare_captions,
    prepare_kept,
    set_captions,
    set_columns,
)
from crosslens.ingest.facts import with_facts
from crosslens.ingest.items import new_id
from crosslens.ingest.prepare import PreparedImage, modified_field, prepare_image
from crosslens.validation import printable
from crosslens_errors import ConflictError, InputError, TooLargeError
from crosslens_index.catalogue import Writer, duplicates, locations, missing, sources, tombstones
from crosslens_index.catalogue.records import (
    ImageItem,
    Location,
    Missing,
    Reason,
    Source,
    Tombstone,
)

Outcome = Literal["added", "updated", "renamed", "returned", "unchanged", "failed"]
_MAX_FILE_BYTES = 2 * 1024**3
_CHANGED = "The file is still being written. The next scan picks it up."


def shown(path: bytes) -> str:
    return printable(os.fsdecode(path))


def _whereabouts(writer: Writer, was: Known) -> Location | Missing | None:
    """None if it has been deleted, changed or moved since the scan looked."""
    now = locations.in_folder(writer, was.pk) or missing.get(writer, pk=was.pk)
    content = now if isinstance(now, Missing) else writer.get(ImageItem, pk=was.pk)
    is_there = now and (now.source_pk, now.path) == (was.source, was.path)
    return now if is_there and content and content.sha256 == was.sha256 else None


@dataclass
class Changer:
    collection: Collection
    engine: Engine
    source: Source
    captions: FolderCaptions
    sidecars: FolderSidecars

    def depart(self, was: Known, reason: Reason) -> bool:
        """Gives whether a photo has thereby left the collection."""
        with self.collection.write() as writer:
            if was.is_deleted:
                for own in tombstones.find(writer, pk=was.pk, source_pk=was.source, path=was.path):
                    tombstones.put(writer, replace(own, since=time.time()))
            elif isinstance(now := _whereabouts(writer, was), Location):
                missing.set_aside(writer, writer.by_pk(ImageItem, [was.pk])[was.pk], reason)
                return writer.get(ImageItem, pk=was.pk) is None
            elif now:
                missing.mark_gone(writer, now, reason)
        return False

    def arrive(self, arrival: Arrival) -> Outcome:
        (seen, was), collection, engine = arrival, self.collection, self.engine
        if was and was.is_deleted:
            return self._stay_deleted(seen, was)
        with collection.read() as reader:
            place = was and locations.in_folder(reader, was.pk)
        is_same = place and (place.source_pk, place.path, place.stamp) == (
            self.source.pk,
            *seen[:2],
        )
        beside = self.sidecars.read(seen.path)
        if (
            place
            and is_same
            and not (arrival.is_edit or self.captions.differ(seen.path, place.captions_hash))
            and (place.sidecars == self.sidecars.mark(seen.path) or not beside.is_whole)
        ):
            return "unchanged"
        prepared = self._prepare(seen) if arrival.is_edit or not place else None
        kept = prepare_kept(collection, engine, Priority.BACKGROUND, pk=was.pk) if was else {}
        texts = self.captions.texts(seen.path)
        captions = prepare_captions(collection, engine, texts, Priority.BACKGROUND)
        with collection.write() as writer:
            outcome = self._place(writer, arrival, prepared, kept, captions, beside)
        if prepared and outcome != "unchanged":
            collection.keep_thumbnail(prepared.sha256, prepared.thumbnail)
        return outcome

    def _prepare(self, seen: Seen) -> PreparedImage:
        if size_of(seen.stamp) > _MAX_FILE_BYTES and not is_video(seen.path):
            raise TooLargeError("The file is over 2 GB. Save a smaller copy.")
        collection = self.collection
        with (root_of(self.source) / os.fsdecode(seen.path)).open("rb") as file:
            status = os.fstat(file.fileno())
            content = Content.of_file(file, status, is_video(seen.path))
            if stamp_of(status) != seen.stamp or seen.sha256 not in (None, content.sha256):
                raise InputError(_CHANGED)
            return prepare_image(
                self.engine, collection.bundle, content, Priority.BACKGROUND, collection
            )

    def _make_room(self, writer: Writer, seen: Seen, sha256: str, was: Known | None) -> bool:
        """Sets aside the photo that had this path. False if another scan has been here first."""
        if not sources.list_sources(writer, pk=self.source.pk, root=self.source.root):
            raise ConflictError(f"The source {self.source.name!r} was just moved or forgotten.")
        if stamp_of((root_of(self.source) / os.fsdecode(seen.path)).stat()) != seen.stamp:
            raise InputError(_CHANGED)
        here = {"source_pk": self.source.pk, "path": seen.path}
        if was is None and tombstones.find(writer, **here, sha256=sha256, since=None):
            return False
        for own in locations.at_paths(writer, self.source.pk, [seen.path]):
            if was is None or was.is_deleted or own.image_pk != was.pk:
                if own.sha256 == sha256:
                    return False
                missing.set_aside(writer, writer.by_pk(ImageItem, [own.image_pk])[own.image_pk])
        return True

    def _stay_deleted(self, seen: Seen, was: Known) -> Outcome:
        with self.collection.write() as writer:
            if self._make_room(writer, seen, was.sha256, was):
                moved = Tombstone(self.source.pk, seen.path, was.sha256, seen.stamp, pk=was.pk)
                tombstones.put(writer, moved)
        return "unchanged"

    def _place(
        self,
        writer: Writer,
        arrival: Arrival,
        prepared: PreparedImage | None,
        kept: Captions,
        captions: Captions | None,
        beside: Read,
    ) -> Outcome:
        (seen, was), path = arrival, PurePosixPath(shown(arrival.seen.path))
        sha256, old = (
            prepared.sha256 if prepared else seen.sha256 or "",
            was and _whereabouts(writer, was),
        )
        is_now_an_upload = was and arrival.is_edit and locations.is_uploaded(writer, was.pk)
        if (was and not old) or is_now_an_upload or not self._make_room(writer, seen, sha256, was):
            return "unchanged"
        views = prepared.views if prepared else None
        if isinstance(old, Missing):
            image = missing.bring_back(writer, old, views, kept)
            missing.forget(writer, old)
        elif old:
            image = writer.by_pk(ImageItem, [old.image_pk])[old.image_pk]
        else:
            image = ImageItem(id=new_id(), sha256=sha256, name="")
        file = {
            "path": str(path),
            "name": path.name,
            "folder": "/".join(path.parts[:-1]),
            "source": self.source.name,
        }
        its_own = {name: own for name, own in image.file.items() if name not in file}
        file |= (prepared.file if prepared else its_own) | modified_field(
            int(seen.stamp.partition(":")[2]) // 10**9
        )
        exif = prepared.exif if prepared else image.exif
        image = replace(image, sha256=sha256, name=str(path), file=file, exif=exif)
        if beside.is_whole or image.facts is None or arrival.is_edit:
            image = with_facts(image, prepared.evidence if prepared else None, beside.evidence)
        image = writer.put(image, views)
        if prepared:
            duplicates.put(writer, sha256, prepared.perceptual_hash)

        has_moved = bool(old) and (was and (was.source, was.path)) != (self.source.pk, seen.path)
        given = old.captions_hash if old else None
        if self.captions.differ(seen.path, given):
            before = given_columns(writer, image)
            # A renamed photo keeps its captions while the caption file has only its old name.
            if self.captions.texts_differ(seen.path, given) and (captions or not has_moved):
                set_captions(writer, image, captions, True, self.captions.only_adds)
            if columns := self.captions.columns(seen.path):
                set_columns(writer, image.pk, columns, before)
            given = self.captions.hash(seen.path)
        elif has_moved and not captions:
            given = None
        mark = self.sidecars.mark(seen.path) if beside.is_whole else None
        place = Location(image.pk, self.source.pk, seen.path, seen.stamp, given, mark)
        locations.put(writer, place)
        if was is None:
            return "added"
        was_away = isinstance(old, Missing) and not was.is_expected
        return "returned" if was_away else "renamed" if has_moved else "updated"
