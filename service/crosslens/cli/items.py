"""`crosslens info`, `list`, `delete`, `duplicates` and `export`."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import click
from click.core import ParameterSource
from more_itertools import chunked, countable
from tqdm import tqdm

from crosslens.cli.connection import ApiError, Connection, connect, connection_options
from crosslens.cli.output import one_line, print_json, print_table, print_tsv
from crosslens.cli.search import SearchRequest, print_notes, search_options
from crosslens.cli.shared import filter_option, json_option, option, target_option, tsv_option
from crosslens.cli.unused_options import refuse_options
from crosslens.curation.tables import WRITERS, Row, flatten
from crosslens.validation import parse_json
from crosslens_errors import require_extra
from crosslens_index.atomic_files import atomic_write

_LIST_COLUMNS = {"images": ("id", "date", "name"), "texts": ("id", "image_id", "text")}
_DUPLICATE_COLUMNS = "id", "width", "height", "size", "source", "name"
_HIT_COLUMNS = {
    "images": ("id", "name", "score", "relevance", "date", "source", "path", "metadata"),
    "texts": ("id", "text", "image_id", "score", "relevance", "date", "source", "path", "metadata"),
}
# With any of these options, `export` writes the hits of a search.
_SEARCH_ONLY_OPTIONS = "k", "offset", "sort", "boost", "group_by", "min_relevance"
_OF_A_SEARCH = (
    *("--box", "--candidates", "--rerank", "--interpret", "--keywords", "--exclude-examples"),
    *("--collapse-duplicates", "--allow-unused-fields", "--keyword-field"),
)
_VECTORS_PER_REQUEST = 100


def _all_items(server: Connection, target: str, where: str) -> Iterator[Row]:
    videos = {"videos": True} if target == "images" else {}
    return server.iterate(f"/v1/{target}", filter=where, limit=500, **videos)


@click.command()
@connection_options
@tsv_option
@json_option
def info(as_tsv: bool, as_json: bool, **flags: Any) -> None:
    """Show the model, the counts and the devices in use."""
    with connect(flags) as server:
        report = server.call("GET", "/v1/info")
    del report["can_write"]  # A local server would answer for its own key, and not for the user.
    if as_json:
        return print_json(report)
    rows = [(name, value) for name, value in flatten(report).items() if value not in (None, [])]
    (print_tsv if as_tsv else print_table)(rows)


@click.command("list")
@target_option
@filter_option
@option("--limit", type=click.IntRange(1), help="List at most this many items.")
@connection_options
@tsv_option
@option("--json", "as_json", is_flag=True, help="Print each whole item as a line of JSON.")
def list_items(
    target: str, where: str, limit: int | None, as_tsv: bool, as_json: bool, **flags: Any
) -> None:
    """List items in the order that they were added."""
    with connect(flags) as server:
        items, columns = islice(_all_items(server, target, where), limit), _LIST_COLUMNS[target]
        rows = chain([columns], ([item[name] or "" for name in columns] for item in items))
        if as_json:
            for item in items:
                click.echo(json.dumps(item))
        elif as_tsv:
            print_tsv(rows)
        else:
            print_table(list(rows))


def _require_in_bin(server: Connection, target: str, ids: set[str], to_bin: bool) -> list[str]:
    """Refuse ids that no item has. A deletion for good also knows those in the bin."""
    items = () if to_bin else server.iterate("/v1/bin", limit=1000)
    if unknown := ids - {item["id"] for item in items if f"{item['type']}s" == target}:
        cause = f"{len(unknown)} ids are unknown, such as {min(unknown)!r}"
        raise click.ClickException(one_line(f"Nothing was deleted, since {cause}."))
    return sorted(ids)


@click.command()
@click.argument("ids", nargs=-1)
@target_option
@click.option("--filter", "where", help="Delete what passes this filter, in place of IDS.")
@click.option(
    "--bin", "to_bin", is_flag=True, help="Move them to the bin, which keeps them for 30 days."
)
@click.option("--dry-run", is_flag=True, help="Only say what would be deleted.")
@click.option("--yes", is_flag=True, help="Don't ask before deleting by a filter.")
@connection_options
@json_option
def delete(
    ids: tuple[str, ...],
    target: str,
    where: str | None,
    to_bin: bool,
    dry_run: bool,
    yes: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Delete items. An image's captions go with it. No file in an indexed folder is touched."""
    if bool(ids) == (where is not None):
        raise click.UsageError("Give either IDS or --filter.")
    query = {"id": {"$in": ids}} if where is None else parse_json(where, "filter")
    body = {"filter": query, "videos": True, "bin": to_bin}  # `crosslens list` shows videos too.
    fate = " (to the bin)" if to_bin else ""
    with connect(flags, writes=not dry_run) as server:
        outcome = server.call("POST", f"/v1/{target}/delete", body | {"dry_run": True})
        print_notes(outcome.get("notes", ()) if where else ())
        only_in_bin: list[str] = []
        if ids and len(set(ids)) > outcome["matched"]:
            known = {item["id"] for item in _all_items(server, target, json.dumps(query))}
            only_in_bin = _require_in_bin(server, target, set(ids) - known, to_bin)
        if not dry_run:
            if where is not None and outcome["matched"] and not yes:
                click.confirm(
                    f"Delete {outcome['matched']:,} {target}{fate}?", abort=True, err=True
                )
            outcome = server.call("POST", f"/v1/{target}/delete", body)
            for item_id in only_in_bin:
                server.call("DELETE", f"/v1/{target}/{item_id}")
    for name in ("matched", "changed"):
        outcome[name] += len(only_in_bin)
    outcome["ids"] += only_in_bin
    if as_json:
        return print_json(outcome)
    click.echo(f"{'Would delete' if dry_run else 'Deleted'} {outcome['changed']:,} {target}{fate}.")
    if dry_run:
        print_tsv([item_id] for item_id in outcome["ids"])


def _choose_kept(groups: list[Row], ids: Sequence[str], keep_best: bool) -> dict[str, list[str]]:
    """Map each image to keep to its copies. A named image goes before the best of its group."""
    chosen, named = {}, set(ids)
    for group in groups:
        members = [image["id"] for image in group["images"]]
        if len(wanted := sorted(named.intersection(members))) > 1:
            raise click.ClickException(
                f"{' and '.join(wanted)} are in one group. Keep one of them."
            )
        if wanted or keep_best:
            kept = wanted[0] if wanted else group["best"]
            chosen[kept] = [member for member in members if member != kept]
    if unknown := named - chosen.keys():
        message = f"Nothing was deleted, since {min(unknown)!r} is in no group of duplicates."
        raise click.ClickException(one_line(message))
    return chosen


def _keep(server: Connection, chosen: dict[str, list[str]], as_json: bool) -> None:
    kept, failures = [], []
    for image_id, others in tqdm(chosen.items(), "Merging", delay=1, mininterval=1):
        try:
            kept.append(server.call("POST", f"/v1/duplicates/{image_id}/keep", {"others": others}))
        except ApiError as error:
            failures.append({"id": image_id, "error": error.message})
            click.echo(f"{image_id}: {error.message}", err=True)
    if as_json:
        print_json({"kept": kept, "failures": failures})
    else:
        for answer in kept:
            if fields := ", ".join(answer["conflicts"]):
                message = f"{answer['id']} keeps its own {fields}. A copy in the bin has another."
                click.echo(one_line(message), err=True)
        binned = sum(len(answer["binned"]) for answer in kept)
        click.echo(f"{len(kept):,} kept, {binned:,} moved to the bin, {len(failures):,} failed")
    raise click.exceptions.Exit(int(bool(failures)))


@click.command()
@click.option(
    "--keep",
    "ids",
    multiple=True,
    metavar="ID",
    help="Give this image its copies' captions and metadata, and move them to the bin.",
)
@click.option("--keep-best", is_flag=True, help="Do that for the best image of every group.")
@click.option("--filter", "where", default="{}", help="Look only among the images that pass this.")
@connection_options
@tsv_option
@json_option
def duplicates(
    ids: Sequence[str], keep_best: bool, where: str, as_tsv: bool, as_json: bool, **flags: Any
) -> None:
    """List groups of identical, resized and recompressed copies, with the best of each."""
    if ids or keep_best:
        refuse_options("with --keep or --keep-best", ["--tsv"])
    with connect(flags, writes=bool(ids or keep_best)) as server:
        groups = list(server.iterate("/v1/duplicates", filter=where, limit=1000))
        if ids or keep_best:
            return _keep(server, _choose_kept(groups, ids, keep_best), as_json)
        uncompared = server.call("GET", "/v1/duplicates", params={"limit": 1}).get("uncompared")
    if uncompared:
        click.echo(
            f"{uncompared:,} pictures have yet to be compared, so some groups may be absent. "
            "`crosslens serve` and `crosslens index` compare them, if their files are there.",
            err=True,
        )
    if as_json:
        return print_json({"items": groups})
    rows: list[list[object]] = [["group", "keep", *_DUPLICATE_COLUMNS]]
    for number, group in enumerate(groups, 1):
        for image in group["images"]:
            keep = "best" if image["id"] == group["best"] else "copy"
            rows.append([number, keep, *(image[name] or "" for name in _DUPLICATE_COLUMNS)])
    if as_tsv:
        return print_tsv(rows)
    print_table(rows if groups else [["There are no duplicates."]])


def _item_rows(server: Connection, target: str, where: str) -> Iterator[Row]:
    for item in _all_items(server, target, where):
        del item["etag"]
        if target == "images":
            item["captions"] = [caption["text"] for caption in item["captions"]]
        yield item


def _with_vectors(server: Connection, target: str, rows: Iterable[Row]) -> Iterator[Row]:
    for chunk in chunked(rows, _VECTORS_PER_REQUEST):
        form = {f"{target.removesuffix('s')}_id": [row["id"] for row in chunk]}
        embeddings = server.call("POST", "/v1/embed", data=form)["results"]
        for row, embedding in zip(chunk, embeddings, strict=True):
            yield row | {"vector": embedding["vector"]}


def _open_output(out: Path) -> AbstractContextManager[IO[bytes]]:
    """Open a plain file atomically, so that a failed export leaves an older one as it was."""
    is_stream = str(out) == "-" or out.is_symlink() or (out.exists() and not out.is_file())
    return click.open_file(out, "wb") if is_stream else atomic_write(out)


@click.command()
@click.argument("out", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@option(
    "--format", "kind", type=click.Choice(list(WRITERS)), help="By default, OUT's ending decides."
)
@option("--vectors", is_flag=True, help="Add each item's global vector.")
@option("--query", help="Write the hits of this text, and not every item.")
@search_options
@connection_options
def export(out: Path, kind: str | None, vectors: bool, query: str | None, **flags: Any) -> None:
    """Write the items, or the hits of a search, to the file OUT. Give - for standard output."""
    if (kind := kind or out.suffix.lower()[1:]) not in WRITERS:
        raise click.UsageError("End OUT in .csv, .jsonl or .parquet, or give --format.")
    if kind == "parquet":
        require_extra("parquet", "pyarrow", "Parquet")
    request = SearchRequest.pop_from(flags)
    target, source_of = request.options["target"], click.get_current_context().get_parameter_source
    is_search = any(source_of(name) is not ParameterSource.DEFAULT for name in _SEARCH_ONLY_OPTIONS)
    with connect(flags) as server:
        rows: Iterable[Row] = _item_rows(server, target, request.where)
        if query is not None or request.has_terms or is_search:
            answer = request.send(server, query)
            print_notes(answer["notes"])
            rows = [{name: hit[name] for name in _HIT_COLUMNS[target]} for hit in answer["results"]]
        else:
            refuse_options("in an export of every item, with no --query or --sort", _OF_A_SEARCH)
        counted = countable(_with_vectors(server, target, rows) if vectors else rows)
        with _open_output(out) as file:
            WRITERS[kind](counted, file)
    click.echo(f"Wrote {counted.items_seen:,} {target}.", err=True)
