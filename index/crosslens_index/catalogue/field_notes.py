"""Say where a request names a field that no item has, or compares it with the wrong type.

A misspelt field would look like a request that worked. Each check is a few lookups in an index.
"""

import difflib
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

from more_itertools import unique_everseen

from crosslens_index.catalogue.field_usage import ValueType, has_field, stored_names
from crosslens_index.catalogue.fields import FIELDS
from crosslens_index.catalogue.schema import Kind
from crosslens_index.catalogue.transactions import Reader
from crosslens_index.catalogue.values import Value, as_value, sample_values

_MOST_NAMES, _LONGEST_COMPARED, _MOST_SUGGESTIONS = 200, 50, 5


class FieldNotes:
    """Only a field that passes `may_suggest` is offered in the place of a misspelt one."""

    def __init__(
        self, reader: Reader, kind: Kind, may_suggest: Callable[[str], bool] = bool
    ) -> None:
        self._reader, self._kind, self._may_suggest = reader, kind, may_suggest
        self._searches = count()

    def on_filter(self, query: Any, option: str = "filter") -> list[str]:
        """Return the notes on a filter, or on a list of them, that has been compiled."""
        conditions = unique_everseen(_conditions(query))
        notes = (
            self.on_absence(option, name) or self._on_type(option, name, of_type)
            for name, of_type in conditions
        )
        return list(unique_everseen(filter(None, notes)))

    def on_absence(self, option: str, name: str) -> str | None:
        if has_field(self._reader, self._kind, name):
            return None
        note = f"`{option}` names {name!r}, which no {self._kind[:-1]} has."
        is_searched = name not in FIELDS and next(self._searches) < _MOST_SUGGESTIONS
        meant = self._nearest(name) if is_searched else None
        return f"{note} Did you mean {meant!r}?" if meant else note

    def sample(self, name: str) -> Iterator[Value]:
        return (value for _, value in sample_values(self._reader, self._kind, name))

    def types(self, name: str) -> str:
        """Name the types of a field's values, as in "numbers and strings"."""
        types = sorted({f"{_type_of(value)}s" for value in self.sample(name)})
        return " and ".join(types) or "only objects or empty lists"

    def _on_type(self, option: str, name: str, of_type: ValueType | None) -> str | None:
        if of_type == "string":  # To rule these out for certain would take every value.
            is_held = of_type in map(_type_of, self.sample(name))
        else:
            is_held = of_type is None or has_field(self._reader, self._kind, name, of_type)
        if is_held:
            return None
        return (
            f"`{option}` compares {name!r} with a {of_type}, and the field has "
            f"{self.types(name)}. Values of different types never match."
        )

    def _nearest(self, name: str) -> str | None:
        stored = stored_names(self._reader, "metadata.", _MOST_NAMES)
        names = [other for other in stored if other.startswith("metadata.")]
        names += [f"image.{other}" for other in names if self._kind == "texts"]
        by_key = {_key(other): other for other in filter(self._may_suggest, names)}
        near = map(by_key.__getitem__, difflib.get_close_matches(_key(name), by_key))
        return next((other for other in near if has_field(self._reader, self._kind, other)), None)


def _key(name: str) -> str:
    return name.replace("metadata.", "", 1).casefold()[:_LONGEST_COMPARED]


def _conditions(query: Any, name: str = "") -> Iterator[tuple[str, ValueType | None]]:
    """Yield each field of a filter, with the type of each value that it is compared with.

    >>> list(_conditions({"$or": [{"a": {"$in": [1, "b"]}}, {"c": {"$exists": True}}]}))
    [('a', 'number'), ('a', 'string'), ('c', None)]
    """
    if isinstance(query, list):
        for inner in query:
            yield from _conditions(inner, name)
    elif isinstance(query, dict):
        for key, inner in query.items():
            field = name if key.startswith("$") else key
            yield from _conditions(None if key == "$exists" else inner, field)
    elif name:
        value = as_value(query)
        yield name, _type_of(value) if value else None


def _type_of(value: Value) -> ValueType:
    if value.type == "literal":
        return "null" if value.text == "null" else "boolean"
    return "string" if value.type == "string" else "number"
