"""Which of a query's words are worth looking for as keywords."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from crosslens_index.catalogue.keywords.words import Phrase, phrase_of
from crosslens_models.language.parsed_query import ParsedQuery

# An opening quote starts a word, which the mark of inches doesn't.
_QUOTED = re.compile(r'(?<![^\s(])"([^"]+)"|[“„«「]([^“”«»「」]+)[”“»」]')
_COUNT_OR_YEAR = re.compile(r"\d\d?|(19|20)\d\d")
_MOST_TERMS, _LONGEST_PHRASE, _LONGEST_QUERY = 8, 64, 1000


@dataclass(frozen=True)
class Keywords:
    """A term is what stands between spaces, so `ZK-7713` is one, and a phrase of two words."""

    text: str
    whole: Phrase
    quoted: tuple[Phrase, ...] = ()
    terms: tuple[Phrase, ...] = ()  # Outside the quotes.
    unusual: tuple[Phrase, ...] = ()  # Those of the terms that the model has little to say on.
    has_conditions: bool = False  # Negations or relations. Then one word makes no item relevant.


def keywords_of(
    text: str, rest: str, parsed: ParsedQuery | None, is_common_word: Callable[[str], bool]
) -> Keywords:
    """`rest` is the text with its date blanked out."""
    if len(text) > _LONGEST_QUERY:
        return Keywords(text, phrase_of(text))
    for start, end in (own.span for own in (parsed.things if parsed else ()) if not own.wanted):
        rest = rest[:start] + " " * (end - start) + rest[end:]

    def phrases(texts: Sequence[str]) -> list[Phrase]:
        return [own[:_LONGEST_PHRASE] for own in dict.fromkeys(map(phrase_of, texts)) if own]

    def is_usual(word: str) -> bool:
        is_letter = len(word) == 1 and word.isascii()
        return is_letter or bool(_COUNT_OR_YEAR.fullmatch(word)) or is_common_word(word)

    def is_code(term: Phrase) -> bool:
        return len(term) > 1 and any(word.isdigit() for word in term)

    quoted = phrases([straight or curly for straight, curly in _QUOTED.findall(rest)])
    terms = phrases(_QUOTED.sub(" ", rest).split())
    unusual = [own for own in terms if is_code(own) or not all(map(is_usual, own))]
    return Keywords(
        text,
        phrase_of(text),
        tuple(quoted[:_MOST_TERMS]),
        tuple(terms[: 4 * _MOST_TERMS]),
        tuple(unusual[:_MOST_TERMS]),
        bool(parsed and (parsed.denies or parsed.relations)),
    )
