"""Decodes the text files that users give.

A file is UTF-8, unless its byte order mark or the user names another encoding. Nothing is guessed,
since a guess turns UTF-8 with one damaged byte into "cafÃ©" throughout.
"""

import codecs
import io
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import webencodings

from crosslens_errors import InputError

_BYTE_ORDER_MARK = "\ufeff"


def check_encoding(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise ValueError(f"{encoding!r} is no encoding, as windows-1252 and utf-16 are") from None
    return encoding


def decode_text(
    data: bytes, name: object, encoding: str = "utf-8", option: str = "", first_line: int = 1
) -> str:
    """`option` is what the user sets the encoding with, if anything.

    >>> decode_text("café".encode("utf-8-sig"), "a"), decode_text(b"caf\\xe9", "a", "cp1252")
    ('café', 'café')
    """
    named = webencodings.Encoding(encoding, codecs.lookup(encoding))
    try:
        text: str = webencodings.decode(data, named, "strict")[0]
    except UnicodeError as error:
        raise _undecodable(error, name, encoding, option, first_line) from None
    if (position := text.find("\0")) >= 0:  # UTF-16 with no byte order mark is valid UTF-8.
        line = first_line + _line_breaks(text[:position])
        raise InputError(f"{name}, line {line}: a NUL byte isn't text. {_remedy(option)}")
    return text


def read_text(path: Path, encoding: str | None = None) -> str:
    """A command that has `--encoding` passes its value."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from error
    return decode_text(data, path, encoding or "utf-8", "--encoding" if encoding else "")


def read_lines(stream: IO[bytes], name: str, encoding: str) -> Iterator[str]:
    """Yield each line as soon as it arrives, since a pipe may stay open."""
    lines, count = io.TextIOWrapper(stream, encoding), 0
    try:
        for line in lines:
            count += 1
            yield line.removeprefix(_BYTE_ORDER_MARK)
    except UnicodeError as error:
        raise _undecodable(error, name, encoding, "--encoding", count + 1) from None
    finally:
        lines.detach()


def _undecodable(
    error: UnicodeError, name: object, encoding: str, option: str, line: int
) -> InputError:
    cause = "the text"
    if isinstance(error, UnicodeDecodeError):
        if error.encoding.startswith("utf"):  # A byte order mark may have chosen it.
            encoding = error.encoding
        line += _line_breaks(error.object[: error.start].decode(encoding, "replace"))
        cause = f"the byte 0x{error.object[error.start]:02X}"
    return InputError(f"{name}, line {line}: {cause} isn't {encoding.upper()}. {_remedy(option)}")


def _line_breaks(text: str) -> int:
    return text.count("\n") + text.count("\r") - text.count("\r\n")


def _remedy(option: str) -> str:
    or_name_it = f", or name its encoding with {option}, such as windows-1252 or utf-16"
    return f"Save the file as UTF-8{or_name_it if option else ''}."
