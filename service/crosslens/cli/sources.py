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
_forgotten = click.option(
    "--forgotten", is_flag=True, help="In place of a NAME: all the sources that were forgotten."
)


def _check_one_is_given(name: str | None, forgotten: bool) -> None:
    if forgotten == (name is not None):
        raise click.UsageError("Give either a source's NAME or --forgotten.")


def _open(context: click.Context, flags: dict[str, Any]) -> tuple["Storage", bool]:
    """Return the storage, and whether to print JSON."""
    from crosslens.collection.storage import Storage

    # An option may stand before the subcommand or after it.
    for name, value in context.parent.params.items() if context.parent else ():
        if context.get_parameter_source(name) is not ParameterSource.COMMANDLINE:
            flags[name] = value
    as_json = flags.pop("as_json")
    return Storage(read_settings(flags), must_exist=True), as_json


@click.group(invoke_without_command=True)
@_options
@click.pass_context
def sources(context: click.Context, /, **flags: Any) -> None:
    """List the indexed folders, with their state and counts."""
    if context.invoked_subcommand:
        return
    from crosslens.folders.sources import describe
    from crosslens_index.catalogue.sources import list_sources

    storage, as_json = _open(context, flags)
    with storage, storage.read() as reader:
        rows = [describe(reader, source).model_dump() for source in list_sources(reader)]
    if as_json:
        return print_json({"items": rows})
    columns = ["name", "state", "images", "not_seen", "missing", "deleted", "path"]
    print_table([columns, *([row[name] for name in columns] for row in rows)])


@sources.command()
@click.argument("name", required=False)
@_forgotten
@_options
@click.pass_context
def show(context: click.Context, /, name: str | None, forgotten: bool, **flags: Any) -> None:
    """List a source's missing photos, and its files that were deleted through the API."""
    from crosslens.validation import printable
    from crosslens_index.catalogue import missing, tombstones
    from crosslens_index.catalogue.sources import require

    _check_one_is_given(name, forgotten)
    storage, as_json = _open(context, flags)
    with storage, storage.read() as reader:
        pk = None if name is None else require(reader, name).pk
        missing_photos = missing.find(reader, source_pk=pk)
        deletions = [
            row for row in tombstones.find(reader, source_pk=pk) if forgotten or not row.since
        ]
    missing_rows = [
        {
            "id": photo.id,
            "path": printable(os.fsdecode(photo.path)),
            "since": time.strftime("%Y-%m-%d", time.gmtime(photo.since)),
        }
        for photo in missing_photos
    ]
    deleted = [printable(os.fsdecode(tombstone.path)) for tombstone in deletions]
    if as_json:
        return print_json({"missing": missing_rows, "deleted": deleted})
    for row in missing_rows:
        click.echo(one_line(f"Missing since {row['since']}: {row['path']} ({row['id']})"))
    for path in deleted:
        click.echo(one_line(f"Deleted: {path}"))


@sources.command()
@click.argument("name")
@_options
@click.pass_context
def forget(context: click.Context, /, name: str, **flags: Any) -> None:
    """Stop indexing a folder. Its photos become missing, and its files aren't touched."""
    from crosslens.folders import sources as folders

    storage, as_json = _open(context, flags)
    with storage:
        count = folders.forget(storage, name)
    if as_json:
        return print_json({"removed": count})
    click.echo(f"{count} photos are now missing. To get them back, index their folder again.")


@sources.command()
@click.argument("name", required=False)
@click.argument("paths", nargs=-1)
@_forgotten
@click.confirmation_option(prompt="Their ids, metadata and captions can't be restored. Go on?")
@_options
@click.pass_context
def purge(
    context: click.Context, /, name: str | None, paths: Sequence[str], forgotten: bool, **flags: Any
) -> None:
    """Delete for good what is kept of missing photos: those at PATHS, or all of them."""
    from crosslens.folders import sources as folders

    _check_one_is_given(name, forgotten)
    storage, as_json = _open(context, flags)
    with storage:
        count = folders.purge(storage, name, paths)
    if as_json:
        return print_json({"purged": count})
    click.echo(f"{count} missing photos were deleted for good.")


@sources.command()
@click.argument("name")
@click.argument("paths", nargs=-1)
@_options
@click.pass_context
def undelete(context: click.Context, /, name: str, paths: Sequence[str], **flags: Any) -> None:
    """Let scans add files that were deleted through the API: those at PATHS, or all of them."""
    from crosslens.folders import sources as folders

    storage, as_json = _open(context, flags)
    with storage:
        count = folders.undelete(storage, name, paths)
    if as_json:
        return print_json({"undeleted": count})
    click.echo(f"The next scan adds {count} files again.")
