"""What sidecars give a folder's photos. One that can't be read takes nothing away."""

import os
from pathlib import Path
from typing import NamedTuple

from crosslens.folders.listing import Listing
from crosslens.inference.content import content_hash
from crosslens.media.evidence import Evidence
from crosslens.media.sidecars import read_sidecar
from crosslens_errors import InputError
from crosslens_index.catalogue import Reader, locations


class Read(NamedTuple):
    evidence: list[Evidence]
    is_whole: bool


class FolderSidecars:
    def __init__(self, root: Path, listing: Listing) -> None:
        self._root, self._listing = root, listing
        self.faults: dict[bytes, str] = {}

    def mark(self, path: bytes) -> str | None:
        """It changes whenever one of the photo's sidecars does."""
        found = self._listing.sidecars.get(path)
        return content_hash(ascii(found))[:16] if found else None

    def changed_paths(self, reader: Reader, source_pk: int) -> list[bytes]:
        marks, listing = locations.sidecars_in(reader, source_pk), self._listing
        paths = (listing.sidecars.keys() | marks.keys()) & listing.stamps.keys()
        return [path for path in paths if self.mark(path) != marks.get(path)]

    def read(self, path: bytes) -> Read:
        found, paths = [], self._listing.sidecars.get(path, {})
        for own in paths:
            try:
                found.append(read_sidecar(self._root / os.fsdecode(own)))
            except InputError as error:
                self.faults[own] = str(error)
        return Read(found, len(found) == len(paths))
