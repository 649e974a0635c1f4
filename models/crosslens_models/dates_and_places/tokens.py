"""Splits a text into tokens, and folds them so that the spellings of a name agree."""

import tomllib
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import regex

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー]"
_LETTER = rf"[[\p{{L}}\p{{M}}]--{_UNSPACED}]"
# Dots, apostrophes and the hyphens inside names are no tokens. A quotation is one, and is not read.
_TOKEN = regex.compile(
    r'(?<![^\s(])"[^"]*"|[“„«「][^“”«»「」]*[“”»」]'
    rf"|(?P<unspaced>{_UNSPACED}\p{{M}}*)|(?:\p{{Lu}}\.)+\p{{Lu}}\b\.?|{_LETTER}+|\d+"
    r"|(?<!\p{L})-|-(?!\p{L})|[^\s.'’ʻ‘`・·-]",
    regex.VERSION1,
)
_DROPPED = regex.compile(r"[\u0300-\u036f.ʻʼ]")
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})
_SAME_AS = {"st": "saint", "ste": "sainte", "mt": "mount", "、": ",", "–": "-", "—": "-", "〜": "~"}


class Token(NamedTuple):
    key: str
    stem: str  # This is the key without the endings of its grammatical case.
    start: int
    end: int
    is_unspaced: bool  # It is one character of a script that has no spaces.


@cache
def language_files() -> dict[str, dict[str, Any]]:
    files = sorted((Path(__file__).parent / "languages").glob("*.toml"))
    return {file.stem: tomllib.loads(file.read_text("utf-8")) for file in files}


def listed(words: str) -> list[str]:
    """Split a list as the languages' files write it."""
    return [" ".join(word.split()) for word in words.split(",") if word.strip()]


def _fold(word: str) -> str:
    decomposed = unicodedata.normalize("NFKD", word.casefold())
    key = unicodedata.normalize("NFC", _DROPPED.sub("", decomposed)).translate(_PLAIN)
    return (key.lstrip("0") or "0") if key.isdecimal() else _SAME_AS.get(key, key)


@cache
def _endings() -> regex.Pattern[str]:
    """An ending leaves at least one more letter than it has, so the "им" of "Рим" is none."""
    lists = (file.get("case_endings", "").split() for file in language_files().values())
    endings = {_fold(ending) for of_language in lists for ending in of_language}
    each = (rf"(?<=\w{{{len(ending) + 1}}}){ending}" for ending in sorted(endings))
    return regex.compile(f"(?:{'|'.join(each)}){{1,4}}$")


@lru_cache(20_000)
def _key_and_stem(word: str) -> tuple[str, str]:
    key = _fold(word)
    return key, key if key.isascii() else _endings().sub("", key)


def tokens_of(text: str) -> list[Token]:
    return [
        Token(*_key_and_stem(match[0]), *match.span(), bool(match["unspaced"]))
        for match in _TOKEN.finditer(text)
    ]


def joined(tokens: Iterable[Token], stems: bool = False) -> str:
    words = ((t.stem if stems else t.key) + " " * (not t.is_unspaced) for t in tokens)
    return "".join(words).rstrip()


def name_key(name: str) -> str:
    """Return what all the spellings and cases of a name have in common.

    >>> [name_key(name) for name in ("São Paulo", "U.S.A.", "St. Louis", "Łódź", "Москве", "東京")]
    ['sao paulo', 'usa', 'saint louis', 'lodz', 'москв', '東京']
    """
    return joined(tokens_of(name), stems=True)
