"""The files that editors and Google Takeout put beside a photo."""

import json
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from crosslens.media.dates import from_seconds
from crosslens.media.evidence import Evidence
from crosslens.media.formats import SUFFIXES, VIDEO_SUFFIXES
from crosslens.media.xmp import read_xmp
from crosslens_errors import InputError

SIDECAR_SUFFIXES = ".xmp", ".json"
_MOST_BYTES, _TAKEOUT_LENGTH = 16 * 1024**2, 46
_EDITED = (
    "edited|bearbeitet|modifié|editado|modificato|bewerkt|edytowane|redigerad|編集済み|effects"
)
_TAKEOUT_COPY = re.compile(rf"(.*?)(?:-(?:{_EDITED}))?(\(\d+\))?", re.DOTALL)
_MEDIA = tuple(SUFFIXES | VIDEO_SUFFIXES)
Found = TypeVar("Found")


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()


def sidecars_in(folder: Path) -> dict[str, Path]:
    """By their `folded` names."""
    with suppress(OSError):
        names = (own for own in os.listdir(folder) if own.lower().endswith(SIDECAR_SUFFIXES))
        return {folded(name): folder / name for name in names}
    return {}


def _takeout_names(stem: str, ending: str) -> Iterator[str]:
    """Takeout cuts long names, moves a copy's number to the end, and gives an edit no file."""
    original = _TAKEOUT_COPY.fullmatch(stem)
    for own, number in dict.fromkeys([(stem, ""), original.groups("") if original else (stem, "")]):
        for whole in (f"{own}.{ending}.supplemental-metadata", f"{own}.{ending}", own):
            yield from (f"{whole}{number}.json", f"{whole[:_TAKEOUT_LENGTH]}{number}.json")
        mark = ".supplemental-metadata"
        yield from (f"{own}.{ending}{mark[:cut]}{number}.json" for cut in range(len(mark), 0, -1))


def sidecars_of(name: str, beside: Mapping[str, Found]) -> list[Found]:
    """The more trusted first. `beside` has the folder's sidecars by their `folded` names.

    >>> sidecars_of("A(2).JPG", {"a.jpg(2).json": 1, "a.jpg.json": 2, "a(2).xmp": 3})
    [3, 1]
    """
    stem, _, ending = folded(name).rpartition(".")
    kinds = (f"{stem}.{ending}.xmp", f"{stem}.xmp"), _takeout_names(stem, ending)
    found = (next((own for own in names if own in beside), None) for names in kinds)
    return [beside[own] for own in found if own]


def _takeout(data: bytes) -> Evidence:
    """Other programs' JSON gives nothing."""
    try:
        given = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"It isn't JSON: {error}.") from error

    def inner(name: str) -> dict[str, Any]:
        return own if isinstance(own := given.get(name), dict) else {}

    if not isinstance(given, dict) or not given.keys() & {"photoTakenTime", "creationTime"}:
        return Evidence()
    places = Evidence()
    for own in inner("geoData"), inner("geoDataExif"):
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            places = places.over(Evidence.of({}, (float(own["latitude"]), float(own["longitude"]))))
    title, people = given.get("title"), given.get("people")
    return Evidence.of(
        {"takeout": from_seconds(inner("photoTakenTime").get("timestamp"))},
        places.position,
        None if str(title).lower().endswith(_MEDIA) else title,  # Mostly it is the file's name.
        given.get("description"),
        [own.get("name") for own in people if isinstance(own, dict)]
        if type(people) is list
        else [],
    )


def read_sidecar(path: Path) -> Evidence:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"It can't be read: {error.strerror}.") from error
    if len(data) > _MOST_BYTES:
        raise InputError("It is over 16 MB.")
    return read_xmp(data, "xmp_sidecar") if path.suffix.lower() == ".xmp" else _takeout(data)
