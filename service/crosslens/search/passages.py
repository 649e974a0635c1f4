"""Cuts a text that is longer than a model reads into passages that it reads whole."""

import re
from collections.abc import Callable, Iterator

from crosslens.inference.turns import give_way
from crosslens_errors import InputError
from crosslens_models.parts import Tokens
from crosslens_models.text import Span

Tokenize = Callable[[str], Tokens]

# A sentence has at least so many characters, so that "Dr." or a heading stays with what follows.
_SENTENCE = re.compile(r"\S.{24,}?(?:[.!?][\"'”’)]*(?=\s)|[。！？\n]|$)|\S.*", re.DOTALL)
_WINDOW = 2000  # No model reads more characters, and tokenising more would only take time.
_STRIDE = 2 / 3  # The windows of an overlong sentence overlap, so that each phrase is whole in one.


def passages(text: str, tokenize: Tokenize) -> Iterator[str]:
    """Yield the text itself if it fits, and else its sentences, each in windows if need be.

    The models were taught on single sentences, and one that fits is drowned among several others.
    """
    if len(text) <= _WINDOW and not tokenize(text).truncated:
        yield text
        return
    for sentence in _SENTENCE.findall(text):
        for (start, end), _ in _windows(sentence, tokenize, _STRIDE):
            yield sentence[start:end].strip()


def first_tokens(text: str, count: int, tokenize: Tokenize) -> str:
    """Return the text up to the word that has its token number `count`."""
    for _, ends in _windows(text, tokenize, 1):
        if count <= len(ends):
            return text[: ends[count - 1]]
        count -= len(ends)
    return text


def _windows(text: str, tokenize: Tokenize, stride: float) -> Iterator[tuple[Span, list[int]]]:
    """Yield each stretch that the model reads at once, and where the word of each token ends."""
    start = 0
    while start < len(text):
        give_way()
        try:
            tokens = tokenize(text[start : start + _WINDOW])
        except InputError:  # This stretch is blank.
            start += _WINDOW
            continue
        spans = (tokens.spans[word] for word in tokens.word_of_token or range(len(tokens.spans)))
        ends = [start + end for first, end in spans if first < end] or [start + _WINDOW]
        is_last = not tokens.truncated and start + _WINDOW >= len(text)
        if not is_last:  # The last word may have been cut.
            ends = [end for end in ends if end < ends[-1]] or ends
        yield (start, ends[-1]), ends
        if is_last:
            return
        start = ends[int(stride * (len(ends) - 1))]
