"""Packs a backup into a tar stream and back, which crosses a container's border with no mount."""

import shutil
import tarfile
from pathlib import Path
from typing import IO

from crosslens.collection.backup_folder import INFO_FILE
from crosslens_errors import InputError
from crosslens_index.atomic_files import storage_errors


def pack(folder: Path, stream: IO[bytes]) -> None:
    """Write the files at the top of the archive. `backup.json` comes last, to show it is whole."""
    files = (path for path in folder.rglob("*") if path.is_file())
    with tarfile.open(fileobj=stream, mode="w|") as archive:
        for path in sorted(files, key=lambda path: path == folder / INFO_FILE):
            archive.add(path, path.relative_to(folder).as_posix())
    stream.flush()


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo, folder: Path) -> None:
    """tarfile has a safe extraction only since Python 3.11.4, and the images have 3.11.2."""
    path = (folder / member.name).resolve()
    content = archive.extractfile(member) if member.isfile() else None
    if content is None or not path.is_relative_to(folder.resolve()):
        raise tarfile.ReadError(f"{member.name!r} is no file of a backup")
    with storage_errors(folder):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            shutil.copyfileobj(content, file)


def unpack(stream: IO[bytes], folder: Path) -> None:
    try:
        with tarfile.open(fileobj=stream, mode="r|*") as archive:
            for member in archive:
                if not member.isdir():
                    _extract(archive, member, folder)
        if not (folder / INFO_FILE).is_file():
            raise tarfile.ReadError(f"it has no {INFO_FILE} at its top")
    except (tarfile.TarError, ValueError) as error:
        raise InputError(
            f"The input isn't a whole archive from `crosslens backup -`: {error}."
        ) from error
