"""Says how nouns are related, by WordNet. Without it, only their spelling relates them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from crosslens_models.data.wordnet import WordNet

PEOPLE = "man woman person people couple".split()
# These are WordNet's files of animals, artifacts, body parts, foods, places, natural objects,
# people, plants and substances, and its topmost nouns.
_PHYSICAL = frozenset([3, 5, 6, 8, 13, 15, 17, 18, 20, 27])
_PLACES_FILE, _PEOPLE_FILE, _RELATED_SENSES = 15, 18, 2


class Relatives:
    """Says which of some words are synonyms of a noun, or wider or narrower than it."""

    def __init__(self, wordnet: WordNet | None, words: Sequence[str]) -> None:
        self._wordnet, self._words = wordnet, set(words)
        self._ancestors = cache(wordnet.ancestors) if wordnet else lambda key: {key}
        self._meaning, self._named, self._under = (
            defaultdict[str, set[str]](set) for _ in range(3)
        )
        for word in words:
            self._under[word.rpartition(" ")[2]].update([word] * (not self.senses(word)))
            for rank, key in enumerate(self.senses(word)[:_RELATED_SENSES]):
                self._named[key].add(word)
                if rank == 0:
                    self._meaning[key].add(word)
                    for wider in self._ancestors(key):
                        self._under[wider].add(word)

    def singular(self, noun: str) -> str:
        """Return the noun's most ambiguous form, which is the singular of "windows" and "men"."""
        if not (wordnet := self._wordnet):
            return noun
        return max(
            wordnet.singulars(noun), key=lambda form: len(wordnet.senses[form]), default=noun
        )

    def senses(self, noun: str) -> list[str]:
        """Return the senses that can be seen, from the most frequent."""
        if not (wordnet := self._wordnet):
            return []
        keys = wordnet.senses.get(self.singular(noun), [])
        return [key for key in keys if wordnet.synsets[key].category in _PHYSICAL]

    def _category(self, noun: str) -> int | None:
        senses = self.senses(noun)
        return self._wordnet.synsets[senses[0]].category if self._wordnet and senses else None

    def can_be_seen(self, noun: str) -> bool:
        return not self._wordnet or self._category(noun) in _PHYSICAL - {_PLACES_FILE}

    def is_person(self, noun: str) -> bool:
        return self._category(noun) == _PEOPLE_FILE or noun in PEOPLE

    def implied(self, noun: str) -> set[str]:
        """Return the words for whatever this noun shows: itself, its synonyms and wider words."""
        senses, head = self.senses(noun), noun.rpartition(" ")[2]
        if not senses and head != noun:  # No dictionary has "dirt road", so it is just a road.
            return {noun, *self.implied(head)}
        wider = self._ancestors(senses[0]) if senses else ()
        return {noun, self.singular(noun)}.union(*(self._meaning[key] for key in wider))

    def related(self, noun: str) -> set[str]:
        senses = self.senses(noun)[:_RELATED_SENSES]
        wider = (self._named[key] for sense in senses for key in self._ancestors(sense))
        narrower = (self._under[key] for key in (*senses, self.singular(noun)))
        return self.implied(noun).union(*wider, *narrower) & self._words
