"""Issues, lists and revokes keys. A caller reaches only keys with no more rights than its own."""

import logging
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from crosslens.collection.storage import Storage
from crosslens.keys.caller import ANYONE, Caller, has_expired, label_of, why_unusable
from crosslens.keys.schemas import IssuedKey, KeyInfo, NewKey
from crosslens.keys.tokens import hash_of, new_secret, picture_hash_of
from crosslens_errors import (
    ConflictError,
    ForbiddenError,
    InputError,
    NotFoundError,
    UnauthorisedError,
)
from crosslens_index.catalogue import Reader, api_keys, collections
from crosslens_index.catalogue.api_keys import KeyRecord
from crosslens_index.catalogue.fields import is_storable

log = logging.getLogger(__name__)


def _stamp(time: datetime) -> str:
    return time.isoformat(timespec="microseconds")


def _names_by_id(reader: Reader, caller: Caller) -> dict[str, str]:
    return {record.id: record.name for record in collections.live(reader, caller.collection_ids)}


def _fields(key: KeyRecord, names: dict[str, str]) -> dict[str, Any]:
    ids = key.collection_ids
    live = None if ids is None else sorted(names[id] for id in ids if id in names)
    return {**vars(key), "collections": live}


def _still_valid(writer: Reader, caller: Caller) -> KeyRecord | None:
    """Return the caller's issued key. It is checked again, since a body may take long to arrive."""
    if caller is ANYONE and api_keys.has_any(writer):
        raise UnauthorisedError("This server has just got its first key, and now needs one.")
    if caller.key_id is None:
        return None
    if not (key := api_keys.find(writer, "id", caller.key_id)) or why_unusable(key):
        raise UnauthorisedError("This key has just ended. Ask whoever gave it to you.")
    return key


def _expiry(wanted: datetime | None, issuer: KeyRecord | None) -> str | None:
    latest = issuer.expires if issuer else None
    if wanted is None:
        return latest
    if wanted <= datetime.now(UTC):
        raise InputError(f"The key would have expired at {wanted.isoformat()}. Give a later time.")
    if latest and wanted > datetime.fromisoformat(latest):
        raise ForbiddenError(
            f"A key can't outlive the key that issues it, which expires at {latest}. Give an "
            "earlier time, or none."
        )
    return _stamp(wanted)


def _collection_ids(wanted: list[str] | None, names: dict[str, str]) -> list[str]:
    ids = {name: id for id, name in names.items()}
    if unknown := set(wanted or ()) - ids.keys():
        raise NotFoundError(
            f"There is no collection {min(unknown)[:80]!r}. Create it before its keys. "
            "GET /v1/collections lists them."
        )
    if not ids:
        raise ConflictError("This key's collections were all deleted, so it has none to give.")
    return sorted({ids[name] for name in wanted or ids})


def issue(root: Storage, caller: Caller, new: NewKey) -> IssuedKey:
    secret = new_secret()
    with root.write_registry() as writer:
        issuer, names = _still_valid(writer, caller), _names_by_id(writer, caller)
        is_limited = caller.is_limited or new.collections is not None
        if caller is ANYONE and (is_limited or new.role != "admin"):
            raise ConflictError(
                "From its first key on, this server needs a key for every request, and this one "
                'would lock you out. First issue your own, with "role": "admin" and no '
                '"collections", or run `crosslens keys create` on the server.'
            )
        key = KeyRecord(
            id=secrets.token_hex(8),
            secret_hash=hash_of(secret.encode()),
            picture_hash=picture_hash_of(secret.encode()),
            name=new.name,
            role=new.role,
            collection_ids=_collection_ids(new.collections, names) if is_limited else None,
            created=_stamp(datetime.now(UTC)),
            expires=_expiry(new.expires, issuer),
            issued_by=caller.key_id,
        )
        api_keys.add(writer, key)
    log.info("Issued %s, with the role %s, for %s.", label_of(key), key.role, caller.label)
    return IssuedKey(**_fields(key, names), secret=secret)


def list_keys(root: Storage, caller: Caller, ended: bool = False) -> list[KeyInfo]:
    with root.read() as reader:
        keys, names = api_keys.oldest_first(reader), _names_by_id(reader, caller)
    return [
        KeyInfo(**_fields(key, names))
        for key in keys
        if caller.sees(key.collection_ids) and (ended or not (key.revoked or has_expired(key)))
    ]


def _require(reader: Reader, caller: Caller, key_id: str) -> KeyRecord:
    key = api_keys.find(reader, "id", key_id) if is_storable(key_id) else None
    if key is None or not caller.sees(key.collection_ids):
        # The id isn't quoted, since a secret is easily given in its place.
        raise NotFoundError("No key has this id. GET /v1/keys and `crosslens keys` list them.")
    return key


def revoke(root: Storage, caller: Caller, key_id: str, cascade: bool = False) -> None:
    """Revoke a key. With `cascade`, also revoke those that it issued, and theirs in turn."""
    with root.write_registry() as writer:
        _still_valid(writer, caller)
        keys = [_require(writer, caller, key_id)]
        if cascade:
            issued: dict[str | None, list[KeyRecord]] = {}
            for key in api_keys.oldest_first(writer):
                issued.setdefault(key.issued_by, []).append(key)
            for key in keys:
                keys.extend(issued.pop(key.id, ()))
        revoked = [key for key in keys if not key.revoked]
        for key in revoked:
            api_keys.update(writer, key.id, revoked=_stamp(datetime.now(UTC)))
    for key in revoked:
        log.info("Revoked %s, for %s.", label_of(key), caller.label)


def resume(root: Storage, caller: Caller, key_ids: Sequence[str] | None) -> int:
    """Let these suspended keys work again, or all if None is given. Return how many there were."""
    with root.write_registry() as writer:
        if key_ids is None:
            keys = api_keys.oldest_first(writer)
        else:
            keys = [_require(writer, caller, key_id) for key_id in set(key_ids)]
        resumed = [key for key in keys if key.suspended and not key.revoked]
        for key in resumed:
            api_keys.update(writer, key.id, suspended=False)
    return len(resumed)
