"""What a sentence asks for. Every span is in the text as it was typed."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from pydantic import TypeAdapter

from crosslens_models.text import Span

Direction = Literal["left", "right", "above", "below"]
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)


@dataclass(frozen=True)
class Twin:
    """A foreign phrase in English, as far as the glossary has its words."""

    noun: str
    modifiers: tuple[str, ...] = ()
    is_listed: bool = True  # If it isn't, the noun is still the foreign one.
    head: str | None = None  # An unlisted noun may hold this one, as "Seepferd" does "horse".
    qualifier: "Twin | None" = None  # What such a compound has before its head: "sea".


@dataclass(frozen=True)
class Thing:
    phrase: str  # It has the thing's attributes, and no article.
    span: Span
    wanted: bool = True
    group: int = 0  # Wanted things of one group are alternatives, and any of them will do.
    is_visible: bool = True  # A name such as "Hannah" isn't, so only a label can show it.
    noun: str | None = None  # The phrase without its modifiers, if it has any.
    unchecked: tuple[str, ...] = ()  # The model can't judge these modifiers, such as a count.
    twin: Twin | None = None


@dataclass(frozen=True)
class Relation:
    """The subject lies in that direction from the other thing, or from the picture's middle."""

    direction: Direction
    span: Span
    subject: int  # An index into the things.
    other: int | None

    @property
    def ends(self) -> tuple[int, ...]:
        return (self.subject,) if self.other is None else (self.subject, self.other)


@dataclass(frozen=True)
class ParsedQuery:
    description: str  # The sentence without what it denies. It is empty if nothing else is left.
    things: tuple[Thing, ...] = ()
    relations: tuple[Relation, ...] = ()
    is_list: bool = False  # Its things and relations are all that it says.
    language: str = "english"

    @property
    def is_english(self) -> bool:
        return self.language == "english"

    @property
    def denies(self) -> bool:
        return any(not thing.wanted for thing in self.things)

    @property
    def has_logic(self) -> bool:
        """Whether the query says something that one vector can't hold."""
        return self.denies or bool(self.relations) or (self.is_list and len(self.things) > 1)

    def rows_at(self, offsets: np.ndarray) -> np.ndarray:
        """Return the number of the thing at each offset in the text, counted from 1, or else 0."""
        rows = np.zeros(len(offsets), int)
        for row, thing in enumerate(self.things, 1):
            rows[(thing.span[0] <= offsets) & (offsets < thing.span[1])] = row
        return rows


AS_JSON = TypeAdapter(ParsedQuery)
