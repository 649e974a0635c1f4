"""`crosslens fields`."""

from typing import Any

import click

from crosslens.cli.connection import connect, connection_options
from crosslens.cli.output import print_json, print_table, print_tsv
from crosslens.cli.shared import json_option, target_option, tsv_option


@click.command()
@target_option
@connection_options
@tsv_option
@json_option
def fields(target: str, as_tsv: bool, as_json: bool, **flags: Any) -> None:
    """List the fields in use, with their types and counts."""
    found, cursor = list[dict[str, Any]](), ""
    with connect(flags) as server:
        while cursor is not None:
            page = server.call("GET", "/v1/fields", params={"limit": 1000, "cursor": cursor})
            found, cursor = found + page[target], page["next_cursor"]
    if as_json:
        return print_json(found)
    rows = [("field", "types", "items")]
    for field in found:
        about = "about " if field["estimated"] and not as_tsv else ""
        rows.append((field["name"], ",".join(field["types"]), f"{about}{field['count']}"))
    (print_tsv if as_tsv else print_table)(rows)
