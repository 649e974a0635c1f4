"""Browsing lists the items that pass a filter. It queries the catalogue, and runs no model."""

from collections.abc import Iterator
from contextlib import closing
from itertools import islice

from more_itertools import chunked, unique_everseen

from crosslens.search.arranging import Arrangement, Rounds, arrange, main_photos
from crosslens.search.corpus import Candidate
from crosslens_index.catalogue import Reader, browsing, views
from crosslens_index.catalogue.filters import Filter
from crosslens_index.catalogue.schema import Kind

_LISTED_AT_ONCE = 100


def browse(
    reader: Reader, where: Filter | None, arrangement: Arrangement, relevance: float | None
) -> list[Candidate]:
    """Return a page of items, by `sort` or in the order that they were added."""
    # Unless items are grouped or collapsed, their keys are enough to skip them.
    skipped = 0 if arrangement.group_by or arrangement.collapse_duplicates else arrangement.offset
    rest = arrangement._replace(sort=None, offset=arrangement.offset - skipped)
    # A cursor that is left open would hold SQLite's old version of the data.
    with closing(_list_items(reader, arrangement.kind, where, arrangement.sort, skipped)) as rounds:
        page, _ = arrange(rounds, reader, where, rest)
    return [hit._replace(relevance=relevance) for hit in page]


def _list_items(
    reader: Reader, kind: Kind, where: Filter | None, sort: str | None, skipped: int
) -> Rounds:
    """Yield the items in batches. Start again when asked for another filter."""
    while True:
        with closing(browsing.browse(reader, kind, where, sort)) as every_pk:
            pks: Iterator[int] = every_pk
            if skipped:
                mains = main_photos(reader, where, None) if kind == "images" else {}
                pks = islice(unique_everseen(mains.get(pk, pk) for pk in every_pk), skipped, None)
            for batch in chunked(pks, _LISTED_AT_ONCE):
                hits = [
                    Candidate(*view, 0.0, 0.0) for view in views.whole_views(reader, kind, batch)
                ]
                if (wanted := (yield hits)) is not where:
                    break
            else:
                return
        where = wanted
