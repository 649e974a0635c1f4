"""Splits a thing's phrase into its noun, its attributes and its count."""

import re
from collections.abc import Callable, Container
from typing import NamedTuple

from crosslens_models.language.lexicon import Lexicon, Usage
from crosslens_models.language.parsed_query import Twin

_NUMBERS = (
    r"\d+|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty|dozen|hundred"
    r"|single|several|many|few|multiple|numerous|various|some|both|exactly|only|at least"
)
_AMOUNTS = (
    "assortment|bunch|bunche|cluster|collection|couple|crowd|dozen|flock|group|herd|hundred|line"
    "|lot|number|pair|pile|plenty|row|set|stack|thousand|trio|variety"
)
_COUNT = re.compile(rf"(?:(?:(?:\w+ ){{0,2}}?(?:{_AMOUNTS})s? of(?: the)?|{_NUMBERS}) )+")
# These only join or grade other modifiers.
_GLUE = frozenset("& - / and very really light dark bright pale deep colored coloured".split())
# WordNet has these as adjectives, but they change what the whole phrase means.
_NO_MODIFIERS = frozenset("no not non free fake faux artificial false former".split())
# "A black and white photo" describes the whole picture, and no thing in it.
PICTURES = re.compile(r"(photo|photograph|picture|image|shot)s?")


class Split(NamedTuple):
    noun: str  # A compound stays whole.
    attributes: tuple[str, ...] = ()  # Each of these has known rivals.
    adjectives: tuple[str, ...] = ()  # These can only be judged against the bare noun.
    number: str = ""  # This is a count or an amount, which the model can't judge.
    is_foreign: bool = False  # The noun is one that no glossary has.
    twin: str = ""  # Such a noun borrows what is known of this English one.
    head: str = ""  # Or else it must beat this noun, as a sea horse must beat a horse.
    qualifier: Twin | None = None  # What stands before that head.

    def texts(self) -> list[str]:
        """Return the texts whose vectors it needs."""
        return [self.noun, *[" ".join([*self.adjectives, self.noun])] * bool(self.adjectives)]


def split_phrase(
    phrase: str,
    attributes: Container[str],
    lexicon: Lexicon | None,
    is_literal: Callable[[str], bool] = lambda _: False,
) -> Split:
    """Take modifiers off the front, until a noun or a fixed phrase is left.

    A dictionary has "black cat" as well as "red panda". `is_literal` tells the two apart.

    >>> split_phrase("two red and white sea horses", {"red", "white"}, None)[:4]
    ('sea horses', ('red', 'white'), (), 'two')
    """

    def usage(text: str) -> Usage:
        return lexicon.usage(text) if lexicon else Usage(0)

    def is_fixed(text: str) -> bool:
        is_listed = Usage.ENGLISH in usage(text)
        return is_listed and not (text.split()[0] in attributes and is_literal(text))

    count = match[0] if (match := _COUNT.match(phrase)) and not is_fixed(phrase) else ""
    words = whole = phrase.removeprefix(count).split()
    known, adjectives = [], []
    while len(words) > 1 and not is_fixed(" ".join(words)):
        word = words[0].rstrip(",")
        if word in attributes:
            known.append(word)
        elif word in _NO_MODIFIERS or words[1] == "of":
            break
        elif word not in _GLUE:
            if not (Usage.ADJECTIVE in usage(word) or word.endswith("ed")):
                break
            adjectives.append(word)
        words = words[1:]
    noun = " ".join(words)
    is_all_colours = noun in attributes and not _GLUE.isdisjoint(whole[-2:])
    if not (known or adjectives) or is_all_colours or PICTURES.fullmatch(noun):
        return Split(" ".join(whole), number=count.strip())
    return Split(noun, tuple(known), tuple(adjectives), count.strip())
