"""Tags a phrase's words from its scene graph, such as `( bus , is , red )`."""

import re
from collections.abc import Iterator
from pathlib import Path

from crosslens_models.data.tables import read_table
from crosslens_models.language.words import split
from crosslens_models.text import normalise
from crosslens_models.training.wordings import render

_NUMBERS = frozenset("two three four five six seven eight nine ten".split())
_WITHIN_ATTRIBUTES = frozenset(["and", ",", "-", "&", "/", "very", "light", "dark", "colored"])
_PRONOUNS = frozenset("it he she they them him her this that".split())
_PLACES = {
    "above": re.compile(r"\b(high above|on top of|above|atop|over)\b"),
    "below": re.compile(r"\b(underneath|beneath|below|under)\b"),
}
# A phrase like this can't be labelled. Graphs leave out negations, and seldom tell left from right.
UNLABELLED = re.compile(
    r"n't|[{}$()|]|\b(no|not|non|never|nobody|none|nothing|neither|nor|without|free|lack\w*"
    r"|missing|absent|except|left|right|or)\b"
    r"|^(an? |the |this is an? )?(photo|picture|image)"
    r"|\b(above|over|under|underneath|beneath|below|on top of) (it|them|him|her)\b"
    r"|\bon top\b(?! of)"
)


def _same_but_for_number(word: str, other: str) -> bool:
    return other in (word, f"{word}s", f"{word}es") or word in (f"{other}s", f"{other}es")


def _occurrences(name: list[str], words: list[str]) -> Iterator[slice]:
    for start in range(len(words) - len(name) + 1):
        span = slice(start, start + len(name))
        if all(map(_same_but_for_number, words[span], name)):
            yield span


def _join_modifiers(words: list[str], tags: list[str], modifiers: set[str]) -> None:
    """Extend each thing backwards over its attributes, its number, and a noun before it."""
    for head in reversed(range(1, len(words))):
        if tags[head] == "thing":
            start = head - 1
            while start > 0 and words[start] in _WITHIN_ATTRIBUTES - modifiers:
                start -= 1
            is_compound = start == head - 1 and tags[start] != "plain"
            if is_compound or (tags[start] == "plain" and words[start] in modifiers):
                tags[start + 1 : head + 1] = ["thing+"] * (head - start)
                tags[start] = tags[start] if is_compound else "thing"


def _tag_predicates(words: list[str], tags: list[str], attributes: set[str]) -> None:
    """Tag the attributes that follow their thing, as in "the bus is red"."""
    for index, word in enumerate(words[2:], 2):
        follows = words[index - 1] in ("is", "are") or tags[index - 1] == "is"
        is_quality = word in attributes and not word.endswith("ing")
        if tags[index] == "plain" and follows and is_quality and word not in ("on", "in", "a"):
            tags[index] = "is"


def label(phrase: str, graph: str) -> str | None:
    """Return the phrase in markup, or None if the graph names a thing in other words.

    >>> label("two red buses under a bridge", "( buses , is , red ) , ( buses , under , bridge )")
    '{thing two red buses} {below-between under} a {thing bridge}'
    """
    words = split(phrase)
    facts = [[part.strip() for part in fact.split(",")] for fact in re.findall(r"\((.*?)\)", graph)]
    attributes = {word for fact in facts if fact[1:2] == ["is"] for word in split(fact[-1])}
    names = {fact[0] for fact in facts}
    names |= {fact[2] for fact in facts if fact[2:] and fact[1] != "is"}
    tags = ["plain"] * len(words)
    for name in sorted(names - _PRONOUNS, key=lambda name: (-len(name), name)):
        if not (spans := list(_occurrences(split(name), words))):
            return None
        for span in spans:
            if all(tag == "plain" for tag in tags[span]):
                tags[span] = ["thing"] + ["thing+"] * (span.stop - span.start - 1)
    _join_modifiers(words, tags, attributes | _NUMBERS)
    _tag_predicates(words, tags, attributes)
    marked = render(words, tags)
    for direction, pattern in _PLACES.items():
        between = rf"(?<=\}})([^{{}}]*?){pattern.pattern}(?= (a |an |the )?\{{thing)"
        marked = re.sub(between, rf"\1{{{direction}-between \2}}", marked)
    return marked


def read_scenes(path: Path) -> list[str]:
    """Return in markup those phrases of a TSV file that their graphs can label."""
    rows = read_table(path, "phrase", "graph")
    pairs = ((normalise(phrase).text, graph) for phrase, graph in rows)
    labelled = (label(phrase, graph) for phrase, graph in pairs if not UNLABELLED.search(phrase))
    return [scene for scene in labelled if scene]
