"""Makes a page from rounds of hits: it boosts them, keeps one of each group, and sorts them."""

from collections.abc import Generator, Iterator, Sequence
from typing import NamedTuple

from crosslens.search.boosts import BoostedOrder
from crosslens.search.corpus import Candidate
from crosslens.search.cursors import Cursor, Entry
from crosslens.search.sorting import sorted_items
from crosslens_index.catalogue import Reader, companions, duplicates, views
from crosslens_index.catalogue.filters import Filter, both, passing_items
from crosslens_index.catalogue.schema import Kind
from crosslens_index.catalogue.values import Value, read_values, without

# A round has its hits, and says whether it is the last. Each round after the first is asked for by
# sending the filter that its hits must pass.
Rounds = Generator[tuple[list[Candidate], bool], Filter | None, None]

_REPEATS_BEFORE_NARROWING, _MAX_EXCLUDED_GROUPS = 200, 10_000
_MAX_NEW = 10_000  # A page reads past so many new items, to learn whether they come before it.


class Arrangement(NamedTuple):
    kind: Kind
    offset: int
    k: int
    collapse_duplicates: bool
    group_by: str | None
    sort: Sequence[str] | None
    sort_depth: int  # So many of the best hits are sorted.
    max_counted: int | None  # Under a cut-off, facets count up to so many of the best hits.

    @property
    def merges_hits(self) -> bool:
        return bool(self.group_by or self.collapse_duplicates)


class Page(NamedTuple):
    hits: list[Candidate]
    has_more: bool
    counted: list[int] | None  # With `max_counted`: the ungrouped items to count, and one more.
    is_sort_cut: bool  # There were more hits than `sort_depth`.


def arrange(
    rounds: Rounds,
    reader: Reader,
    where: Filter | None,
    arrangement: Arrangement,
    cursor: Cursor,
    boosted: BoostedOrder | None = None,
    possible: Filter | None = None,
) -> Page:
    """Return the page that follows the cursor, and move the cursor past it.

    The rounds' hits pass `possible` anyway, so only the photos that stand in for them are tested.
    """
    shown = both(where, possible) if possible else where
    kind, offset, k, collapse_duplicates, group_by, sort, sort_depth, max_counted = arrangement
    listed = 0 if max_counted is None else max_counted + 1
    needed = sort_depth if sort else offset + k
    kept, item_pks, seen, found, new = list[Entry](), list[int](), set[int](), 0, 0
    copies = _Copies(reader, cursor) if collapse_duplicates else None
    groups = _Groups(reader, kind, where, group_by, cursor) if group_by else None
    (hits, is_last), is_sort_cut = next(rounds), False
    while True:
        hits = _as_main_photos(hits, reader, shown) if kind == "images" else hits
        hits = list(_unseen(hits, seen))
        entries = list(map(Entry, boosted(hits, is_last) if boosted else hits))
        entries = list(copies.first_of_each(entries)) if copies else entries
        item_pks += [entry.hit.item_pk for entry in entries[: listed - len(item_pks)]]
        for entry in groups.first_of_each(entries) if groups else entries:
            if is_sort_cut := bool(sort) and found == sort_depth:
                break
            kept.append(entry)
            is_new = cursor.is_new(entry.hit.item_pk)
            found, new = found + (not is_new if sort else cursor.is_due(entry)), new + is_new
        is_listed = len(item_pks) >= listed
        if is_last or (is_listed and (found >= needed or new >= needed + _MAX_NEW)):
            break
        hits, is_last = rounds.send(groups.remaining if groups and is_listed else where)
    if sort:
        by_pk = {entry.hit.item_pk: entry for entry in kept}
        kept = [by_pk[pk] for pk in sorted_items(reader, kind, list(by_pk), sort)]
    unread = cursor.unread(kept)
    cursor.advance(unread[: offset + k])
    if copies:
        copies.mark_pictures(unread[: offset + k])
    return Page(
        [entry.hit for entry in unread[offset : offset + k]],
        has_more=len(unread) > offset + k or not (is_last or sort),
        counted=item_pks if listed else None,
        is_sort_cut=is_sort_cut or bool(sort and not is_last),
    )


def main_photos(reader: Reader, where: Filter | None, pks: list[int] | None) -> dict[int, int]:
    """Map the companions among these images, or all, to their photos if those pass the filter."""
    mains = companions.mains_of(reader, pks)
    if where is None or not mains:
        return mains
    passing = set(passing_items(reader, where, list(set(mains.values()))))
    return {companion: main for companion, main in mains.items() if main in passing}


def _as_main_photos(hits: list[Candidate], reader: Reader, where: Filter | None) -> list[Candidate]:
    """Put its photo in the place of a RAW file or of a Live Photo's video."""
    mains = main_photos(reader, where, [hit.item_pk for hit in hits])
    photos = dict(
        zip(mains, views.whole_views(reader, "images", list(mains.values())), strict=True)
    )
    return [
        hit._replace(**photos[hit.item_pk]._asdict()) if hit.item_pk in photos else hit
        for hit in hits
    ]


def _unseen(hits: list[Candidate], seen: set[int]) -> Iterator[Candidate]:
    """Yield the first hit of each item, and add that to `seen`."""
    for hit in hits:
        if hit.item_pk not in seen:
            seen.add(hit.item_pk)
            yield hit


class _Copies:
    """Keeps the first hit of each group of duplicates."""

    def __init__(self, reader: Reader, cursor: Cursor) -> None:
        self._reader, self._cursor, self._seen = reader, cursor, set[str]()
        # A group gets a new name when a copy joins it, so the pictures that were shown are marked.
        groups = duplicates.groups_of(reader, list(cursor.shown))
        for view in views.whole_views(reader, "images", list(groups)):
            if cursor.mark("copies", view.sha256) in cursor.marks:
                cursor.marks.add(cursor.mark("copies", groups[view.item_pk]))

    def first_of_each(self, entries: list[Entry]) -> Iterator[Entry]:
        groups = duplicates.groups_of(self._reader, [entry.hit.item_pk for entry in entries])
        for hit, marks in entries:
            if (group := groups[hit.item_pk]) not in self._seen:
                mark = self._cursor.mark("copies", group)
                if self._cursor.may_stand_for(hit.item_pk, mark):
                    self._seen.add(group)
                yield Entry(hit, (*marks, mark))

    def mark_pictures(self, shown: list[Entry]) -> None:
        pictures = views.whole_views(self._reader, "images", [hit.item_pk for hit, _ in shown])
        self._cursor.marks.update(self._cursor.mark("copies", view.sha256) for view in pictures)


class _Groups:
    """Keeps the first hit for each value of a field.

    One huge group would make a search read the whole collection. So after many hits of known
    groups, `remaining` becomes a filter that leaves those groups out.
    """

    def __init__(
        self, reader: Reader, kind: Kind, where: Filter | None, field: str, cursor: Cursor
    ) -> None:
        self._reader, self._kind, self._where, self._field = reader, kind, where, field
        self._cursor, self._seen, self._repeats, self._excluded = cursor, set[Value](), 0, 0
        self.remaining = where

    def first_of_each(self, entries: list[Entry]) -> Iterator[Entry]:
        pks = [entry.hit.item_pk for entry in entries]
        values = read_values(self._reader, self._kind, self._field, pks)
        for hit, marks in entries:
            if (value := values.get(hit.item_pk)) is None:
                yield Entry(hit, marks)
            elif value not in self._seen:
                mark = self._cursor.mark("group", value.type, value.text)
                if self._cursor.may_stand_for(hit.item_pk, mark):
                    self._seen.add(value)
                yield Entry(hit, (*marks, mark))
            else:
                self._count_repeat()

    def _count_repeat(self) -> None:
        self._repeats += 1
        can_exclude_more = self._excluded < len(self._seen) <= _MAX_EXCLUDED_GROUPS
        if self._repeats >= _REPEATS_BEFORE_NARROWING and can_exclude_more:
            self.remaining = without(self._where, self._kind, self._field, self._seen)
            self._repeats, self._excluded = 0, len(self._seen)
