"""Splits a foreign thing's phrase into its noun and modifiers, and finds their English twins."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from crosslens_models.language.languages import MAX_ENTRY_WORDS, Language
from crosslens_models.language.parsed_query import Thing, Twin
from crosslens_models.text import Span

_MAX_WORDS = 10  # A longer phrase is a description, and stays whole.
_MAX_PIECES = 4  # Without spaces, a qualifier falls into so many pieces at most.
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


def _qualifier(language: Language, words: Sequence[str]) -> Twin | None:
    """Return the twin of what precedes a compound's head, unless that is a whole clause."""
    if len(words) > 1 and language.gloss(words[-1]) == "of":
        words = words[:-1]
    has_grammar = any(language.gloss(word) not in ("", "of") for word in words)
    if has_grammar or len(words) > (1 if language.has_spaces else _MAX_PIECES):
        return None
    typed = "".join(words)
    listed = language.noun(typed) or language.modifier(typed)
    return Twin(listed or typed, is_listed=bool(listed))


def _head(language: Language, words: Sequence[str]) -> tuple[str | None, Twin | None]:
    """Return the twins of the longest listed noun at the phrase's head, and of its qualifier.

    Only a compound that is written as one word has a qualifier.
    """
    for cut in range(1, len(words)):
        if head := language.noun(*(words[:-cut] if language.config.head_first else words[cut:])):
            return head, None if language.has_spaces else _qualifier(language, words[:cut])
    if not (found := language.head_of_compound(words[-1])):
        return None, None
    start, head = found
    return head, _qualifier(language, [*words[:-1], words[-1][:start]])


def _readings(language: Language, phrase: str) -> Iterator[tuple[tuple[int, ...], Span, Twin]]:
    """Yield each way to read the phrase as a noun among modifiers, after a key that ranks it."""
    spans, words = language.spans(phrase), language.split(phrase)
    cuts = range(len(words) + 1 if len(words) <= _MAX_WORDS else 0)
    befores = [_modifiers(language, words[:cut]) for cut in cuts]
    afters = [_modifiers(language, words[cut:]) for cut in cuts]
    for start, end in combinations(cuts, 2):
        if (before := befores[start]) is None or (after := afters[end]) is None:
            continue
        inner, modifiers = words[start:end], tuple(sorted([*before, *after], key=_is_no_shade))
        span = spans[start][0], spans[end - 1][1]
        # "Orange" is the noun only if no other word can be, and then the language's order decides.
        place = -start if language.config.head_first else end
        as_modifier = language.modifier(*inner)
        if noun := language.noun(*inner):
            yield (1 if as_modifier else 3, len(inner), place), span, Twin(noun, modifiers)
        elif as_modifier:
            yield (0, len(inner), place), span, Twin(as_modifier, modifiers)
        elif _modifiers(language, inner) is None:
            twin = Twin(phrase[slice(*span)], modifiers, False, *_head(language, inner))
            yield (2, -len(inner), place), span, twin


def with_twin(thing: Thing, language: Language) -> Thing:
    """Return the thing with its twin, and with its noun and its count as they were typed."""
    best = max(_readings(language, thing.phrase), key=lambda reading: reading[0], default=None)
    if best is None:
        return replace(thing, twin=Twin(thing.phrase, is_listed=False))
    _, (start, end), twin = best
    others = language.split(f"{thing.phrase[:start]} {thing.phrase[end:]}")
    counts = tuple(word for word in others if language.gloss(word) == "count")
    noun = thing.phrase[start:end]
    return replace(thing, twin=twin, noun=None if noun == thing.phrase else noun, unchecked=counts)
