"""`crosslens search` and `crosslens match`."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from crosslens.cli.items.asking import Asking, search_options
from crosslens.cli.items.connection import Connection, Refusal, connect, connection_options
from crosslens.cli.output import one_line, print_json, print_table, print_tsv
from crosslens.cli.shared import FILE, json_option, option, tsv_option
from crosslens.search.schemas import Hit, SearchResults

_COLUMNS = "score", "relevance", "id"


def _notes(hit: Hit) -> Iterator[str]:
    if hit.at is not None:
        yield f"at {int(hit.at // 60)}:{int(hit.at % 60):02}"
    yield from dict.fromkeys(f"{found.field}: {found.context}" for found in hit.matches)
    for thing in hit.things or []:
        yield f"{thing.phrase} ({thing.role}): {thing.box}, {thing.chance:.0%}"
    for word in [] if hit.things else hit.alignments or []:
        best = word.regions[0]
        yield f"{word.text}: {best.label or 'region'} {best.box or best.index}, {best.weight:.0%}"


def _cells(score: float, relevance: float | None, *more: object) -> list[object]:
    return [f"{score:.4f}", "" if relevance is None else f"{relevance:.2f}", *more]


def _rows(found: SearchResults, with_notes: bool = False) -> Iterator[Sequence[object]]:
    for hit in found.results:
        yield _cells(hit.score, hit.relevance, hit.id, hit.name or hit.text)
        yield from (["", "", "", f"  {note}"] for note in _notes(hit) if with_notes)


def _show(found: SearchResults, asking: Asking) -> None:
    header = [*_COLUMNS, asking.options["target"][:-1]]
    print_table([header, *_rows(found, True)] if found.results else [["Nothing matches."]])
    if found.total is not None:
        click.echo(f"\n{found.total:,} in all" + ("" if found.counted_all else ", at least"))
    for name, buckets in (found.facets or {}).items():
        click.echo(one_line(name))
        print_table([["", own.count, own.value] for own in buckets])
    for part in found.interpretation:
        if part.role in ("date", "place"):
            click.echo(one_line(f"{part.text!r} was read as a {part.role}."), err=True)
    if found.min_relevance and "min_relevance" not in asking.options:
        click.echo(f"Only hits of relevance {found.min_relevance} or more are sorted.", err=True)
    if found.truncated:
        click.echo("The text was cut to the model's length.", err=True)


def _search_each_line(server: Connection, asking: Asking, as_json: bool) -> bool:
    """Whether every line was answered."""
    is_whole = True
    if not as_json:
        print_tsv([["query", *_COLUMNS, asking.options["target"][:-1]]])
    for number, line in enumerate(click.open_file("-", "r", "utf-8-sig", "replace"), 1):
        try:
            if (text := line.strip()) and as_json:
                click.echo(json.dumps({"query": text, **asking.ask(server, text)}))
            elif text:
                print_tsv([text, *row] for row in _rows(SearchResults(**asking.ask(server, text))))
        except Refusal as refusal:
            click.echo(f"Line {number}: {refusal.message}", err=True)
            is_whole = False
    return is_whole


@click.command()
@click.argument("text", required=False)
@search_options
@option("--explain", is_flag=True, help="Show where each thing, or else each word, was found.")
@option("--facet", "facets", multiple=True, help="Count the items by this field.")
@option("--stdin", is_flag=True, help="Take a TEXT from each line, and print TSV or JSON Lines.")
@connection_options
@tsv_option
@json_option
def search(
    text: str | None,
    facets: tuple[str, ...],
    stdin: bool,
    as_tsv: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Search by TEXT, by an image, or by both. With only --sort or --facet, it browses."""
    asking = Asking.taken_from(given)
    if stdin and (text is not None or facets):
        raise click.UsageError("--stdin goes with no TEXT and no --facet.")
    if text is None and not (stdin or asking.has_terms or facets or "sort" in asking.options):
        raise click.UsageError("Give TEXT, --image or --image-id. To browse, give --sort.")
    with connect(given) as server:
        if stdin:
            raise click.exceptions.Exit(int(not _search_each_line(server, asking, as_json)))
        answer = asking.ask(server, text, facets)
    if as_json:
        print_json(answer)
    elif as_tsv:
        print_tsv([[*_COLUMNS, asking.options["target"][:-1]], *_rows(SearchResults(**answer))])
    else:
        _show(SearchResults(**answer), asking)


@click.command()
@click.argument("texts", nargs=-1, required=True)
@option("--image", type=FILE, help="The image.")
@option("--image-id", help="A stored image, in its place.")
@connection_options
@tsv_option
@json_option
def match(
    texts: tuple[str, ...],
    image: Path | None,
    image_id: str | None,
    as_tsv: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Score one image against each of the TEXTS."""
    if (image is None) == (image_id is None):
        raise click.UsageError("Give either --image or --image-id.")
    form = {"text": list(texts)} | ({"image_id": image_id} if image_id else {})
    with connect(given) as server:
        files = {"file": ("image", image.read_bytes())} if image else None
        answer = server.call("POST", "/v1/match", data=form, files=files)
    if as_json:
        return print_json(answer)
    rows = [_cells(own["score"], own["relevance"], own["text"]) for own in answer["results"]]
    (print_tsv if as_tsv else print_table)([["score", "relevance", "text"], *rows])
