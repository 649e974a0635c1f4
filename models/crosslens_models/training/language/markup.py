"""A labelled sentence is a string such as `a {thing street} {aside with no} {not cars}`."""

import re
from collections.abc import Sequence
from itertools import groupby

from crosslens_models.language.words import split


def parse(marked: str) -> tuple[list[str], list[str]]:
    """Its words and their tags. The innermost braces count.

    >>> parse("a {thing red bus} {aside with no {not cars} near}")[1]
    ['plain', 'thing', 'thing+', 'aside', 'aside', 'not', 'aside']
    """
    words, tags, opened = [], [], ["plain"]
    for piece in re.split(r"(\{\S+|\})", marked):
        if piece.startswith("{"):
            opened.append(piece[1:])
        elif piece == "}":
            opened.pop()
        else:
            for word in split(piece):
                words.append(word)
                tags.append(opened[-1])
                if opened[-1] in ("thing", "not"):
                    opened[-1] += "+"
    return words, tags


def render(words: Sequence[str], tags: Sequence[str]) -> str:
    """
    >>> render(*parse("a {thing red bus} {thing door} is {is very old}"))
    'a {thing red bus} {thing door} is {is very old}'
    """
    starts, keys = 0, []
    for tag in tags:
        starts += tag in ("thing", "not")
        keys.append((starts, tag.removesuffix("+")))
    runs = groupby(zip(keys, words, strict=True), lambda pair: pair[0])
    texts = ((tag, " ".join(word for _, word in run)) for (_, tag), run in runs)
    return " ".join(text if tag == "plain" else f"{{{tag} {text}}}" for tag, text in texts)
