"""Turns the bytes of any text file that users give into text."""

import logging
from pathlib import Path

from bs4 import UnicodeDammit

from crosslens_errors import InputError

# After a byte order mark, which is how UTF-16 comes. The second is what Excel writes as "CSV".
_ENCODINGS = ["utf-8", "windows-1252"]
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # It warns of an empty file.


def decode_text(data: bytes, name: object) -> str:
    """
    >>> {decode_text("café".encode(own), "a") for own in ("utf-8-sig", "utf-16", "cp1252")}
    {'café'}
    """
    found = UnicodeDammit(data, user_encodings=_ENCODINGS)
    is_a_guess = found.original_encoding not in (*_ENCODINGS, "utf-16le", "utf-16be")
    if data and (is_a_guess or found.contains_replacement_characters):
        line = data.decode("cp1252", "replace").partition("\ufffd")[0].count("\n") + 1
        raise InputError(f"{name}, line {line}: unknown encoding. Save it as UTF-8.")
    return found.unicode_markup or ""


def read_text(path: Path) -> str:
    try:
        text = decode_text(path.read_bytes(), path)
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from error
    if "\0" in text:
        raise InputError(f"{path} holds NUL bytes, so it isn't plain text. Save it as UTF-8.")
    return text
