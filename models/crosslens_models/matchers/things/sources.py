"""Decides where each vector of a query comes from, so that the fewest texts pass the tower."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from crosslens_models.language.lexicon import Lexicon, Usage
from crosslens_models.language.tags import LINKING
from crosslens_models.matchers.things.known_texts import KnownTexts
from crosslens_models.matchers.things.modifiers import Split
from crosslens_models.matchers.things.vocabulary import Vocabulary


class Source(NamedTuple):
    """A text that is known or must pass the tower, and the words that are then put before it."""

    text: str
    modifiers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Sources:
    """A thing is `minor` if a sentence wants it, since the description then decides its relevance.

    Such a thing may be blended from any known words. Other compounds get the tower's own vector.
    """

    known: KnownTexts
    vocabulary: Vocabulary
    lexicon: Lexicon | None

    def of_noun(self, noun: str, is_minor: bool = False) -> Source:
        if form := self.known.listed(noun):
            return Source(form)
        words = noun.split()
        for cut in range(1, len(words) if is_minor else 0):
            if self.lexicon and Usage.IDIOM in self.lexicon.usage(" ".join(words[cut - 1 :])):
                break
            if head := self.known.listed(" ".join(words[cut:])):
                content = (w for w in words[:cut] if w not in LINKING and w[-1].isalnum())
                modifiers = tuple(self.known.listed(word) or word for word in content)
                return Source(head, modifiers) if self._has(modifiers, is_minor) else Source(noun)
        return Source(noun)

    def of_thing(self, split: Split, is_minor: bool) -> dict[str, Source]:
        """Return the sources of the texts that `Vocabulary.texts` names."""
        noun = self.vocabulary.listed(split.noun)
        bare = Source(noun) if split.is_foreign else self.of_noun(noun, is_minor)
        adjectives = self.vocabulary.modifiers(split)[1]
        if not adjectives:
            return {noun: bare}
        phrase = " ".join([*adjectives, split.noun])
        source = self._modified(adjectives, [split.noun, noun], bare)
        is_known = self._has(source.modifiers, is_minor)
        return {noun: bare, phrase: source if is_known else Source(phrase)}

    def of_listed(self, split: Split, article: str) -> Source:
        """Return the source of all that a list says of one thing. It needs no further pass."""
        attributes, adjectives = self.vocabulary.modifiers(split)
        *_, source = self.of_thing(split, False).values()
        phrase = " ".join([*adjectives, split.noun])
        if phrase in self.known:  # This keeps a plural that the table takes for its singular.
            source = Source(phrase)
        leading = list(filter(self.known.has_examples, [article, split.number, *attributes]))
        return self._modified(leading, [phrase], source)

    def _has(self, modifiers: Sequence[str], is_minor: bool) -> bool:
        known = self.known
        return all(known.has_examples(word) or (is_minor and word in known) for word in modifiers)

    def _modified(self, modifiers: Sequence[str], forms: Sequence[str], bare: Source) -> Source:
        """Start from the longest end of the phrase that is known, with the noun in any form."""
        for cut in range(len(modifiers)):
            for text in (" ".join([*modifiers[cut:], form]) for form in forms):
                if text in self.known:
                    return Source(text, tuple(modifiers[:cut]))
        return Source(bare.text, (*modifiers, *bare.modifiers))
