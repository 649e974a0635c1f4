"""Looks folded words up in simplemma's dictionaries. Each is loaded when it is first needed."""

from functools import lru_cache
from itertools import combinations

from simplemma.strategies import StreamDictionaryFactory

from crosslens.search.word_forms import LANGUAGES
from crosslens_index.catalogue.keywords.words import fold

_dictionaries = StreamDictionaryFactory(len(LANGUAGES))  # Plain dicts would take a gigabyte.
# A folded word has lost these letters.
_ACCENTED = {
    "en": "é",
    "de": "äöüß",
    "es": "áéíóúüñ",
    "fr": "àâçéèêëîïôûœ",
    "it": "àèéìòù",
    "pt": "áâãçéêíóôõú",
    "nl": "éëï",
    "ru": "йё",
}
_JOIN_COMPOUNDS, _SHORTEST_PART = ("de", "nl"), 4


def _spellings(word: str, language: str) -> set[str]:
    """Return the word with up to two of the language's accents, and each with a capital too."""
    places = [
        (at, letter)
        for letter in _ACCENTED[language]
        for plain in [fold(letter)]
        for at in range(len(word))
        if word.startswith(plain, at)
    ]
    spellings = set()
    for chosen in (some for count in range(3) for some in combinations(places, count)):
        spelling = word
        for at, letter in sorted(chosen, reverse=True):
            spelling = spelling[:at] + letter + spelling[at + len(fold(letter)) :]
        spellings |= {spelling, spelling.capitalize()}
    return spellings


@lru_cache(10_000)
def lemmas(word: str, language: str, capitalised: bool = False) -> frozenset[str]:
    """Return the words that this one is a form of. An unknown word has none."""
    found = map(_dictionaries.get_dictionary(language).get, _spellings(word, language))
    kept = (lemma for lemma in found if lemma and (lemma[0].isupper() or not capitalised))
    return frozenset(map(fold, kept))


def is_plural(singular: str, plural: str, language: str) -> bool:
    """Whether two words that look like a singular and its plural are forms of one word.

    >>> [is_plural(*pair, "de") for pair in [("haus", "hauser"), ("eis", "eisen")]]
    [True, False]
    """
    # In German, only nouns have a capital.
    of_singular, of_plural = (lemmas(w, language, language == "de") for w in (singular, plural))
    if singular in of_plural or (language == "ru" and of_singular & of_plural):
        return True
    if not of_plural and language in _JOIN_COMPOUNDS:
        # No dictionary has every compound, and its last part decides.
        starts = range(3, len(singular) - _SHORTEST_PART + 1)
        return any(singular[at:] in lemmas(plural[at:], language) for at in starts)
    # A spelling has only one entry, so "flores" and the Dutch "katten" are filed under verbs.
    if language == "nl":
        is_respelt = plural.endswith("en") and plural != f"{singular}en"
        return bool(of_singular and of_plural and is_respelt)
    is_inflected = bool(of_plural) and plural not in of_plural
    return language in ("de", "es", "pt") and singular in of_singular and is_inflected
