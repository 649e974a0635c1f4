"""The tagger's tags, and the parsed query that a sequence of them stands for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile
from typing import NamedTuple

from crosslens_models.language.parsed_query import DIRECTIONS, ParsedQuery, Relation, Thing
from crosslens_models.language.words import Word, joined

MAX_THINGS = 12
_MAX_NAME_WORDS = 3  # A longer phrase, such as a product's title, is a description.
# Where a relation's subject and its other thing stand, counted in things from its words.
_ARGUMENTS: dict[str, tuple[int, int | None]] = {
    "between": (-1, 0),  # a cup left of a laptop
    "before": (1, 0),  # left of a laptop is a cup
    "around": (0, -1),  # a laptop, and to its left a cup
    "after": (-1, -2),  # a laptop with a cup to its left
    "owned": (-2, -1),  # a cup on the laptop's left
    "last": (-1, None),  # a cup on the left
    "next": (0, None),  # on the left is a cup
}
_RELATIONS = {f"{way}-{form}": (way, _ARGUMENTS[form]) for way in DIRECTIONS for form in _ARGUMENTS}
# A stored tagger's outputs are in this order. A tag with a plus continues the word before it.
TAGS = (
    "plain",
    "aside",  # It says nothing of the picture: "show me", or "with no" and "in sight".
    "or",
    *("thing", "thing+", "not", "not+"),
    *("is", "is-not"),  # An attribute that follows its thing.
    *_RELATIONS,
)
_NOT_DESCRIBING = frozenset(["aside", "not", "not+", "is-not"])
_JOINING = frozenset(
    """, . ; : ! ? & + - a also an and any are as both but containing has have having is my of
    our plus some that the there this together well which with""".split()
)


class _Run(NamedTuple):
    tag: str
    words: list[Word]

    @property
    def span(self) -> tuple[int, int]:
        return self.words[0].span[0], self.words[-1].span[1]


def _runs(words: Sequence[Word], tags: Sequence[str]) -> list[_Run]:
    runs: list[_Run] = []
    for word, tag in zip(words, tags, strict=True):
        if runs and tag not in ("thing", "not") and runs[-1].tag == tag.removesuffix("+"):
            runs[-1].words.append(word)
        else:
            runs.append(_Run(tag.removesuffix("+"), [word]))
    return runs


def _name(run: _Run) -> str:
    phrase = joined(run.words)
    return "nobody" if (run.tag, phrase) == ("not", "one") else phrase  # As in "no one".


def _things(runs: Sequence[_Run]) -> list[Thing]:
    things: list[Thing] = []
    is_alternative, listed = False, 0  # `listed` things came just before, with only commas between.
    for run in runs:
        last = max((n for n, thing in enumerate(things) if thing.wanted), default=None)
        if run.tag in ("thing", "not"):
            group, wanted = len(things), run.tag == "thing"
            if is_alternative and wanted and last is not None:
                first = len(things) - max(listed, 1)
                group = things[first].group
                things[first:] = [replace(thing, group=group) for thing in things[first:]]
            things.append(Thing(_name(run), run.span, wanted, group))
            is_alternative, listed = False, listed + 1 if wanted else 0
        elif run.tag == "or":
            is_alternative = True
        elif run.tag in ("is", "is-not") and last is not None:
            phrase = f"{joined(run.words)} {things[last].phrase}"
            if run.tag == "is":
                things[last] = replace(things[last], phrase=phrase)
            else:
                things.append(Thing(phrase, run.span, False, len(things)))
        elif not {word.text for word in run.words} <= {",", "a", "an", "the"}:
            listed = 0
    return things[:MAX_THINGS]


def _relations(runs: Sequence[_Run], things: Sequence[Thing]) -> Iterator[Relation]:
    for run in runs:
        if run.tag in _RELATIONS:
            direction, offsets = _RELATIONS[run.tag]
            here = sum(thing.span < run.span for thing in things)
            subject, other = (None if offset is None else here + offset for offset in offsets)
            named = [index for index in (subject, other) if index is not None]
            if all(0 <= index < len(things) and things[index].wanted for index in named):
                yield Relation(direction, run.span, named[0], other)


def _without_negations(words: Sequence[Word], tags: Sequence[str]) -> str:
    kept = [word for word, tag in zip(words, tags, strict=True) if tag not in _NOT_DESCRIBING]
    kept = list(dropwhile(lambda word: not word.text[0].isalnum(), kept))
    return joined(kept).rstrip(",;:- ")


def parse_tags(words: Sequence[Word], tags: Sequence[str], text: str) -> ParsedQuery:
    if len(tags) > 1 and "aside" not in tags:  # With no negating word, a "not" tag is a mistake.
        tags = [tag.replace("is-not", "is").replace("not", "thing") for tag in tags]
    runs = _runs(words, tags)
    things = _things(runs)
    says_more = any(
        tag == "plain" and word.text not in _JOINING for word, tag in zip(words, tags, strict=True)
    )
    says_more |= any(len(set(t.phrase.split()) - _JOINING) > _MAX_NAME_WORDS for t in things)
    return ParsedQuery(
        text if all(thing.wanted for thing in things) else _without_negations(words, tags),
        tuple(things),
        tuple(_relations(runs, things)),
        is_list=bool(things) and not says_more,
    )
