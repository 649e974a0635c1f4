"""A text's words as each of its likely languages has them, and patterns over those words."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

from crosslens_models.dates_and_places import gazetteer
from crosslens_models.dates_and_places.tokens import Token, joined, tokens_of
from crosslens_models.dates_and_places.vocabulary import Language, vocabulary
from crosslens_models.text import Span

Symbols = dict[str, list[tuple[int, Any]]]  # Each symbol that starts at a token: its end and value.
_LONGEST_NAME, _LONGEST_UNSPACED_NAME = 6, 14
SHORT_QUERY = 4  # In a query of more words, a bare name is part of a sentence.
_FORBIDDING = "describes", "not_before"
_DOUBT = 1  # A language is likely if it knows at most so many words fewer than the best does.
_MARKS = {",": ",", ";": "stop", ":": "stop", "!": "stop", "?": "stop", "。": "stop", "|": "stop"}
_MARKS |= {"(": "(", ")": ")", "-": "-", "~": "-"}
_YEAR = re.compile(r"(?:19|20)\d\d")


class Match(NamedTuple):
    end: int
    found: dict[str, Any]  # It has the value of each symbol that matched.


@dataclass(frozen=True)
class Words:
    text: str
    tokens: Sequence[Token]
    symbols: Sequence[Symbols]  # There is one more than there are tokens.
    language: Language
    likely: tuple[Language, ...]  # The text may as well be in any of these.
    score: float  # This is about how many of the text's words the language knows.

    def has(self, at: int, *symbols: str) -> bool:
        return at >= 0 and not self.symbols[at].keys().isdisjoint(symbols)

    def follows(self, at: int, *symbols: str) -> bool:
        """Whether one of the symbols ends just before this token."""
        earlier = (self.symbols[start] for start in range(max(0, at - 4), at))
        return any(end == at for of in earlier for name in symbols for end, _ in of.get(name, ()))

    def match(self, at: int, pattern: str) -> list[Match]:
        """Return the matches, the longest first. A pattern is written as "the? day|month ,*"."""
        found = [Match(at, {})]
        for names, quantifier in _compiled(pattern):
            grown = step = list(self._advance(found, names))
            while quantifier == "*" and step:
                step = list({match.end: match for match in self._advance(step, names)}.values())
                grown += step
            if not (found := found + grown if quantifier else grown):
                return []
        return sorted(found, key=lambda match: -match.end)

    def _advance(self, matches: Sequence[Match], names: Sequence[str]) -> Iterator[Match]:
        for at, found in matches:
            for name in names:
                for end, value in self.symbols[at].get(name, ()):
                    yield Match(end, found | {name: value})

    def span(self, start: int, end: int) -> Span:
        return self.tokens[start].start, self.tokens[end - 1].end

    def typed(self, start: int, end: int) -> str:
        return self.text[slice(*self.span(start, end))]

    def gap_before(self, at: int) -> str:
        return self.text[self.tokens[at - 1].end : self.tokens[at].start]

    def is_glued(self, at: int) -> bool:
        """Whether this token and the one before are parts of one word or code."""
        if not 0 < at < len(self.tokens) or any(map(str.isspace, self.gap_before(at))):
            return False
        pair = self.tokens[at - 1], self.tokens[at]
        is_mark = self.has(at - 1, ",", "stop", "(", "or") or self.has(at, ",", "stop", ")", "or")
        are_digits = at + 1 < len(self.tokens) and not self.gap_before(at + 1)
        if self.has(at, ",") and are_digits and self.tokens[at + 1].key.isdecimal():
            return not self.has(at + 1, "yyyy")  # As in "2019,95".
        return not (is_mark or any(token.is_unspaced for token in pair))

    def is_capitalised(self, at: int) -> bool:
        """Whether its capital tells anything. In A Product's Title, every word has one."""
        earlier = [
            self.text[token.start].isupper()
            for before, token in enumerate(self.tokens[1:at], 1)
            if len(token.key) > 3 and token.key.isalpha() and not self.has(before, "place")
        ]
        is_title = bool(earlier) and all(earlier) and self.language.names_modify_nouns
        return self.text[self.tokens[at].start].isupper() and not is_title

    def is_small(self, at: int) -> bool:
        """Whether there is such a token, and it doesn't start with a capital."""
        return at >= 0 and not self.text[self.tokens[at].start].isupper()

    def is_ordinary(self, start: int, end: int) -> bool:
        key = joined(self.tokens[start:end], stems=True)
        return any(key in language.ordinary for language in self.likely)

    @cached_property
    def length(self) -> float:
        """About how many words there are."""
        return sum(0.5 if t.is_unspaced else t.key.isalnum() for t in self.tokens)


@cache
def _compiled(pattern: str) -> list[tuple[list[str], str]]:
    parts = ((part.rstrip("?*"), part) for part in pattern.split())
    return [(names.split("|"), part[len(names) :]) for names, part in parts]


def _of_any_language(tokens: Sequence[Token]) -> Iterator[tuple[int, str, int, Any]]:
    """Yield the start, symbol, end and value of each number, mark and name of a place."""
    spans = defaultdict(list)
    for at, token in enumerate(tokens):
        if token.key.isdecimal():
            digits, number = token.end - token.start, int(token.key)
            kinds = {
                "yyyy": digits == 4 and _YEAR.fullmatch(token.key),
                "dd": digits <= 2 and 1 <= number <= 31,
                "tens": number % 10 == 0 and (digits == 2 or _YEAR.fullmatch(token.key)),
                "count": digits <= 3,
                "number": True,
            }
            yield from ((at, kind, at + 1, number) for kind, holds in kinds.items() if holds)
        elif token.key in _MARKS:
            yield at, _MARKS[token.key], at + 1, None
        elif token.key.isalpha():
            longest = _LONGEST_UNSPACED_NAME if token.is_unspaced else _LONGEST_NAME
            key = ""
            for end, last in enumerate(tokens[at : at + longest], at + 1):
                key += last.stem + " " * (not last.is_unspaced)
                spans[key.rstrip()].append((at, end))
    for key in gazetteer.known_names(spans):
        yield from ((start, "place", end, key) for start, end in spans[key])


def _by_language(tokens: Sequence[Token]) -> dict[str, list[tuple[int, str, int, Any]]]:
    known, found = vocabulary(), defaultdict(list)
    for at in range(len(tokens)):
        for end in range(at + 1, len(tokens) + 1):
            key, stem = joined(tokens[at:end]), joined(tokens[at:end], stems=True)
            meanings = known.by_key.get(key) or known.by_stem.get(stem, ())
            for language, symbol, value in meanings:
                found[language].append((at, symbol, end, value))
            if key not in known.starts and stem not in known.starts:
                break
    return found


def readings_of(text: str, is_english: Callable[[str], bool]) -> list[Words]:
    """Return the text's words in each likely language.

    Languages share words: "no" denies in English, and is "in the" in Portuguese.
    """
    tokens = tokens_of(text)
    shared, own = list(_of_any_language(tokens)), _by_language(tokens)
    # "Juli 2020" is a date in any language.
    shared += [
        (at, "foreign_month", end, value)
        for entries in own.values()
        for at, symbol, end, value in entries
        if symbol == "month"
    ]
    languages = [each for each in vocabulary().languages if each.letter.search(text)]
    languages = languages or [each for each in vocabulary().languages if each.code == "en"]
    known = {
        language: {at for start, _, end, _ in own[language.code] for at in range(start, end)}
        for language in languages
    }
    scores = {language: float(len(positions)) for language, positions in known.items()}
    for english in (language for language in languages if language.code == "en"):
        others = set(range(len(tokens))).difference(*known.values())
        words = [
            text[tokens[at].start : tokens[at].end] for at in others if tokens[at].key.isalpha()
        ]
        common = [is_english(word.lower()) for word in words]
        is_foreign = any(word.islower() and not ok for word, ok in zip(words, common, strict=True))
        scores[english] += sum(common) + (-0.5 if is_foreign or not text.isascii() else 0.1)
    best = max(scores.values())
    likely = tuple(language for language in languages if scores[language] >= best - _DOUBT)
    # What forbids a reading in one likely language does so in all.
    shared += [entry for each in likely for entry in own[each.code] if entry[1] in _FORBIDDING]
    readings = []
    for language in likely:
        symbols: list[Symbols] = [{} for _ in range(len(tokens) + 1)]
        for at, symbol, end, value in (*own[language.code], *shared):
            symbols[at].setdefault(symbol, []).append((end, value))
        readings.append(Words(text, tokens, symbols, language, likely, scores[language]))
    return readings
