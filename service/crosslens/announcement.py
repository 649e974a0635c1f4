"""A server leaves a note in its data folder, so that commands can ask it and load no model."""

import hashlib
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from crosslens.settings import Settings

INSTANCE_HEADER = "X-Crosslens-Instance"


class Announcement(BaseModel):
    url: str
    data: str  # Which collection it serves.
    # A note outlives a killed server, so a command first checks that this is what answers.
    instance: str = Field(default_factory=lambda: secrets.token_hex(8))
    # A key that only reads. Whoever can read the note can read the data folder anyway.
    key: str = Field(default_factory=secrets.token_urlsafe)


def data_of(settings: Settings) -> str:
    """With the folder's own path, since a copy of the folder takes the note along."""
    places = settings.data_dir.resolve(), settings.database_url, settings.milvus_uri
    return hashlib.sha256(ascii(places).encode()).hexdigest()


def _path(settings: Settings) -> Path:
    return settings.data_dir / "server.json"


def read_announcement(settings: Settings) -> Announcement | None:
    with suppress(OSError, ValidationError):
        found = Announcement.model_validate_json(_path(settings).read_bytes())
        return found if found.data == data_of(settings) else None
    return None


@contextmanager
def announced(announcement: Announcement, settings: Settings) -> Iterator[None]:
    with suppress(OSError):  # On a full disk, commands just load their own model.
        with tempfile.NamedTemporaryFile(  # Only its owner can read such a file.
            prefix=".", suffix=".partial", dir=settings.data_dir, delete=False
        ) as file:
            file.write(announcement.model_dump_json().encode())
        Path(file.name).replace(_path(settings))
    try:
        yield
    finally:
        if read_announcement(settings) == announcement:  # Else a later server's note is there.
            _path(settings).unlink(missing_ok=True)
