"""Finds the colour that a short text asks for."""

import re

BASIC_COLOURS = "black white grey red orange yellow green blue purple pink brown beige".split()
_OTHERS = (
    "gray bronze charcoal cream gold golden khaki lavender lilac magenta maroon burgundy navy "
    "olive peach silver tan teal turquoise violet"
)
_ANY = "|".join([*BASIC_COLOURS, *_OTHERS.split()])
_COLOUR = re.compile(rf"\b(?:(?:light|dark|pale|off|sea|sky|{_ANY})[ -])?(?:{_ANY})\b")
_MAX_WORDS = 6


def colour_in(text: str) -> str | None:
    """
    >>> colour_in("a Navy Blue shirt"), colour_in("red and white stripes"), colour_in("a tank")
    ('navy blue', None, None)
    """
    colours = _COLOUR.findall(text.lower()) if len(text.split()) <= _MAX_WORDS else []
    return colours[0] if len(colours) == 1 else None
