"""Finds and reads the files that editors and Google Takeout put beside a photo."""

import json
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from more_itertools import first_true

from crosslens.media.dates import date_from_timestamp
from crosslens.media.file_metadata import FileMetadata
from crosslens.media.formats import SUFFIXES, VIDEO_SUFFIXES
from crosslens.media.xmp import read_xmp
from crosslens_errors import InputError

SIDECAR_SUFFIXES = ".xmp", ".json"
_MAX_BYTES, _MAX_TAKEOUT_NAME = 16 * 1024**2, 46
_EDITS = (
    "edited|bearbeitet|modifié|editado|editada|ha editado|editat|modificato|bewerkt|edytowane|"
    "redigerad|redigert|redigeret|muokattu|upraveno|измененный|изменено|編集済み|수정됨|已修改|"
    "effects|smile|mix"
)
_STILLS = "heic", "jpg", "jpeg"
_TAKEOUT_COPY = re.compile(rf"(.*?)(?:-(?:{_EDITS}))?(\(\d+\))?", re.DOTALL)
Sidecar = TypeVar("Sidecar")


def normalised(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()


def sidecars_in(folder: Path) -> dict[str, Path]:
    """Return the folder's sidecars by their normalised names."""
    with suppress(OSError):
        names = (name for name in os.listdir(folder) if name.lower().endswith(SIDECAR_SUFFIXES))
        return {normalised(name): folder / name for name in names}
    return {}


def _takeout_names(stem: str, suffix: str) -> Iterator[str]:
    """Takeout cuts long names, moves a copy's number to the end, and gives an edit no sidecar."""
    copy, marker = _TAKEOUT_COPY.fullmatch(stem), ".supplemental-metadata"
    for base, number in dict.fromkeys([(stem, ""), copy.groups("") if copy else (stem, "")]):
        for name in f"{base}.{suffix}", base:
            for whole in name + marker, name:
                yield from (f"{whole}{number}.json", f"{whole[:_MAX_TAKEOUT_NAME]}{number}.json")
            yield from (f"{name}{marker[:end]}{number}.json" for end in range(len(marker), 0, -1))
    # A Live Photo's video shares the sidecar of its still.
    for still in _STILLS if f".{suffix}" in VIDEO_SUFFIXES else ():
        yield from _takeout_names(stem.removesuffix("_hevc"), still)


def sidecars_of(name: str, sidecars: Mapping[str, Sidecar]) -> list[Sidecar]:
    """Pick a photo's XMP and then its Takeout sidecar. The keys are normalised names.

    >>> sidecars_of("A(2).JPG", {"a.jpg(2).json": 1, "a.jpg.json": 2, "a(2).xmp": 3})
    [3, 1]
    """
    stem, _, suffix = normalised(name).rpartition(".")
    candidates = (f"{stem}.{suffix}.xmp", f"{stem}.xmp"), _takeout_names(stem, suffix)
    matches = (first_true(names, pred=sidecars.__contains__) for names in candidates)
    return [sidecars[match] for match in matches if match]


def _read_takeout(data: bytes) -> FileMetadata:
    try:
        record = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"It isn't JSON: {error}.") from error
    if not isinstance(record, dict) or not record.keys() & {"photoTakenTime", "creationTime"}:
        return FileMetadata()  # Another program wrote it.

    def field(name: str, kind: type) -> Any:
        return value if isinstance(value := record.get(name), kind) else kind()

    position, title = None, field("title", str)
    for gps in field("geoData", dict), field("geoDataExif", dict):
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            degrees = float(gps["latitude"]), float(gps["longitude"])
            position = position or FileMetadata.of({}, degrees).position
    return FileMetadata.of(
        {"takeout": date_from_timestamp(field("photoTakenTime", dict).get("timestamp"))},
        position,
        # Takeout's title is usually only the file's name.
        None if title.lower().endswith((*SUFFIXES, *VIDEO_SUFFIXES)) else title,
        record.get("description"),
        people=[person.get("name") for person in field("people", list) if isinstance(person, dict)],
    )


def read_sidecar(path: Path) -> FileMetadata:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"It can't be read: {error.strerror}.") from error
    if len(data) > _MAX_BYTES:
        raise InputError("It is over 16 MB.")
    return read_xmp(data, "xmp_sidecar") if path.suffix.lower() == ".xmp" else _read_takeout(data)
