"""Decides which source a folder is, also after it has moved, and describes or forgets one."""

import itertools
import logging
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from more_itertools import chunked
from pydantic import BaseModel, Field

from crosslens.collection.storage import Storage
from crosslens.folders.diff import file_hash
from crosslens.folders.exclusion import patterns_of, to_nfc
from crosslens.folders.report import ScanReport
from crosslens.validation import printable
from crosslens_errors import ConflictError, InputError
from crosslens_index.catalogue import Reader, locations, missing, sources, tombstones
from crosslens_index.catalogue.records import ImageItem, Source

log = logging.getLogger(__name__)
_SAMPLE_SIZE, _IMAGES_PER_WRITE = 20, 100


class SourceInfo(BaseModel):
    name: str
    path: str
    state: str = Field(description="`online`, `partly_offline` or `offline`.")
    images: int
    not_seen: int = Field(description="Of those, how many lie in folders that are offline.")
    missing: int = Field(description="Photos that are set aside until their files turn up.")
    deleted: int = Field(description="Files that are left out, since the API deleted them.")
    scanned: str | None = Field(description="In UTC: when the last whole scan began.")
    excludes: list[str] = Field([], description="Its patterns from `--exclude`.")
    watch_warning: str | None = Field(None, description="Why this server may see changes late.")
    indexing: ScanReport | None = Field(None, description="Of this server's latest scan.")


def describe(reader: Reader, source: Source) -> SourceInfo:
    counts, exists = sources.counts(reader, source), os.path.isdir(source.file())
    not_seen = min(source.not_seen or 0, counts["images"]) if exists else counts["images"]
    is_offline = not exists or 0 < not_seen == counts["images"]
    scanned = source.scanned and time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(source.scanned))
    return SourceInfo(
        name=source.name,
        path=printable(str(source.file())),
        state="offline" if is_offline else "partly_offline" if not_seen else "online",
        not_seen=not_seen,
        scanned=scanned or None,
        excludes=list(map(printable, source.excludes or ())),
        **counts,
    )


def open_source(
    storage: Storage,
    root: Path,
    name: str | None = None,
    caption_file: Path | None = None,
    excludes: Sequence[str] = (),
    reset_excludes: bool = False,
) -> Source:
    """Return the source with this root or name, or whose files have moved here, or a new one."""
    patterns_of(excludes)  # This refuses a bad pattern.
    if name is not None and (printable(name) != name or "/" in name or not name.strip(".")):
        raise InputError(f"{name!r} can't be a source's name. Use text with no slash.")
    location = bytes(root.resolve())
    captions = bytes(caption_file.resolve()) if caption_file else None
    with storage.read() as reader:
        if known := next(iter(sources.list_sources(reader, root=location)), None):
            if name not in (None, known.name):
                raise ConflictError(
                    f"This folder is already the source {known.name!r}. Drop --source, or first "
                    f"run `crosslens sources forget {known.name}`."
                )
            name = known.name
        moved = (old.name for old in sources.list_sources(reader) if _has_moved(reader, old, root))
        name = name or next(moved, None)
    with storage.write() as writer:
        taken = {other.name for other in sources.list_sources(writer) if other.root != location}
        base = printable(root.resolve().name) or "root"
        names = itertools.chain([base], (f"{base}-{number}" for number in itertools.count(2)))
        name = name or next(free for free in names if free not in taken)
        source = sources.put_source(writer, name, location, captions)
        kept = [] if reset_excludes else source.excludes or []
        # The last pattern that matches decides, so one that is given again moves to the end.
        patterns = [old for old in kept if old not in excludes] + list(dict.fromkeys(excludes))
        return sources.set_excludes(writer, source, patterns)


def _has_moved(reader: Reader, source: Source, root: Path) -> bool:
    """Require every photo to be here, since a part may be a copy from an unplugged disk."""
    stamps = locations.stamps_in(reader, source.pk)
    paths = list(stamps)[:: max(1, len(stamps) // _SAMPLE_SIZE)]
    if any(os.path.exists(source.file(path)) for path in paths):
        return False
    sample = locations.at_paths(reader, source.pk, paths)
    if 2 * sum(_has_file(root, row.path, row.sha256) for row in sample) <= len(sample):
        return False
    if lacking := sum(not os.path.exists(root / os.fsdecode(path)) for path in stamps):
        log.warning(
            "%s lacks %d of the %d photos of the offline source %r, and is taken for a copy. If it "
            "is that folder, forget the new source, and index it with --source %s.",
            *(root, lacking, len(stamps), source.name, source.name),
        )
    return not lacking


def _has_file(root: Path, path: bytes, sha256: str) -> bool:
    with suppress(OSError):
        return file_hash(root, path) == sha256
    return False


def forget(storage: Storage, name: str) -> int:
    """Set the source's photos aside, and return their number. Indexing it again undoes this."""
    count = 0
    while True:
        with storage.write() as writer:
            source = sources.require(writer, name)
            pks = locations.images_in(writer, source.pk, _IMAGES_PER_WRITE)
            for image in writer.by_pk(ImageItem, pks).values():
                missing.set_aside(writer, image)
            count += len(pks)
            if not pks:
                sources.remove(writer, source, time.time())
                return count


def purge(storage: Storage, name: str | None, paths: Sequence[str] = ()) -> int:
    """Delete for good what is kept of these missing photos, or all. Return their number.

    With no name, it is those of every source that was forgotten, and their tombstones.
    """
    with storage.read() as reader:
        rows = missing.find(
            reader, source_pk=None if name is None else sources.require(reader, name).pk
        )
    wanted = set(map(to_nfc, paths))
    if unknown := wanted - {to_nfc(row.path) for row in rows}:
        raise InputError(
            f"{min(unknown)!r} isn't among the missing photos, so nothing was deleted. "
            "`crosslens sources show` lists them."
        )
    count = 0
    chosen = (row for row in rows if not wanted or to_nfc(row.path) in wanted)
    for batch in chunked(chosen, _IMAGES_PER_WRITE):
        with storage.write() as writer:
            for row in batch:
                if missing.get(writer, pk=row.pk) == row:  # Its file may just have come back.
                    missing.forget(writer, row)
                    count += 1
    if name is None and not wanted:
        with storage.write() as writer:
            for tombstone in tombstones.find(writer, source_pk=None):
                tombstones.remove(writer, tombstone)
    return count


def undelete(storage: Storage, name: str, paths: Sequence[str]) -> int:
    """Remove these files' tombstones, or all, so that a scan adds them. Return their number."""
    with storage.write() as writer:
        deleted = tombstones.find(writer, source_pk=sources.require(writer, name).pk)
        wanted = set(map(to_nfc, paths))
        if unknown := wanted - {to_nfc(row.path) for row in deleted}:
            raise InputError(
                f"{min(unknown)!r} isn't among the deleted files of {name!r}. "
                "`crosslens sources show` lists them."
            )
        deleted = [row for row in deleted if not wanted or to_nfc(row.path) in wanted]
        for row in deleted:
            tombstones.remove(writer, row)
    return len(deleted)
