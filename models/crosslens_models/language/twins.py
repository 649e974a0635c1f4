"""Splits a foreign thing's phrase into its noun and its modifiers, and finds their English twins."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from crosslens_models.language.languages import MAX_ENTRY_WORDS, Language
from crosslens_models.language.parsed_query import Thing, Twin
from crosslens_models.text import Span

_GLUE = frozenset(["a", "and", "of", "very", "count", ",", "-", "&", "/"])


def _modifiers(language: Language, words: Sequence[str]) -> list[str] | None:
    """Return the words' twins, if they are all modifiers, counts, or words that join those."""
    twins, start = [], 0
    while start < len(words):
        for end in range(min(len(words), start + MAX_ENTRY_WORDS), start, -1):
            if twin := language.modifier(*words[start:end]):
                twins.append(twin)
                break
        else:
            if language.gloss(words[start]) not in _GLUE:
                return None
        start = end
    return twins


def _is_no_shade(modifier: str) -> bool:
    """English puts a shade before its colour, where Spanish has "azul claro"."""
    return modifier not in ("light", "dark")


def _head(language: Language, words: Sequence[str]) -> str | None:
    """Return the twin of the longest listed noun at the phrase's head."""
    head_first = language.config.head_first
    parts = (words[:-cut] if head_first else words[cut:] for cut in range(1, len(words)))
    head = next(filter(None, (language.noun(*part) for part in parts)), None)
    return head or language.head_of_compound(words[-1])


def with_twin(thing: Thing, language: Language) -> Thing:
    """Return the thing with its twin, and with its noun and its count as they were typed."""
    spans, words = language.spans(thing.phrase), language.split(thing.phrase)
    readings: list[tuple[tuple[int, ...], Span, Twin]] = []
    for start, end in combinations(range(len(words) + 1), 2):
        before, after = _modifiers(language, words[:start]), _modifiers(language, words[end:])
        if before is None or after is None:
            continue
        inner, modifiers = words[start:end], tuple(sorted([*before, *after], key=_is_no_shade))
        span = spans[start][0], spans[end - 1][1]
        # "Orange" is the noun only if no other word can be, and then the language's order decides.
        place = -start if language.config.head_first else end
        as_modifier = language.modifier(*inner)
        if noun := language.noun(*inner):
            rank = 1 if as_modifier else 3
            readings.append(((rank, len(inner), place), span, Twin(noun, modifiers)))
        elif as_modifier:
            readings.append(((0, len(inner), place), span, Twin(as_modifier, modifiers)))
        elif _modifiers(language, inner) is None:
            twin = Twin(thing.phrase[slice(*span)], modifiers, False, _head(language, inner))
            readings.append(((2, -len(inner), place), span, twin))
    if not readings:
        return replace(thing, twin=Twin(thing.phrase, is_listed=False))
    _, (start, end), twin = max(readings, key=lambda reading: reading[0])
    counts = (
        word
        for word, span in zip(words, spans, strict=True)
        if language.gloss(word) == "count" and not start <= span[0] < end
    )
    noun = thing.phrase[start:end]
    return replace(
        thing, twin=twin, noun=None if noun == thing.phrase else noun, unchecked=tuple(counts)
    )
