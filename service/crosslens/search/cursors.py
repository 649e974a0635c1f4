"""A cursor says what the earlier pages have shown, so that the next one can leave it out.

A position in the list wouldn't do. An edit moves an item past it in either direction, and relevance
shifts with every other item. The server keeps nothing, so a cursor works on any replica, for good.
"""

import base64
import hashlib
import json
import struct
import zlib
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from more_itertools import sliced

from crosslens.inference.content import stream_hash
from crosslens.search.corpus import Candidate
from crosslens.search.queries import ImageQuery, Request, Terms
from crosslens.search.schemas import SearchOptions
from crosslens_errors import InputError
from crosslens_index.catalogue import Reader, field_changes

# These options may differ from page to page.
_OF_ONE_PAGE = {"k", "offset", "cursor", "fields", "explain", "allow_unused_fields"}
_HEADER = struct.Struct("<8sQQQI")  # It holds the search's hash, `_Start`, and the count of keys.
_MARK_BYTES, _MOST_IDS = 5, 10_000
_MARKS_PER_ITEM = 4  # An item leaves marks for its id, its group, its picture and its duplicates.


class _Start(NamedTuple):
    """The collection as the first page saw it."""

    sequence: int
    last_key: int
    size: int


class Entry(NamedTuple):
    """A hit, with the marks of the groups that it would stand for."""

    hit: Candidate
    marks: tuple[bytes, ...] = ()


class Cursor:
    """The request's cursor, or an empty one for a first page.

    It has the keys of the items that were shown, and short hashes, called marks, of their ids and
    groups. A mark outlives its item, and doesn't give a private value away.
    """

    def __init__(self, request: Request, reader: Reader, collection_id: str, size: int) -> None:
        self._request, self._reader, self._kind = request, reader, request.options.target
        self._salt = f"{reader.state.collection} {collection_id}".encode()
        self._last_key = field_changes.last_key(reader, self._kind)
        self.start = _Start(reader.state.sequence, self._last_key, size)
        self.shown, self.marks = set[int](), set[bytes]()
        if request.options.cursor is not None:
            self._decode(request.options.cursor)

    def mark(self, *parts: object) -> bytes:
        return hashlib.blake2b(self._salt + repr(parts).encode(), digest_size=_MARK_BYTES).digest()

    def is_new(self, pk: int) -> bool:
        """Whether the item was added after the first page."""
        return pk > self.start.last_key

    def is_landmark(self, pk: int) -> bool:
        """Whether it was shown and is unchanged, so that all before it is on earlier pages."""
        return pk in self.shown and pk not in self._changed

    def may_stand_for(self, pk: int, mark: bytes) -> bool:
        """Whether an item may hide the rest of its group. One that will be left out must not."""
        return mark in self.marks if pk in self.shown else not self.is_new(pk)

    def is_due(self, entry: Entry) -> bool:
        """Whether the hit has yet to be shown, wherever it is in the list."""
        pk = entry.hit.item_pk
        return not (self.is_new(pk) or pk in self.shown) and self.marks.isdisjoint(entry.marks)

    def unread(self, entries: Sequence[Entry]) -> list[Entry]:
        """Leave out what was shown, and the new items that belong on an earlier page."""
        pks = [entry.hit.item_pk for entry in entries]
        reached = 0
        if any(map(self.is_new, pks)):
            reached = max((at for at, pk in enumerate(pks) if self.is_landmark(pk)), default=0)
        unread, marks = [], set(self.marks)
        for at, (pk, entry) in enumerate(zip(pks, entries, strict=True)):
            # An item that was deleted and added again has a new key, and its old id.
            if self.is_new(pk) and (at < reached or self.mark("id", entry.hit.id) in marks):
                continue
            if pk not in self.shown and marks.isdisjoint(entry.marks):
                marks.update(entry.marks)
                unread.append(entry)
        return unread

    def advance(self, entries: Iterable[Entry]) -> None:
        for hit, marks in entries:
            self.shown.add(hit.item_pk)
            self.marks.update(marks)
            if len(self.shown) <= _MOST_IDS:
                self.marks.add(self.mark("id", hit.id))

    def encode(self) -> str:
        keys = np.sort(np.fromiter(self.shown, np.int64, len(self.shown)))
        # The gaps between keys are small, so their bytes compress best with the high ones together.
        gaps = np.diff(keys, prepend=0).astype("<u8").view(np.uint8).reshape(-1, 8).T.tobytes()
        header = _HEADER.pack(self._search_hash, *self.start, len(keys))
        data = zlib.compress(header + gaps + b"".join(sorted(self.marks)))
        return base64.urlsafe_b64encode(data).decode().rstrip("=")

    def _decode(self, text: str) -> None:
        most_bytes = _HEADER.size + (8 + _MARKS_PER_ITEM * _MARK_BYTES) * (self._last_key + 1000)
        try:
            inflater = zlib.decompressobj()
            data = inflater.decompress(base64.urlsafe_b64decode(text + "=="), most_bytes)
            search_hash, *start, count = _HEADER.unpack_from(data)
            gaps = np.frombuffer(data, np.uint8, 8 * count, _HEADER.size)
            is_whole = inflater.eof and not inflater.unused_data and max(start) < 2**63
        except (ValueError, zlib.error, struct.error):
            is_whole = False
        if not is_whole:
            raise InputError("The cursor isn't valid. Give the `next_cursor` of the page before.")
        if search_hash != self._search_hash:
            raise InputError(
                "The cursor belongs to another search, or to another collection. Between pages, "
                "only `k`, `fields`, `explain` and `facets` may change. Start again without it."
            )
        self.start = _Start(*start)
        self.shown = set(gaps.reshape(8, -1).T.copy().view("<i8").cumsum().tolist())
        self.marks = set(sliced(data[_HEADER.size + len(gaps) :], _MARK_BYTES))

    @cached_property
    def _changed(self) -> set[int]:
        if self._last_key == self.start.last_key:
            return set()  # With no new item, no landmark decides anything.
        return field_changes.changed_since(self._reader, self._kind, self.start.sequence)

    @cached_property
    def _search_hash(self) -> bytes:
        request, query = self._request, self._request.query
        terms = query.weighted if isinstance(query, Terms) else [(query, 1)]
        options = request.options.model_dump(include=set(SearchOptions.model_fields) - _OF_ONE_PAGE)
        of_terms = sorted(json.dumps([_identity(term), float(weight)]) for term, weight in terms)
        described = json.dumps([of_terms, options, request.filter or {}], sort_keys=True)
        return hashlib.blake2b(self._salt + described.encode(), digest_size=8).digest()


def _identity(term: Any) -> dict[str, Any]:
    has_file = isinstance(term, ImageQuery) and term.file
    return vars(term) | ({"file": stream_hash(term.file)} if has_file else {})
