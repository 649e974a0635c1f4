"""`crosslens export`."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO, Any

import click
from click.core import ParameterSource
from more_itertools import chunked, countable

from crosslens.cli.items.asking import Asking, search_options
from crosslens.cli.items.connection import Connection, connect, connection_options
from crosslens.cli.shared import option
from crosslens.curation.tables import WRITERS, Row
from crosslens_errors import require_extra
from crosslens_index.atomic_files import atomic_write

_OF_A_HIT = {
    "images": ("id", "name", "score", "relevance", "date", "source", "path", "metadata"),
    "texts": ("id", "text", "image_id", "score", "relevance", "date", "source", "path", "metadata"),
}
_OF_A_SEARCH = "k", "offset", "sort", "group_by", "min_relevance"
_VECTORS_AT_ONCE = 100


def _items(server: Connection, kind: str, where: str) -> Iterator[Row]:
    for item in server.items(kind, where):
        del item["etag"]
        if kind == "images":
            item["captions"] = [own["text"] for own in item["captions"]]
        yield item


def _with_vectors(server: Connection, kind: str, rows: Iterable[Row]) -> Iterator[Row]:
    for some in chunked(rows, _VECTORS_AT_ONCE):
        found = server.call("POST", "/v1/embed", data={f"{kind[:-1]}_id": [r["id"] for r in some]})
        for row, own in zip(some, found["results"], strict=True):
            yield row | {"vector": own["vector"]}


def _opened(out: Path) -> AbstractContextManager[IO[bytes]]:
    """A failed export leaves an older file as it was."""
    is_a_stream = str(out) == "-" or out.is_symlink() or (out.exists() and not out.is_file())
    return click.open_file(out, "wb") if is_a_stream else atomic_write(out)


@click.command()
@click.argument("out", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@option("--format", "kind", type=click.Choice(list(WRITERS)), help="Left out: by OUT's ending.")
@option("--vectors", is_flag=True, help="Add each item's global vector.")
@option("--query", help="Write the hits of this text, and not every item.")
@search_options
@connection_options
def export(out: Path, kind: str | None, vectors: bool, query: str | None, **given: Any) -> None:
    """Write the items, or the hits of a search, to OUT. With - it is standard output."""
    if (kind := kind or out.suffix.lower()[1:]) not in WRITERS:
        raise click.UsageError("End OUT in .csv, .jsonl or .parquet, or give --format.")
    if kind == "parquet":
        require_extra("parquet", "pyarrow", "Parquet")
    asking, source = Asking.taken_from(given), click.get_current_context().get_parameter_source
    is_a_search = any(source(name) is not ParameterSource.DEFAULT for name in _OF_A_SEARCH)
    target = asking.options["target"]
    with connect(given) as server:
        rows: Iterable[Row] = _items(server, target, asking.where)
        if query is not None or asking.has_terms or is_a_search:
            hits = asking.ask(server, query)["results"]
            rows = [{name: hit[name] for name in _OF_A_HIT[target]} for hit in hits]
        counted = countable(_with_vectors(server, target, rows) if vectors else rows)
        with _opened(out) as file:
            WRITERS[kind](counted, file)
    click.echo(f"Wrote {counted.items_seen:,} {target}.", err=True)
