"""`crosslens duplicates`."""

from collections.abc import Iterator
from typing import Any

import click

from crosslens.cli.items.connection import Connection, connect, connection_options
from crosslens.cli.output import print_json, print_table, print_tsv
from crosslens.cli.shared import json_option, tsv_option

_COLUMNS = "id", "width", "height", "size", "source", "name"


def _groups(server: Connection) -> Iterator[dict[str, Any]]:
    query = {"limit": 1000}
    while True:
        yield from (page := server.call("GET", "/v1/duplicates", params=query))["items"]
        if not page["next_cursor"]:
            return
        query["cursor"] = page["next_cursor"]


@click.command()
@connection_options
@tsv_option
@json_option
def duplicates(as_tsv: bool, as_json: bool, **given: Any) -> None:
    """List identical, resized and recompressed copies, and the best of each group."""
    with connect(given) as server:
        groups = list(_groups(server))
    if as_json:
        return print_json({"items": groups})
    rows: list[list[object]] = [
        [
            number,
            "best" if own["id"] == group["best"] else "copy",
            *(own[n] or "" for n in _COLUMNS),
        ]
        for number, group in enumerate(groups, 1)
        for own in group["images"]
    ]
    table: list[list[object]] = [["group", "keep", *_COLUMNS], *rows]
    print_tsv(table) if as_tsv else print_table(table if rows else [["There are no duplicates."]])
