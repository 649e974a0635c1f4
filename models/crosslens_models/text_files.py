"""Decodes the text files that users give."""

import logging
from pathlib import Path

from bs4 import UnicodeDammit

from crosslens_errors import InputError

# These are tried unless a byte order mark names another. Excel writes "CSV" in the second.
_ENCODINGS = ["utf-8", "windows-1252"]
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # It warns of an empty file.


def decode_text(data: bytes, name: object) -> str:
    """
    >>> {decode_text("café".encode(name), "a") for name in ("utf-8-sig", "utf-16", "cp1252")}
    {'café'}
    """
    decoded = UnicodeDammit(data, user_encodings=_ENCODINGS)
    is_a_guess = decoded.original_encoding not in (*_ENCODINGS, "utf-16le", "utf-16be")
    if data and (is_a_guess or decoded.contains_replacement_characters):
        line = data.decode("cp1252", "replace").partition("\ufffd")[0].count("\n") + 1
        raise InputError(f"{name}, line {line}: unknown encoding. Save it as UTF-8.")
    return decoded.unicode_markup or ""


def read_text(path: Path) -> str:
    try:
        text = decode_text(path.read_bytes(), path)
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from error
    if "\0" in text:
        raise InputError(f"{path} holds NUL bytes, so it isn't plain text. Save it as UTF-8.")
    return text
