"""What flows between the steps of a search: the plan, and the candidates."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from crosslens.search.facets.schemas import Facet
from crosslens.search.keywords.asking import Keywords
from crosslens.search.narrowing.circumstances import Circumstances
from crosslens_index.catalogue.filters import Filter
from crosslens_index.catalogue.keywords.words import Phrase
from crosslens_index.catalogue.schema import Kind
from crosslens_models.encodings import Encoding, TextEncoding
from crosslens_models.relevance import Curve


class Comparison(Enum):
    ACROSS = auto()  # An image with a text, by cross attention.
    BY_REGION = auto()  # A part of an image with the regions of others.
    ALIKE = auto()  # Two images or two texts.
    BY_VECTOR = auto()  # A given vector, or several terms joined into one.
    NONE = auto()  # Browsing.


class Depth(Enum):
    """What the reranker does for the hits past the first `candidates`."""

    NOTHING = auto()
    RELEVANCE = auto()  # The cosine orders photos of a thing well enough, but can't cut them off.
    ORDER = auto()  # To the cosine, "no cars" means cars.


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Everything that the later steps need to know of a request, checked and encoded."""

    query: Encoding | None  # If it is one text or one image.
    text: str | None  # As it was typed, if the query is a text.
    target: Kind
    filter: Filter | None
    comparison: Comparison
    candidates: int
    rerank: bool
    interpret: bool
    circumstances: Circumstances
    videos: bool
    collapse_duplicates: bool
    keywords: Keywords | None
    vector: np.ndarray  # For the global retriever.
    stretch: float  # With `shift`, it turns the cosine into the score of joined terms.
    shift: float
    region_vectors: Sequence[np.ndarray]  # For the region retriever.
    deep: Depth
    scored_at_most: int
    plain_curve: Curve | None  # From the cosine to a relevance, for hits that aren't scored again.
    min_relevance: float | None
    group_by: str | None
    sort: str | None
    sort_depth: int  # How many hits are sorted.
    passed_over: int  # Of the offset, what browsing skips with no item read.
    offset: int  # The rest.
    k: int
    explain: bool
    facets: Sequence[Facet] | None

    @property
    def truncated(self) -> bool:
        return isinstance(self.query, TextEncoding) and self.query.truncated


class Candidate(NamedTuple):
    """One view of an item."""

    sha256: str  # Of the view.
    item_pk: int
    id: str
    score: float
    prefilter_score: float
    reranked: bool = False
    relevance: float | None = None  # The reranker's, if it has seen this one.
    phrases: Sequence[Phrase] = ()  # The keywords that put it first.


def best_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda own: (-own.score, own.id))
