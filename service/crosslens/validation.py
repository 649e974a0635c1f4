"""Checks what users send, before any expensive work."""

import json
import math
import re
from typing import Any

from more_itertools import duplicates_everseen
from pydantic import BaseModel, model_validator

from crosslens.settings import MEGABYTE, Settings
from crosslens_errors import InputError, TooLargeError
from crosslens_index.catalogue.fields import is_storable
from crosslens_models.text import normalise

MAX_JSON_BYTES = 4 * MEGABYTE
# No dot comes first, since URLs give "." and ".." a meaning.
ID_PATTERN = r"^[A-Za-z0-9_~-][A-Za-z0-9._~-]{0,199}$"
ID_RULE = "Use up to 200 letters, digits and -._~, and no dot first"


class RequestModel(BaseModel, extra="forbid"):
    @model_validator(mode="before")
    @classmethod
    def _limit_field_count(cls, data: Any) -> Any:
        # An error for each of 400,000 unknown fields would take half a gigabyte.
        if isinstance(data, dict) and len(data) > 100:
            raise ValueError(f"it has {len(data):,} fields. Use {', '.join(cls.model_fields)}")
        return data


def check_id(item_id: str) -> None:
    if not re.fullmatch(ID_PATTERN, item_id):
        raise InputError(f"The id {item_id[:80]!r} isn't URL-safe. {ID_RULE}.")


def check_text(text: str, settings: Settings) -> None:
    if len(text) > settings.max_text_length:
        raise TooLargeError(
            f"A text has {len(text):,} characters, and the limit is {settings.max_text_length:,}. "
            "Shorten it, or raise CROSSLENS_MAX_TEXT_LENGTH."
        )
    if not is_storable(text):
        raise InputError("A text holds NUL or a lone surrogate, which isn't text. Remove it.")
    normalise(text)


def check_upload_size(size: int, settings: Settings) -> None:
    if size > settings.max_upload_bytes:
        raise TooLargeError(
            f"The file is over the limit of {settings.max_upload_bytes:,} bytes. "
            "Shrink it, or raise CROSSLENS_MAX_UPLOAD_BYTES."
        )


def count_values(value: Any) -> int:
    """Count the values inside a JSON value, at any depth.

    >>> count_values({"a": [1, 2], "b": {}})
    4
    """
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return sum(1 + count_values(child) for child in inner)


def check_metadata(metadata: Any, settings: Settings, values_before: int = 0) -> None:
    """Check the limits. An item that was stored with too many values may keep `values_before`."""

    def check(value: Any, depth: int) -> None:
        if isinstance(value, dict | list):
            if depth > settings.max_metadata_depth:
                raise InputError(
                    f"The metadata is over {settings.max_metadata_depth} levels deep. "
                    "Flatten it, or raise CROSSLENS_MAX_METADATA_DEPTH."
                )
            for inner in [*value, *value.values()] if isinstance(value, dict) else value:
                check(inner, depth + 1)
        elif isinstance(value, float) and not math.isfinite(value):
            raise InputError(f"The metadata holds {value}, which JSON has no form for. Use null.")
        elif isinstance(value, str) and not is_storable(value):
            raise InputError("The metadata holds NUL or a lone surrogate. Remove it.")

    if not isinstance(metadata, dict):
        raise InputError('The metadata must be a JSON object, such as {"price": 20}.')
    check(metadata, 1)
    size = len(json.dumps(metadata, ensure_ascii=False, separators=(",", ":")).encode())
    if size > settings.max_metadata_bytes:
        raise TooLargeError(
            f"The metadata has {size:,} bytes, and the limit is {settings.max_metadata_bytes:,}. "
            "Shorten it, or raise CROSSLENS_MAX_METADATA_BYTES."
        )
    if (count := count_values(metadata)) > max(settings.max_metadata_values, values_before):
        raise TooLargeError(
            f"The metadata has {count:,} values, and the limit is "
            f"{settings.max_metadata_values:,}. Send a long list as one string, or raise "
            "CROSSLENS_MAX_METADATA_VALUES."
        )


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a JSON object. The decoder's own way would keep only the last value of a key."""
    if len(unique := dict(pairs)) < len(pairs):
        key = next(duplicates_everseen(key for key, _ in pairs))
        raise InputError(
            f"The key {key[:80]!r} is given twice in one JSON object. Give it once, with all of "
            "its values or conditions."
        )
    return unique


def parse_json(text: str, name: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except InputError as error:
        raise InputError(f"The {name} is ambiguous. {error}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"The {name} is not valid JSON: {error}.") from None


def printable(name: str) -> str:
    """Replace the characters of a file's name that can't be stored or shown."""
    return re.sub("[\0\ud800-\udfff]", "\ufffd", name)
