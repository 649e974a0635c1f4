"""Reads JSON Lines, a JSON array of records, or one JSON document, record by record.

It goes on after a damaged record, even one of several lines, which streaming parsers don't.
"""

import json
import re
from collections.abc import Generator, Iterator
from typing import Any, NamedTuple

from crosslens.validation import without_repeats
from crosslens_errors import InputError

COMMENT_PREFIXES = ("#", "//", "```")  # The last is a fence from Markdown.
_COMMENT = re.compile(rf"^[ \t]*({'|'.join(COMMENT_PREFIXES)}).*", re.MULTILINE)
_RECORD_START = re.compile(r"[^\s,\[\]\ufeff]")  # An array's brackets and commas are skipped.


class Record(NamedTuple):
    line: int  # This is the line of its start, or of its fault.
    value: Any = None
    fault: str | None = None


def without_comments(text: str) -> str:
    """Blank the lines of comments, so that the others keep their numbers."""
    return _COMMENT.sub("", re.sub(r"\r\n?", "\n", text))


def json_records(text: str) -> Iterator[Record]:
    """After a fault, go on at the next line that isn't indented deeper than that record.

    >>> [record[:2] for record in json_records('{"a": 1}\\n{"a": \\n{"a": 3}')]
    [(1, {'a': 1}), (2, None), (3, {'a': 3})]
    """
    if rest := (yield from _until_fault(text, 1)):
        position, boundary = rest
        # Decode in pieces, since each decoder error takes time in proportion to its offset.
        line = 1 + text.count("\n", 0, position)
        for piece in boundary.split(text[position:])[1:]:
            yield from _until_fault(piece, line := line + 1)
            line += piece.count("\n")


def _until_fault(
    text: str, line: int
) -> Generator[Record, None, tuple[int, re.Pattern[str]] | None]:
    """Yield records up to a fault. Return that record's end, and the pattern between records."""
    decoder, position, counted = json.JSONDecoder(object_pairs_hook=without_repeats), 0, 0
    while match := _RECORD_START.search(text, position):
        start = match.start()
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, position = decoder.raw_decode(text, start)
        except (RecursionError, ValueError) as error:
            before = text[text.rfind("\n", 0, start) + 1 : start]
            indent = min(len(before) - len(before.lstrip()), 80)
            boundary = re.compile(rf"\n(?=[ \t]{{0,{indent}}}[^\s\]}}])")
            end = following.start() if (following := boundary.search(text, start)) else len(text)
            if isinstance(error, json.JSONDecodeError):
                further = text[start : min(error.pos, end)].rstrip().count("\n")
                yield Record(line + further, fault=f"not valid JSON ({error.msg}).")
            elif isinstance(error, InputError):
                yield Record(line, fault=str(error))
            else:
                yield Record(line, fault="the JSON is nested too deeply, or a number is too long.")
            return end, boundary
        yield Record(line, value)
    return None
