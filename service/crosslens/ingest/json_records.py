"""Reads JSON Lines, a JSON array of records, or one JSON document, record by record."""

import json
import re
from collections.abc import Generator, Iterator
from typing import Any, NamedTuple

REMARKS = ("#", "//", "```")  # A line that starts so is a comment, or a fence from Markdown.
_REMARK = re.compile(rf"^[ \t]*({'|'.join(REMARKS)}).*", re.MULTILINE)
_NEXT = re.compile(r"[^\s,\[\]\ufeff]")  # Between records, an array's marks say nothing.


class Record(NamedTuple):
    line: int  # Where it starts, or where its fault is.
    value: Any = None
    fault: str | None = None


def without_remarks(text: str) -> str:
    """Its lines keep their numbers."""
    return _REMARK.sub("", re.sub(r"\r\n?", "\n", text))


def json_records(text: str) -> Iterator[Record]:
    """After a fault, it goes on at the next line that isn't indented deeper than that record.

    >>> [(own.line, own.value) for own in json_records('{"a": 1}\\n{"a": \\n{"a": 3}')]
    [(1, {'a': 1}), (2, None), (3, {'a': 3})]
    """
    if rest := (yield from _until_fault(text, 1)):
        position, line, boundary = rest
        # In pieces, since each of the decoder's errors takes time in proportion to its offset.
        line += text.count("\n", 0, position)
        for piece in boundary.split(text[position:])[1:]:
            yield from _until_fault(piece, line := line + 1)
            line += piece.count("\n")


def _until_fault(
    text: str, first_line: int
) -> Generator[Record, None, tuple[int, int, re.Pattern[str]] | None]:
    """After a fault, gives where its record ends, the first line, and what parts such records."""
    decoder, position, counted, line = json.JSONDecoder(), 0, 0, first_line
    while found := _NEXT.search(text, position):
        start = found.start()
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
            else:
                yield Record(line, fault="the JSON is nested too deeply, or a number is too long.")
            return end, first_line, boundary
        yield Record(line, value)
    return None
