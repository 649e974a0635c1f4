"""The options of a search and the fields of its answer, as the API shows them."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, FiniteFloat, field_validator, model_validator

from crosslens.validation import RequestModel

BOX = "`[x1, y1, x2, y2]`, from 0 to 1 on the upright image."
_TERMS = "Terms count from 0: the request's own image, its `query`, and then its `terms`."
COMPANIONS = "The ids of its RAW, and of its Live Photo's video."
INTERPRETATION = "The text's things, relations, date and place. Empty if it was searched whole."
_IF_NAMED: Any = Field(
    None, description="Only if `fields` names it.", exclude_if=lambda value: value is None
)
_FACET_LIMIT = 20


Weight = Annotated[float, Field(ge=-1000, le=1000)]


class Boost(RequestModel):
    """A boost has exactly one of `filter` and `field`."""

    filter: dict[str, Any] | None = Field(None, description="Favour the items that pass it.")
    field: str | None = Field(
        None, description="Favour the items with a higher number or a later date in this field."
    )
    weight: Weight = Field(
        1, description="1 counts like twice the relevance, 2 like four times, and -1 like half."
    )

    @model_validator(mode="after")
    def _check_has_one_kind(self) -> Self:
        if (self.filter is None) == (self.field is None):
            raise ValueError("give exactly one of `filter` and `field`")
        if self.filter == {}:
            raise ValueError("an empty filter favours no item over another. Give it a condition")
        return self


class SearchOptions(RequestModel):
    target: Literal["images", "texts"] = "images"
    k: int = Field(10, ge=1, description="How many hits.")
    offset: int = Field(0, ge=0, le=10**15, description="How many hits to skip.")
    cursor: str | None = Field(
        None,
        description="The `next_cursor` of the page before. The page then skips and repeats "
        "nothing, whatever was written meanwhile.",
    )
    candidates: int = Field(
        100, ge=1, description="How many are retrieved and reranked first, whatever the page."
    )
    rerank: bool = Field(
        True, description="If false, the order is that of the plain global cosine."
    )
    interpret: bool = Field(
        True,
        description="Read a text's things, negations, relations, dates and places.",
    )
    keywords: bool = Field(
        True, description="Count names, captions, metadata and text in pictures as evidence."
    )
    keyword_fields: list[str] | None = Field(
        None,
        description="Match keywords only in these fields. It can only narrow the collection's.",
        examples=[["metadata.title", "captions"]],
    )
    videos: bool = Field(False, description="Also find videos.")
    collapse_duplicates: bool = Field(
        False, description="Keep only the first hit of each picture and its copies."
    )
    exclude_examples: bool = Field(
        False, description="Leave out the images that are searched by, and their captions."
    )
    explain: bool = Field(
        False, description="Add each thing's box and chance, and each word's best regions."
    )
    min_relevance: float | None = Field(
        None, ge=0, le=1, description="Leave out less relevant hits."
    )
    sort: list[str] | None = Field(
        None,
        max_length=8,
        description="Order the relevant hits by `date` or by other fields. A `-` before a field "
        "reverses it.",
        examples=["-date"],
    )
    boost: list[Boost] | None = Field(
        None, max_length=20, description="Changes the order of the hits, and not their relevance."
    )
    group_by: str | None = Field(
        None,
        description="Keep only the first hit for each value of a field.",
        examples=["metadata.product"],
    )
    fields: list[str] | None = Field(
        None,
        max_length=100,
        description="What hits carry, besides their id, scores and thumbnail.",
        examples=[["metadata.title", "date"]],
    )
    allow_unused_fields: bool = Field(
        False,
        description="Give a note, and no error, if no item has a value to sort, group, boost or "
        "count by.",
    )

    @field_validator("sort", mode="before", json_schema_input_type=str | list[str] | None)
    @classmethod
    def _as_list(cls, sort: Any) -> Any:
        return ([sort] if sort else None) if isinstance(sort, str) else sort

    @field_validator("sort")
    @classmethod
    def _without_relevance(cls, sort: list[str] | None) -> list[str] | None:
        """Ties are in order of relevance anyway."""
        names = [name.removeprefix("-") for name in sort or ()]
        if len(set(names)) < len(names):
            raise ValueError("give each field once")
        if sort and sort[-1] == "relevance":
            sort, names = sort[:-1], names[:-1]
        if "relevance" in names:
            raise ValueError("`relevance` can only come last, and takes no `-`. Try `boost`")
        return sort or None


class Facet(RequestModel):
    field: str = Field(examples=["metadata.colour"])
    by: Literal["value", "year", "month"] | None = Field(
        None, description="Left out, a field of dates is counted by year, and any other by value."
    )
    ranges: list[FiniteFloat] | None = Field(
        None,
        min_length=1,
        max_length=1000,
        description="Count numbers by the ranges that these bounds part.",
        examples=[[10, 50]],
    )
    limit: int = Field(
        _FACET_LIMIT, ge=1, le=1000, description="How many of the most frequent values."
    )
    name: str | None = Field(None, description="Its key in the answer, if not the field's name.")

    @model_validator(mode="after")
    def _check_ranges(self) -> Self:
        if self.ranges and self.by:
            raise ValueError("give `ranges` or `by`, and not both")
        if (self.ranges or self.by in ("year", "month")) and self.limit != _FACET_LIMIT:
            raise ValueError("`limit` is only for values, as every range, year or month is listed")
        if any(low >= high for low, high in pairwise(self.ranges or ())):
            raise ValueError("each bound of `ranges` must be over the one before it")
        return self


class Bucket(BaseModel):
    value: Any = Field(description="A value, a year, a month, or a range such as `10..50`.")
    count: int
    min: float | None = Field(None, description="Of a range, which includes it.")
    max: float | None = Field(None, description="Of a range, which ends just under it.")


class Region(BaseModel):
    box: list[float] | None = Field(description=f"{BOX} Null for features that came without boxes.")
    score: float | None = Field(description="The detector's confidence. 0 for a fixed box.")
    label: str | None = None
    attribute: str | None = None


class AttendedRegion(Region):
    index: int = Field(description="Its place in the image's regions.")
    weight: float = Field(description="Its share of the word's attention.")


class Word(BaseModel):
    text: str
    span: list[int] = Field(description="Its start and end in the text, in code points.")
    term: int | None = Field(None, description=f"Which of several terms it is in. {_TERMS}")


class Alignment(Word):
    regions: list[AttendedRegion] = Field(description="Best first.")
    importance: float | None = Field(
        None, description="Its share of the score, if the model weighs words."
    )


class AttendedWord(Word):
    weight: float


class RegionAlignment(Region):
    index: int
    words: list[AttendedWord] = Field(description="Best first.")


class Part(Word):
    # This is no enumeration, because a generated client would fail on a new value.
    role: str = Field(
        description="`wanted` or `unwanted` for a thing, and `left`, `right`, `above` or `below` "
        "for a relation, `date`, `place`, `unwanted_date` and `unwanted_place`. Later releases may "
        "add roles."
    )
    phrase: str | None = Field(None, description="Of a thing or a place: what is looked for.")
    group: int | None = Field(
        None,
        description="Wanted things of one group are alternatives. So are dates and places, whose "
        "groups are numbered apart from those of things.",
    )
    visible: bool | None = Field(
        None, description="Of a thing. False for a name, which only a label can show."
    )
    has_label: bool | None = Field(
        None,
        description="Of a name: whether any item is labelled with it, if labels were searched.",
    )
    unchecked: list[str] | None = Field(
        None, description="Of a thing: the modifiers that the model can't judge, such as a count."
    )
    note: str | None = Field(None, description="Says any of those in a sentence for users.")
    subject: int | None = Field(None, description="Of a relation: a thing's place in this list.")
    other: int | None = Field(
        None,
        description="The thing that the subject lies left of, say. Null is the picture's middle.",
    )
    first_day: str | None = Field(None, description="Of a date.", examples=["2012-04-01"])
    last_day: str | None = Field(None, description="Of a date. It is included.")
    month: int | None = Field(None, description="Of a date that names a month of any year.")
    every_year: list[str] | None = Field(
        None,
        description="Of a date that names days of any year: the first and the last.",
        examples=[["12-24", "12-26"]],
    )
    required: bool | None = Field(
        None, description="Of a date or a place. If false, it is evidence, and removes nothing."
    )
    clause: list[int] | None = Field(
        None, description="Of a date or a place: the span of its whole list, with any negation."
    )


class KeywordMatch(BaseModel):
    field: str = Field(
        description="Such as `id`, `name`, `text`, `captions`, `picture` or `metadata.title`."
    )
    text: str
    span: list[int] = Field(description="Its start and end in the field's value, in code points.")
    context: str = Field(description="The text, with up to 60 code points on each side.")
    box: list[float] | None = Field(None, description=f"Of its line or its face: {BOX}")
    text_id: str | None = Field(None, description="Of the caption that it is in.")


class FoundThing(Part):
    box: list[float] = Field(description=f"Where it most likely is, if it is there: {BOX}")
    chance: float = Field(description="That it is seen or labelled, from 0 to 1.")
    seen: float = Field(description="The same, by the picture alone.")
    labelled: float = Field(
        0, description="The same, by the labels alone. It is 0 if they name only a part of it."
    )


class TermChance(BaseModel):
    terms: list[int] = Field(description=f"Whole images and vectors share an entry. {_TERMS}")
    chance: float = Field(description="That the hit fits them, even if they are avoided.")


class Explained(BaseModel):
    chances: list[TermChance] | None = Field(
        None, description="In a search by several terms: what the relevance is made of."
    )
    things: list[FoundThing] | None = Field(None, description="The unwanted ones too.")
    alignments: list[Alignment] | None = None
    region_alignments: list[RegionAlignment] | None = Field(
        None, description="Each region's best words, from SCAN or MMCA."
    )


class Hit(Explained):
    id: str
    score: float = Field(
        description="The reranker's score, or else the cosine, moved as far as things and labels "
        "move the relevance. Without `sort` and `boost`, it never rises down the list."
    )
    prefilter_score: float = Field(description="The cosine of the global vectors.")
    reranker_score: float | None = Field(None, description="As a match gives it, if reranked.")
    reranked: bool
    relevance: float | None = Field(description="From 0 to 1. Null where it isn't calibrated.")
    metadata: dict[str, Any]
    thumbnail: str | None = Field(
        None,
        description="The address, from the server's root, of a small JPEG of the image, of a "
        "video's moment, or of a caption's image. It needs no key.",
    )
    name: str | None = Field(
        None, description="Of an image: its file name, or its path in its folder."
    )
    box: list[float] | None = Field(None, description=f"In a search by box, the best region: {BOX}")
    text: str | None = None
    image_id: str | None = None
    date: str | None = Field(None, description="Of the image, or of a caption's.")
    source: str | None = Field(None, description="The name of that image's indexed folder.")
    path: str | None = Field(None, description="Within that folder.")
    width: int | None = Field(None, description="Of that image, upright.")
    height: int | None = None
    at: float | None = Field(None, description="Of a video: its best moment, in seconds.")
    duration: float | None = Field(None, description="Of a video, in seconds.")
    tile: list[float] | None = Field(
        None, description=f"Of a very long picture: the part that matched best. {BOX}"
    )
    companions: list[str] = Field([], description=COMPANIONS)
    matches: list[KeywordMatch] = Field([], description="Where its labels have the query's words.")
    captions: list[str] | None = _IF_NAMED
    file: dict[str, Any] | None = _IF_NAMED
    exif: dict[str, Any] | None = _IF_NAMED
    place: dict[str, Any] | None = _IF_NAMED
    about: dict[str, Any] | None = _IF_NAMED


class SearchResults(BaseModel):
    results: list[Hit]
    next_cursor: str | None = Field(
        None, description="Give this as `cursor` for the next page. It is null on the last page."
    )
    notes: list[str] = Field(
        [], description="What may surprise, such as a filter on a field that no item has."
    )
    interpretation: list[Part] = Field([], description=INTERPRETATION)
    truncated: bool = Field(description="The query was cut to the model's length.")
    min_relevance: float | None = Field(
        None, description="The cut-off that was applied. `sort` has one of its own."
    )
    total: int | None = Field(
        None, description="With `facets`: the items, or groups, that pass the filter and cut-off."
    )
    counted_all: bool | None = Field(
        None, description="False if more passed the cut-off than a search may count."
    )
    facets: dict[str, list[Bucket]] | None = None
    timings_ms: dict[str, float]


class Match(Explained):
    text: str
    score: float = Field(description="The reranker's score.")
    prefilter_score: float
    relevance: float | None
    truncated: bool
    interpretation: list[Part] = Field([], description=INTERPRETATION)


class MatchResults(BaseModel):
    results: list[Match] = Field(description="In the order asked.")
