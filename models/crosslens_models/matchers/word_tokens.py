"""The tokens of SCAN's authors: NLTK's `word_tokenize` between <start> and <end>."""

import re
import string
from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

from crosslens_models.text import Span

if TYPE_CHECKING:
    from nltk.tokenize import NLTKWordTokenizer, PunktSentenceTokenizer

MARKERS = ("<pad>", "<start>", "<end>", "<unk>")
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
# NLTK's trained sentence splitter is a separate download. These stand in for its abbreviations.
_ABBREVIATIONS = "a.m ave co corp dr ft inc jr lt ltd mr mrs ms p.m prof sr st u.k u.s u.s.a vs"


@cache
def _tokenizers() -> tuple["PunktSentenceTokenizer", "NLTKWordTokenizer"]:
    from nltk.tokenize import NLTKWordTokenizer, punkt

    parameters = punkt.PunktParameters()
    parameters.abbrev_types = set(_ABBREVIATIONS.split())
    return punkt.PunktSentenceTokenizer(parameters), NLTKWordTokenizer()


def lower_ascii(text: str) -> str:
    """Lower only ASCII letters, as Python 2 did in the authors' code."""
    return text.translate(_ASCII_LOWER)


def word_tokens(text: str) -> list[tuple[str, Span]]:
    """
    >>> word_tokens("it isn't.")
    [('it', (0, 2)), ('is', (3, 5)), ("n't", (5, 8)), ('.', (8, 9))]
    """
    sentences, words = _tokenizers()
    tokens, position = [], 0
    for sentence in sentences.tokenize(text):
        for token in words.tokenize(sentence):
            pattern = "\"|``|''" if token in ("``", "''") else re.escape(token)
            match = re.compile(pattern).search(text, position)
            start, position = match.span() if match else (position, position)
            tokens.append((token, (start, position)))
    return tokens


def build_vocabulary(texts: Iterable[str], min_count: int) -> tuple[str, ...]:
    counts = Counter(token for text in texts for token, _ in word_tokens(text))
    return (*MARKERS, *sorted(word for word, count in counts.items() if count >= min_count))
