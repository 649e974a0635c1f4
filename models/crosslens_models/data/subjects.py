"""Things that English captions name, for telling which photos show them and which don't."""

import hashlib
import re
from collections import Counter

from crosslens_models.text import normalise

# Each group has a subject, and then other words that suggest that it is in the photo.
_SUBJECTS = """
airplane plane jet aircraft jetliner airliner; apple fruit; banana fruit; bear; bed bedroom; bench;
bicycle bike cyclist biker bicyclist; bird duck seagull parrot goose geese pigeon swan; boat ship
sailboat kayak canoe raft; broccoli vegetable; bus; cake cupcake dessert; car vehicle; cat kitten;
clock; couch sofa; cow cattle bull calf; dog puppy puppies; donut doughnut pastry pastries;
elephant; frisbee disc; giraffe; guitar; horse pony; hydrant; kite; laptop computer; motorcycle bike
motorbike scooter biker; oven stove kitchen; phone cellphone smartphone; pizza; refrigerator fridge
kitchen; sandwich sub burger; sheep lamb; skateboard skateboarder skateboarding skater; ski skier
skiing; snowboard snowboarder snowboarding; suitcase luggage; surfboard surfer surfing; television
tv; toilet bathroom restroom; train locomotive; truck; umbrella; vase; zebra
"""
SUBJECTS = {group.split()[0]: frozenset(group.split()) for group in _SUBJECTS.split(";")}


def _words(text: str) -> set[str]:
    words = re.findall(r"[a-z]+", normalise(text).text)
    return {word.removesuffix(plural) for word in words for plural in ("", "s", "es")}


def named_subjects(text: str) -> set[str]:
    """Return the subjects that the text names outright.

    >>> sorted(named_subjects("Two buses pass a hot dog stand and a teddy bear."))
    ['bus']
    """
    return _words(re.sub(r"(?i)hot dog|teddy bear", "thing", text)) & SUBJECTS.keys()


def possible_subjects(captions: list[str]) -> set[str]:
    """Return the subjects that a photo with these captions may show."""
    words = _words(" ".join(captions))
    return {subject for subject, signs in SUBJECTS.items() if words & signs}


def main_subjects(captions: list[str]) -> set[str]:
    """Return the subjects that at least half of a photo's captions name."""
    counts = Counter(subject for text in captions for subject in named_subjects(text))
    return {subject for subject, count in counts.items() if 2 * count >= len(captions)}


def is_held_out_name(singular: str) -> bool:
    """Return whether a noun is kept out of all training, so that an evaluation can report on it.

    Two nouns in three are.

    >>> [is_held_out_name(noun) for noun in ("fence", "beach", "kitchen")]
    [False, False, True]
    """
    return hashlib.sha256(singular.lower().encode()).digest()[0] % 3 > 0
