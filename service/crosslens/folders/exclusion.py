"""Decides what a scan leaves out: hidden names, system folders, and what a user has excluded."""

import os
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from pathspec import GitIgnoreSpec

from crosslens_errors import InputError

IGNORE_FILE = b".crosslensignore"
# These hold bins, snapshots and thumbnails. Those of macOS and Linux are hidden anyway.
_SYSTEM_FOLDERS = frozenset(
    b"@eadir|#recycle|#snapshot|@sharesnap|@tmp|@synoresource|@synologydrive|@recycle|"
    b"@recently-snapshot|@__thumb|@transcode|$recycle.bin|recycler|system volume information|"
    b"network trash folder|temporary items|__macosx|lost+found|~snapshot".split(b"|")
)


def is_hidden_or_system(name: bytes) -> bool:
    return name[:1] == b"." or name.lower() in _SYSTEM_FOLDERS


def to_nfc(text: str | bytes) -> str:
    """macOS keeps an accent apart from its letter, and other systems don't."""
    return unicodedata.normalize("NFC", os.fsdecode(text))


def patterns_of(lines: Iterable[str]) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(map(to_nfc, lines))
    except ValueError as error:
        raise InputError(f"A pattern isn't in gitignore's syntax. {error}.") from error


class IgnoreRules(NamedTuple):
    """Holds gitignore patterns with the folders that they apply to. The first match decides."""

    specs: tuple[tuple[bytes, GitIgnoreSpec], ...] = ()
    from_command: int = 0  # This many come from --exclude, which no file overrules.

    @classmethod
    def of(cls, patterns: Sequence[str]) -> Self:
        return cls(((b"", patterns_of(patterns)),), 1) if patterns else cls()

    def with_file(self, prefix: bytes, text: str) -> "IgnoreRules":
        spec, position = (prefix, patterns_of(text.splitlines())), self.from_command
        return IgnoreRules((*self.specs[:position], spec, *self.specs[position:]), position)

    def excludes(self, path: bytes, is_folder: bool) -> bool:
        for prefix, patterns in self.specs:
            match = patterns.check_file(to_nfc(path[len(prefix) :]) + "/" * is_folder)
            if match.include is not None:
                return match.include
        return False
