"""Patches or deletes every item that passes a filter, a page in each write."""

from collections.abc import Iterator
from typing import Any

from more_itertools import chunked
from pydantic import BaseModel, Field

from crosslens.collection.collection import Collection
from crosslens.ingest.items import check_given, remove, store, with_metadata
from crosslens.settings import Settings
from crosslens_errors import FilterError, InputError
from crosslens_index.catalogue import Reader
from crosslens_index.catalogue.filters import Filter, compile_filter, matching_items
from crosslens_index.catalogue.records import ITEM_TYPES, Item
from crosslens_index.catalogue.schema import ITEMS, Kind

_ITEMS_A_WRITE, _IDS_SHOWN = 100, 100


class Outcome(BaseModel):
    dry_run: bool
    matched: int = 0
    changed: int = Field(0, description="In a dry run, how many would be.")
    ids: list[str] = Field([], description=f"The first {_IDS_SHOWN} of those.")

    def count(self, item: Item, is_changed: bool) -> None:
        self.matched += 1
        self.changed += is_changed
        if is_changed and len(self.ids) < _IDS_SHOWN:
            self.ids.append(item.id)


def _says_nothing(query: Any) -> bool:
    inner = query.values() if isinstance(query, dict) else query
    return isinstance(query, dict | list) and all(map(_says_nothing, inner))


def _selected(collection: Collection, kind: Kind, query: Any) -> tuple[Filter, list[list[int]]]:
    where = compile_filter(query, kind)
    if _says_nothing(query) and all(key in ("$and", "$or") for key in query):
        raise FilterError(
            'The filter is empty. To mean every item, give {"id": {"$exists": true}}.'
        )
    with collection.read() as reader:
        return where, list(chunked(sorted(matching_items(reader, where).tolist()), _ITEMS_A_WRITE))


def _still_passing(reader: Reader, where: Filter, pks: list[int]) -> list[Item]:
    return reader.find(ITEM_TYPES[where.kind], ITEMS[where.kind].c.pk.in_(pks), where.for_each)


def delete_matching(collection: Collection, kind: Kind, query: Any, dry_run: bool) -> Outcome:
    (where, pages), outcome = _selected(collection, kind, query), Outcome(dry_run=dry_run)
    for pks in pages:
        if dry_run:
            with collection.read() as reader:
                items = _still_passing(reader, where, pks)
        else:
            with collection.write() as writer:
                for item in (items := _still_passing(writer, where, pks)):
                    remove(writer, item)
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
    """It is tried on every item first, so a patch that one can't take changes none."""
    check_given(None, metadata, settings)
    where, pages = _selected(collection, kind, query)

    def patched(reader: Reader, pks: list[int], outcome: Outcome) -> Iterator[Item]:
        for old in _still_passing(reader, where, pks):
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
    for pks in [] if dry_run else pages:
        with collection.write() as writer:
            for item in patched(writer, pks, done):
                store(writer, item)
    return tried if dry_run else done
