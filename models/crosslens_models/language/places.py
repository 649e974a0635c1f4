"""Finds the place filter in a query."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from crosslens_models.language.dates import mask_quotes
from crosslens_models.text import Span

_START = re.compile(r"(?<![^\s(])(?:(?:taken|shot|photographed)\s+)?(?:in|at|from)\s+", re.I)
_WORD, _COMMA = re.compile(r"\s*\w+(?:[-'’.]\w+)*\.?"), re.compile(r"\s*,\s*")
# A name before a noun describes that noun: "in Paris fashion", "in China teacups".
_END = re.compile(
    r"\s*$|\s*[.,;:!?)]|\s\s|\s+(?:at|in|on|with|without|of|and|but|by|near|from|during|that|when"
    r"|where|no|not|an?|the|under|\w+ing)\b",
    re.IGNORECASE,
)
_NOT_ABOUT_THE_PHOTO = re.compile(r"\b(?:not|never|made|built|born|says?|saying|reads?)\s+$", re.I)
# These are everyday words too, so they name a place only when they are capitalised.
_ALSO_WORDS = frozenset(
    "bath bay beach buffalo bury capital center central centre chad china coast deal desert east "
    "eastern forest garden green hope hull jersey lakes march marina mobile nice north northern "
    "orange page paradise park phoenix plateau reading rugby sale sand sandwich snow south "
    "southern split spring turkey us west western white".split()
)
_MAX_WORDS = 5


@dataclass(frozen=True)
class Place:
    span: Span
    names: tuple[Sequence[str], ...]  # As in "Lisbon, Portugal". Each may have several spellings.


def find_place(text: str, spellings: Callable[[str], Sequence[str]]) -> Place | None:
    """Return the first place in the text. `spellings` gives the places that a name can mean.

    >>> find_place("a tram in lisbon at night", lambda name: ["Lisbon"] * (name == "lisbon"))
    Place(span=(7, 16), names=(['Lisbon'],))
    """
    if len(text) > 1000:
        return None
    text = mask_quotes(text)
    for start in _START.finditer(text):
        names, position, end = [], start.end(), 0
        while name_and_end := _name_at(text, position, spellings):
            name, end = name_and_end
            names.append(name)
            if not (comma := _COMMA.match(text, end)):
                break
            position = comma.end()
        if names and not _NOT_ABOUT_THE_PHOTO.search(text, 0, start.start()):
            return Place((start.start(), end), tuple(names))
    return None


def _name_at(
    text: str, start: int, spellings: Callable[[str], Sequence[str]]
) -> tuple[Sequence[str], int] | None:
    """Return the spellings of the longest place name that begins at `start`, and its end."""
    ends = [start]
    while len(ends) <= _MAX_WORDS and (word := _WORD.match(text, ends[-1])):
        ends.append(word.end())
    for end in reversed(ends[1:]):
        name = text[start:end].rstrip(".")
        is_a_word = name.removeprefix("the ") in _ALSO_WORDS
        if not is_a_word and _END.match(text, start + len(name)) and (known := spellings(name)):
            return known, start + len(name)
    return None
