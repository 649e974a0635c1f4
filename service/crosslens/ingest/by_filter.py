"""Patches or deletes every item that matches a filter, with one write for each page."""

from collections.abc import Iterator
from typing import Any

from more_itertools import chunked
from pydantic import BaseModel, Field

from crosslens.collection.collection import Collection
from crosslens.ingest.items import check_fields, delete_item, update_item, with_metadata
from crosslens.settings import Settings
from crosslens_errors import FilterError, InputError
from crosslens_index.catalogue import Reader
from crosslens_index.catalogue.filters import Filter, compile_filter, matching_items
from crosslens_index.catalogue.records import ITEM_TYPES, Item
from crosslens_index.catalogue.schema import ITEMS, Kind

_ITEMS_PER_WRITE, _MAX_IDS = 100, 100


class Outcome(BaseModel):
    dry_run: bool
    matched: int = 0
    changed: int = Field(0, description="In a dry run, how many would be.")
    ids: list[str] = Field([], description=f"The first {_MAX_IDS} of those.")

    def count(self, item: Item, is_changed: bool) -> None:
        self.matched += 1
        self.changed += is_changed
        if is_changed and len(self.ids) < _MAX_IDS:
            self.ids.append(item.id)


def _is_empty(query: Any) -> bool:
    inner = query.values() if isinstance(query, dict) else query
    return isinstance(query, dict | list) and all(map(_is_empty, inner))


def _select(collection: Collection, kind: Kind, query: Any) -> tuple[Filter, list[list[int]]]:
    where = compile_filter(query, kind)
    if _is_empty(query) and all(key in ("$and", "$or") for key in query):
        raise FilterError(
            'The filter is empty. To mean every item, give {"id": {"$exists": true}}.'
        )
    with collection.read() as reader:
        pks = sorted(matching_items(reader, where).tolist())
    return where, list(chunked(pks, _ITEMS_PER_WRITE))


def _still_matching(reader: Reader, where: Filter, pks: list[int]) -> list[Item]:
    return reader.find(ITEM_TYPES[where.kind], ITEMS[where.kind].c.pk.in_(pks), where.for_each)


def delete_matching(collection: Collection, kind: Kind, query: Any, dry_run: bool) -> Outcome:
    (where, pages), outcome = _select(collection, kind, query), Outcome(dry_run=dry_run)
    for pks in pages:
        if dry_run:
            with collection.read() as reader:
                items = _still_matching(reader, where, pks)
        else:
            with collection.write() as writer:
                for item in (items := _still_matching(writer, where, pks)):
                    delete_item(writer, item)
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
) -> Outcome:
    """Try the patch on every item first, so that one which any item refuses changes none."""
    check_fields(None, metadata, settings)
    where, pages = _select(collection, kind, query)

    def patched(reader: Reader, pks: list[int], outcome: Outcome) -> Iterator[Item]:
        for old in _still_matching(reader, where, pks):
            try:
                new = with_metadata(old, metadata, True, settings)
            except InputError as error:
                raise type(error)(f"The item {old.id!r} can't take the patch. {error}") from None
            outcome.count(old, not new.is_same(old))
            yield new

    tried, done = Outcome(dry_run=True), Outcome(dry_run=False)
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
