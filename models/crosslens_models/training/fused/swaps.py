"""Makes a wrong caption from a right one, by exchanging two of its own words."""

import random
import re
from itertools import combinations

# Words trade places only within a class, so that the wrong caption stays a likely sentence.
_CLASSES = [
    frozenset(words.split())
    for words in (
        "black blue brown gold gray green grey orange pink purple red silver tan white yellow "
        "striped plaid colorful wooden metal plastic brick stone",
        "big large huge small little tiny tall short long young old older elderly",
        "two three four five several many",
        "man woman boy girl child baby lady guy dog cat horse",
        "men women boys girls children kids dogs people",
    )
]


def _fix_articles(text: str) -> str:
    return re.sub(r"\ban? (?=(\w))", lambda found: "an " if found[1] in "aeiou" else "a ", text)


def swap_words(text: str, rng: random.Random) -> str | None:
    """
    >>> swap_words("an orange shirt and a blue hat", random.Random(0))
    'a blue shirt and an orange hat'
    >>> swap_words("a black and white dog", random.Random(0)) is None
    True
    """
    words = text.split(" ")
    pairs = []
    for first, second in combinations(range(len(words)), 2):
        alike = next((c for c in _CLASSES if {words[first], words[second]} <= c), None)
        if alike is None or words[first] == words[second]:
            continue
        # In "black and white" or "a man and a woman", the order means nothing.
        between = set(words[first + 1 : second]) - alike - {"and", "or", ",", "a", "an", "the"}
        if between - {"with"}:
            pairs.append((first, second))
    if not pairs:
        return None
    first, second = rng.choice(pairs)
    words[first], words[second] = words[second], words[first]
    return _fix_articles(" ".join(words))
