"""What a caption file gives a folder's photos. A file that may be damaged deletes nothing."""

import os
from pathlib import Path

from crosslens.collection.storage import Storage
from crosslens.folders.caption_matching import find_caption_file, group_captions, match_captions
from crosslens.folders.survey import Survey
from crosslens.inference.content import content_hash
from crosslens.ingest.caption_files import Caption, CaptionFile, read_caption_file
from crosslens.ingest.captions import MAX_CAPTIONS, Columns
from crosslens.settings import Settings
from crosslens.validation import check_metadata, check_text
from crosslens_errors import InputError
from crosslens_index.catalogue import locations, missing
from crosslens_index.catalogue.records import TextItem

_WARNINGS_SHOWN, _MANY_PHOTOS, _HASH_LENGTH = 20, 10, 64


class FolderCaptions:
    def __init__(
        self, storage: Storage, survey: Survey, settings: Settings, prune_empty: bool
    ) -> None:
        self._storage, self._survey, named = storage, survey, survey.source.caption_file
        self._texts: dict[bytes, list[str]] = {}
        self._columns: dict[bytes, Columns] = {}
        self._hashes: dict[bytes, str] = {}  # Of what the file last gave each photo.
        # A caption of a photo that is away must not pass to one of the same name in another folder.
        self._away: set[bytes] = set()
        self.warnings: list[str] = []
        self.without_photo, self.only_adds = 0, True
        self.file = file = Path(os.fsdecode(named)) if named else find_caption_file(survey.root)
        if file and survey.listing.stamps:
            with storage.read() as reader:
                self._hashes = locations.captions_hashes_in(reader, survey.source.pk)
                away = missing.find(reader, source_pk=survey.source.pk)
                self._away = {own.path for own in away} | {own.path for own in survey.known}
            faults = self._read(file, settings, prune_empty)
            self.only_adds, more = bool(faults), len(faults) - _WARNINGS_SHOWN
            self.warnings = faults[:_WARNINGS_SHOWN] + [f"{file} has {more} more faults."] * (
                more > 0
            )

    def _read(self, path: Path, settings: Settings, prune_empty: bool) -> list[str]:
        try:
            file = read_caption_file(path, lambda text: check_text(text, settings))
        except InputError as error:
            return [str(error)]
        seen = self._survey.listing.stamps
        grouped, _ = group_captions(file.captions, map(os.fsdecode, self._away | seen.keys()))
        grouped = {name: own for name, own in grouped.items() if os.fsencode(name) in seen}
        kept = {os.fsencode(name): own[:MAX_CAPTIONS] for name, own in grouped.items()}
        self._texts = {path: [caption.text for caption in own] for path, own in kept.items()}
        self.without_photo = len(file.captions) - sum(map(len, grouped.values()))
        faults = [f"{path}, {fault}" for fault in file.faults] + [
            f"{path} gives {name} over {MAX_CAPTIONS:,} captions. The rest are left out."
            for name, own in grouped.items()
            if len(own) > MAX_CAPTIONS
        ]
        for photo, captions in kept.items():
            for caption in filter(lambda own: own.columns, captions):
                try:
                    check_metadata(caption.columns, settings)
                    self._columns.setdefault(photo, {})[caption.text] = caption.columns or {}
                except InputError as error:
                    faults.append(f"{path}, the other columns of {caption.image}: {error}")
        doubt = None if prune_empty else self._doubt(file)
        return faults + ([f"{path}, {doubt}"] if doubt else [])

    def _doubt(self, file: CaptionFile) -> str | None:
        """Why the file looks cut short, though it can be read."""
        force = "If that is meant, run `crosslens index` with --prune-empty."
        if not file.captions:
            return None if file.faults else f"line 1: it holds no captions. {force}"
        unnamed = len(
            (self._hashes.keys() - self._texts.keys()) & self._survey.listing.stamps.keys()
        )
        if file.open_line and (self._drop_cut_caption(file.captions[-1]) or unnamed):
            return (
                f"line {file.open_line}: it seems to be cut short. If it is whole, end it with a "
                "line break."
            )
        if unnamed >= _MANY_PHOTOS and 2 * unnamed > len(self._hashes):
            return f"line {file.lines}: it ends with {unnamed} captioned photos unnamed. {force}"
        return None

    def _drop_cut_caption(self, last: Caption) -> bool:
        """Whether the last photo's captions are only the start of those that it has."""
        grouped, _ = match_captions([last], map(os.fsdecode, self._texts))
        for path in map(os.fsencode, grouped):
            with self._storage.read() as reader:
                place = locations.at_path(reader, self._survey.source.pk, path)
                old = (
                    reader.find(TextItem, image_pk=place.image_pk, from_file=True) if place else []
                )
            stored, texts = {own.text for own in old}, self._texts[path]
            is_start = set(texts[:-1]) <= stored and any(t.startswith(last.text) for t in stored)
            if is_start and stored - set(texts):
                texts.pop()
                return True
        return False

    def texts(self, path: bytes) -> list[str]:
        return self._texts.get(path, [])

    def columns(self, path: bytes) -> Columns:
        return self._columns.get(path, {})

    def _columns_hash(self, path: bytes) -> str:
        return f"/{content_hash(ascii(columns))}" if (columns := self.columns(path)) else ""

    def hash(self, path: bytes) -> str | None:
        if not (texts := self.texts(path)):
            return None
        return content_hash(ascii(texts) + "+" * self.only_adds) + self._columns_hash(path)

    def texts_differ(self, path: bytes, given: str | None) -> bool:
        """From those that it was last given."""
        if not (texts := self.texts(path)):
            return given is not None and not self.only_adds
        known = (content_hash(ascii(texts) + mark) for mark in ("", "+" * self.only_adds))
        return (given or "")[:_HASH_LENGTH] not in known

    def differ(self, path: bytes, given: str | None) -> bool:
        if self.texts(path) and (given or "")[_HASH_LENGTH:] != self._columns_hash(path):
            return True
        return self.texts_differ(path, given)

    def changed_paths(self) -> list[bytes]:
        paths = (self._texts.keys() | self._hashes.keys()) & self._survey.listing.stamps.keys()
        return [path for path in paths if self.differ(path, self._hashes.get(path))]
