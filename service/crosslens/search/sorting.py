"""Sorts a list of items by their fields."""

from collections.abc import Sequence
from typing import Any

from crosslens_index.catalogue import Reader
from crosslens_index.catalogue.schema import Kind
from crosslens_index.catalogue.values import read_values


def sorted_items(reader: Reader, kind: Kind, pks: Sequence[int], sort: Sequence[str]) -> list[int]:
    """Put numbers first, then strings, and then items with neither. Ties keep their order."""
    ordered = list(pks)
    for field in reversed(sort):
        values = read_values(reader, kind, field.removeprefix("-"), ordered)
        keys: dict[int, Any] = {pk: value.order() for pk, value in values.items()}
        rest, ordered = ordered, []
        for key_type in (int | float, str):
            of_type = [pk for pk in rest if isinstance(keys.get(pk), key_type)]
            ordered += sorted(of_type, key=keys.__getitem__, reverse=field.startswith("-"))
        ordered += [pk for pk in rest if keys.get(pk) is None]
    return ordered
