"""The one request that all three search routes take, as JSON or as a form."""

import base64
import io
from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, FiniteFloat, field_validator, model_validator

from crosslens.api.schemas import FILTER, File, Id
from crosslens.media.images import Box
from crosslens.search.queries import ImageQuery, Request, Terms, TextQuery, VectorQuery, parse_box
from crosslens.search.schemas import BOX, Facet, SearchOptions, Weight
from crosslens.validation import RequestModel, parse_json
from crosslens_errors import InputError


def _parse_box(box: Any) -> Box:
    return parse_box(",".join(map(str, box)) if isinstance(box, list) else box)


_Corners = Annotated[list[float], Field(min_length=4, max_length=4)]
_Box = Annotated[list[float], BeforeValidator(_parse_box, json_schema_input_type=_Corners | str)]


def _as_box(box: list[float] | None) -> Box | None:
    return None if box is None else _parse_box(box)


class Term(RequestModel):
    """A term has exactly one of `text`, `image_id`, `image` and `vector`."""

    text: str | None = None
    image_id: Id | None = Field(None, description="The id of a stored image.")
    image: str | None = Field(None, description="An image's file, in base64 or as a `data:` URL.")
    vector: list[FiniteFloat] | None = Field(None, min_length=1, max_length=16_384)
    box: _Box | None = Field(None, description=f"Search by this part of the image: {BOX}")
    at: float | None = Field(
        None, ge=0, le=1e7, description="Search by this moment of a stored video, in seconds."
    )
    weight: Weight = Field(1, description="A negative weight avoids the term.")

    @model_validator(mode="after")
    def _check_has_one_kind(self) -> Self:
        if [self.text, self.image_id, self.image, self.vector].count(None) != 3:
            raise ValueError("give exactly one of `text`, `image_id`, `image` and `vector`")
        if self.box and self.image_id is None and self.image is None:
            raise ValueError("a `box` is a part of an image, so it needs `image_id` or `image`")
        if self.at is not None and self.image_id is None:
            raise ValueError("`at` is a moment in a stored video, so it needs `image_id`")
        return self

    def as_query(self) -> TextQuery | ImageQuery | VectorQuery:
        if self.text is not None:
            return TextQuery(self.text)
        if self.vector:
            return VectorQuery(self.vector)
        file = None if self.image is None else decode_image(self.image)
        return ImageQuery(file, self.image_id, _as_box(self.box), self.at)


def decode_image(text: str) -> io.BytesIO:
    encoded = text.partition(";base64,")[2] if text.startswith("data:") else text
    try:
        return io.BytesIO(base64.b64decode("".join(encoded.split()), validate=True))
    except ValueError:
        raise InputError(
            "An `image` is a file's bytes in base64, and this one isn't. The server fetches no URL "
            "and opens no path."
        ) from None


class Search(SearchOptions):
    query: str | None = Field(None, description="Short for a term with this `text`.")
    image_id: Id | None = Field(None, description="Short for a term with this `image_id`.")
    box: _Box | None = Field(None, description=f"Search by this part of the one image: {BOX}")
    terms: list[Term] = Field(
        [],
        max_length=32,
        description="With no terms at all, the request browses by `filter` and `sort`.",
        examples=[[{"text": "a red bus"}]],
    )
    videos: bool = Field(True, description="Also find videos.")
    filter: dict[str, Any] | None = Field(
        None, description=FILTER, examples=[{"metadata.price": {"$lt": 20}}]
    )
    facets: list[Facet] | None = Field(
        None, max_length=20, description="The fields to count. A field's name alone is enough."
    )

    @field_validator("facets", mode="before", json_schema_input_type=list[str | Facet] | None)
    @classmethod
    def _expand_field_names(cls, facets: Any) -> Any:
        if not isinstance(facets, list):
            return facets
        return [{"field": facet} if isinstance(facet, str) else facet for facet in facets]

    def own_image(self) -> ImageQuery | None:
        return ImageQuery(image_id=self.image_id) if self.image_id else None

    def as_request(self) -> Request:
        shorthands = self.own_image(), None if self.query is None else TextQuery(self.query)
        weighted = [(query, 1.0) for query in shorthands if query]
        given = weighted + [(term.as_query(), term.weight) for term in self.terms]
        if self.box:
            images = [(at, q) for at, (q, _) in enumerate(given) if isinstance(q, ImageQuery)]
            if not images or images[0][1].box or (len(images) > 1 and not shorthands[0]):
                raise InputError(
                    "`box` is a part of the one image that is searched by. Give one image, or give "
                    "each term its own `box`."
                )
            at, image = images[0]
            given[at] = replace(image, box=_as_box(self.box)), given[at][1]
        if given and not any(weight for _, weight in given):
            raise InputError("Every term has the weight 0. To browse, give no terms.")
        return Request(Terms(given), self, self.filter, self.facets)


class TextSearch(Search):
    query: str = Field(examples=["a red shirt and a blue hat"])
    videos: bool = Field(False, description="Also find videos.")


class ImageSearch(Search):
    """Give a list or an object as JSON. The entries of a list may also be repeated fields."""

    file: File | None = None
    videos: bool = Field(False, description="Also find videos.")

    @model_validator(mode="before")
    @classmethod
    def _parse_json_fields(cls, form: Any) -> Any:
        if not isinstance(form, dict):
            return form
        parsed = dict(form)
        if isinstance(form.get("filter"), str):
            parsed["filter"] = parse_json(form["filter"], "filter")
        for name in form.keys() & {
            "terms",
            "facets",
            "boost",
            "sort",
            "fields",
            "keyword_fields",
            "box",
        }:
            # A browser sends an empty field for an input that was left blank.
            if values := [value for value in form[name] or () if value != ""]:
                parsed[name] = [entry for value in values for entry in _entries(value, name)]
            else:
                del parsed[name]
        return parsed

    def own_image(self) -> ImageQuery | None:
        has_term = any(term.image or term.image_id for term in self.terms)
        if (self.file and self.image_id) or not (self.file or self.image_id or has_term):
            raise InputError(
                "Give either a `file` or an `image_id`, and not both. More images go into `terms`."
            )
        return ImageQuery(self.file.file) if self.file else super().own_image()


def _entries(value: Any, name: str) -> list[Any]:
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        value = parse_json(value, f"field {name!r}")
    return value if isinstance(value, list) else [value]
