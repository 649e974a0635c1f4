"""`crosslens sources`."""

import os
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from crosslens.cli.output import one_line, print_json, print_table
from crosslens.cli.shared import json_option, options, read_settings, storage_options

if TYPE_CHECKING:
    from crosslens.collection.storage import Storage

_options = options(storage_options, json_option)


def _with_groups(context: click.Context, given: dict[str, Any]) -> dict[str, Any]:
    """An option may stand before the subcommand or after it."""
    before = context.parent.params if context.parent else {}
    typed = {n for n in given if context.get_parameter_source(n) is ParameterSource.COMMANDLINE}
    return {name: own if name in typed else before.get(name, own) for name, own in given.items()}


@click.group(invoke_without_command=True)
@_options
@click.pass_context
def sources(context: click.Context, /, **given: Any) -> None:
    """List the indexed folders, with their state and counts."""
    if context.invoked_subcommand:
        return
    from crosslens.collection.storage import Storage
    from crosslens.folders.sources import describe
    from crosslens_index.catalogue.sources import list_sources

    as_json = given.pop("as_json")
    with Storage(read_settings(given), must_exist=True) as storage, storage.read() as reader:
        found = [describe(reader, own).model_dump() for own in list_sources(reader)]
    if as_json:
        return print_json({"items": found})
    columns = ["name", "state", "images", "not_seen", "missing", "deleted", "path"]
    print_table([columns, *([own[name] for name in columns] for own in found)])


def _open(context: click.Context, given: dict[str, Any]) -> tuple["Storage", bool]:
    from crosslens.collection.storage import Storage

    given = _with_groups(context, given)
    as_json = given.pop("as_json")
    return Storage(read_settings(given), must_exist=True), as_json


@sources.command()
@click.argument("name")
@_options
@click.pass_context
def show(context: click.Context, /, name: str, **given: Any) -> None:
    """List a source's missing photos, and its files that were deleted through the API."""
    from crosslens.validation import printable
    from crosslens_index.catalogue import missing, tombstones
    from crosslens_index.catalogue.sources import require

    storage, as_json = _open(context, given)
    with storage, storage.read() as reader:
        pk = require(reader, name).pk
        away = missing.find(reader, source_pk=pk)
        buried = tombstones.find(reader, source_pk=pk, since=None)
    lost = [
        {
            "id": own.id,
            "path": printable(os.fsdecode(own.path)),
            "since": time.strftime("%Y-%m-%d", time.gmtime(own.since)),
        }
        for own in away
    ]
    deleted = [printable(os.fsdecode(own.path)) for own in buried]
    if as_json:
        return print_json({"missing": lost, "deleted": deleted})
    for own in lost:
        click.echo(one_line(f"Missing since {own['since']}: {own['path']} ({own['id']})"))
    for path in deleted:
        click.echo(one_line(f"Deleted: {path}"))


@sources.command()
@click.argument("name")
@_options
@click.pass_context
def forget(context: click.Context, /, name: str, **given: Any) -> None:
    """Stop indexing a folder. Its photos become missing, and its files aren't touched."""
    from crosslens.folders import sources as folders

    storage, as_json = _open(context, given)
    with storage:
        count = folders.forget(storage, name)
    if as_json:
        return print_json({"removed": count})
    click.echo(f"{count} photos are now missing. To get them back, index their folder again.")


@sources.command()
@click.argument("name")
@click.argument("paths", nargs=-1)
@_options
@click.pass_context
def undelete(context: click.Context, /, name: str, paths: Sequence[str], **given: Any) -> None:
    """Let scans add files that were deleted through the API: those at PATHS, or all of them."""
    from crosslens.folders import sources as folders

    storage, as_json = _open(context, given)
    with storage:
        count = folders.undelete(storage, name, paths)
    if as_json:
        return print_json({"undeleted": count})
    click.echo(f"The next scan adds {count} files again.")
