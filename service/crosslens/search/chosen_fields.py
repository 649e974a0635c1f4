"""The option `fields`, which says what hits carry. Nothing else of an item gets into the answer."""

from collections.abc import Sequence
from typing import Any

from crosslens.search.schemas import Hit
from crosslens_errors import InputError
from crosslens_index.catalogue.fields import FIELDS, facts_of, is_storable
from crosslens_index.catalogue.records import ImageItem

# A hit has these unless `fields` is given, and the others only if it names them.
_USUAL = "metadata name text image_id date source path width height duration companions".split()
_ON_REQUEST = "captions", "file", "exif", "place", "about"
_PUBLIC_MATCHES = "id", "picture"  # The hit's id and its thumbnail show these anyway.


def check_chosen(fields: Sequence[str]) -> None:
    for name in fields:
        is_metadata = name.startswith("metadata.") and is_storable(name)
        is_part = name in FIELDS and name.partition(".")[0] in _ON_REQUEST
        if not (is_metadata or is_part or name in Hit.model_fields):
            raise InputError(
                f"`fields` names {name!r}, which hits don't have. Use metadata.NAME, a part such "
                f"as place.city, or {', '.join([*_USUAL, *_ON_REQUEST])}."
            )


def is_chosen(name: str, fields: Sequence[str] | None) -> bool:
    """
    >>> [is_chosen(name, ["metadata.shop"]) for name in ("metadata.shop.name", "metadata.shopper")]
    [True, False]
    """
    return fields is None or any(f"{name}.".startswith(f"{field}.") for field in fields)


def with_chosen_fields(
    hit: Hit, fields: Sequence[str], image: ImageItem | None, captions: list[str] | None
) -> Hit:
    """`image` is the hit's own, or its caption's."""
    values = {name: getattr(hit, name) for name in _USUAL} | {"captions": captions}
    if image:
        facts = facts_of(image)
        values |= {"file": image.file, "exif": image.exif}
        values |= {"place": facts.get("place"), "about": facts.get("about")}
    empty: dict[str, Any] = dict.fromkeys(_USUAL) | {"metadata": {}, "companions": []}
    matches = [
        match
        for match in hit.matches
        # A caption's own metadata is no part of `captions`.
        if match.field in _PUBLIC_MATCHES
        or (is_chosen(match.field, fields) and not match.field.startswith("captions."))
    ]
    return hit.model_copy(update=empty | _chosen_keys(values, "", fields) | {"matches": matches})


def _chosen_keys(value: dict[str, Any], prefix: str, fields: Sequence[str]) -> dict[str, Any]:
    """As in a filter, a name reaches into the objects of a list, and a key may hold a dot.

    >>> _chosen_keys({"a": [{"b": 1, "c": 2}, 3], "a.b": 4, "d": {"e": 5}}, "", ["a.b", "d.f"])
    {'a': [{'b': 1}], 'a.b': 4}
    """
    chosen = {}
    for key, inner in value.items():
        if is_chosen(name := prefix + key, fields):
            chosen[key] = inner
            continue
        has_chosen_part = any(field.startswith(f"{name}.") for field in fields)
        if has_chosen_part and (part := _chosen_part(inner, f"{name}.", fields)):
            chosen[key] = part
    return chosen


def _chosen_part(value: Any, prefix: str, fields: Sequence[str]) -> Any:
    if isinstance(value, list):
        return [part for inner in value if (part := _chosen_part(inner, prefix, fields))]
    return _chosen_keys(value, prefix, fields) if isinstance(value, dict) else None
