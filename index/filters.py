"""Filters in MongoDB's style, as SQL over the `fields` table."""

import json
import math
import operator
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from index.errors import FilterError
from index.schema import ITEMS, Kind, fields, images, texts

Condition = sa.ColumnElement[bool]

MAX_DEPTH, MAX_CONDITIONS, MAX_VALUES = 6, 100, 5000
_RANGES = {"$lt": operator.lt, "$lte": operator.le, "$gt": operator.gt, "$gte": operator.ge}
OWN_FIELDS = {
    "file": ("path", "name", "folder", "source", "size", "width", "height", "type", "modified"),
    "exif": ("date", "make", "model"),
}


def _typed(value: Any) -> dict[str, Any]:
    """`text` decides equality, so that a 64-bit id stays exact. `number` decides order."""
    if isinstance(value, str):
        return {"type": "string", "text": value, "number": None}
    if isinstance(value, bool) or value is None:
        return {"type": "literal", "text": json.dumps(value), "number": None}
    if isinstance(value, int | float):
        exact = int(value) if value == int(value) else value
        return {
            "type": "number",
            "text": repr(exact),
            "number": float(max(-1e308, min(value, 1e308))),
        }
    return {"type": "container", "text": None, "number": None}


def field_rows(name: str, value: Any) -> Iterator[dict[str, Any]]:
    """One row for each value under a dotted name. An array's elements share its name."""
    yield {"name": name, **_typed(value)}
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


def compile_filter(query: Any, kind: Kind) -> Condition:
    return _Compiler(kind).document(query, depth=1)


class _Compiler:
    def __init__(self, kind: Kind) -> None:
        self.kind, self.conditions, self.values = kind, 0, 0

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
        if key == "$prefix" and typed["type"] == "string":
            passes = sa.func.substr(fields.c.text, 1, len(operand)) == operand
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
        owners = sa.select(fields.c.item_pk).where(
            fields.c.kind == (images.name if of_image else self.kind),
            fields.c.name == ("id" if name == "image_id" else name),
            passes,
        )
        if of_image:
            return texts.c.image_pk.is_not(None) & texts.c.image_pk.in_(owners)
        return ITEMS[self.kind].c.pk.in_(owners)
