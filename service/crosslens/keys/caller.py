"""Whoever sent a request, and their rights."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Self

from crosslens_index.catalogue.api_keys import KeyRecord, Role


@dataclass(frozen=True)
class Caller:
    label: str  # The log names the caller by this.
    role: Role = "admin"
    collection_ids: frozenset[str] | None = None  # None stands for all collections.
    key_id: str | None = None  # Only an issued key has one.
    secret: bytes = field(default=b"", repr=False)

    @classmethod
    def of(cls, key: KeyRecord, secret: bytes = b"") -> Self:
        ids = None if key.collection_ids is None else frozenset(key.collection_ids)
        return cls(label_of(key), key.role, ids, key.id, secret)

    @property
    def can_write(self) -> bool:
        return self.role in ("write", "admin")

    @property
    def is_limited(self) -> bool:
        """Tell whether the caller is a customer, who may learn nothing of the server as a whole."""
        return self.collection_ids is not None

    def sees(self, collection_ids: Collection[str] | None) -> bool:
        """Tell whether the caller has each of these collections, or all if None is given."""
        if self.collection_ids is None:
            return True
        return collection_ids is not None and self.collection_ids.issuperset(collection_ids)


OWNER = Caller("a command")  # Whoever can open the data needs no key.
ANYONE = Caller("anyone")  # A server with no keys trusts every request that reaches it.


def label_of(key: KeyRecord) -> str:
    return f"key {key.id} {key.name!r}"


def has_expired(key: KeyRecord) -> bool:
    return key.expires is not None and datetime.fromisoformat(key.expires) <= datetime.now(UTC)


def why_unusable(key: KeyRecord) -> str | None:
    if key.revoked:
        return "was revoked"
    if has_expired(key):
        return "has expired"
    return "is suspended, since the server was restored from a backup" if key.suspended else None
