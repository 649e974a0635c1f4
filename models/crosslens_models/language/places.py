"""Finds where a query wants its photos to have been taken."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from crosslens_models.language.dates import QUOTED
from crosslens_models.text import Span

_START = re.compile(r"(?<![^\s(])(?:(?:taken|shot|photographed)\s+)?(?:in|at|from)\s+", re.I)
_WORD, _COMMA = re.compile(r"\s*\w+(?:[-'’.]\w+)*\.?"), re.compile(r"\s*,\s*")
# With a noun after it, a name describes that: "in Paris fashion", "in China teacups".
_END = re.compile(
    r"\s*$|\s*[.,;:!?)]|\s\s|\s+(?:at|in|on|with|without|of|and|but|by|near|from|during|that|when"
    r"|where|no|not|an?|the|under|\w+ing)\b",
    re.IGNORECASE,
)
_OF_SOMETHING_ELSE = re.compile(r"\b(?:not|never|made|built|born|says?|saying|reads?)\s+$", re.I)
# Places only with a capital.
_ALSO_WORDS = frozenset(
    "bath bay beach buffalo bury capital center central centre chad china coast deal desert east "
    "eastern forest garden green hope hull jersey lakes march marina mobile nice north northern "
    "orange page paradise park phoenix plateau reading rugby sale sand sandwich snow south "
    "southern split spring turkey us west western white".split()
)
_MOST_WORDS = 5


@dataclass(frozen=True)
class Place:
    span: Span
    names: tuple[Sequence[str], ...]  # As in "Lisbon, Portugal". Each may have several spellings.


def find_place(text: str, spellings: Callable[[str], Sequence[str]]) -> Place | None:
    """`spellings` gives the places that a name can mean.

    >>> find_place("a tram in lisbon at night", lambda name: ["Lisbon"] * (name == "lisbon"))
    Place(span=(7, 16), names=(['Lisbon'],))
    """
    if len(text) > 1000:
        return None
    text = QUOTED.sub(lambda own: "_" * len(own[0]), text)
    for start in _START.finditer(text):
        names, at, end = [], start.end(), 0
        while found := _name_at(text, at, spellings):
            names.append(found[0])
            if not (comma := _COMMA.match(text, end := found[1])):
                break
            at = comma.end()
        if names and not _OF_SOMETHING_ELSE.search(text, 0, start.start()):
            return Place((start.start(), end), tuple(names))
    return None


def _name_at(
    text: str, start: int, spellings: Callable[[str], Sequence[str]]
) -> tuple[Sequence[str], int] | None:
    """The longest, with its end."""
    ends = [start]
    while len(ends) <= _MOST_WORDS and (word := _WORD.match(text, ends[-1])):
        ends.append(word.end())
    for end in reversed(ends[1:]):
        name = text[start:end].rstrip(".")
        is_a_word = name.removeprefix("the ") in _ALSO_WORDS
        if not is_a_word and _END.match(text, start + len(name)) and (found := spellings(name)):
            return found, start + len(name)
    return None
