"""The part of a check that looks at files: uploads, thumbnails, indexed folders and leftovers."""

import io
import os
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from pathlib import Path

from tqdm import tqdm

from crosslens.collection import thumbnails
from crosslens.collection.storage import Storage
from crosslens.folders.survey import Survey
from crosslens.inference.content import stream_hash
from crosslens.media.images import decode
from crosslens.validation import printable
from crosslens_errors import InputError
from crosslens_index.catalogue import Reader, locations, missing, sources
from crosslens_index.file_stores import FileStore

_ABANDONED_AFTER_SECONDS = 3600


def damaged_uploads(storage: Storage) -> Iterator[str]:
    def is_whole(sha256: str) -> bool:
        with storage.open_original(sha256) or nullcontext() as stream:
            return stream is not None and stream_hash(stream) == sha256

    with storage.read() as reader:
        hashes = locations.uploaded_hashes(reader)
    for sha256 in tqdm(sorted(hashes), "Checking files", delay=1):
        if is_whole(sha256):
            continue
        with storage.write() as writer:  # It may just have been deleted.
            owners = {} if is_whole(sha256) else writer.ids("images", sha256=sha256)
            lost = [name for pk, name in owners.items() if locations.is_uploaded(writer, pk)]
        for name in lost:
            yield f"The file of the image {name!r} is missing or damaged. Upload it again."


def damaged_thumbnails(storage: Storage) -> Iterator[str]:
    """Their keys."""
    for sha256 in tqdm(storage.thumbnails, "Checking thumbnails", delay=1):
        if (stored := storage.thumbnails.get(sha256)) is None:
            continue
        try:
            if thumbnails.is_bare(stored):
                decode(io.BytesIO(stored), 1)
            elif thumbnails.unsealed(stored) is None:
                yield sha256
        except InputError:
            yield sha256


def absent_photos(storage: Storage) -> Iterator[str]:
    with storage.read() as reader:
        found = sources.list_sources(reader)
    for source in found:
        survey = Survey(storage, source)
        with storage.read() as reader:
            absent = locations.stamps_in(reader, source.pk).keys() - survey.listing.stamps.keys()
        where = f"of the source {source.name!r}, in {printable(str(survey.root))},"
        if offline := sum(map(survey.is_offline, absent)):
            yield (
                f"{offline} photos {where} are offline. Nothing is lost. Mount their folder, or "
                "see `crosslens sources`."
            )
        gone = [own for own in absent if not survey.is_offline(own)]
        if gone := [own for own in gone if not os.path.exists(survey.root / os.fsdecode(own))]:
            yield f"{len(gone)} files {where} have left since its last scan. Index it again."


def count_leftovers(storage: Storage, mend: bool) -> int:
    return (
        _strays(storage, storage.originals, locations.is_upload_in_use, mend)
        + _strays(storage, storage.thumbnails, _is_an_images, mend)
        + _partial_files(storage.data_dir, mend)
    )


def _is_an_images(reader: Reader, sha256: str) -> bool:
    return bool(reader.ids("images", sha256=sha256) or missing.get(reader, sha256=sha256))


def _strays(
    storage: Storage, store: FileStore, is_claimed: Callable[[Reader, str], bool], mend: bool
) -> int:
    count, unclaimed = 0, storage.unclaimed
    for sha256 in store:
        with storage.read() as reader:
            if is_claimed(reader, sha256):
                continue
        with storage.write() as writer:
            if is_claimed(writer, sha256):
                continue
            count += 1
            # Set aside and not deleted: beside a wrong or older catalogue, it is a real upload.
            if mend and store is storage.originals and (stream := store.open(sha256)):
                with stream:
                    unclaimed.put(sha256, stream)
            if mend:
                store.delete(sha256)
    return count


def _partial_files(data_dir: Path, mend: bool) -> int:
    count = 0
    for partial in data_dir.rglob(".*.partial"):
        with suppress(FileNotFoundError):
            if partial.stat().st_mtime < time.time() - _ABANDONED_AFTER_SECONDS:
                count += 1
                if mend:
                    partial.unlink()
    return count
