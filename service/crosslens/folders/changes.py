"""Writes a scan's changes, each in a transaction that first checks that it still holds.

Other scans and the API write meanwhile. A change that they have overtaken is left to the next scan.
"""

import os
import time
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Literal

from crosslens.collection.collection import Collection
from crosslens.folders.diff import size_of
from crosslens.folders.folder_captions import FolderCaptions
from crosslens.folders.listing import Listing, is_video
from crosslens.folders.predecessors import edited_photo
from crosslens.folders.reconcile import Arrival, KnownPhoto, SeenFile
from crosslens.inference.content import Content, stamp_of
from crosslens.inference.engine import Engine
from crosslens.inference.model_queue import Priority
from crosslens.inference.pixel_budget import Keep
from crosslens.ingest.captions import Captions, prepare_captions, prepare_missing_captions
from crosslens.ingest.facts import with_facts
from crosslens.ingest.items import new_id
from crosslens.ingest.prepare import PreparedImage, describe, iso_time, prepare_views, views_of
from crosslens.media.file_metadata import FileMetadata
from crosslens.media.images import Picture
from crosslens.media.sidecars import read_sidecar
from crosslens.validation import printable
from crosslens_errors import ConflictError, InputError, TooLargeError
from crosslens_index.catalogue import Writer, duplicates, locations, missing, sources, tombstones
from crosslens_index.catalogue.records import (
    ImageItem,
    Location,
    Missing,
    Source,
    Tombstone,
)

Outcome = Literal["added", "updated", "renamed", "returned", "unchanged", "failed"]
_MAX_FILE_BYTES = 2 * 1024**3
_STILL_WRITTEN = "The file is still being written. The next scan picks it up."


def printable_path(path: bytes) -> str:
    return printable(os.fsdecode(path))


def _current_row(writer: Writer, known: KnownPhoto) -> Location | Missing | None:
    """Return None if the photo has been deleted, changed or moved since the scan read it."""
    row = locations.in_folder(writer, known.pk) or missing.get(writer, pk=known.pk)
    content = row if isinstance(row, Missing) else writer.get(ImageItem, pk=known.pk)
    is_in_place = row and (row.source_pk, row.path) == (known.source_pk, known.path)
    return row if is_in_place and content and content.sha256 == known.sha256 else None


@dataclass
class ChangeWriter:
    collection: Collection
    engine: Engine
    source: Source
    listing: Listing
    captions: FolderCaptions
    bad_sidecars: dict[bytes, str] = field(default_factory=dict)
    removed: set[int] = field(default_factory=set)  # These photos have left the collection.

    def _set_aside(self, writer: Writer, image_pk: int) -> None:
        missing.set_aside(writer, writer.by_pk(ImageItem, [image_pk])[image_pk])
        if writer.get(ImageItem, pk=image_pk) is None:
            self.removed.add(image_pk)

    def depart(self, known: KnownPhoto) -> None:
        with self.collection.write() as writer:
            if known.is_deleted:
                place = {"source_pk": known.source_pk, "path": known.path}
                for tombstone in tombstones.find(writer, pk=known.pk, **place):
                    tombstones.put(writer, replace(tombstone, since=time.time()))
            elif isinstance(row := _current_row(writer, known), Location):
                self._set_aside(writer, known.pk)
            elif row:
                missing.mark_gone(writer, row)

    def arrive(self, arrival: Arrival) -> Outcome:
        (file, known, predecessors), collection, engine = arrival, self.collection, self.engine
        if known and known.is_deleted:
            return self._move_tombstone(file, known)
        with collection.read() as reader:
            old = known and locations.in_folder(reader, known.pk)
        sidecars = self._read_sidecars(file.path)
        if (
            old
            and (old.source_pk, old.path, old.stamp) == (self.source.pk, file.path, file.stamp)
            and not self.captions.differ(file.path, old.captions_hash)
            and (old.sidecars == self.listing.sidecars_hash(file.path) or None in sidecars)
        ):
            return "unchanged"
        prepared = None
        if not old:
            with engine.pixel_budget.reserve() as keep:
                prepared, picture = self._prepare(file, keep)
                if predecessors:
                    with engine.decoding:
                        known = edited_photo(collection, predecessors, prepared, picture)
                del picture  # Its room is given up here, and the write may have to wait.
        priority = Priority.BACKGROUND
        kept = prepare_missing_captions(collection, engine, priority, pk=known.pk) if known else {}
        captions = prepare_captions(collection, engine, self.captions.texts(file.path), priority)
        with collection.write() as writer:
            outcome = self._write(writer, Arrival(file, known), prepared, kept, captions, sidecars)
        if prepared and outcome != "unchanged":
            collection.keep_thumbnail(prepared.sha256, prepared.thumbnail)
        return outcome

    def note_failure(self, arrival: Arrival) -> None:
        """Where a bad file has the stamp of the photo that it replaced, stop trusting the stamp."""
        stamp = arrival.file.stamp
        for known in (photo for photo in arrival.predecessors if photo.stamp == stamp):
            with self.collection.write() as writer:
                if isinstance(row := _current_row(writer, known), Location):
                    locations.put(writer, replace(row, stamp=f"{size_of(stamp)}:0"))

    def _read_sidecars(self, path: bytes) -> list[FileMetadata | None]:
        """Read a photo's sidecars. One that can't be read gives None, and takes nothing away."""
        sidecars: list[FileMetadata | None] = []
        for sidecar in self.listing.sidecars.get(path, {}):
            try:
                sidecars.append(read_sidecar(self.source.file(sidecar)))
            except InputError as error:
                sidecars.append(None)
                self.bad_sidecars[sidecar] = str(error)
        return sidecars

    def _prepare(self, file: SeenFile, keep: Keep) -> tuple[PreparedImage, Picture]:
        if size_of(file.stamp) > _MAX_FILE_BYTES and not is_video(file.path):
            raise TooLargeError("The file is over 2 GB. Save a smaller copy.")
        with self.source.file(file.path).open("rb") as stream:
            status, bundle = os.fstat(stream.fileno()), self.collection.bundle
            content = Content.of_file(stream, status, is_video(file.path))
            if stamp_of(status) != file.stamp or file.sha256 not in (None, content.sha256):
                raise InputError(_STILL_WRITTEN)
            with self.engine.decoding:
                whole = self.engine.decode(bundle, content)
                views = views_of(self.engine, content, whole)
            keep(whole.image)
            encoded = prepare_views(
                self.engine, bundle, content, views, Priority.BACKGROUND, self.collection, whole
            )
            return describe(content, whole, encoded), whole

    def _claim(self, writer: Writer, file: SeenFile, sha256: str, known: KnownPhoto | None) -> bool:
        """Set aside the photo that had this path. Return False if another scan came first."""
        if not sources.list_sources(writer, pk=self.source.pk, root=self.source.root):
            raise ConflictError(f"The source {self.source.name!r} was just moved or forgotten.")
        if stamp_of(self.source.file(file.path).stat()) != file.stamp:
            raise InputError(_STILL_WRITTEN)
        place = {"source_pk": self.source.pk, "path": file.path}
        if known is None and tombstones.find(writer, **place, sha256=sha256, since=None):
            return False
        for row in locations.at_paths(writer, self.source.pk, [file.path]):
            if known is None or known.is_deleted or row.image_pk != known.pk:
                if row.sha256 == sha256:
                    return False
                self._set_aside(writer, row.image_pk)
        return True

    def _move_tombstone(self, file: SeenFile, known: KnownPhoto) -> Outcome:
        with self.collection.write() as writer:
            if self._claim(writer, file, known.sha256, known):
                moved = Tombstone(self.source.pk, file.path, known.sha256, file.stamp, pk=known.pk)
                tombstones.put(writer, moved)
        return "unchanged"

    def _with_file(
        self, image: ImageItem, file: SeenFile, prepared: PreparedImage | None
    ) -> ImageItem:
        path = PurePosixPath(printable_path(file.path))
        folder, source = "/".join(path.parts[:-1]), self.source.name
        place = {"path": str(path), "name": path.name, "folder": folder, "source": source}
        modified = iso_time(int(file.stamp.partition(":")[2]) // 10**9)
        content = prepared or image
        others = {name: value for name, value in content.file.items() if name not in place}
        fields = place | others | {"modified": modified}
        return replace(image, name=str(path), file=fields, exif=content.exif)

    def _write(
        self,
        writer: Writer,
        arrival: Arrival,
        prepared: PreparedImage | None,
        kept_captions: Captions,
        captions: Captions | None,
        sidecars: list[FileMetadata | None],
    ) -> Outcome:
        file, known, _ = arrival
        sha256 = prepared.sha256 if prepared else file.sha256 or ""
        old = known and _current_row(writer, known)
        if known and (not old or (arrival.is_edit and locations.is_uploaded(writer, known.pk))):
            return "unchanged"
        if not self._claim(writer, file, sha256, known):
            return "unchanged"
        views = prepared.views if prepared else None
        if isinstance(old, Missing):
            image = missing.bring_back(writer, old, views, kept_captions)
            missing.forget(writer, old)
        elif old:
            image = writer.by_pk(ImageItem, [old.image_pk])[old.image_pk]
        else:
            image = ImageItem(id=new_id(), sha256=sha256, name="")
        image = self._with_file(replace(image, sha256=sha256), file, prepared)
        if None not in sidecars or image.facts is None or arrival.is_edit:
            embedded = prepared.metadata if prepared else None
            image = with_facts(image, embedded, list(filter(None, sidecars)))
        image = writer.put(image, views)
        if prepared:
            duplicates.put(writer, sha256, prepared.perceptual_hash)

        place = self.source.pk, file.path
        has_moved = old is not None and (old.source_pk, old.path) != place
        old_hash = old.captions_hash if old else None
        captions_hash = self.captions.write(writer, image, file.path, captions, old_hash, has_moved)
        sidecars_hash = None if None in sidecars else self.listing.sidecars_hash(file.path)
        locations.put(writer, Location(image.pk, *place, file.stamp, captions_hash, sidecars_hash))
        self.removed.discard(image.pk)  # It had only made way for another file.
        if known is None:
            return "added"
        has_returned = isinstance(old, Missing) and not known.is_expected
        return "returned" if has_returned else "renamed" if has_moved else "updated"
