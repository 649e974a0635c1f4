"""The JSON Schema of a filter. `compile_filter` does the checking, and a test compares them."""

from typing import Any

from crosslens_index.catalogue.fields import FIELDS, MAX_ORDERED_LENGTH
from crosslens_index.catalogue.filters import MAX_CONDITIONS, MAX_DEPTH, MAX_VALUES

FILTER_REFERENCE = {"$ref": "#/components/schemas/Filter"}
_CONDITION = {"$ref": "#/components/schemas/Condition"}
_SCALAR_TYPES = ["string", "number", "boolean", "null"]
_VALUE = {"type": _SCALAR_TYPES}
_VALUES = {"type": "array", "items": _VALUE}
_BOUND = {"type": ["number", "string"], "maxLength": MAX_ORDERED_LENGTH}
_STRING = {"type": "string", "maxLength": MAX_ORDERED_LENGTH}
_FILTERS = {"type": "array", "items": FILTER_REFERENCE, "minItems": 1}

_OPERATORS: dict[str, tuple[dict[str, Any], str]] = {
    "$eq": (_VALUE, "It equals this. On a date, a year, a month or a day stands for all of it."),
    "$ne": (_VALUE, "It doesn't equal this, or the item lacks the field."),
    "$in": (_VALUES, "It equals one of these."),
    "$nin": (_VALUES, "It equals none of these, or the item lacks the field."),
    "$lt": (_BOUND, "It is under this."),
    "$lte": (_BOUND, "It is at most this."),
    "$gt": (_BOUND, "It is over this."),
    "$gte": (_BOUND, "It is at least this."),
    "$exists": ({"type": "boolean"}, "The item has the field, or with false, lacks it."),
    "$prefix": (_STRING, "It starts with this."),
    "$contains": (_STRING, "It contains this, in upper or lower case."),
    "$not": (_CONDITION, "This condition doesn't hold."),
}
_LOGIC: dict[str, tuple[dict[str, Any], str]] = {
    "$and": (_FILTERS, "All of these filters hold."),
    "$or": (_FILTERS, "One of these filters holds."),
    "$not": (FILTER_REFERENCE, "This filter doesn't hold."),
}


def _properties(table: dict[str, tuple[dict[str, Any], str]]) -> dict[str, Any]:
    return {name: {**schema, "description": text} for name, (schema, text) in table.items()}


def filter_schemas() -> dict[str, Any]:
    """Return the components `Filter` and `Condition`."""
    of_texts = ", ".join(
        f"`{name}`" for name, field in FIELDS.items() if "images" not in field.kinds
    )
    return {
        "Filter": {
            "title": "Filter",
            "description": "Conditions on fields, in MongoDB's style, which must all hold. Your "
            f"own fields are named `metadata.NAME`. Only texts have {of_texts} and "
            f"`image.metadata.NAME`. A filter may be {MAX_DEPTH} levels deep, and have "
            f"{MAX_CONDITIONS} conditions and {MAX_VALUES:,} values.",
            "type": "object",
            "properties": _properties(_LOGIC) | dict.fromkeys(FIELDS, _CONDITION),
            "patternProperties": {
                r"^(image\.)?metadata\.[\s\S]": _CONDITION,
                # Without this, a generated TypeScript type would take these three for conditions.
                r"^\$(and|or|not)$": {},
            },
            "additionalProperties": False,
            "examples": [{"metadata.price": {"$lt": 20}}],
        },
        "Condition": {
            "title": "Condition",
            "description": "A value that the field equals, or operators that must all hold. A list "
            "passes if any of its elements does.",
            "type": [*_SCALAR_TYPES, "object"],
            "properties": _properties(_OPERATORS),
            "minProperties": 1,
            "additionalProperties": False,
            "examples": ["red", {"$gte": 10, "$lt": 20}],
        },
    }
