"""Labels a phrase's words from its scene graph, such as `( bus , is , red )`."""

import re
from collections.abc import Iterator
from pathlib import Path

from crosslens_models.data.tables import read_table
from crosslens_models.language.words import split
from crosslens_models.text import normalise
from crosslens_models.training.language.markup import render

_NUMBERS = frozenset("two three four five six seven eight nine ten".split())
_WITHIN_ATTRIBUTES = frozenset(["and", ",", "-", "&", "/", "very", "light", "dark", "colored"])
_PRONOUNS = frozenset("it he she they them him her this that".split())
_PLACES = {
    "above": re.compile(r"\b(high above|on top of|above|atop|over)\b"),
    "below": re.compile(r"\b(underneath|beneath|below|under)\b"),
}
# The graphs leave out what is denied, and seldom say which way round a left or a right is.
UNLABELLED = re.compile(
    r"n't|[{}$()|]|\b(no|not|non|never|nobody|none|nothing|neither|nor|without|free|lack\w*"
    r"|missing|absent|except|left|right|or)\b"
    r"|^(an? |the |this is an? )?(photo|picture|image)"
    r"|\b(above|over|under|underneath|beneath|below|on top of) (it|them|him|her)\b"
    r"|\bon top\b(?! of)"
)


def _same(word: str, named: str) -> bool:
    return (
        word == named or named in (f"{word}s", f"{word}es") or word in (f"{named}s", f"{named}es")
    )


def _places_of(name: list[str], words: list[str]) -> Iterator[range]:
    for at in range(len(words) - len(name) + 1):
        if all(map(_same, words[at : at + len(name)], name)):
            yield range(at, at + len(name))


def label(phrase: str, graph: str) -> str | None:
    """None where the graph names a thing in other words than the phrase does.

    >>> label("two red buses under a bridge", "( buses , is , red ) , ( buses , under , bridge )")
    '{thing two red buses} {below-between under} a {thing bridge}'
    """
    words = split(phrase)
    facts = [[part.strip() for part in own.split(",")] for own in re.findall(r"\((.*?)\)", graph)]
    attributes = {word for own in facts if own[1:2] == ["is"] for word in split(own[-1])}
    names = {own[0] for own in facts} | {own[2] for own in facts if own[2:] and own[1] != "is"}
    tags, modifies = ["plain"] * len(words), attributes | _NUMBERS
    for name in sorted(names - _PRONOUNS, key=lambda name: (-len(name), name)):
        if not (places := list(_places_of(split(name), words))):
            return None
        for place in (own for own in places if all(tags[at] == "plain" for at in own)):
            tags[place.start : place.stop] = ["thing"] + ["thing+"] * (len(place) - 1)
    for at in reversed(range(1, len(words))):
        if tags[at] == "thing":
            start = at - 1
            while start > 0 and words[start] in _WITHIN_ATTRIBUTES - modifies:
                start -= 1
            is_compound = start == at - 1 and tags[start] != "plain"
            if is_compound or (tags[start] == "plain" and words[start] in modifies):
                tags[start + 1 : at + 1] = ["thing+"] * (at - start)
                tags[start] = tags[start] if is_compound else "thing"
    for at in range(2, len(words)):
        follows = words[at - 1] in ("is", "are") or tags[at - 1] == "is"
        is_quality = words[at] in attributes and not words[at].endswith("ing")
        if tags[at] == "plain" and follows and is_quality and words[at] not in ("on", "in", "a"):
            tags[at] = "is"
    marked = render(words, tags)
    for direction, pattern in _PLACES.items():
        between = rf"(?<=\}})([^{{}}]*?){pattern.pattern}(?= (a |an |the )?\{{thing)"
        marked = re.sub(between, rf"\1{{{direction}-between \2}}", marked)
    return marked


def read_scenes(path: Path) -> list[str]:
    rows = (
        (normalise(phrase).text, graph) for phrase, graph in read_table(path, "phrase", "graph")
    )
    labelled = (label(phrase, graph) for phrase, graph in rows if not UNLABELLED.search(phrase))
    return [own for own in labelled if own]
