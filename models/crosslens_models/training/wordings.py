"""The tagger's training sentences: their markup, and the grammar that generates them.

A labelled sentence is a string such as `a {thing street} {aside with no} {not cars}`.
"""

import random
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from crosslens_models.language.words import split

GRAMMAR = Path(__file__).with_name("wordings.toml")
Rules = dict[str, list[str]]  # Each rule's wordings.
_CHOICE, _RULE = re.compile(r"\(([^()]*)\)"), re.compile(r"\$(\w+)")
_OPPOSITES = {"left": "right", "right": "left", "above": "below", "below": "above"}


def parse(marked: str, split: Callable[[str], list[str]] = split) -> tuple[list[str], list[str]]:
    """Return a labelled sentence's words and their tags. The innermost braces count.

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
    """Return the markup of tagged words.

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


def thing_phrases(marked: Sequence[str]) -> list[str]:
    """Return the phrase of every wanted thing in the labelled sentences."""
    return re.findall(r"\{thing ([^{}]+)\}", " ".join(marked))


def as_rules(grammar: Mapping[str, str]) -> Rules:
    return {name: lines.strip().splitlines() for name, lines in grammar.items()}


def _read_grammar() -> Rules:
    return as_rules(tomllib.loads(GRAMMAR.read_text("utf-8")))


def literal_text(rules: Rules) -> str:
    """Return the rules' words, without their markup."""
    text = " ".join(line for lines in rules.values() for line in lines)
    return re.sub(r"[{$]\S+?(?=[\s|)}]|$)|[(|)}]", " ", text)


def grammar_words() -> list[str]:
    return sorted(set(split(literal_text(_read_grammar()))))


def generate(scenes: Sequence[str], count: int, rng: random.Random) -> list[str]:
    """Return labelled sentences, which the grammar builds around real, labelled scenes."""
    rules, phrases = _read_grammar(), thing_phrases(scenes)
    rules |= {
        "labelled": list(scenes),
        "scene": [scene.removesuffix(" .") for scene in scenes],
        "common_phrase": phrases,
        "rare_phrase": sorted(set(phrases)),  # Each comes once, so that rare words get their turn.
    }
    return sentences_of(rules, count, rng)


def sentences_of(rules: Rules, count: int, rng: random.Random) -> list[str]:
    places = [
        line.replace("WAY", way).replace("OPPOSITE", opposite)
        for line in rules["place"]
        for way, opposite in _OPPOSITES.items()
    ]
    rules = rules | {"place": places}

    def expand(text: str) -> str:
        while choice := _CHOICE.search(text):
            chosen = rng.choice(choice[1].split("|"))
            text = text[: choice.start()] + chosen + text[choice.end() :]
        return _RULE.sub(lambda rule: expand(rng.choice(rules[rule[1]])), text)

    return [expand("$sentence") for _ in range(count)]
