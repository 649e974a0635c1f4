"""What a user searches by, as it is asked and once it is encoded."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import IO, Any, NamedTuple

import numpy as np

from crosslens.media.images import Box
from crosslens.search.schemas import Facet, SearchOptions
from crosslens_errors import InputError
from crosslens_index.catalogue.schema import Kind
from crosslens_models.bundle import Bundle
from crosslens_models.encodings import Encoding, ImageEncoding, TextEncoding
from crosslens_models.language.parsed_query import ParsedQuery
from crosslens_models.matchers.things.subjects import Subject
from crosslens_models.relevance import Curve


@dataclass(frozen=True)
class TextQuery:
    text: str


@dataclass(frozen=True)
class ImageQuery:
    """A file or a stored image, whole or in part."""

    file: IO[bytes] | None = None
    image_id: str | None = None
    box: Box | None = None
    at: float | None = None  # It is a moment in a stored video, in seconds.


@dataclass(frozen=True)
class VectorQuery:
    vector: Sequence[float]


Term = TextQuery | ImageQuery | VectorQuery


@dataclass(frozen=True)
class Terms:
    """Queries with their weights. A request with none browses."""

    weighted: Sequence[tuple[Term, float]] = ()


Query = TextQuery | ImageQuery | Terms


@dataclass(frozen=True)
class Request:
    query: Query
    options: SearchOptions
    filter: Any = None  # This is the user's JSON, not yet checked.
    facets: Sequence[Facet] | None = None


class Comparison(Enum):
    CROSS_MODAL = auto()  # An image is compared with a text.
    SAME_MODALITY = auto()  # Two images are compared, or two texts.
    BY_REGION = auto()  # A part of an image is compared with the regions of others.
    BY_VECTOR = auto()  # The query is a vector, or several terms that were joined into one.
    JOINT = auto()  # Several terms each have a probability, and the relevance is their product.


def comparison_of(term: TextQuery | ImageQuery, target: Kind) -> Comparison:
    if isinstance(term, TextQuery):
        return Comparison.CROSS_MODAL if target == "images" else Comparison.SAME_MODALITY
    if target == "texts":
        return Comparison.CROSS_MODAL
    return Comparison.BY_REGION if term.box else Comparison.SAME_MODALITY


class Factor(NamedTuple):
    """A part of a search by several terms, which has a probability of its own."""

    query: "EncodedQuery"
    weight: float
    terms: tuple[int, ...]  # These are the places of its terms in the request.
    text: str = ""  # The spans of its things are in this text.
    is_change: bool = False  # The text says how the hits should differ from an example.


@dataclass(frozen=True)
class EncodedQuery:
    """A query, with the model that encoded it and the way in which it is compared with items."""

    bundle: Bundle
    target: Kind
    comparison: Comparison
    vector: np.ndarray  # The global retriever searches by this.
    encoding: Encoding | None = None  # Only one text or one image has one.
    rerank: bool = False
    interpret: bool = False
    is_match: bool = False  # A match rates each text as a search by that text would.
    # These two turn a cosine with the vector of joined terms into the terms' weighted sum.
    score_scale: float = 1.0
    score_shift: float = 0.0
    has_truncated_term: bool = False
    curve: Curve | None = None  # This makes a relevance of the cosine with that vector.
    factors: Sequence[Factor] = ()  # Only a joint query has them.
    subject: Subject | None = None  # It is set where a text gives the examples another attribute.

    @property
    def parsed(self) -> ParsedQuery | None:
        return self.encoding.parsed if isinstance(self.encoding, TextEncoding) else None

    @property
    def is_image_to_text(self) -> bool:
        return self.comparison is Comparison.CROSS_MODAL and self.target == "texts"

    @property
    def is_deep(self) -> bool:
        """Whether the hits past the first `candidates` must be reranked too.

        To the cosine, "no cars" means cars, and a name is a look. It also misses small things.
        """
        if self.comparison in (Comparison.JOINT, Comparison.BY_REGION):
            return self.rerank
        if (parsed := self.parsed) is None:
            return self.is_image_to_text and self.interpret and self.bundle.finds_things
        return parsed.has_logic or parsed.is_list or _has_names(parsed)

    @property
    def is_truncated(self) -> bool:
        of_factors = any(factor.query.is_truncated for factor in self.factors)
        return self.has_truncated_term or is_truncated(self.encoding) or of_factors

    @property
    def part(self) -> ImageEncoding | None:
        """This is the first wanted part of an image that is compared with the items' regions."""
        if self.comparison is Comparison.BY_REGION and isinstance(self.encoding, ImageEncoding):
            return self.encoding
        parts = (factor.query.part for factor in self.factors if factor.weight > 0)
        return next(filter(None, parts), None)

    @property
    def example_vectors(self) -> Sequence[np.ndarray]:
        """The global retriever also searches by these, since a text may lead `vector` astray."""
        return [f.query.vector for f in self.factors if f.weight > 0 and not f.text]

    @property
    def thing_vectors(self) -> Sequence[np.ndarray]:
        """The region retriever searches images by these."""
        if self.target == "images" and isinstance(self.encoding, TextEncoding):
            vectors = self.encoding.region_vectors
            return [] if vectors is None else list(vectors)
        wanted = (factor.query for factor in self.factors if factor.weight > 0)
        return [vector for query in wanted for vector in query.thing_vectors]


def is_truncated(encoding: Encoding | None) -> bool:
    return isinstance(encoding, TextEncoding) and encoding.truncated


def encoded_query(
    bundle: Bundle, encoding: Encoding, comparison: Comparison, options: SearchOptions
) -> EncodedQuery:
    """Return the query for one text or one image, with the options that can apply to it."""
    can_rerank = comparison is not Comparison.SAME_MODALITY or (
        options.target == "texts" and bundle.finds_things
    )
    rerank = options.rerank and can_rerank
    interpret = options.interpret and rerank
    if isinstance(encoding, TextEncoding) and not interpret:
        encoding = bundle.literal(encoding)
    vector = retrieval_vector(encoding)
    return EncodedQuery(bundle, options.target, comparison, vector, encoding, rerank, interpret)


def retrieval_vector(encoding: Encoding) -> np.ndarray:
    """Return the global vector, without whatever a text denies, and without its names."""
    if not (isinstance(encoding, TextEncoding) and (parsed := encoding.parsed)):
        return encoding.vector
    assert encoding.description is not None
    if (parsed.denies or _has_names(parsed)) and encoding.description.any():
        return encoding.description
    # With nothing but unwanted things, the best guess is what lies farthest from their names.
    return (
        encoding.vector
        if any(thing.wanted for thing in parsed.things) or not parsed.denies
        else -encoding.vector
    )


def _has_names(parsed: ParsedQuery) -> bool:
    return not all(thing.is_visible for thing in parsed.things)


def parse_box(text: Any) -> Box:
    """
    >>> parse_box("[0, 0.25, 0.5, 1]") == parse_box("0,.25,.5,1") == (0, 0.25, 0.5, 1)
    True
    """
    try:
        x1, y1, x2, y2 = map(float, str(text).strip("[] ").split(","))
    except ValueError:
        x1 = y1 = x2 = y2 = math.nan
    if not (0 <= x1 < x2 <= 1 and 0 <= y1 < y2 <= 1):
        raise InputError("A box is [x1, y1, x2, y2], from 0 to 1, with x1 < x2 and y1 < y2.")
    return x1, y1, x2, y2
