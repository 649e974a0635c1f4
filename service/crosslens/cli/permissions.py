"""Finds the folders that a server's user may not use, and says what to run."""

import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from crosslens.cli.output import one_line
from crosslens.settings import Settings

# Only these are written in place. Every other file is replaced whole, which takes only its folder.
_WRITTEN = "catalogue.sqlite*", ".*.lock", "originals", "thumbnails", "snapshots", "collections"


def _may(path: Path, mode: int) -> bool:
    """A path that has just gone, such as the catalogue's log, is no obstacle."""
    return os.access(path, mode | os.X_OK * os.path.isdir(path)) or not os.path.lexists(path)


def _written(data_dir: Path) -> Iterator[Path]:
    """A folder comes before its contents, which can't be listed unless it may be read."""
    yield data_dir
    for pattern in (*_WRITTEN, "originals/??", "thumbnails/??", "collections/*"):
        yield from data_dir.glob(pattern)
    for pattern in _WRITTEN:
        yield from data_dir.glob(f"collections/*/{pattern}")


def _unreadable(folder: Path, user: str, service: str | None) -> str:
    status = folder.stat()
    owner = f"{status.st_uid}:{status.st_gid}"
    if status.st_uid == os.getuid():
        remedy = "Allow it with `chmod u+rX`."
    elif service:
        remedy = f"Put CROSSLENS_USER={owner} in .env, and run `docker compose up` again."
    else:
        remedy = "Run Crosslens as that user, or let this one read the folder."
    return f"The user {user} may not read {folder}, which belongs to {owner}. {remedy}"


def _unwritable(path: Path, user: str, settings: Settings) -> str:
    data_dir = shlex.quote(str(settings.data_dir.absolute()))
    if os.statvfs(path).f_flag & os.ST_RDONLY:
        return f"{path} is on a read-only disk. Mount that for writing, or move the data."
    if path.stat().st_uid == os.getuid():
        command = f"chmod -R u+rwX {data_dir}"
        if service := settings.compose_service:
            command = f"docker compose exec {service} {command}"
    elif service := settings.compose_service:
        command = (
            "docker compose run --rm --no-deps --user 0 --cap-add CHOWN --cap-add DAC_OVERRIDE "
            f"--entrypoint chown {service} -R {user} {data_dir} /models"
        )
    else:
        command = f"sudo chown -R {user} {data_dir}"
    return f"The user {user} may not write {path}. To allow it, run: {command}"


def lacking_permission(settings: Settings, folders: Sequence[Path]) -> str | None:
    """Describe the first folder that can't be read, or the first data that can't be written."""
    if sys.platform == "win32":  # There `os.access` doesn't know who may use a folder.
        return None
    user = f"{os.getuid()}:{os.getgid()}"
    for folder in folders:
        if not _may(folder, os.R_OK):
            return one_line(_unreadable(folder, user, settings.compose_service))
    # A node of a cluster needs its folder only for snapshots, and serves without them.
    for path in () if settings.database_url else _written(settings.data_dir):
        if not _may(path, os.R_OK | os.W_OK):
            return one_line(_unwritable(path, user, settings))
    return None
