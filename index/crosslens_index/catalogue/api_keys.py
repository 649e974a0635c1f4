"""The keys that a server has issued. One that has ended keeps its row."""

from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Literal

import sqlalchemy as sa

from crosslens_index.catalogue.schema import api_keys
from crosslens_index.catalogue.transactions import Reader

Role = Literal["read", "write", "admin"]
UniqueColumn = Literal["id", "secret_hash", "picture_hash"]


@dataclass(frozen=True)
class KeyRecord:
    id: str
    secret_hash: str
    picture_hash: str
    name: str
    role: Role
    collection_ids: list[str] | None  # None stands for all collections, and later ones too.
    created: str  # The times are in ISO 8601 and in UTC.
    expires: str | None
    issued_by: str | None
    revoked: str | None = None
    suspended: bool = False  # It came from a backup, and may have been revoked since.


_KEYS = sa.select(*(api_keys.c[field.name] for field in fields(KeyRecord)))
_ANY = sa.select(api_keys.c.id).limit(1)


def has_any(reader: Reader) -> bool:
    return reader.run(_ANY).first() is not None


def find(reader: Reader, column: UniqueColumn, value: str) -> KeyRecord | None:
    equal: dict[str, Any] = {column: value}
    row = reader.select(_KEYS, api_keys, **equal).first()
    return None if row is None else KeyRecord(*row)


def oldest_first(reader: Reader) -> list[KeyRecord]:
    keys = (KeyRecord(*row) for row in reader.run(_KEYS))
    return sorted(keys, key=lambda key: (key.created, key.id))


def add(writer: Reader, key: KeyRecord) -> None:
    writer.run(api_keys.insert().values(asdict(key)))


def update(writer: Reader, key_id: str, **values: Any) -> None:
    writer.run(api_keys.update().filter_by(id=key_id).values(**values))


def restore(saved: Reader, writer: Reader) -> None:
    """Add a backup's keys as suspended. To a key that is known, it can only add a revocation."""
    for key in oldest_first(saved):
        if (known := find(writer, "id", key.id)) is None:
            add(writer, replace(key, suspended=not key.revoked))
        elif key.revoked and not known.revoked:
            update(writer, key.id, revoked=key.revoked)


def delete_all(writer: Reader) -> int:
    return writer.run(api_keys.delete()).rowcount
