"""Finds who holds a secret or a picture token.

Nothing about an issued key is cached, so its end holds at once in every process.
"""

from typing import NamedTuple

from crosslens.collection.storage import Storage
from crosslens.keys.caller import ANYONE, Caller, label_of, why_unusable
from crosslens.keys.tokens import Token, hash_of, picture_hash_of
from crosslens.settings import Settings
from crosslens_index.catalogue import Reader, api_keys
from crosslens_index.catalogue.api_keys import Role


class Refused(NamedTuple):
    cause: str
    label: str = ""  # It names a key that has ended, for the log.


NEEDS_KEY = Refused("This needs an API key. Send it as 'Authorization: Bearer KEY'.")
_STALE_TOKEN = Refused("This picture token isn't valid any more. GET /v1/info has a new one.")


def _bearer_of(token: Token, key: Caller, secret_hash: str) -> Caller | Refused:
    if not (token.is_current(secret_hash) and key.sees([token.collection_id])):
        return _STALE_TOKEN
    return Caller(f"a token of {key.label}", key.role, frozenset([token.collection_id]))


def _by_secret(reader: Reader, secret: bytes) -> Caller | Refused | None:
    if not (secret and (key := api_keys.find(reader, "secret_hash", hash_of(secret)))):
        return None
    if cause := why_unusable(key):
        return Refused(f"This key {cause}. Ask whoever gave it to you.", label_of(key))
    return Caller.of(key, secret)


def _by_token(reader: Reader, token: Token) -> Caller | Refused | None:
    if not (key := api_keys.find(reader, "picture_hash", token.picture_hash)):
        return None
    if why_unusable(key):
        return _STALE_TOKEN._replace(label=f"a token of {label_of(key)}")
    return _bearer_of(token, Caller.of(key), key.secret_hash)


class Keyring:
    def __init__(self, settings: Settings, always_needs_key: bool, command_key: str | None) -> None:
        """Take the keys of the settings, and the one that the server file gives to commands."""
        self._always_needs_key = always_needs_key
        self._configured: dict[str, Caller] = {}  # By hash, so a lookup's time reveals nothing.
        lists: list[tuple[str, Role, list[str]]] = [
            ("the server file", "read", [command_key] if command_key else []),
            ("CROSSLENS_READ_KEYS", "read", settings.read_keys),
            ("CROSSLENS_API_KEYS", "admin", settings.api_keys),
        ]
        for name, role, keys in lists:
            for number, secret in enumerate(map(str.encode, keys), 1):
                caller = Caller(f"key {number} of {name}", role, secret=secret)
                self._configured[hash_of(secret)] = caller
        self._by_picture_hash = {picture_hash_of(c.secret): c for c in self._configured.values()}

    def _among_configured(self, sent: bytes | Token) -> Caller | Refused | None:
        if isinstance(sent, Token):
            key = self._by_picture_hash.get(sent.picture_hash)
            return key and _bearer_of(sent, key, hash_of(key.secret))
        return self._configured.get(hash_of(sent)) if sent else NEEDS_KEY

    def recognise(self, sent: bytes | Token) -> Caller | Refused | None:
        """Answer from the settings alone, or return None if the catalogue must be asked."""
        return self._among_configured(sent) if self._always_needs_key else None

    def look_up(self, root: Storage, sent: bytes | Token) -> Caller | Refused:
        with root.read() as reader:
            found = _by_token(reader, sent) if isinstance(sent, Token) else _by_secret(reader, sent)
            if not (found or self._always_needs_key or api_keys.has_any(reader)):
                return ANYONE
        return found or self._among_configured(sent) or NEEDS_KEY
