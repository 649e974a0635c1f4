"""Cuts English captions into the phrases whose tower vectors teach the word encoder."""

import re

from crosslens_models.text import Span

LINKING_WORDS = frozenset(
    """about above across after against along alongside amid among and are around as at atop be
    before behind being below beneath beside between beyond but by down during for from had has have
    in inside into is its near nearby next of off on onto or out outside over past that there
    through to toward towards under underneath up upon was were where which while whilst who with
    within""".split()
)
# Verbs that join two things, each of which has a region of its own.
LINKING_VERBS = frozenset(
    """carries carrying catches catching chases chasing containing covered dressed eating eats
    filled hold holding holds pulling pulls pushing ride rides riding topped using watch watches
    watching wear wearing wears""".split()
)
ARTICLES = frozenset(["a", "an", "the", "his", "her", "their", "some", "another"])


def phrase_spans(text: str) -> list[Span]:
    """
    >>> text = "a man in a red shirt throws a ball , smiling ."
    >>> [text[start:end] for start, end in phrase_spans(text)]
    ['a man', 'a red shirt throws', 'a ball', 'smiling']
    """
    groups: list[list[re.Match[str]]] = [[]]
    for word in re.finditer(r"\w+(?:[-']\w+)*|[,.;:!?]", text):
        is_link = word[0] in LINKING_WORDS or word[0] in LINKING_VERBS or not word[0][0].isalnum()
        if is_link or word[0] in ARTICLES:
            groups.append([])
        if not is_link:
            groups[-1].append(word)
    return [
        (group[0].start(), group[-1].end())
        for group in groups
        if any(word[0] not in ARTICLES for word in group)
    ]
