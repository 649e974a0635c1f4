"""`crosslens collections`."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from crosslens.cli.connection import connect, connection_options
from crosslens.cli.output import print_json, print_table
from crosslens.cli.shared import json_option, options, with_group_flags

_options = options(connection_options, json_option)
_settings_options = options(
    click.option(
        "--keyword-field",
        "keyword_fields",
        multiple=True,
        help="Let keywords match only this field, such as metadata.title. It may be repeated.",
    ),
    click.option(
        "--keywords",
        type=click.Choice(["all", "none"]),
        help="Let keywords match every field, or none.",
    ),
)


def _path(name: str) -> str:
    from crosslens_index.catalogue.collections import check_name

    return f"/v1/collections/{check_name(name)}"


def _flags(context: click.Context, flags: dict[str, Any]) -> tuple[dict[str, Any], bool]:
    """Return the flags of the connection, and whether to print JSON."""
    flags = with_group_flags(context, flags)
    if flags["model"]:
        raise click.UsageError("Change a model with `crosslens reindex --collection NAME`.")
    as_json = flags.pop("as_json")
    return flags | {"collection": None}, as_json


def _settings(keyword_fields: Sequence[str], keywords: str | None) -> dict[str, Any]:
    if keyword_fields and keywords:
        raise click.UsageError("Give either --keyword-field or --keywords.")
    if keywords:
        return {"keyword_fields": None if keywords == "all" else []}
    return {"keyword_fields": list(keyword_fields)} if keyword_fields else {}


def _print(infos: list[dict[str, Any]]) -> None:
    rows: list[list[object]] = [["name", "images", "videos", "texts", "model", "keyword fields"]]
    for info in infos:
        counts, fields = info["counts"], info["keyword_fields"]
        sizes = counts["images"], info["videos"], counts["texts"]
        shown = "all" if fields is None else ", ".join(fields) or "none"
        rows.append([info["name"], *sizes, info["model"], shown])
    print_table(rows)


def _printer(as_json: bool) -> Callable[[dict[str, Any]], None]:
    return print_json if as_json else lambda info: _print([info])


@click.group(invoke_without_command=True)
@_options
@click.pass_context
def collections(context: click.Context, /, as_json: bool, **flags: Any) -> None:
    """List the collections, with their counts and settings."""
    if context.invoked_subcommand:
        return
    with connect(flags | {"collection": None}) as server:
        names = [item["name"] for item in server.iterate("/v1/collections", limit=1000)]
        infos = [server.call("GET", _path(name)) for name in names]
    if as_json:
        return print_json({"items": infos})
    _print(infos)


@collections.command()
@click.argument("name")
@_settings_options
@_options
@click.pass_context
def create(
    context: click.Context,
    /,
    name: str,
    keyword_fields: Sequence[str],
    keywords: str | None,
    **flags: Any,
) -> None:
    """Create the collection NAME. If it exists, it keeps its items and takes the settings."""
    path, settings = _path(name), _settings(keyword_fields, keywords)
    flags, as_json = _flags(context, flags)
    with connect(flags, writes=True, creates=True) as server:
        _printer(as_json)(server.call("PUT", path, settings))


@collections.command("set")
@click.argument("name")
@_settings_options
@_options
@click.pass_context
def set_settings(
    context: click.Context,
    /,
    name: str,
    keyword_fields: Sequence[str],
    keywords: str | None,
    **flags: Any,
) -> None:
    """Change the settings of the collection NAME."""
    if not (settings := _settings(keyword_fields, keywords)):
        raise click.UsageError("Give --keyword-field or --keywords.")
    flags, as_json = _flags(context, flags)
    with connect(flags, writes=True) as server:
        server.call("GET", _path(name))  # A misspelt name must not create a collection.
        _printer(as_json)(server.call("PUT", _path(name), settings))


@collections.command()
@click.argument("name")
@_options
@click.pass_context
def show(context: click.Context, /, name: str, **flags: Any) -> None:
    """Show the counts and the settings of the collection NAME."""
    flags, as_json = _flags(context, flags)
    with connect(flags) as server:
        _printer(as_json)(server.call("GET", _path(name)))


@collections.command()
@click.argument("name")
@click.option("--yes", is_flag=True, help="Don't ask.")
@_options
@click.pass_context
def delete(context: click.Context, /, name: str, yes: bool, **flags: Any) -> None:
    """Delete the collection NAME for good. The files of its indexed folders stay."""
    flags, as_json = _flags(context, flags)
    with connect(flags, writes=True) as server:
        if not yes:
            info = server.call("GET", _path(name))
            count = sum(info["counts"].values()) + info["videos"]
            question = f"Delete {name!r} for good, with its {count:,} items and its bin?"
            click.confirm(question, abort=True, err=True)
        server.call("DELETE", _path(name))
    if as_json:
        return print_json({"deleted": name})
    click.echo(f"Deleted the collection {name!r}.")
