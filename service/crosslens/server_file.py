"""A server writes `server.json` into its data folder, so commands can ask it and load no model."""

import hashlib
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from crosslens.settings import Settings

INSTANCE_HEADER = "X-Crosslens-Instance"
_FILE = "server.json"


class ServerFile(BaseModel):
    url: str
    data: str  # This is the `data_id` of the collection that it serves.
    # The file outlives a killed server, so a command first checks that this instance answers.
    instance: str = Field(default_factory=lambda: secrets.token_hex(8))
    # This key only reads. Whoever can read the file can read the data folder anyway.
    key: str = Field(default_factory=secrets.token_urlsafe)


def data_id(settings: Settings) -> str:
    """Identify a collection by its location, since a copy of its folder takes the file along."""
    location = settings.data_dir.resolve(), settings.database_url, settings.milvus_uri
    return hashlib.sha256(ascii(location).encode()).hexdigest()


def read_server_file(settings: Settings) -> ServerFile | None:
    with suppress(OSError, ValidationError):
        server = ServerFile.model_validate_json((settings.data_dir / _FILE).read_bytes())
        return server if server.data == data_id(settings) else None
    return None


@contextmanager
def server_file_written(server: ServerFile, settings: Settings) -> Iterator[None]:
    path = settings.data_dir / _FILE
    with suppress(OSError):  # On a full disk, commands just load their own model.
        # Unlike `atomic_write`, tempfile makes a file that only its owner can ever read.
        with tempfile.NamedTemporaryFile(
            prefix=".", suffix=".partial", dir=settings.data_dir, delete=False
        ) as file:
            file.write(server.model_dump_json().encode())
        Path(file.name).replace(path)
    try:
        yield
    finally:
        if read_server_file(settings) == server:  # Otherwise a later server has replaced it.
            path.unlink(missing_ok=True)
