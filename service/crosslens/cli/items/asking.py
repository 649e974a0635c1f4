"""The options of a search, which `search` and `export` share, and the request that they make."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import click

from crosslens.cli.items.connection import Connection, filter_option, target_option
from crosslens.cli.shared import FILE, option, options
from crosslens.search.schemas import SearchOptions
from crosslens.validation import parse_json

search_options = options(
    option("--image", type=FILE, help="Search by this image."),
    option("--image-id", help="Search by this stored image."),
    option("--box", help="Search by this part of the image: x1,y1,x2,y2 from 0 to 1."),
    option("--avoid", multiple=True, help="A text that hits should be unlike."),
    target_option,
    option("--k", "-k", type=click.IntRange(1), default=10, help="How many hits."),
    option("--offset", type=click.IntRange(0), default=0, help="How many hits to skip."),
    option("--candidates", type=click.IntRange(1), default=100, help="The reranked depth."),
    option(
        "--rerank/--no-rerank", default=True, help="Without it, the plain global cosine decides."
    ),
    option(
        "--interpret/--no-interpret",
        default=True,
        help="Read things, negation, relations, dates and places.",
    ),
    option(
        "--keywords/--no-keywords", default=True, help="Match names, captions and metadata too."
    ),
    option("--exclude-examples", is_flag=True, help="Leave out the image that is searched by."),
    option("--videos", is_flag=True, help="Also find videos."),
    option(
        "--collapse-duplicates", is_flag=True, help="Keep one hit for a picture and its copies."
    ),
    filter_option,
    option("--min-relevance", type=click.FloatRange(0, 1), help="Leave out less relevant hits."),
    option("--sort", help="date, -date or a field."),
    option("--group-by", help="Keep one hit for each value of this field."),
)


@dataclass(frozen=True)
class Asking:
    options: dict[str, Any]
    where: str
    image: Path | None
    image_id: str | None
    box: str | None
    avoid: tuple[str, ...]

    @classmethod
    def taken_from(cls, given: dict[str, Any]) -> Self:
        chosen = {name: given.pop(name, None) for name in SearchOptions.model_fields}
        own = cls(
            {name: value for name, value in chosen.items() if value is not None},
            *map(given.pop, ("where", "image", "image_id", "box", "avoid")),
        )
        if own.image and own.image_id:
            raise click.UsageError("Give --image or --image-id, and not both.")
        return own

    @property
    def has_terms(self) -> bool:
        return bool(self.image or self.image_id or self.avoid)

    def ask(self, server: Connection, text: str | None, facets: tuple[str, ...] = ()) -> Any:
        where, has_more = parse_json(self.where, "filter"), text is not None or self.avoid or facets
        files = {"file": ("image", self.image.read_bytes())} if self.image else None
        if self.box and (has_more or not self.has_terms):
            raise click.UsageError("--box goes with --image or --image-id, and nothing else.")
        if self.box or (files and not has_more):
            parts = {"box": self.box, "image_id": self.image_id, "filter": self.where}
            form = self.options | {name: own for name, own in parts.items() if own}
            return server.call("POST", "/v1/search/image", data=form, files=files)
        terms: list[dict[str, Any]] = [] if text is None else [{"text": text}]
        if files:
            found = server.call("POST", "/v1/embed", files=files)
            terms.append({"vector": found["results"][0]["vector"]})
        terms += [{"image_id": self.image_id}] * bool(self.image_id)
        terms += [{"text": own, "weight": -1} for own in self.avoid]
        body = {**self.options, "terms": terms, "filter": where, "facets": facets or None}
        return server.call("POST", "/v1/search", body)
