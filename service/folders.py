"""Brings the catalogue in line with a folder. Each file is its own write, so a scan resumes."""

import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Literal

from index.catalogue import Reader, Writer
from index.records import ImageItem, Tombstone
from models.captions import read_captions
from models.datasets import find_caption_file, match_captions
from models.errors import InputError, TooLargeError
from service.collection import Collection
from service.encoder import content_hash
from service.ingest import encode_captions, file_facts, new_id, set_captions, without_source
from service.listing import list_images, stamp_of
from service.model_queue import Priority
from service.sources import open_source
from service.validation import printable

Outcome = Literal["added", "updated", "renamed", "unchanged", "failed"]
_MAX_FILE_BYTES = 2 * 1024**3


@dataclass
class Failure:
    path: str
    error: str


@dataclass
class ScanReport:
    state: Literal["listing", "indexing", "done", "failed"] = "listing"
    total: int = 0
    done: int = 0
    added: int = 0
    updated: int = 0
    renamed: int = 0
    unchanged: int = 0
    removed: int = 0
    failed: int = 0
    not_seen: int = 0  # Kept, since their folder is unreadable or empty.
    captions_without_photo: int = 0
    failures: list[Failure] = field(default_factory=list)
    error: str | None = None


def _step_back() -> None:
    """Decoding gets only the processor time that searches leave. Linux sets this by thread."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.nice(10)


def _shown(path: bytes) -> str:
    return printable(os.fsdecode(path))


@dataclass
class FolderScan:
    collection: Collection
    root: Path
    caption_file: Path | None = None
    source_name: str | None = None
    prune_empty: bool = False
    stop: threading.Event = field(default_factory=threading.Event)
    on_progress: Callable[[ScanReport], None] = lambda _: None
    # A bad file is read again only once it has changed.
    _bad_files: dict[bytes, tuple[str, str]] = field(default_factory=dict)

    def run(self) -> ScanReport:
        report = ScanReport()
        self._listing = listing = list_images(self.root, skip=self.collection.settings.data_dir)
        if self.prune_empty:
            listing.empty_folders.clear()
        self._captions = self._read_captions(report)
        self._source = open_source(self.collection, self.root, self.source_name)
        with self.collection.read() as reader:
            known = {i.path or b"": i for i in reader.find(ImageItem, source_pk=self._source.pk)}
            buried = reader.tombstones(self._source.pk)
        # Where a new path may have come from.
        self._absent: dict[str, list[bytes]] = defaultdict(list)
        for path, sha256 in [
            *((p, i.sha256) for p, i in known.items()),
            *((t.path, t.sha256) for t in buried),
        ]:
            if path not in listing.stamps:
                self._absent[sha256].append(path)

        settled = {tombstone.path: tombstone.stamp for tombstone in buried}
        settled |= {p: i.stamp or "" for p, i in known.items() if not self._captions_differ(p, i)}
        work = sorted(path for path, stamp in listing.stamps.items() if settled.get(path) != stamp)
        report.total = len(listing.stamps)
        report.done = report.unchanged = report.total - len(work)
        report.failures = [
            Failure(_shown(p) or ".", cause) for p, cause in listing.unreadable.items()
        ]
        report.failed, report.state = len(report.failures), "indexing"
        self._index_all(work, report)
        if not self.stop.is_set():
            self._prune([path for path in known if path not in listing.stamps], report)
            report.state = "done"
        self.on_progress(report)
        return report

    def _read_captions(self, report: ScanReport) -> dict[str, list[str]] | None:
        if (file := self.caption_file or find_caption_file(self.root)) is None:
            return None
        grouped, missing = match_captions(
            read_captions(file), map(os.fsdecode, self._listing.stamps)
        )
        report.captions_without_photo = len(missing)
        return grouped

    def _captions_of(self, path: bytes) -> tuple[list[str], str | None]:
        captions = (self._captions or {}).get(os.fsdecode(path), [])
        return captions, content_hash(ascii(captions)) if captions else None

    def _captions_differ(self, path: bytes, image: ImageItem | None) -> bool:
        return self._captions is not None and self._captions_of(path)[1] != (
            image and image.captions_hash
        )

    def _index_all(self, paths: list[bytes], report: ScanReport) -> None:
        # Enough threads to decode the next batch while the model runs this one.
        threads = 2 * self.collection.bundle.runtime.image_batch
        with ThreadPoolExecutor(threads, "scan", _step_back) as pool:
            try:
                for start in range(0, len(paths), 256):
                    some = paths[start : start + 256]
                    for path, outcome in zip(some, pool.map(self._try_file, some), strict=True):
                        if self.stop.is_set():
                            return
                        if outcome == "failed":
                            report.failures.append(Failure(_shown(path), self._bad_files[path][1]))
                        setattr(report, outcome, getattr(report, outcome) + 1)
                        report.done += 1
                        self.on_progress(report)
            finally:
                pool.shutdown(cancel_futures=True)

    def _try_file(self, path: bytes) -> Outcome:
        stamp = self._listing.stamps[path]
        if self._bad_files.get(path, ("", ""))[0] == stamp:
            return "failed"
        try:
            return self._index_file(path)
        except InputError as error:
            # Mending a caption or a permission doesn't change the stamp.
            self._bad_files[path] = ("" if self._captions_of(path)[0] else stamp, str(error))
        except OSError as error:
            self._bad_files[path] = ("", f"It can't be read: {error.strerror}.")
        return "failed"

    def _read(self, path: bytes) -> tuple[bytes, os.stat_result]:
        with (self.root / os.fsdecode(path)).open("rb") as file:
            status = os.fstat(file.fileno())
            if status.st_size > _MAX_FILE_BYTES:
                raise TooLargeError("The file is over 2 GB. Save a smaller copy.")
            data = file.read()
            if stamp_of(os.fstat(file.fileno())) != stamp_of(status):
                raise InputError("The file is still being written. The next scan picks it up.")
        return data, status

    def _index_file(self, path: bytes) -> Outcome:
        collection, (data, status) = self.collection, self._read(path)
        sha256, picture = content_hash(data), collection.encoder.decode(data)
        encoding = collection.encoder.image(data, Priority.BACKGROUND, picture)
        texts, captions_hash = self._captions_of(path)
        captions, thumbnail = (
            encode_captions(collection, texts, Priority.BACKGROUND),
            picture.thumbnail(),
        )
        shown = PurePosixPath(_shown(path))
        file = {
            "path": str(shown),
            "name": shown.name,
            "folder": "/".join(shown.parts[:-1]),
            "source": self._source.name,
            **file_facts(picture, len(data), status.st_mtime),
        }
        with collection.write() as writer:
            if self._stays_deleted(
                writer, Tombstone(self._source.pk, path, sha256, stamp_of(status))
            ):
                return "unchanged"
            old, outcome = self._predecessor(writer, path, sha256)
            image = old or ImageItem(id=new_id(), sha256=sha256, name="")
            image = replace(image, sha256=sha256, name=str(shown), file=file, exif=picture.exif)
            image = replace(image, source_pk=self._source.pk, path=path, stamp=stamp_of(status))
            if self._captions is not None:
                image = replace(image, captions_hash=captions_hash)
            image = writer.put(image, encoding)
            # A renamed photo keeps its captions while the caption file has only its old name.
            if self._captions_differ(path, old) and (texts or outcome != "renamed"):
                set_captions(writer, image, captions, from_file=True)
        collection.storage.thumbnails.put(sha256, thumbnail)
        return outcome

    def _stays_deleted(self, writer: Writer, seen: Tombstone) -> bool:
        """A tombstone holds for its path, and follows its file to a new one."""
        if writer.get(ImageItem, source_pk=seen.source_pk, path=seen.path):
            return False
        for path in (seen.path, *self._absent.get(seen.sha256, [])):
            if writer.tombstones(seen.source_pk, path):
                writer.delete_tombstone(seen.source_pk, path)
                writer.put_tombstone(seen)
                return True
        return False

    def _predecessor(
        self, writer: Writer, path: bytes, sha256: str
    ) -> tuple[ImageItem | None, Outcome]:
        if old := writer.get(ImageItem, source_pk=self._source.pk, path=path):
            if old.sha256 == sha256 or not old.uploaded:
                return old, "updated"
            writer.put(without_source(old))  # Its old bytes were also uploaded, so they stay.
        for absent in self._absent.get(sha256, []):
            if moved := writer.get(ImageItem, source_pk=self._source.pk, path=absent):
                return moved, "renamed"
        return None, "added"

    def _prune(self, absent: list[bytes], report: ScanReport) -> None:
        def image_at(reader: Reader, path: bytes) -> ImageItem | None:
            return reader.get(ImageItem, source_pk=self._source.pk, path=path)  # None if renamed.

        with self.collection.read() as reader:
            report.not_seen = sum(
                bool(image_at(reader, p)) for p in absent if not self._listing.is_gone(p)
            )
        for path in filter(self._listing.is_gone, absent):
            with self.collection.write() as writer:
                if (image := image_at(writer, path)) and image.uploaded:
                    writer.put(without_source(image))
                elif image:
                    writer.delete(image)
                    report.removed += 1
