"""`crosslens info`, `list` and `delete`."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import click

from crosslens.cli.items.connection import connect, connection_options, filter_option, target_option
from crosslens.cli.output import one_line, print_json, print_table, print_tsv
from crosslens.cli.shared import json_option, option, tsv_option
from crosslens.validation import parse_json

_COLUMNS = {"images": ("id", "date", "name"), "texts": ("id", "image_id", "text")}


def _flattened(report: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in report.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif value not in (None, []):
            yield prefix + name, value


@click.command()
@connection_options
@tsv_option
@json_option
def info(as_tsv: bool, as_json: bool, **given: Any) -> None:
    """Show the model, the counts and what runs where."""
    with connect(given) as server:
        report = server.call("GET", "/v1/info")
    del report["can_write"]  # It would be that of the key with which a local server is asked.
    if as_json:
        return print_json(report)
    (print_tsv if as_tsv else print_table)(list(_flattened(report)))


@click.command("list")
@target_option
@filter_option
@option("--limit", type=click.IntRange(1), help="At most so many.")
@connection_options
@tsv_option
@option("--json", "as_json", is_flag=True, help="Print each whole item as a line of JSON.")
def list_items(
    target: str, where: str, limit: int | None, as_tsv: bool, as_json: bool, **given: Any
) -> None:
    """List items in the order that they were added."""
    with connect(given) as server:
        items, columns = islice(server.items(target, where), limit), _COLUMNS[target]
        rows = chain([columns], ([item[name] or "" for name in columns] for item in items))
        if as_json:
            for item in items:
                click.echo(json.dumps(item))
        elif as_tsv:
            print_tsv(rows)
        else:
            print_table(list(rows))


@click.command()
@click.argument("ids", nargs=-1)
@target_option
@click.option("--filter", "where", help="Delete what passes this filter, in place of IDS.")
@click.option("--dry-run", is_flag=True, help="Only say what would be deleted.")
@click.option("--yes", is_flag=True, help="Don't ask before deleting by a filter.")
@connection_options
@json_option
def delete(
    ids: tuple[str, ...],
    target: str,
    where: str | None,
    dry_run: bool,
    yes: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Delete items, and images' captions with them. No file in an indexed folder is touched."""
    if bool(ids) == (where is not None):
        raise click.UsageError("Give either IDS or --filter.")
    body = {"filter": {"id": {"$in": ids}} if where is None else parse_json(where, "filter")}
    with connect(given, writes=not dry_run) as server:
        outcome = server.call("POST", f"/v1/{target}/delete", body | {"dry_run": True})
        if ids and (unknown := len(set(ids)) - outcome["matched"]):
            found = (own["id"] for own in server.items(target, json.dumps(body["filter"])))
            first = min(set(ids).difference(found))
            raise click.ClickException(
                one_line(
                    f"Nothing was deleted, since {unknown} ids are unknown, such as {first!r}."
                )
            )
        if not dry_run:
            if where is not None and outcome["matched"] and not yes:
                click.confirm(f"Delete {outcome['matched']:,} {target}?", abort=True, err=True)
            outcome = server.call("POST", f"/v1/{target}/delete", body)
    if as_json:
        return print_json(outcome)
    click.echo(f"{'Would delete' if dry_run else 'Deleted'} {outcome['changed']:,} {target}.")
    if dry_run:
        print_tsv([own] for own in outcome["ids"])
