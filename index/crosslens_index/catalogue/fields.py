"""The fields that filters, sorting and grouping can name, and their rows in the `fields` table.

`FIELDS` is the one place that declares them. The API's schemas are made from it too.
"""

import hashlib
import json
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from crosslens_errors import FilterError
from crosslens_index.catalogue.records import ImageItem, Item
from crosslens_index.catalogue.schema import Kind

MAX_ORDERED_LENGTH = 256


@dataclass(frozen=True)
class Field:
    type: Any = str
    description: str | None = None
    example: str | None = None
    of_image: bool = True  # If true, a caption has its image's value.
    kinds: tuple[Kind, ...] = ("images", "texts")
    stored_as: str = ""  # This is set if the rows have another name.
    has_rows: bool = True  # If false, the value is a column of the item's table.
    is_date: bool = False
    is_path: bool = False  # If true, both Unicode forms (NFC and NFD) match.


FIELDS = {
    "id": Field(of_image=False),
    "image_id": Field(kinds=("texts",), stored_as="id"),
    "sha256": Field(of_image=False, has_rows=False),
    "text": Field(of_image=False, kinds=("texts",)),
    "file.name": Field(is_path=True),
    "file.path": Field(description="Within its indexed folder.", is_path=True),
    "file.folder": Field(is_path=True),
    "file.source": Field(description="The name of its indexed folder.", is_path=True),
    "file.size": Field(int),
    "file.width": Field(int),
    "file.height": Field(int),
    "file.type": Field(),
    "file.duration": Field(float, "Of a video, in seconds."),
    "file.modified": Field(
        description="In UTC: when the file was changed or uploaded.", is_date=True
    ),
    "exif.date": Field(
        description="The camera's local time.", example="2024-07-01T12:30:00", is_date=True
    ),
    "exif.make": Field(),
    "exif.model": Field(),
    "date": Field(is_date=True),
    "date_source": Field(),
    "place.city": Field(example="Lisbon"),
    "place.region": Field(),
    "place.country": Field(description="In English."),
    "place.written": Field(description="The place as its owner wrote it into the file."),
    "place.latitude": Field(float),
    "place.longitude": Field(float),
    "about.title": Field(),
    "about.description": Field(),
    "about.keywords": Field(list[str]),
    "about.people": Field(list[str]),
    "about.rating": Field(int, "From 1 to 5 stars, or -1 if it was rejected."),
}
_WITH_ROWS = [name for name, field in FIELDS.items() if field.has_rows and not field.stored_as]
# These attributes of an item hold its fields.
_ROOTS = ["metadata", *dict.fromkeys(name.partition(".")[0] for name in _WITH_ROWS)]


def field_named(name: str, kind: Kind) -> Field:
    stored = name.removeprefix("image.") if kind == "texts" else name
    if stored.startswith("metadata.") and stored != "metadata." and is_storable(name):
        return Field(of_image=stored != name, stored_as=stored)
    known = {key: field for key, field in FIELDS.items() if kind in field.kinds}
    if name not in known:
        open_ended = "metadata.NAME" + ", image.metadata.NAME" * (kind == "texts")
        raise FilterError(f"Unknown field {name!r}. Use {open_ended}, or {', '.join(known)}.")
    return replace(known[name], stored_as=known[name].stored_as or name)


def facts_of(image: ImageItem) -> dict[str, Any]:
    """Return whichever of `date`, `date_source`, `place`, `about` and `faces` it has."""
    if image.facts is not None:
        return {name: value for name, value in image.facts.items() if name in (*_ROOTS, "faces")}
    date = image.exif.get("date") or image.file.get("modified")
    return {"date": date} if date else {}


def value_of(name: str, item: Item, image: ImageItem | None = None) -> Any:
    """Return the value of an item's field. For a caption, `image` is its image."""
    field = field_named(name, item.kind)
    owner = image if field.of_image and item.kind == "texts" else item
    return value_at(_roots(owner) | {"sha256": owner.sha256}, field.stored_as) if owner else None


def value_at(value: Any, name: str) -> Any:
    """Follow a dotted name. As in a filter, a dot may also be part of a key.

    >>> value_at({"metadata": {"Art.Nr.": 7}}, "metadata.Art.Nr."), value_at({"a": {"b": 1}}, "a.b")
    (7, 1)
    """
    if not isinstance(value, dict):
        return None
    for key in value:
        if (
            name.startswith(f"{key}.")
            and (found := value_at(value[key], name[len(key) + 1 :])) is not None
        ):
            return found
    return value.get(name)


def _roots(item: Item) -> dict[str, Any]:
    roots = {name: getattr(item, name) for name in _ROOTS if hasattr(item, name)}
    facts = facts_of(item) if isinstance(item, ImageItem) else {}
    return roots | {name: value for name, value in facts.items() if name in _ROOTS}


def rows_of(item: Item) -> list[dict[str, Any]]:
    return [
        {"kind": item.kind, "item_pk": item.pk, **row}
        for root, value in _roots(item).items()
        for row in _rows(root, value)
    ]


def without_case(text: str) -> str:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


def is_storable(text: str) -> bool:
    """Return false for NUL and lone surrogates, which a database refuses or truncates at."""
    return not any(character == "\0" or "\ud800" <= character <= "\udfff" for character in text)


def shortened(text: str) -> str:
    """Shorten a string so that PostgreSQL can index it: a prefix to sort by, then a hash."""
    if len(text) <= MAX_ORDERED_LENGTH:
        return text
    return text[:MAX_ORDERED_LENGTH] + hashlib.sha256(text.encode()).hexdigest()


def typed(value: Any) -> dict[str, Any]:
    """Return a value's columns: `number` for order, and `text` for exact equality of long ids."""
    if isinstance(value, str):
        return {"type": "string", "text": shortened(value), "number": None}
    if isinstance(value, bool) or value is None:
        return {"type": "literal", "text": json.dumps(value), "number": None}
    if isinstance(value, int | float):
        exact = int(value) if value == int(value) else value
        return {
            "type": "number",
            "text": shortened(repr(exact)),
            "number": float(max(-1e308, min(value, 1e308))),
        }
    return {"type": "container", "text": None, "number": None}


def _rows(name: str, value: Any) -> Iterator[dict[str, Any]]:
    """Yield a row for each value, under its dotted name. A list's elements share its name."""
    if "." in name or not isinstance(value, dict):  # No filter names `metadata` or `file` alone.
        folded = None  # SQL's `lower(text)` does for a short ASCII string.
        if isinstance(value, str) and (len(value) > MAX_ORDERED_LENGTH or not value.isascii()):
            folded = without_case(value)
        yield {"name": shortened(name), **typed(value), "folded": folded}
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _rows(f"{name}.{key}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _rows(name, inner)
