"""What a scan leaves out: hidden names, the system's own folders, and what a user has excluded."""

import os
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from pathspec import GitIgnoreSpec

from crosslens_errors import InputError

IGNORE_FILE = b".crosslensignore"
# Bins, snapshots and thumbnails. Those of macOS and Linux are hidden, as are some of QNAP's.
_SYSTEM_FOLDERS = frozenset(
    b"@eadir|#recycle|#snapshot|@sharesnap|@tmp|@synoresource|@synologydrive|@recycle|"
    b"@recently-snapshot|@__thumb|@transcode|$recycle.bin|recycler|system volume information|"
    b"network trash folder|temporary items|__macosx|lost+found|~snapshot".split(b"|")
)


def is_skipped(name: bytes) -> bool:
    return name[:1] == b"." or name.lower() in _SYSTEM_FOLDERS


def composed(text: str | bytes) -> str:
    """macOS keeps an accent apart from its letter, and other systems don't."""
    return unicodedata.normalize("NFC", os.fsdecode(text))


def patterns_of(lines: Iterable[str]) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(map(composed, lines))
    except ValueError as error:
        raise InputError(f"A pattern isn't in gitignore's syntax. {error}.") from error


@dataclass(frozen=True)
class Exclusion:
    """Patterns in gitignore's syntax, each with the folder that they are for. The first decide."""

    rules: tuple[tuple[bytes, GitIgnoreSpec], ...] = ()
    _given: int = 0  # How many of them a command gave, which no file overrules.

    @classmethod
    def of(cls, patterns: list[str]) -> Self:
        return cls(((b"", patterns_of(patterns)),), 1) if patterns else cls()

    def below(self, prefix: bytes, ignore_file: str) -> "Exclusion":
        own, at = (prefix, patterns_of(ignore_file.splitlines())), self._given
        return Exclusion((*self.rules[:at], own, *self.rules[at:]), at)

    def excludes(self, path: bytes, is_folder: bool) -> bool:
        for prefix, patterns in self.rules:
            verdict = patterns.check_file(composed(path[len(prefix) :]) + "/" * is_folder).include
            if verdict is not None:
                return verdict
        return False
