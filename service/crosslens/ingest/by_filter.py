"""Patches or deletes every item that matches a filter, with one write for each page."""

from collections.abc import Iterator
from typing import Any

from more_itertools import chunked, flatten, map_reduce
from pydantic import BaseModel, Field

from crosslens.collection.collection import Collection
from crosslens.ingest.items import check_fields, delete_items, update_item, with_metadata
from crosslens.notes import Notes
from crosslens.settings import Settings
from crosslens_errors import FilterError, InputError
from crosslens_index.catalogue import Reader, companions
from crosslens_index.catalogue.field_notes import FieldNotes
from crosslens_index.catalogue.filters import (
    Filter,
    compile_filter,
    fixed_answer,
    matching_items,
    without_videos,
)
from crosslens_index.catalogue.records import ITEM_TYPES, Item
from crosslens_index.catalogue.schema import ITEMS, Kind

_ITEMS_PER_WRITE, _MAX_IDS = 100, 100


class Outcome(BaseModel):
    dry_run: bool
    matched: int = 0
    changed: int = Field(0, description="In a dry run, how many would be.")
    ids: list[str] = Field([], description=f"The first {_MAX_IDS} of those.")
    notes: Notes = []

    def count(self, item: Item, is_changed: bool) -> None:
        self.matched += 1
        self.changed += is_changed
        if is_changed and len(self.ids) < _MAX_IDS:
            self.ids.append(item.id)


def _select(
    collection: Collection, kind: Kind, query: Any, videos: bool
) -> tuple[Filter, list[list[int]], list[str]]:
    """Return the filter, the items that a listing would show, and the notes on the filter.

    The items come in pages that part no photo from a companion.
    """
    where = compile_filter(query, kind)
    if fixed_answer(query):
        raise FilterError(
            "The filter is empty, or has an empty part that lets everything pass. To mean every "
            'item, give {"id": {"$exists": true}}.'
        )
    with collection.read() as reader:
        where = where if videos else without_videos(reader, kind, where) or where
        pks = sorted(matching_items(reader, where).tolist())
        notes = FieldNotes(reader, kind).on_filter(query)
        mains = companions.mains_of(reader, pks) if kind == "images" else {}
    shots = map_reduce(pks, lambda pk: mains.get(pk, pk)).values()
    return where, [list(flatten(page)) for page in chunked(shots, _ITEMS_PER_WRITE)], notes


def _still_matching(reader: Reader, where: Filter, pks: list[int]) -> list[Item]:
    return reader.find(ITEM_TYPES[where.kind], ITEMS[where.kind].c.pk.in_(pks), where.for_each)


def delete_matching(
    collection: Collection,
    kind: Kind,
    query: Any,
    dry_run: bool,
    videos: bool = False,
    to_bin: bool = False,
) -> Outcome:
    where, pages, notes = _select(collection, kind, query, videos)
    outcome = Outcome(dry_run=dry_run, notes=notes)
    for pks in pages:
        if dry_run:
            with collection.read() as reader:
                items = _still_matching(reader, where, pks)
        else:
            with collection.write() as writer:
                delete_items(writer, items := _still_matching(writer, where, pks), to_bin)
        for item in items:
            outcome.count(item, True)
    return outcome


def patch_matching(
    collection: Collection,
    settings: Settings,
    kind: Kind,
    query: Any,
    metadata: dict[str, Any],
    dry_run: bool,
    videos: bool = False,
) -> Outcome:
    """Try the patch on every item first, so that one which any item refuses changes none."""
    check_fields(None, metadata, settings)
    where, pages, notes = _select(collection, kind, query, videos)

    def patched(reader: Reader, pks: list[int], outcome: Outcome) -> Iterator[Item]:
        for old in _still_matching(reader, where, pks):
            try:
                new = with_metadata(old, metadata, True, settings)
            except InputError as error:
                raise type(error)(f"The item {old.id!r} can't take the patch. {error}") from None
            outcome.count(old, not new.is_same(old))
            yield new

    tried, done = Outcome(dry_run=True, notes=notes), Outcome(dry_run=False, notes=notes)
    for pks in pages:
        with collection.read() as reader:
            list(patched(reader, pks, tried))
    if dry_run:
        return tried
    for pks in pages:
        with collection.write() as writer:
            for item in patched(writer, pks, done):
                update_item(writer, item)
    return done
