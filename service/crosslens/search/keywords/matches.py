"""Where in an item a query's keywords are."""

from collections.abc import Iterator, Sequence
from itertools import islice

from crosslens.search.corpora.protocol import Lookup
from crosslens.search.schemas import KeywordMatch
from crosslens_index.catalogue.keywords.item_texts import Wording, wordings
from crosslens_index.catalogue.keywords.words import Phrase, spans_of, words_in
from crosslens_index.catalogue.records import ImageItem, Item

_MOST_MATCHES, _CONTEXT = 10, 60


def _wordings(item: Item, lookup: Lookup) -> Iterator[tuple[Wording, str | None]]:
    """Each with the id of its caption, if it is of one."""
    if not isinstance(item, ImageItem):
        yield from ((own, None) for own in wordings(item))
        return
    yield from ((own, None) for own in wordings(item, lookup.picture_text(item)))
    for caption in lookup.captions(item):
        for own in wordings(caption):
            field = "captions" if own.field == "text" else f"captions.{own.field}"
            yield own._replace(field=field), caption.id


def matches_in(item: Item, phrases: Sequence[Phrase], lookup: Lookup) -> list[KeywordMatch]:
    def every() -> Iterator[KeywordMatch]:
        for wording, text_id in _wordings(item, lookup):
            words, text = words_in(wording.text), wording.text
            spans = sorted(span for own in phrases for span in islice(spans_of(own, words), 1))
            for start, end in spans:
                yield KeywordMatch(
                    field=wording.field,
                    text=text[start:end][: 4 * _CONTEXT],
                    span=[start, end],
                    context=text[max(0, start - _CONTEXT) : end + _CONTEXT][: 6 * _CONTEXT],
                    box=wording.box,
                    text_id=text_id,
                )

    return list(islice(every(), _MOST_MATCHES))
