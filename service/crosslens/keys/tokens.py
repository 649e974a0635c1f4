"""Makes secrets, their hashes and their picture tokens.

A picture token opens one collection's pictures for a day or two, in place of a key. It has three
parts. The first is made from the key's secret. Its hash is stored, and finds the key on any
replica, but can't give the part back. The second signs the day and the collection with the
secret's hash, which no token reveals. The third is the collection's id.
"""

import hashlib
import hmac
import re
import secrets
import time
from typing import NamedTuple

from crosslens.settings import DAY

_PREFIX = "clk_"  # A scanner for leaked secrets can look for this.


def new_secret() -> str:
    return _PREFIX + secrets.token_hex(32)


def without_secrets(text: str) -> str:
    """Blank any issued secret, as when one was sent in place of its key's id."""
    return re.sub(f"{_PREFIX}[0-9a-f]{{64}}", f"{_PREFIX}…", text)


def hash_of(secret: bytes) -> str:
    """Hash an issued secret. It is 256 random bits, so it needs no salt and no slow hash."""
    return hashlib.sha256(secret).hexdigest()


def _proof(secret: bytes) -> str:
    # The secret is the message. HMAC would replace so long a key by its hash, which is stored.
    return hmac.digest(b"pictures", secret, "sha256").hex()[:32]


def picture_hash_of(secret: bytes) -> str:
    return hash_of(_proof(secret).encode())


def _signature(secret_hash: str, collection_id: str, days_ago: int = 0) -> str:
    message = f"{int(time.time() // DAY) - days_ago} {collection_id}"
    return hmac.digest(secret_hash.encode(), message.encode(), "sha256").hex()[:32]


def make_token(secret: bytes, collection_id: str) -> str:
    return _proof(secret) + _signature(hash_of(secret), collection_id) + collection_id


class Token(NamedTuple):
    picture_hash: str
    signature: str
    collection_id: str

    def is_current(self, secret_hash: str) -> bool:
        valid = (_signature(secret_hash, self.collection_id, days_ago) for days_ago in (0, 1))
        return any(hmac.compare_digest(self.signature, signature) for signature in valid)


def parse_token(text: str) -> Token | None:
    parts = re.fullmatch(r"([0-9a-f]{32})([0-9a-f]{32})([\w-]+)", text, re.ASCII)
    return parts and Token(hash_of(parts[1].encode()), parts[2], parts[3])
