"""Makes queries, and their right and wrong photos, from a data set's captions and labels.

A photo that is neither right nor wrong for a query doesn't count.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from crosslens.evaluation.mentions import Entry, Mentions, forms_of, word_lists
from crosslens_models.data.objects import Objects
from crosslens_models.data.stuff import StuffLabel
from crosslens_models.data.subjects import is_held_out_name
from crosslens_models.language.colours import BASIC_COLOURS

ABSENT_KINDS = "plain", "compound", "name", "nonsense"
_MIN_PHOTOS = 2  # A query needs so many right photos.
_RUN_TOGETHER = {"playingfield": "playing field", "waterdrops": "water drops"}  # In COCO-Stuff.


class Case(NamedTuple):
    query: str
    right: np.ndarray  # This has a truth value for each photo, as has the next.
    wrong: np.ndarray


class ColourCase(NamedTuple):
    query: str
    right: np.ndarray
    other_colour: np.ndarray  # These show the thing, but in another colour.
    lacking: np.ndarray  # These don't show the thing.


def with_article(name: str) -> str:
    is_plural = name.endswith("s") and not name.endswith("bus")
    return name if is_plural else f"a{'n' * (name[0] in 'aeiou')} {name}"


def _names_of(name: str) -> list[str]:
    synonyms = (entry.signs for entry in word_lists()["synonyms"] if entry.name == name)
    return [name, *next(synonyms, ())]


def taught_words(classes: Iterable[str]) -> set[str]:
    """Return the classes with their plurals and plain synonyms.

    >>> {"sofas", "women"} <= taught_words(["couch", "person"])
    True
    """
    return {form for name in classes for word in _names_of(name) for form in forms_of(word)}


def absent_subjects(
    mentions: Mentions, labels: Iterable[str] = (), half: str | None = None
) -> dict[str, list[str]]:
    """Return each kind's subjects that neither a caption nor one of the `labels` may name."""
    labelled = Mentions([list(labels)])
    rows = slice(half == "odd", None, 2 if half else 1)
    return {
        kind: [
            name
            for name, signs in word_lists()[kind][rows]
            if not (mentions.suggest(name, *signs).any() or labelled.suggest(name, *signs).any())
        ]
        for kind in ABSENT_KINDS
    }


def _captioned(mentions: Mentions, entry: Entry) -> Case:
    """A photo is right if two captions name the noun, and wrong if none even suggests it."""
    name, signs = entry
    return Case(name, mentions.count(name) >= 2, ~mentions.suggest(name, *signs))


def _with_enough(cases: Iterable[Case]) -> list[Case]:
    return [case for case in cases if case.right.sum() >= _MIN_PHOTOS]


def noun_cases(mentions: Mentions, taught: Collection[str], held_out: bool = True) -> list[Case]:
    """Return the untaught nouns that are held out of training, or else those that may train."""
    return _with_enough(
        _captioned(mentions, entry)
        for entry in word_lists()["nouns"]
        if entry.name not in taught and is_held_out_name(entry.name) == held_out
    )


def stuff_cases(
    photos: Sequence[str], labels: Sequence[StuffLabel], taught: Collection[str]
) -> list[Case]:
    """Return the untaught classes with plain names, which have no hyphen but for "-stuff".

    A photo with no label doesn't count. Nor does one with "floor-wood" count against "wood".
    """
    names = np.array([label.name.removesuffix("-stuff") for label in labels])
    images = np.array([label.image for label in labels])
    shown = {name: np.isin(photos, images[names == name]) for name in sorted(set(names.tolist()))}
    labelled = np.isin(photos, images)
    cases = []
    for name, right in shown.items():
        if "-" not in name and name not in taught:
            related = np.any([shown[other] for other in shown if name in other.split("-")], 0)
            cases.append(Case(_RUN_TOGETHER.get(name, name), right, labelled & ~related))
    return _with_enough(cases)


def colour_cases(mentions: Mentions, objects: Objects) -> list[ColourCase]:
    """Return queries such as "a red bus". Boxes say where the thing is, and captions its colour.

    A photo is right if its captions give the thing no other colour. It shows another colour if
    they give it only others, and nowhere use the query's. A query needs two captions that
    agree, since few photos share both a thing and its colour.
    """
    cases = []
    for column, name in enumerate(objects.classes):
        if name == "person":  # "A black man" isn't a colour and a thing.
            continue
        shown, colours = objects.shown[:, column], mentions.colours(*_names_of(name))
        lacking = ~shown & ~mentions.suggest(*_names_of(name))
        is_coloured = shown & np.array([bool(given) for given in colours])
        for colour in BASIC_COLOURS:
            right = shown & np.array([given.keys() == {colour} for given in colours])
            if sum(colours[photo][colour] for photo in np.flatnonzero(right)) >= 2:
                other_colour = is_coloured & ~mentions.suggest(colour)
                query = with_article(f"{colour} {name}")
                cases.append(ColourCase(query, right, other_colour, lacking))
    return cases


def person_areas(objects: Objects) -> np.ndarray:
    """Return the share of each photo that its largest person covers, or NaN if it has none."""
    column = objects.classes.index("person")
    return np.where(objects.shown[:, column], objects.areas[:, column], np.nan)


def no_people_cases(mentions: Mentions, objects: Objects) -> list[Case]:
    """Return queries such as "a kitchen with no people". Any photo with a person is wrong."""
    has_person = ~np.isnan(person_areas(objects))
    scenes = (_captioned(mentions, entry) for entry in word_lists()["scenes"])
    return _with_enough(
        Case(f"{with_article(scene)} with no people", right & ~has_person, wrong | has_person)
        for scene, right, wrong in scenes
    )
