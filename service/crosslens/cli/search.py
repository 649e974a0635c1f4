"""`crosslens search` and `crosslens match`. `export` takes the same search options."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import click

from crosslens.cli.connection import ApiError, Connection, connect, connection_options
from crosslens.cli.output import one_line, print_json, print_table, print_tsv
from crosslens.cli.shared import (
    FILE,
    encoding_option,
    filter_option,
    json_option,
    option,
    options,
    target_option,
    tsv_option,
)
from crosslens.cli.unused_options import refuse_options
from crosslens.search.schemas import Hit, SearchOptions, SearchResults
from crosslens.validation import parse_json
from crosslens_index.catalogue.fields import value_at
from crosslens_models.text_files import read_lines


def _boosts(_context: click.Context, _parameter: click.Parameter, values: list[str]) -> list[Any]:
    boosts = []
    for value in values:
        if value.lstrip().startswith(("{", "[")):
            parsed = parse_json(value, "boost")
            boosts += parsed if isinstance(parsed, list) else [parsed]
        else:
            field, has_weight, weight = value.partition("=")
            boosts.append({"field": field, "weight": click.FLOAT(weight) if has_weight else 1})
    return boosts


class _Whole(click.types.StringParamType):
    def split_envvar_value(self, rv: str) -> Sequence[str]:
        """A field's name may have a space in it."""
        return [rv]


search_options = options(
    option("--image", type=FILE, help="Search by this image."),
    option("--image-id", help="Search by this stored image."),
    option("--box", help="Search by this part of the image: x1,y1,x2,y2 from 0 to 1."),
    option("--avoid", multiple=True, help="Prefer hits that are unlike this text."),
    target_option,
    option("--k", "-k", type=click.IntRange(1), default=10, help="Return this many hits."),
    option("--offset", type=click.IntRange(0), default=0, help="Skip this many hits."),
    option("--candidates", type=click.IntRange(1), default=100, help="Rerank this many items."),
    option("--rerank/--no-rerank", default=True, help="Rerank, or order by the global vectors."),
    option(
        "--interpret/--no-interpret",
        default=True,
        help="Read things, negation, relations, dates and places from the text.",
    ),
    option(
        "--keywords/--no-keywords", default=True, help="Match names, captions and metadata too."
    ),
    option(
        "--keyword-field",
        "keyword_fields",
        type=_Whole(),
        multiple=True,
        help="Match keywords only in this field.",
    ),
    option("--exclude-examples", is_flag=True, help="Leave out the image that is searched by."),
    option("--videos", is_flag=True, help="Also find videos."),
    option("--collapse-duplicates", is_flag=True, help="Keep one hit of each group of duplicates."),
    filter_option,
    option("--min-relevance", type=click.FloatRange(0, 1), help="Leave out less relevant hits."),
    option(
        "--sort",
        type=_Whole(),
        multiple=True,
        help="Order the hits by date, by -date or by a field. A second one orders the ties.",
    ),
    option(
        "--boost",
        type=_Whole(),
        multiple=True,
        callback=_boosts,
        metavar="FIELD[=WEIGHT]",
        help='Favour high values of a field. It also takes {"filter": {...}, "weight": 2}.',
    ),
    option("--group-by", help="Keep one hit for each value of this field."),
    option(
        "--allow-unused-fields",
        is_flag=True,
        help="Go on if no item has a field to sort, group, boost or count by.",
    ),
)


@dataclass(frozen=True)
class SearchRequest:
    """The values of `search_options`. `options` has those that the API takes as they are."""

    options: dict[str, Any]
    where: str
    image: Path | None
    image_id: str | None
    box: str | None
    avoid: tuple[str, ...]

    @classmethod
    def pop_from(cls, flags: dict[str, Any]) -> Self:
        if flags["image"] and flags["image_id"]:
            raise click.UsageError("Give --image or --image-id, and not both.")
        values = {name: flags.pop(name, None) for name in SearchOptions.model_fields}
        return cls(
            {name: value for name, value in values.items() if value not in (None, (), [])},
            *map(flags.pop, ("where", "image", "image_id", "box", "avoid")),
        )

    @property
    def has_terms(self) -> bool:
        return bool(self.image or self.image_id or self.avoid)

    def send(self, server: Connection, text: str | None, facets: tuple[str, ...] = ()) -> Any:
        terms: list[dict[str, Any]] = [] if text is None else [{"text": text}]
        terms += [{"text": unwanted, "weight": -1} for unwanted in self.avoid]
        where = parse_json(self.where, "filter")
        body = self.options | {"terms": terms, "filter": where, "facets": facets or None}
        body |= {"image_id": self.image_id, "box": self.box}
        body = {name: value for name, value in body.items() if value is not None}
        if self.image is None:
            return server.call("POST", "/v1/search", body)
        form = {name: _as_field(value) for name, value in body.items()}
        files = {"file": ("image", self.image.read_bytes())}
        return server.call("POST", "/v1/search/image", data=form, files=files)


def _as_field(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(one_line(note), err=True)


def _notes(hit: Hit) -> Iterator[str]:
    """Yield the lines under a hit, which say where it matched."""
    if hit.at is not None:
        yield f"at {int(hit.at // 60)}:{int(hit.at % 60):02}"
    yield from dict.fromkeys(f"{keyword.field}: {keyword.context}" for keyword in hit.matches)
    for thing in hit.things or []:
        yield f"{thing.phrase} ({thing.role}): {thing.box}, {thing.chance:.0%}"
    for word in [] if hit.things else hit.alignments or []:
        best = word.regions[0]
        yield f"{word.text}: {best.label or 'region'} {best.box or best.index}, {best.weight:.0%}"


def _header(request: SearchRequest) -> list[str]:
    columns = request.options.get("fields") or [request.options["target"].removesuffix("s")]
    return ["score", "relevance", "id", *columns]


def _cells(score: float, relevance: float | None, *more: object) -> list[object]:
    return [f"{score:.4f}", "" if relevance is None else f"{relevance:.2f}", *more]


def _rows(
    answer: SearchResults, request: SearchRequest, with_notes: bool = False
) -> Iterator[Sequence[object]]:
    for hit in answer.results:
        values = (value_at(hit.model_dump(), name) for name in request.options.get("fields", ()))
        cells = ["" if value is None else _as_field(value) for value in values]
        yield _cells(hit.score, hit.relevance, hit.id, *(cells or [hit.name or hit.text or ""]))
        if with_notes:
            yield from (["", "", "", f"  {note}"] for note in _notes(hit))


def _print_answer(answer: SearchResults, request: SearchRequest) -> None:
    rows = list(_rows(answer, request, with_notes=True))
    print_table([_header(request), *rows] if rows else [["Nothing matches."]])
    if answer.total is not None:
        click.echo(f"\n{answer.total:,} in all" + ("" if answer.counted_all else ", at least"))
    for name, buckets in (answer.facets or {}).items():
        click.echo(one_line(name))
        print_table([["", bucket.count, bucket.value] for bucket in buckets])
    for part in answer.interpretation:
        if part.role in ("date", "place"):
            click.echo(one_line(f"{part.text!r} was read as a {part.role}."), err=True)
        if part.note:
            click.echo(one_line(part.note), err=True)
    if answer.min_relevance and "min_relevance" not in request.options:
        click.echo(f"Only hits of relevance {answer.min_relevance} or more are sorted.", err=True)
    if answer.truncated:
        click.echo("The text was cut to the model's length.", err=True)


def _search_each_line(
    server: Connection, request: SearchRequest, encoding: str, as_json: bool
) -> int:
    """Search by each line of standard input. Return the exit status: 1 if any line failed."""
    status, said = 0, set[str]()
    if not as_json:
        print_tsv([["query", *_header(request)]])
    lines = read_lines(click.open_file("-", "rb"), "The input", encoding)
    for number, line in enumerate(lines, 1):
        if not (text := line.strip()):
            continue
        try:
            answer = request.send(server, text)
        except ApiError as error:
            click.echo(f"Line {number}: {error.message}", err=True)
            status = 1
            continue
        print_notes(note for note in answer["notes"] if note not in said)
        said.update(answer["notes"])
        if as_json:
            click.echo(json.dumps({"query": text, **answer}))
        else:
            print_tsv([text, *row] for row in _rows(SearchResults(**answer), request))
    return status


@click.command()
@click.argument("text", required=False)
@search_options
@option("--explain", is_flag=True, help="Show where each thing, or else each word, was found.")
@option("--facet", "facets", multiple=True, help="Count the items by this field.")
@option(
    "--field", "fields", type=_Whole(), multiple=True, help="Show this field, and no other data."
)
@click.option("--cursor", help="Go on after the page whose JSON had this next_cursor.")
@option("--stdin", is_flag=True, help="Search by each line of input, and print TSV or JSON Lines.")
@encoding_option
@connection_options
@tsv_option
@json_option
def search(
    text: str | None,
    facets: tuple[str, ...],
    stdin: bool,
    encoding: str,
    as_tsv: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Search by TEXT, by an image, or by both. To browse, give only --sort, --boost or --facet."""
    request = SearchRequest.pop_from(flags)
    if stdin and (text is not None or facets):
        raise click.UsageError("--stdin goes with no TEXT and no --facet.")
    if stdin:
        refuse_options("with --stdin", ["--cursor"])
    else:
        refuse_options("without --stdin", ["--encoding"])
    if (as_tsv or stdin) and not as_json:
        refuse_options("in TSV, which has only the hits", ["--explain", "--facet"])
    is_ordered = request.options.keys() & {"sort", "boost"}
    if text is None and not (stdin or request.has_terms or facets or is_ordered):
        raise click.UsageError("Give TEXT, --image or --image-id. To browse, give --sort.")
    with connect(flags) as server:
        if stdin:
            raise click.exceptions.Exit(_search_each_line(server, request, encoding, as_json))
        answer = request.send(server, text, facets)
    print_notes(answer["notes"])
    if as_json:
        print_json(answer)
    elif as_tsv:
        print_tsv([_header(request), *_rows(SearchResults(**answer), request)])
    else:
        _print_answer(SearchResults(**answer), request)


@click.command()
@click.argument("texts", nargs=-1, required=True)
@option("--image", type=FILE, help="Score this image.")
@option("--image-id", help="Score this stored image.")
@connection_options
@tsv_option
@json_option
def match(
    texts: tuple[str, ...],
    image: Path | None,
    image_id: str | None,
    as_tsv: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Score one image against each of the TEXTS."""
    if (image is None) == (image_id is None):
        raise click.UsageError("Give either --image or --image-id.")
    form = {"text": list(texts)} | ({"image_id": image_id} if image_id else {})
    with connect(flags) as server:
        files = {"file": ("image", image.read_bytes())} if image else None
        answer = server.call("POST", "/v1/match", data=form, files=files)
    if as_json:
        return print_json(answer)
    rows = [_cells(row["score"], row["relevance"], row["text"]) for row in answer["results"]]
    (print_tsv if as_tsv else print_table)([["score", "relevance", "text"], *rows])
