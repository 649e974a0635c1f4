"""What is known of a word: from dictionaries and lists of names, or else from the text tower."""

import operator
import zlib
from collections.abc import Iterable, Mapping
from enum import IntFlag, auto
from functools import reduce

import numpy as np
import torch
from torch import Tensor, nn

_HIDDEN = 32
_ENDINGS = {"s": "", "es": "", "ies": "y", "men": "man", "ed": "", "d": "", "ing": "", "ly": ""}


class Usage(IntFlag):
    """Stored bundles fix these values."""

    ENGLISH = auto()  # An English word or fixed phrase, in any of its forms.
    COMMON = auto()  # Captions or tags use it.
    THING = auto()  # It names something to see, even if people are named after it, as "daisy" does.
    ADJECTIVE = auto()
    FOREIGN = auto()  # A frequent word of another language.
    NAME = auto()  # Somebody's given name or surname.
    GIVEN_NAME = auto()  # A popular one.
    SURNAME = auto()  # A name with an ending that is typical of surnames, as "Andersson" has.
    IDIOM = auto()  # A phrase that is no kind of its last word, as a sea horse is no horse.


_INHERITED = Usage.ENGLISH | Usage.COMMON | Usage.THING | Usage.IDIOM


def key_of(entry: str) -> int:
    return zlib.crc32(entry.encode()) - 2**31


def find_keys(keys: Tensor, entries: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the entries' rows among the sorted keys, and whether each is there."""
    # Every query looks up dozens of words, and numpy's calls cost a fraction of torch's.
    listed, sought = keys.cpu().numpy(), np.fromiter(map(key_of, entries), np.int32)
    rows = np.minimum(listed.searchsorted(sought), len(listed) - 1)
    return rows, listed[rows] == sought


class Lexicon(nn.Module):
    """Entries are stored as hashes, in six bytes each."""

    keys: Tensor
    usages: Tensor

    def __init__(self, size: int, tower_width: int) -> None:
        super().__init__()
        self.register_buffer("keys", torch.zeros(size, dtype=torch.int32))
        self.register_buffer("usages", torch.zeros(size, dtype=torch.int16))
        self.hidden, self.out = nn.Linear(tower_width, _HIDDEN), nn.Linear(_HIDDEN, 1)

    def fill(self, entries: Mapping[str, Usage]) -> None:
        keys, usages = zip(*sorted((key_of(e), int(u)) for e, u in entries.items()), strict=True)
        self.keys.copy_(torch.tensor(keys))
        self.usages.copy_(torch.tensor(usages))

    def own_usages(self, entries: Iterable[str]) -> list[Usage]:
        rows, is_found = find_keys(self.keys, entries)
        return list(map(Usage, (self.usages.cpu().numpy()[rows] * is_found).tolist()))

    def own_usage(self, word: str) -> Usage:
        return self.own_usages([word])[0]

    def usage(self, word: str) -> Usage:
        """Return what is known of a word or phrase, or else of its stem or of all its parts."""
        stems = (word.removesuffix(end) + to for end, to in _ENDINGS.items() if word.endswith(end))
        usage, *of_stems = self.own_usages([word, *stems])
        if Usage.GIVEN_NAME not in usage:  # "James" is no plural of "jam".
            usage |= reduce(operator.or_, of_stems, usage) & _INHERITED
        return usage or reduce(operator.and_, self.own_usages(word.split("-")))

    def is_english(self, words: Iterable[str]) -> bool:
        """Whether no word is of another language, and most are known."""
        usages = [self.usage(word) for word in words if word.isalpha()]
        if any(usage & (Usage.FOREIGN | Usage.COMMON) == Usage.FOREIGN for usage in usages):
            return False
        return 3 * sum(Usage.ENGLISH in usage for usage in usages) >= 2 * len(usages)

    def forward(self, vectors: Tensor) -> Tensor:
        """The tower's vectors (texts, width) -> the logits that they are names or nonsense."""
        return self.out(self.hidden(vectors).relu())[:, 0]
