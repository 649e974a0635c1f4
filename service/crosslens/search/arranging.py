"""Makes a page from rounds of hits: it keeps one hit for each item and group, and sorts them."""

from collections.abc import Generator, Iterator, Mapping
from typing import Any, NamedTuple

from crosslens.search.corpus import Candidate
from crosslens_index.catalogue import Reader, companions, duplicates, views
from crosslens_index.catalogue.filters import Filter, passing_items
from crosslens_index.catalogue.schema import Kind
from crosslens_index.catalogue.values import Value, read_values, without

# Each round after the first is asked for by sending the filter that its hits must pass.
Rounds = Generator[list[Candidate], Filter | None, None]

_REPEATS_BEFORE_NARROWING, _MAX_EXCLUDED_GROUPS = 200, 10_000


class Arrangement(NamedTuple):
    kind: Kind
    offset: int
    k: int
    collapse_duplicates: bool
    group_by: str | None
    sort: str | None
    sort_depth: int  # So many of the best hits are sorted.
    max_counted: int | None  # Under a cut-off, facets count up to so many of the best hits.


def arrange(
    rounds: Rounds, reader: Reader, where: Filter | None, arrangement: Arrangement
) -> tuple[list[Candidate], list[int] | None]:
    """Return the page and, with `max_counted`, the ungrouped items to count and one more."""
    kind, offset, k, collapse_duplicates, group_by, sort, sort_depth, max_counted = arrangement
    listed = 0 if max_counted is None else max_counted + 1
    needed = sort_depth if sort else offset + k
    kept, item_pks, seen = list[Candidate](), list[int](), set[int | str]()
    groups = _Groups(reader, kind, where, group_by) if group_by else None
    hits = next(rounds, None)
    while hits is not None:
        copies: Mapping[int, str] = {}
        if kind == "images":
            hits = _as_main_photos(hits, reader, where)
            if collapse_duplicates:
                copies = duplicates.groups_of(reader, [hit.item_pk for hit in hits])
        hits = list(_unseen(hits, copies, seen))
        item_pks += [hit.item_pk for hit in hits[: listed - len(item_pks)]]
        kept += groups.first_of_each(hits) if groups else hits
        is_listed = len(item_pks) >= listed
        if is_listed and len(kept) >= needed:
            break
        try:
            hits = rounds.send(groups.remaining if groups and is_listed else where)
        except StopIteration:
            break
    if sort:
        kept = _sorted(kept[:sort_depth], reader, kind, sort)
    return kept[offset : offset + k], item_pks if listed else None


def main_photos(reader: Reader, where: Filter | None, pks: list[int] | None) -> dict[int, int]:
    """Map the companions among these images, or all, to their photos if those pass the filter."""
    mains = companions.mains_of(reader, pks)
    if where is None:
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


def _unseen(
    hits: list[Candidate], copies: Mapping[int, str], seen: set[int | str]
) -> Iterator[Candidate]:
    """Yield the first hit of each item, or of each group of `copies`, and add that to `seen`."""
    for hit in hits:
        if (key := copies.get(hit.item_pk, hit.item_pk)) not in seen:
            seen.add(key)
            yield hit


class _Groups:
    """Keeps the first hit for each value of a field.

    One huge group would make a search read the whole collection. So after many hits of known
    groups, `remaining` becomes a filter that leaves those groups out.
    """

    def __init__(self, reader: Reader, kind: Kind, where: Filter | None, field: str) -> None:
        self._reader, self._kind, self._where, self._field = reader, kind, where, field
        self._seen, self._repeats, self._excluded = set[Value](), 0, 0
        self.remaining = where

    def first_of_each(self, hits: list[Candidate]) -> Iterator[Candidate]:
        values = read_values(self._reader, self._kind, self._field, [hit.item_pk for hit in hits])
        for hit in hits:
            if (value := values.get(hit.item_pk)) not in self._seen:
                self._seen.update([value] if value else [])
                yield hit
                continue
            self._repeats += 1
            can_exclude_more = self._excluded < len(self._seen) <= _MAX_EXCLUDED_GROUPS
            if self._repeats >= _REPEATS_BEFORE_NARROWING and can_exclude_more:
                self.remaining = without(self._where, self._kind, self._field, self._seen)
                self._repeats, self._excluded = 0, len(self._seen)


def _sorted(hits: list[Candidate], reader: Reader, kind: Kind, sort: str) -> list[Candidate]:
    """Put numbers first, then strings, and then hits with neither. Ties keep their rank."""
    values = read_values(reader, kind, sort.removeprefix("-"), [hit.item_pk for hit in hits])
    keys: dict[int, Any] = {pk: value.order() for pk, value in values.items()}
    ordered = []
    for key_type in (int | float, str):
        of_type = [hit for hit in hits if isinstance(keys.get(hit.item_pk), key_type)]
        ordered += sorted(of_type, key=lambda hit: keys[hit.item_pk], reverse=sort.startswith("-"))
    return ordered + [hit for hit in hits if keys.get(hit.item_pk) is None]
