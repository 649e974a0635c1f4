"""The tagger's tags, and the parsed query that a sequence of them stands for."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile
from typing import NamedTuple

from crosslens_models.language.parsed_query import DIRECTIONS, ParsedQuery, Relation, Thing
from crosslens_models.language.words import Word, joined

MAX_NAME_WORDS = 3  # A longer phrase, such as a product's title, is a description.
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
RELATIONS = {f"{way}-{form}": (way, _ARGUMENTS[form]) for way in DIRECTIONS for form in _ARGUMENTS}
# A stored tagger's outputs are in this order. A tag with a plus continues the word before it.
TAGS = (
    "plain",
    "aside",  # It says nothing of the picture: "show me", or "with no" and "in sight".
    "or",
    *("thing", "thing+", "not", "not+"),
    *("is", "is-not"),  # An attribute that follows its thing.
    *RELATIONS,
)
DENIED = frozenset(["not", "not+", "is-not"])
NAMING = frozenset(["thing", "thing+", "not", "not+"])
_NOT_DESCRIBING = DENIED | {"aside"}
_MARKS = frozenset('"“”().,')  # No thing starts with one of these.
NEGATOR = re.compile(r"no|not|nothing|never|without|\w+n't")
_JOINING = frozenset(
    """, . ; : ! ? & + - a also an and any are as both but containing has have having is my of
    our plus some that the there this together well which with""".split()
)
# These tie the parts of a sentence together, and by themselves say nothing of a picture.
LINKING = _JOINING | frozenset(
    """'s after at before behind beside between by during either for from in inside into near next
    on or outside to""".split()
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
        elif run.tag == "is-not" and last is None:  # It is said of the picture: "not dark".
            things.append(Thing(joined(run.words), run.span, False, len(things)))
        elif run.tag in ("is", "is-not") and last is not None:
            phrase = f"{joined(run.words)} {things[last].phrase}"
            if run.tag == "is":
                things[last] = replace(things[last], phrase=phrase)
            else:
                things.append(Thing(phrase, run.span, False, len(things)))
        elif not {word.english for word in run.words} <= {",", "a", "an", "the"}:
            listed = 0
    return things


def _relations(runs: Sequence[_Run], things: Sequence[Thing]) -> Iterator[Relation]:
    placed = {index for index, thing in enumerate(things) if thing.wanted}
    for run in runs:
        if run.tag in RELATIONS:
            direction, offsets = RELATIONS[run.tag]
            here = sum(thing.span < run.span for thing in things)
            subject, other = (None if offset is None else here + offset for offset in offsets)
            named = [index for index in (subject, other) if index is not None]
            if not all(index in placed for index in named):
                continue
            # A name's box is a face's, which says nothing of "Tom under a tree".
            is_mixed = len({things[index].is_visible for index in named}) > 1
            if direction in ("left", "right") or not is_mixed:
                yield Relation(direction, run.span, named[0], other)


def _description(words: Sequence[Word], tags: Sequence[str], names: Collection[int]) -> str:
    """Return the sentence without what it denies, its names, and the words that only tie those."""
    dropped = {at for at, tag in enumerate(tags) if tag in _NOT_DESCRIBING} | set(names)
    for step in (1, -1):
        for at in range(len(words))[::step]:
            if at - step in dropped and names and _ties(words[at], tags[at], step):
                dropped.add(at)
    kept = [word for at, word in enumerate(words) if at not in dropped]
    if names and all(word.english in LINKING for word in kept):
        return ""
    kept = list(dropwhile(lambda word: not word.text[0].isalnum(), kept))
    return joined(kept).rstrip(",、;:- ")


def _ties(word: Word, tag: str, step: int) -> bool:
    """Whether the word dangles once the one before it (1), or after it (-1), is dropped."""
    ties = {"'s", ",", "&", "and", "or", "with", "is", "are"} if step == 1 else LINKING
    return tag in RELATIONS or (tag not in NAMING and word.english in ties)


def parse_tags(
    words: Sequence[Word], tags: Sequence[str], text: str, names: Collection[int] = ()
) -> ParsedQuery:
    """`names` has the positions of the words that pictures can't show."""
    # With no negating word, a "not" tag is a mistake.
    is_nobody = joined(words) in ("nobody", "noone", "no-one")
    if "aside" not in tags and not (is_nobody or any(word.gloss == "nobody" for word in words)):
        tags = [tag.replace("is-not", "is").replace("not", "thing") for tag in tags]
    tags = [
        "plain" if tag == "thing" and word.text in _MARKS else tag
        for word, tag in zip(words, tags, strict=True)
    ]
    runs, starts = _runs(words, tags), {words[at].span[0] for at in names}
    things = [replace(thing, is_visible=thing.span[0] not in starts) for thing in _things(runs)]
    relations = tuple(_relations(runs, things))
    denies = not all(thing.wanted for thing in things)
    description = _description(words, tags, names) if denies or names else text
    # A relation that lacks its things is plain words, and so is a negation: "but not using it".
    read = {relation.span for relation in relations}
    joining = _JOINING | {"'s"} if names else _JOINING
    says_more = any(
        word.english not in joining
        if run.tag == "plain" or (run.tag in RELATIONS and run.span not in read)
        else run.tag == "aside" and not denies and NEGATOR.fullmatch(word.english)
        for run in runs
        for word in run.words
    )
    if words[0].gloss is None:  # A foreign phrase is measured once it is translated.
        says_more |= any(len(set(t.phrase.split()) - _JOINING) > MAX_NAME_WORDS for t in things)
    is_list = bool(things) and not (says_more and description)
    return ParsedQuery(description, tuple(things), relations, is_list)
