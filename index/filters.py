"""Filters in MongoDB's style, as SQL over the `fields` table."""

import hashlib
import json
import math
import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

import sqlalchemy as sa

from index.errors import FilterError
from index.schema import ITEMS, Kind, fields, images, texts

Condition = sa.ColumnElement[bool]

MAX_DEPTH, MAX_CONDITIONS, MAX_VALUES = 6, 100, 5000
MAX_ORDERED_LENGTH = 256
_RANGES = {"$lt": operator.lt, "$lte": operator.le, "$gt": operator.gt, "$gte": operator.ge}
OWN_FIELDS = {
    "file": ("path", "name", "folder", "source", "size", "width", "height", "type", "modified"),
    "exif": ("date", "make", "model"),
}


class Filter(NamedTuple):
    """One filter in two spellings, since databases plan them differently."""

    kind: Kind
    for_all: Condition  # Starts from the index of values, so it suits listing every match.
    for_each: Condition  # Starts from the item, so it suits testing a few.


def _short(text: str) -> str:
    """PostgreSQL can't index a long string. Its start keeps order, and its hash equality."""
    if len(text) <= MAX_ORDERED_LENGTH:
        return text
    return text[:MAX_ORDERED_LENGTH] + hashlib.sha256(text.encode()).hexdigest()


def _after_prefix(prefix: str) -> str | None:
    """The first string past all that start with `prefix`.

    >>> _after_prefix("2024/")
    '20240'
    """
    if not (stem := prefix.rstrip("\U0010ffff")):
        return None
    return stem[:-1] + ("\ue000" if stem[-1] == "\ud7ff" else chr(ord(stem[-1]) + 1))


def _typed(value: Any) -> dict[str, Any]:
    """`text` decides equality, so that a 64-bit id stays exact. `number` decides order."""
    if isinstance(value, str):
        return {"type": "string", "text": _short(value), "number": None}
    if isinstance(value, bool) or value is None:
        return {"type": "literal", "text": json.dumps(value), "number": None}
    if isinstance(value, int | float):
        exact = int(value) if value == int(value) else value
        return {
            "type": "number",
            "text": _short(repr(exact)),
            "number": float(max(-1e308, min(value, 1e308))),
        }
    return {"type": "container", "text": None, "number": None}


def field_rows(name: str, value: Any) -> Iterator[dict[str, Any]]:
    """One row for each value under a dotted name. An array's elements share its name."""
    if "." in name or not isinstance(value, dict):  # No filter names `metadata` or `file` alone.
        yield {"name": _short(name), **_typed(value)}
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from field_rows(f"{name}.{key}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from field_rows(name, inner)


def check_field(name: str, kind: Kind) -> None:
    group, _, rest = name.partition(".")
    known = ["id", *(["image_id"] if kind == "texts" else [])]
    known += [f"{group}.{own}" for group, names in OWN_FIELDS.items() for own in names]
    if not (name in known or (group == "metadata" and rest)) or not is_storable(name):
        raise FilterError(
            f"Unknown field {name!r}. Use metadata.NAME, or one of {', '.join(known)}."
        )


def is_storable(text: str) -> bool:
    """False for NUL and lone surrogates, which databases refuse or cut a string at."""
    return not any(character == "\0" or "\ud800" <= character <= "\udfff" for character in text)


def compile_filter(query: Any, kind: Kind) -> Filter:
    return Filter(kind, *(_Compiler(kind, each).document(query, 1) for each in (False, True)))


class _Compiler:
    def __init__(self, kind: Kind, for_each: bool) -> None:
        self.kind, self.for_each, self.conditions, self.values = kind, for_each, 0, 0

    def count(self, depth: int) -> None:
        self.conditions += 1
        if depth > MAX_DEPTH or self.conditions > MAX_CONDITIONS:
            raise FilterError(
                f"A filter may be {MAX_DEPTH} levels deep and have {MAX_CONDITIONS} conditions. "
                "Use $in for a list of values."
            )

    def document(self, query: Any, depth: int) -> Condition:
        if not isinstance(query, dict):
            raise FilterError('A filter is a JSON object, such as {"metadata.price": {"$lt": 20}}.')
        parts: list[Condition] = []
        for key, value in query.items():
            if key in ("$and", "$or"):
                self.count(depth)
                if not isinstance(value, list) or not value:
                    raise FilterError(f"{key} takes a list of one or more filters.")
                join = sa.and_ if key == "$and" else sa.or_
                parts.append(join(*(self.document(inner, depth + 1) for inner in value)))
            elif key == "$not":
                self.count(depth)
                parts.append(sa.not_(self.document(value, depth + 1)))
            else:
                check_field(key, self.kind)
                parts.append(self.field(key, value, depth))
        return sa.and_(sa.true(), *parts)

    def field(self, name: str, test: Any, depth: int) -> Condition:
        tests = test if isinstance(test, dict) and test else {"$eq": test}
        return sa.and_(*(self.test(name, key, operand, depth) for key, operand in tests.items()))

    def test(self, name: str, key: str, operand: Any, depth: int) -> Condition:
        self.count(depth)
        if key == "$not":
            return sa.not_(self.field(name, operand, depth + 1))
        if key == "$exists":
            if not isinstance(operand, bool):
                raise FilterError(f"$exists on {name} takes true or false.")
            return self.has(name, sa.true()) if operand else sa.not_(self.has(name, sa.true()))
        if key in ("$eq", "$in"):
            if key == "$in" and not isinstance(operand, list):
                raise FilterError(f"$in on {name} takes a list.")
            by_type: dict[str, list[str]] = {}
            for value in operand if key == "$in" else [operand]:
                typed = self.scalar(name, value)
                by_type.setdefault(typed["type"], []).append(typed["text"])
            equal = [(fields.c.type == t) & fields.c.text.in_(own) for t, own in by_type.items()]
            return self.has(name, sa.or_(sa.false(), *equal))
        if key != "$prefix" and key not in _RANGES:
            raise FilterError(
                f"Unknown operator {key!r} on {name}. Use $eq, $in, $lt, $lte, $gt, $gte, $exists, "
                "$prefix or $not, and dots to name a nested field."
            )
        typed = self.scalar(name, operand)
        if isinstance(operand, str) and len(operand) > MAX_ORDERED_LENGTH:
            raise FilterError(f"{key} on {name} takes at most {MAX_ORDERED_LENGTH} characters.")
        if key == "$prefix" and typed["type"] == "string":
            end = _after_prefix(operand)
            passes = (fields.c.text >= operand) & (fields.c.text < end if end else sa.true())
        elif key in _RANGES and typed["type"] != "literal":
            column = "number" if typed["type"] == "number" else "text"
            passes = _RANGES[key](fields.c[column], typed[column])
        else:
            wanted = "a string" if key == "$prefix" else "a number or a string"
            raise FilterError(f"{key} on {name} takes {wanted}.")
        return self.has(name, (fields.c.type == typed["type"]) & passes)

    def scalar(self, name: str, value: Any) -> dict[str, Any]:
        self.values += 1
        if self.values > MAX_VALUES:
            raise FilterError(f"A filter may hold {MAX_VALUES} values. Split the request.")
        if isinstance(value, dict | list):
            raise FilterError(
                f"{name} can't be compared with an object or a list. Use $in, or dots."
            )
        if isinstance(value, float) and not math.isfinite(value):
            raise FilterError(f"{name} can't be compared with {value}. Give a finite number.")
        if isinstance(value, str) and not is_storable(value):
            raise FilterError(f"The value for {name} holds NUL or a lone surrogate. Remove it.")
        return _typed(value)

    def has(self, name: str, passes: Condition) -> Condition:
        """A caption's `file`, `exif` and `image_id` are those of its image."""
        of_image = self.kind == "texts" and name.partition(".")[0] in ("file", "exif", "image_id")
        owner = texts.c.image_pk if of_image else ITEMS[self.kind].c.pk
        # Joined to nothing, the name has no index, which leaves the planner only the item's.
        names = fields.c.name + "" if self.for_each else fields.c.name
        owners = sa.select(fields.c.item_pk).where(
            fields.c.kind == (images.name if of_image else self.kind),
            names == ("id" if name == "image_id" else _short(name)),
            passes,
        )
        if self.for_each:
            return owners.where(fields.c.item_pk == owner).exists()
        return owner.is_not(None) & owner.in_(owners)
