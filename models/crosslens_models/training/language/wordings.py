"""Makes labelled sentences from `wordings.toml` and from real, labelled scenes."""

import random
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

from crosslens_models.language.words import split

_CHOICE, _RULE = re.compile(r"\(([^()]*)\)"), re.compile(r"\$(\w+)")
_OPPOSITES = {"left": "right", "right": "left", "above": "below", "below": "above"}
GRAMMAR = Path(__file__).with_name("wordings.toml")


def _grammar() -> dict[str, list[str]]:
    rules = tomllib.loads(GRAMMAR.read_text("utf-8"))
    return {name: lines.strip().splitlines() for name, lines in rules.items()}


def grammar_words() -> list[str]:
    text = " ".join(line for lines in _grammar().values() for line in lines)
    return sorted(set(split(re.sub(r"[{$]\S+?(?=[\s|)}]|$)|[(|)}]", " ", text))))


def thing_phrases(marked: Sequence[str]) -> list[str]:
    return re.findall(r"\{thing ([^{}]+)\}", " ".join(marked))


class Wordings:
    def __init__(self, scenes: Sequence[str], rng: random.Random) -> None:
        self._rules = _grammar()
        self._rules["place"] = [
            line.replace("WAY", way).replace("OPPOSITE", _OPPOSITES[way])
            for line in self._rules["place"]
            for way in _OPPOSITES
        ]
        phrases = thing_phrases(scenes)
        self._rules |= {
            "labelled": list(scenes),
            "scene": [scene.removesuffix(" .") for scene in scenes],
            "common_phrase": phrases,
            "rare_phrase": sorted(set(phrases)),  # Each once, so that rare words get their turn.
        }
        self._rng = rng

    def make(self, text: str = "$sentence") -> str:
        while choice := _CHOICE.search(text):
            chosen = self._rng.choice(choice[1].split("|"))
            text = text[: choice.start()] + chosen + text[choice.end() :]
        return _RULE.sub(lambda rule: self.make(self._rng.choice(self._rules[rule[1]])), text)
