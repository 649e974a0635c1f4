"""Checks the fields that a search names against those that the items have.

A misspelt field would look like a search that worked. Every check is a few lookups in an index.
"""

import difflib
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

from more_itertools import unique_everseen

from crosslens.search.boosts import boosting_number
from crosslens.search.chosen_fields import is_chosen
from crosslens.search.facets import is_month
from crosslens.search.queries import Request
from crosslens_errors import InputError
from crosslens_index.catalogue import Reader, browsing
from crosslens_index.catalogue.field_usage import ValueType, has_field, stored_names
from crosslens_index.catalogue.fields import FIELDS, field_named
from crosslens_index.catalogue.filters import Filter, owner_of
from crosslens_index.catalogue.values import Value, as_value, read_values, sample_values

_MOST_NAMES, _SAMPLED_ITEMS = 200, 20


class _Use(NamedTuple):
    """An option's field. It needs a value that `fits`, which is one of `values`."""

    option: str
    field: str
    values: str = ""
    fits: Callable[[Value], bool] | None = None


def check_fields(request: Request, reader: Reader, where: Filter | None) -> list[str]:
    """Refuse an option that no item has a value for, and return notes on the other oddities."""
    options, fields = request.options, _Fields(request, reader)
    notes = []
    for use in _uses(request):
        if (fault := fields.fault(use)) is None:
            continue
        # A later page goes on, even if the last item with the field has just been deleted.
        is_allowed = options.allow_unused_fields or options.cursor
        # A field that Crosslens itself fills can't be misspelt.
        is_unfilled = use.field in FIELDS and not fields.has(use.field)
        if not (is_allowed or is_unfilled) and _has_items(reader, request, where):
            raise InputError(f"{fault} To search anyway, set `allow_unused_fields`.")
        notes.append(fault)
    filters = {"filter": [request.filter], "boost": [boost.filter for boost in options.boost or ()]}
    for option, of_option in filters.items():
        for name, of_type in unique_everseen(_conditions(of_option)):
            notes.append(fields.mismatch(option, name, of_type))
    for name in options.fields or ():
        if name.startswith("metadata."):
            notes.append(fields.mismatch("fields", name, None))
    return list(unique_everseen(filter(None, notes)))


def _uses(request: Request) -> Iterator[_Use]:
    options = request.options
    for name in options.sort or ():
        yield _Use("sort", name.removeprefix("-"))
    if options.group_by:
        yield _Use("group_by", options.group_by)
    for boost in options.boost or ():
        if boost.field is not None:
            values = "numbers, booleans or dates"
            yield _Use("boost", boost.field, values, lambda of: boosting_number(of) is not None)
    for facet in request.facets or ():
        if facet.ranges:
            yield _Use("facets", facet.field, "numbers", lambda value: value.type == "number")
        elif facet.by in ("year", "month"):
            yield _Use("facets", facet.field, "dates such as 2024-07-01", is_month)
        else:
            yield _Use("facets", facet.field, "plain values", lambda _: True)


def _has_items(reader: Reader, request: Request, where: Filter | None) -> bool:
    with closing(browsing.browse(reader, request.options.target, where, None)) as pks:
        return next(pks, None) is not None


def _conditions(query: Any, name: str = "") -> Iterator[tuple[str, ValueType | None]]:
    """Yield each field of a valid filter, with the type of each value that it is compared with.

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
        yield name, None if query is None else _type_of(as_value(query))


def _type_of(value: Any) -> ValueType:
    if value.type == "literal":
        return "null" if value.text == "null" else "boolean"
    return "string" if value.type == "string" else "number"


class _Fields:
    """Each method but `has` returns what is wrong, as a sentence, or else None."""

    def __init__(self, request: Request, reader: Reader) -> None:
        self._reader, self._kind = reader, request.options.target
        self._chosen = request.options.fields

    def has(self, name: str, of_type: ValueType | None = None) -> bool:
        return has_field(self._reader, self._kind, name, of_type)

    def fault(self, use: _Use) -> str | None:
        option, name, values, fits = use
        if not self.has(name):
            return self._absence(option, name)
        if option == "sort" and self.has(name, "container") and not self._has_scalars(name):
            return f"`sort` can't order the lists or objects of {name!r}."
        if fits and not any(map(fits, self._sample(name))):
            # Only a few values are sampled, and there may be numbers between them.
            if not (fits(Value("number", "0", 0)) and self.has(name, "number")):
                return f"`{option}` needs {values}, and {name!r} has {self._types(name)}."
        return None

    def mismatch(self, option: str, name: str, of_type: ValueType | None) -> str | None:
        if not self.has(name):
            return self._absence(option, name)
        # To rule out a string for certain would take every value of the field.
        if of_type == "string" and of_type in map(_type_of, self._sample(name)):
            return None
        if of_type is None or (of_type != "string" and self.has(name, of_type)):
            return None
        return (
            f"`{option}` compares {name!r} with a {of_type}, and the field has "
            f"{self._types(name)}. Values of different types never match."
        )

    def _sample(self, name: str) -> list[Value]:
        if not field_named(name, self._kind).has_rows:
            return [Value("string", "")]
        return [value for _, value in sample_values(self._reader, self._kind, name)]

    def _types(self, name: str) -> str:
        types = sorted({f"{_type_of(value)}s" for value in self._sample(name)})
        return " and ".join(types) or "only objects or empty lists"

    def _has_scalars(self, name: str) -> bool:
        field = field_named(name, self._kind)
        pks = [pk for pk, _ in sample_values(self._reader, self._kind, name)]
        pks = pks[:: max(1, len(pks) // _SAMPLED_ITEMS)]
        values = read_values(self._reader, owner_of(self._kind, field)[0], field.stored_as, pks)
        return any(value.type != "container" for value in values.values())

    def _absence(self, option: str, name: str) -> str:
        sentence = f"`{option}` names {name!r}, which no {self._kind[:-1]} has."
        if name in FIELDS:
            return sentence
        names = stored_names(self._reader, "metadata.", _MOST_NAMES)
        names = [other for other in names if other.startswith("metadata.")]
        names += [f"image.{other}" for other in names if self._kind == "texts"]
        # `fields` also keeps the names of private metadata out of an answer.
        by_key = {_key(other): other for other in names if is_chosen(other, self._chosen) and other != name}
        near = difflib.get_close_matches(_key(name)[:100], by_key, cutoff=0.7)
        meant = next((by_key[key] for key in near if self.has(by_key[key])), None)
        return f"{sentence} Did you mean {meant!r}?" if meant else sentence


def _key(name: str) -> str:
    return name.replace("metadata.", "", 1).casefold()
