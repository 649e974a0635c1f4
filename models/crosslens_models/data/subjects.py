"""Things that English captions name, for telling which photos show them and which don't."""

import re

from crosslens_models.text import normalise

# Each subject, then other words that may mean that it is in a photo.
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
    found = set(re.findall(r"[a-z]+", normalise(text).text))
    return (
        found
        | {word.removesuffix("s") for word in found}
        | {word.removesuffix("es") for word in found}
    )


def named_subjects(text: str) -> set[str]:
    """
    >>> sorted(named_subjects("Two buses pass a hot dog stand and a teddy bear."))
    ['bus']
    """
    return _words(re.sub(r"(?i)hot dog|teddy bear", "thing", text)) & SUBJECTS.keys()


def possible_subjects(captions: list[str]) -> set[str]:
    words = _words(" ".join(captions))
    return {subject for subject, signs in SUBJECTS.items() if words & signs}


def main_subjects(captions: list[str]) -> set[str]:
    """Those that at least half of a photo's captions name."""
    named = [named_subjects(text) for text in captions]
    return {s for s in set().union(*named) if 2 * sum(s in own for own in named) >= len(captions)}
