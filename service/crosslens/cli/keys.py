"""`crosslens keys`. Without --url it opens the data itself, so it needs no key and no server."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import click
from pydantic import ValidationError

from crosslens.cli.connection import connect
from crosslens.cli.output import one_line, print_json, print_table
from crosslens.cli.shared import json_option, option, options, read_settings, server_storage_options

if TYPE_CHECKING:
    from crosslens.collection.storage import Storage

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_options = options(
    option("--url", help="Ask the server at this address, and use no local data."),
    option("--api-key", help="Send this admin's key to that server."),
    server_storage_options,
    json_option,
)


def _time(text: str) -> datetime:
    try:
        if span := re.fullmatch(r"(\d+)([smhdw])", text):
            return datetime.now(UTC).replace(microsecond=0) + timedelta(
                **{_UNITS[span[2]]: int(span[1])}
            )
        return datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        raise ValueError("Give a time such as 2099-01-31, or a span such as 12h or 90d.") from None


@contextmanager
def _root(flags: dict[str, Any], must_exist: bool = True) -> Iterator["Storage"]:
    from crosslens.collection.storage import open_root

    local = {name: value for name, value in flags.items() if name not in ("url", "api_key")}
    with open_root(read_settings(local), must_exist) as storage:
        yield storage


def _listed(flags: dict[str, Any], ended: bool = False) -> list[dict[str, Any]]:
    if flags["url"]:
        with connect(dict(flags)) as server:
            return list(server.call("GET", "/v1/keys", params={"ended": ended})["items"])
    from crosslens.keys import caller, issuing

    with _root(flags) as root:
        return [key.model_dump(mode="json") for key in issuing.list_keys(root, caller.OWNER, ended)]


def _scope(key: dict[str, Any]) -> str:
    return "(all)" if key["collections"] is None else ",".join(key["collections"]) or "(none)"


def _state(key: dict[str, Any]) -> str:
    if key["revoked"]:
        return "revoked"
    if key["expires"] and datetime.fromisoformat(key["expires"]) <= datetime.now(UTC):
        return "expired"
    return "suspended" if key["suspended"] else "valid"


@click.group()
def keys() -> None:
    """Issue, list and revoke API keys. A running server follows at once."""


@keys.command()
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(["read", "write", "admin"]),
    default="read",
    show_default=True,
    help="write also changes items, and admin also manages keys and collections.",
)
@option(
    "--collection",
    "collections",
    multiple=True,
    help="Let it see only this collection. Repeat it for several. Left out, it sees all.",
)
@click.option("--expires", type=_time, metavar="WHEN", help="A time in UTC, or a span such as 90d.")
@_options
def create(
    name: str,
    role: str,
    collections: Sequence[str],
    expires: datetime | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Issue a key, and print its secret. From its first key on, a server needs a key."""
    body = {
        "name": name,
        "role": role,
        "collections": list(collections) or None,
        "expires": expires and expires.isoformat(),
    }
    if flags["url"]:
        with connect(dict(flags)) as server:
            key = server.call("POST", "/v1/keys", body)
    else:
        key = _issue_here(body, flags)
    if as_json:
        return print_json(key)
    click.echo(key["secret"])
    where = flags["url"] or ("the database" if flags["database_url"] else flags["data_dir"])
    opens = ", ".join(key["collections"] or ["all collections"])
    note = f"The key {key['id']} is in {where}, and opens {opens}. Its secret is shown only now."
    click.echo(one_line(note), err=True)


def _issue_here(body: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    from crosslens.keys import caller, issuing
    from crosslens.keys.schemas import NewKey
    from crosslens.problems import describe_invalid

    try:
        new = NewKey(**body)
    except ValidationError as error:
        causes = [(cause["loc"], cause["msg"]) for cause in error.errors()]
        raise click.ClickException(describe_invalid(causes)) from None
    with _root(flags, must_exist=False) as root:  # A new server needs its key before it starts.
        return issuing.issue(root, caller.OWNER, new).model_dump(mode="json")


@keys.command("list")
@click.option("--ended", is_flag=True, help="Also list revoked and expired keys.")
@_options
def list_keys(ended: bool, as_json: bool, **flags: Any) -> None:
    """List the issued keys, the oldest first."""
    items = _listed(flags, ended)
    if as_json:
        return print_json({"items": items})
    rows = [["id", "state", "role", "collections", "expires", "name"]]
    for key in items:
        expires = (key["expires"] or "never")[:16].replace("T", " ")
        rows.append([key["id"], _state(key), key["role"], _scope(key), expires, key["name"]])
    print_table(rows if items else [["There are no such keys."]])


@keys.command()
@click.argument("key_id", metavar="ID")
@click.option("--cascade", is_flag=True, help="Also revoke the keys that it issued, and theirs.")
@_options
def revoke(key_id: str, cascade: bool, as_json: bool, **flags: Any) -> None:
    """Revoke a key and its picture tokens, for good."""
    children = [key["id"] for key in _listed(flags) if key["issued_by"] == key_id and not cascade]
    if flags["url"]:
        with connect(dict(flags)) as server:
            path = f"/v1/keys/{quote(key_id, safe='', errors='replace')}"
            server.call("DELETE", path, params={"cascade": cascade})
    else:
        from crosslens.keys import caller, issuing

        with _root(flags) as root:
            issuing.revoke(root, caller.OWNER, key_id, cascade)
    if as_json:
        return print_json({"revoked": key_id, "left": children})
    click.echo(f"Revoked {key_id}.")
    if children:
        click.echo(
            f"The keys that it issued still work: {', '.join(children)}. To revoke them too, run "
            "this again with --cascade.",
            err=True,
        )


@keys.command()
@click.argument("key_ids", metavar="IDS", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Resume every suspended key.")
@server_storage_options
def resume(key_ids: Sequence[str], everything: bool, **flags: Any) -> None:
    """Let keys from a restored backup work again. First revoke any that were revoked after it."""
    if everything == bool(key_ids):
        raise click.UsageError("Give either IDS or --all.")
    from crosslens.keys import caller, issuing

    with _root(flags) as root:
        count = issuing.resume(root, caller.OWNER, key_ids or None)
    click.echo(f"Resumed {count:,} keys.")


@keys.command()
@click.confirmation_option(
    prompt="Forget all issued keys? Unless its settings have keys, a server on this data then lets "
    "anyone who reaches it into every collection."
)
@server_storage_options
def reset(**flags: Any) -> None:
    """Forget all issued keys, so that the server needs none again."""
    from crosslens_index.catalogue import api_keys

    with _root(flags) as root, root.write_registry() as writer:
        count = api_keys.delete_all(writer)
    click.echo(f"Forgot {count:,} keys.")
