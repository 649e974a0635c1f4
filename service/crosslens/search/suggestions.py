"""Completes a query's last words with the collection's own people, places and tags."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from more_itertools import unique_everseen
from pydantic import BaseModel, Field

from crosslens.inference.turns import give_way
from crosslens.search.keywords import FILLERS
from crosslens_index.catalogue import Reader
from crosslens_index.catalogue.columns import Column, ColumnName, Columns
from crosslens_index.catalogue.keywords.item_texts import PEOPLE
from crosslens_index.catalogue.keywords.keyword_fields import searched_fields
from crosslens_index.catalogue.keywords.words import Word, phrase_of, words_in

_PLACES = "place.city", "place.region", "place.country"
_FIELDS = PEOPLE, *_PLACES, "metadata.tags", "about.keywords"
_MAX_WORDS = 8  # In Chinese and Japanese, each character is a word.
_MAX_LENGTH = 100  # A longer value is no name or tag.
_VALUES_A_TURN = 2000


class Suggestion(BaseModel):
    text: str = Field(description="The value as it is stored.")
    field: str = Field(description=f"One of {', '.join(f'`{name}`' for name in _FIELDS)}.")
    span: list[int] = Field(description="The end of the query that it replaces, in code points.")


class _Found(NamedTuple):
    """The best suggestion sorts first."""

    start: int  # The earlier it starts, the more of the query it completes.
    is_inside: bool  # The typed words don't begin the value.
    minus_count: int
    field_rank: int
    text: str


def suggest(query: str, limit: int, reader: Reader, columns: Columns) -> list[Suggestion]:
    if not (endings := _endings(query)):
        return []
    searched, found = searched_fields(reader, "images"), list[_Found]()
    for rank, field in enumerate(_FIELDS):
        # A search reads places whatever its keywords may match.
        if field in _PLACES or searched.has(field):
            found += _completions(
                columns.current(reader, ColumnName("images", field)), rank, endings
            )
    distinct = unique_everseen(sorted(found), lambda each: phrase_of(each.text))
    return [
        Suggestion(text=each.text, field=_FIELDS[each.field_rank], span=[each.start, len(query)])
        for _, each in zip(range(limit), distinct, strict=False)
    ]


def _spaced(words: Sequence[Word]) -> str:
    return "".join(f" {word.folded}" for word in words)


def _endings(query: str) -> list[tuple[int, str]]:
    """Return where each run of the last words starts, and its folded form, longest first.

    >>> _endings("a Café in "), _endings("a dog")
    ([(0, ' a cafe in '), (2, ' cafe in ')], [(0, ' a dog'), (2, ' dog')])
    """
    words = words_in(query)[-_MAX_WORDS:]
    after = " " if words and words[-1].end < len(query) else ""  # Its last word is finished.
    runs = (words[first:] for first in range(len(words)))
    return [
        (run[0].start, _spaced(run) + after)
        for run in runs
        if not all(word.folded in FILLERS for word in run)
    ]


def _completions(column: Column, rank: int, endings: Sequence[tuple[int, str]]) -> Iterator[_Found]:
    counts, last_word = np.bincount(column.codes), endings[0][1].split()[-1]
    for number, code in enumerate(counts.nonzero()[0].tolist()):
        if number % _VALUES_A_TURN == 0:
            give_way()
        kind, text, _ = column.values[code]
        # Most values can be ruled out without splitting them.
        is_possible = not text.isascii() or last_word in text.lower()
        if kind == "string" and len(text) <= _MAX_LENGTH and is_possible:
            spaced = _spaced(words_in(text))
            for start, ending in endings:
                if (at := spaced.find(ending)) >= 0:
                    yield _Found(start, at > 0, -int(counts[code]), rank, text)
                    break
