"""`crosslens bin`."""

from collections.abc import Sequence
from datetime import datetime
from itertools import takewhile
from typing import Any

import click
from tqdm import tqdm

from crosslens.cli.connection import ApiError, connect, connection_options
from crosslens.cli.output import one_line, print_json, print_table, print_tsv
from crosslens.cli.shared import json_option, options, tsv_option, with_group_flags
from crosslens.validation import check_id

_options = options(connection_options, json_option)


@click.group("bin", invoke_without_command=True)
@_options
@tsv_option
@click.pass_context
def bin_group(context: click.Context, /, as_json: bool, as_tsv: bool, **flags: Any) -> None:
    """List the deleted items that can still be restored, with the last deleted first."""
    if context.invoked_subcommand:
        return
    with connect(flags) as server:
        items = list(server.iterate("/v1/bin", limit=1000))
    if as_json:
        return print_json({"items": items})
    columns = ["id", "type", "entry", "deleted", "expires"]
    rows = [[*columns, "name"]]
    rows += (
        [*(item[name] for name in columns), item["name"] or item["text"] or ""] for item in items
    )
    if as_tsv:
        return print_tsv(rows)
    print_table(rows if items else [["The bin is empty."]])


@bin_group.command()
@click.argument("ids", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Restore everything in the bin.")
@click.option("--since", type=click.DateTime(), help="Restore what was deleted since then, in UTC.")
@click.option("--entry", type=click.IntRange(1), help="Choose among the items that have one id.")
@click.option("--new-ids", is_flag=True, help="Give a new id to an item whose id is taken.")
@_options
@click.pass_context
def restore(
    context: click.Context,
    /,
    ids: Sequence[str],
    everything: bool,
    since: datetime | None,
    entry: int | None,
    new_ids: bool,
    **flags: Any,
) -> None:
    """Bring items back from the bin. One that fails stops no other."""
    if sum(map(bool, (ids, everything, since))) != 1:
        raise click.UsageError("Give one of IDS, --all and --since.")
    if entry and len(ids) != 1:
        raise click.UsageError("--entry goes with one id.")
    for item_id in ids:
        check_id(item_id)
    flags = with_group_flags(context, flags)
    as_json, restored, failures = flags.pop("as_json"), [], []
    with connect(flags, writes=True) as server:
        wanted = [(item_id, entry) for item_id in dict.fromkeys(ids)]
        if not ids:
            start, items = since.isoformat() if since else "", server.iterate("/v1/bin", limit=1000)
            recent = takewhile(lambda item: item["deleted"] >= start, items)
            wanted = [(item["id"], item["entry"]) for item in recent]
        for item_id, number in tqdm(wanted, "Restoring", delay=1, mininterval=1):
            params = {"new_ids": new_ids} | ({"entry": number} if number else {})
            try:
                answer = server.call("POST", f"/v1/bin/{item_id}/restore", params=params)
            except ApiError as error:
                cause = error.message.replace("`new_ids`", "--new-ids")
                failures.append({"id": item_id, "error": cause})
                click.echo(one_line(f"{item_id}: {cause}"), err=True)
                continue
            restored.append(answer)
            if answer["id"] != item_id:
                click.echo(f"{item_id} is now {answer['id']}.", err=True)
            if answer["missing"]:
                click.echo(f"{answer['id']} shows once a scan finds its file.", err=True)
    if as_json:
        print_json({"restored": restored, "failures": failures})
    else:
        click.echo(f"{len(restored):,} restored, {len(failures):,} failed")
    raise click.exceptions.Exit(int(bool(failures)))


@bin_group.command()
@click.option("--yes", is_flag=True, help="Don't ask first.")
@_options
@click.pass_context
def empty(context: click.Context, /, yes: bool, **flags: Any) -> None:
    """Delete everything in the bin for good. No file in an indexed folder is touched."""
    flags = with_group_flags(context, flags)
    as_json = flags.pop("as_json")
    with connect(flags, writes=True) as server:
        if not yes and (total := server.call("GET", "/v1/bin", params={"limit": 1})["total"]):
            click.confirm(f"Delete {total:,} items for good?", abort=True, err=True)
        answer = server.call("DELETE", "/v1/bin")
    if as_json:
        return print_json(answer)
    click.echo(f"Deleted {answer['deleted']:,} items for good.")
