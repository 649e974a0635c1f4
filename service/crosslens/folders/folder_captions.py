"""Syncs a folder's caption file to its photos. A file that may be damaged deletes nothing."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from crosslens.collection.storage import Storage
from crosslens.folders.caption_matching import find_caption_file, group_captions
from crosslens.folders.diff import FolderDiff
from crosslens.inference.content import content_hash
from crosslens.ingest.caption_files import Caption, CaptionFile, read_caption_file
from crosslens.ingest.captions import MAX_CAPTIONS, Captions, set_captions
from crosslens.ingest.cut_files import LastCell
from crosslens.ingest.items import merge_patch, update_item
from crosslens.settings import Settings
from crosslens.validation import check_metadata, check_text
from crosslens_errors import InputError
from crosslens_index.catalogue import Writer, locations, missing
from crosslens_index.catalogue.records import ImageItem, TextItem

_MAX_WARNINGS, _MANY_PHOTOS, _HASH_LENGTH = 20, 10, 64
_Columns = dict[str, dict[str, Any]]  # It maps a caption to the other cells of its line.


class FolderCaptions:
    """Each photo stores a hash of its last captions and columns, which shows what has changed."""

    def __init__(self, storage: Storage, diff: FolderDiff, settings: Settings, prune: bool) -> None:
        self._storage, self._source_pk, self._seen = storage, diff.source.pk, diff.listing.stamps
        self._texts: dict[bytes, list[str]] = {}
        self._columns: dict[bytes, _Columns] = {}
        self._old_hashes: dict[bytes, str] = {}
        self.warnings: list[str] = []
        self.without_photo, self._only_adds = 0, True
        chosen = diff.source.caption_file
        self.file = Path(os.fsdecode(chosen)) if chosen else find_caption_file(diff.root)
        if self.file and self._seen:
            with storage.read() as reader:
                self._old_hashes = locations.captions_hashes_in(reader, self._source_pk)
                absent = {row.path for row in missing.find(reader, source_pk=self._source_pk)}
            # An absent photo's caption must not pass to one of the same name in another folder.
            paths = absent | {photo.path for photo in diff.known} | self._seen.keys()
            faults = self._read(self.file, paths, settings, prune)
            self._only_adds, self.warnings = bool(faults), faults[:_MAX_WARNINGS]
            if len(faults) > _MAX_WARNINGS:
                self.warnings.append(f"{self.file} has {len(faults) - _MAX_WARNINGS} more faults.")

    def _read(self, path: Path, photos: set[bytes], settings: Settings, prune: bool) -> list[str]:
        """Keep the file's captions and columns, and return its faults."""
        try:
            file = read_caption_file(
                path, lambda text: check_text(text, settings), settings.encoding, settings.decimal
            )
        except InputError as error:
            return [str(error)]
        grouped, _ = group_captions(file.captions, map(os.fsdecode, photos))
        grouped = {
            name: group for name, group in grouped.items() if os.fsencode(name) in self._seen
        }
        self.without_photo = len(file.captions) - sum(map(len, grouped.values()))
        faults = [f"{path}, {fault}" for fault in (*file.faults, *file.ambiguities)] + [
            f"{path} gives {name} over {MAX_CAPTIONS:,} captions. The rest are left out."
            for name, group in grouped.items()
            if len(group) > MAX_CAPTIONS
        ]
        for name, group in grouped.items():
            photo = os.fsencode(name)
            for caption in group[:MAX_CAPTIONS]:
                self._texts.setdefault(photo, []).append(caption.text)
                try:
                    if caption.columns:
                        check_metadata(caption.columns, settings)
                        self._columns.setdefault(photo, {})[caption.text] = caption.columns
                except InputError as error:
                    faults.append(f"{path}, the other columns of {caption.image}: {error}")
        if not prune and (fault := self._truncation_fault(file)):
            faults.append(f"{path}, {fault}")
        return faults

    def _truncation_fault(self, file: CaptionFile) -> str | None:
        """Say why the file looks cut short, though it can be read."""
        remedy = "If that is meant, run `crosslens index` with --prune-empty."
        if not file.captions:
            return None if file.faults else f"line 1: it holds no captions. {remedy}"
        unnamed = len((self._old_hashes.keys() - self._texts.keys()) & self._seen.keys())
        line = f"line {file.line_count}"
        if file.last_cell and (sign := self._drop_cut_cell(file.captions[-1], file.last_cell)):
            return f"{line}: it seems cut short: {sign}. If it is whole, end it with a line break."
        if file.ends_mid_line and (self._drop_cut_caption(file.captions[-1]) or unnamed):
            return f"{line}: it seems to be cut short. If it is whole, end it with a line break."
        if unnamed >= _MANY_PHOTOS and 2 * unnamed > len(self._old_hashes):
            return f"{line}: it ends with {unnamed} captioned photos unnamed. {remedy}"
        return None

    def _stored_with(self, last: Caption) -> Iterator[tuple[bytes, list[TextItem]]]:
        """Yield the photo that a caption names, if any, with the captions that the file gave it."""
        grouped, _ = group_captions([last], map(os.fsdecode, self._texts))
        for path in map(os.fsencode, grouped):
            with self._storage.read() as reader:
                row = locations.at_path(reader, self._source_pk, path)
                old = reader.find(TextItem, image_pk=row.image_pk, from_file=True) if row else []
            yield path, old

    def _drop_cut_caption(self, last: Caption) -> bool:
        """Drop the last caption if it is only the start of a stored one, and say if it was."""
        for path, old in self._stored_with(last):
            stored, texts = {caption.text for caption in old}, self._texts[path]
            is_start = set(texts[:-1]) <= stored and any(t.startswith(last.text) for t in stored)
            if is_start and stored - set(texts):
                texts.pop()
                return True
        return False

    def _drop_cut_cell(self, last: Caption, cell: LastCell) -> str | None:
        """Drop the last line's last value if it seems cut, and say why it does."""
        for path, old in self._stored_with(last):
            columns = self._columns.get(path, {}).get(last.text, {})
            stored = [each.metadata.get(cell.column) for each in old if each.text == last.text]
            is_new = cell.column in columns and columns[cell.column] not in stored
            if is_new and (sign := cell.sign_of_cut(stored)):
                del columns[cell.column]
                return sign
        return None

    def texts(self, path: bytes) -> list[str]:
        return self._texts.get(path, [])

    def _texts_hash(self, path: bytes, only_adds: bool) -> str:
        return content_hash(ascii(self.texts(path)) + "+" * only_adds)

    def _columns_hash(self, path: bytes) -> str:
        return f"/{content_hash(ascii(columns))}" if (columns := self._columns.get(path)) else ""

    def _texts_differ(self, path: bytes, old_hash: str | None) -> bool:
        if not self.texts(path):
            return old_hash is not None and not self._only_adds
        current = self._texts_hash(path, False), self._texts_hash(path, self._only_adds)
        return (old_hash or "")[:_HASH_LENGTH] not in current

    def differ(self, path: bytes, old_hash: str | None) -> bool:
        if self.texts(path) and (old_hash or "")[_HASH_LENGTH:] != self._columns_hash(path):
            return True
        return self._texts_differ(path, old_hash)

    def changed_paths(self) -> list[bytes]:
        paths = (self._texts.keys() | self._old_hashes.keys()) & self._seen.keys()
        return [path for path in paths if self.differ(path, self._old_hashes.get(path))]

    def write(
        self,
        writer: Writer,
        image: ImageItem,
        path: bytes,
        captions: Captions | None,
        old_hash: str | None,
        has_moved: bool,
    ) -> str | None:
        """Give the photo its captions and columns, and return the hash to store."""
        # A renamed photo keeps its captions while the caption file has only its old name.
        keeps_captions = has_moved and not captions
        if not self.differ(path, old_hash):
            return None if keeps_captions else old_hash
        old_captions = writer.find(TextItem, image_pk=image.pk, from_file=True)
        if self._texts_differ(path, old_hash) and not keeps_captions:
            set_captions(writer, image, captions, from_file=True, only_adds=self._only_adds)
        if columns := self._columns.get(path):
            _set_columns(writer, image.pk, columns, _shared([t.metadata for t in old_captions]))
        new_hash = self._texts_hash(path, self._only_adds) + self._columns_hash(path)
        return new_hash if self.texts(path) else None


def _shared(rows: list[dict[str, Any]]) -> dict[str, Any]:
    first = rows[0].items() if rows else ()
    return {name: value for name, value in first if all(row.get(name) == value for row in rows)}


def _set_columns(writer: Writer, image_pk: int, columns: _Columns, old: dict[str, Any]) -> None:
    """Give the image the values that all its lines share, except where a user has set another."""
    for caption in writer.find(TextItem, image_pk=image_pk, from_file=True):
        patched = merge_patch(caption.metadata, columns.get(caption.text, {}))
        update_item(writer, replace(caption, metadata=patched))
    image, shared = writer.by_pk(ImageItem, [image_pk])[image_pk], _shared(list(columns.values()))
    names = dict.fromkeys(name for row in columns.values() for name in row)
    patch = {n: shared.get(n) for n in names if image.metadata.get(n) in (None, old.get(n))}
    writer.put(replace(image, metadata=merge_patch(image.metadata, patch)))
