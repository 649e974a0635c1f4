"""Decides which source a folder is, also after it has moved."""

import itertools
import os
from pathlib import Path

from index.catalogue import Reader
from index.records import ImageItem, Source
from service.collection import Collection
from service.encoder import content_hash
from service.errors import ConflictError
from service.validation import printable

_SAMPLE = 20


def open_source(collection: Collection, root: Path, name: str | None = None) -> Source:
    """The source with this root or this name, or whose files have moved here, or a new one."""
    location = os.fsencode(root.resolve())
    with collection.read() as reader:
        sources = reader.sources()
        if known := next((source for source in sources if source.root == location), None):
            if name not in (None, known.name):
                raise ConflictError(
                    f"This folder is already the source {known.name!r}. Drop --source."
                )
            return known
        name = name or next((s.name for s in sources if _has_moved(reader, s, root)), None)
    with collection.write() as writer:
        taken = {source.name for source in writer.sources() if source.root != location}
        base = printable(root.resolve().name) or "root"
        names = itertools.chain([base], (f"{base}-{number}" for number in itertools.count(2)))
        return writer.put_source(
            name or next(free for free in names if free not in taken), location
        )


def _has_moved(reader: Reader, source: Source, root: Path) -> bool:
    sample = reader.find(ImageItem, source_pk=source.pk, limit=_SAMPLE)
    hashes = {os.fsdecode(image.path or b""): image.sha256 for image in sample}
    if any(os.path.exists(Path(os.fsdecode(source.root), path)) for path in hashes):
        return False
    return sum(_holds(root / path, sha256) for path, sha256 in hashes.items()) > len(hashes) / 2


def _holds(path: Path, sha256: str) -> bool:
    try:
        return content_hash(path.read_bytes()) == sha256
    except OSError:
        return False
