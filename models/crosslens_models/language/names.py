"""Finds the names and the nonsense in a query. Pictures can't show these, so only labels can."""

from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile

import regex
from torch import Tensor

from crosslens_models.language.lexicon import Lexicon, Usage
from crosslens_models.language.tags import DENIED, LINKING, NAMING

Encode = Callable[[list[str]], Tensor]  # Normalised texts -> the tower's vectors (texts, width).
_LATIN = regex.compile(r"\p{Latin}")
_AND = frozenset(["and", "&"])
# What follows these is a kind of thing, a product or a landmark.
_NO_NAME_AFTER = frozenset("a an the 's st saint san santa mount lake fort port".split())
_MAX_NAME_WORDS = 3
_SHORT = 6  # In a longer text, an odd word is more often a brand or a slip than what is sought.
# The classifier's logit must pass these. To call a real thing invisible is the worse error.
_BAR_FOR_SURNAMES, _BAR_FOR_NAMES, _BAR_FOR_OTHERS = -6.0, 0.0, 1.5


def may_be_name(word: str, usage: Usage) -> bool:
    if Usage.GIVEN_NAME in usage:
        return Usage.THING not in usage
    is_known = usage & (Usage.ENGLISH | Usage.FOREIGN)
    return not is_known and len(word) > 1 and bool(usage or _LATIN.search(word))


def _candidates(words: Sequence[str], usages: Sequence[Usage]) -> Iterator[range]:
    """Yield each run of possible names. After a given name, "Baker" is one too."""
    possible, start = [*map(may_be_name, words, usages), False], 0
    while start < len(words):
        is_given, end = Usage.GIVEN_NAME in usages[start], start + 1
        if possible[start] or (is_given and possible[end] and Usage.ENGLISH not in usages[end]):
            end = possible.index(False, end)
            if is_given and end == start + 1 < len(words) and Usage.NAME in usages[end]:
                end += Usage.THING not in usages[end] or Usage.COMMON not in usages[end]
            yield range(start, end)
        start = end


def _is_in_a_phrase(run: range, words: Sequence[str], lexicon: Lexicon) -> bool:
    """Whether a dictionary has it together with its neighbours, as in "union jack"."""
    starts, ends = range(max(0, run.start - 2), run.stop), range(run.start + 1, run.stop + 3)
    spans = (words[start:end] for start in starts for end in ends)
    phrases = (" ".join(span).replace(" 's", "'s") for span in spans if len(span) > 1)
    following = words[run.start + 1] if run.start + 1 < len(words) else "and"
    closed = [] if following in LINKING else [words[run.start] + following]  # As in "bob cat".
    return any(Usage.ENGLISH in lexicon.usage(phrase) for phrase in (*phrases, *closed))


def _is_in_a_title(
    run: range, words: Sequence[str], tags: Sequence[str], usages: Sequence[Usage]
) -> bool:
    """Whether it is in a pile of words with no grammar, as a brand is in a product's title."""

    def is_piled(at: int) -> bool:
        is_verb = at == run.stop and tags[at] == "plain" and words[at].endswith(("ing", "s", "ed"))
        is_link = words[at] in LINKING - _AND or tags[at] not in (*NAMING, "plain", "is")
        return not (is_verb or is_link)

    before, after = reversed(range(run.start)), range(run.stop, len(words))
    pile = [*takewhile(is_piled, before), *takewhile(is_piled, after)]
    return sum(words[at] not in _AND and Usage.GIVEN_NAME not in usages[at] for at in pile) > 2


def _stands_as_a_name(run: range, words: Sequence[str], tags: Sequence[str], usage: Usage) -> bool:
    """Whether the run's place in an English sentence suits a name, given its first word's usage."""
    start, end = run.start, run.stop
    while start and tags[start].endswith("+") and tags[start - 1] in NAMING:
        start -= 1
    while end < len(tags) and tags[end].endswith("+"):
        end += 1
    before, after = words[start - 1 : start], words[run.stop : run.stop + 1]
    if _NO_NAME_AFTER & {*before, *words[run.start - 1 : run.start]} or after == ["the"]:
        return False  # "A Hilux", and "Ivan the Terrible".
    if after == ["'s"] and tags[run.start] in DENIED:
        return False  # It is the owned thing that is denied.
    is_word, is_short = Usage.ENGLISH in usage and len(run) == 1, len(words) <= _SHORT
    if is_word and Usage.COMMON in usage and tags[run.start] not in NAMING and len(words) > 1:
        return False
    if end > run.stop:  # It describes a noun, as in "Nadia graduation" and in products' titles.
        room = 2 if Usage.GIVEN_NAME in usage else int(Usage.NAME in usage)
        return is_short and start == run.start and end - run.stop <= room
    if start < run.start:  # It follows a noun or an adjective, as in "aunt Nadia".
        return Usage.GIVEN_NAME in usage and run.start - start == 1 and Usage.COMMON not in usage
    return is_short or run.start == 0 or Usage.GIVEN_NAME in usage


def find_names(
    words: Sequence[str], tags: Sequence[str], lexicon: Lexicon, encode: Encode
) -> list[range]:
    """Return each name's positions. Only a possible name costs a pass of the tower."""
    usages = list(map(lexicon.usage, words))
    runs = list(_candidates(words, usages))
    is_english = lexicon.is_english(
        word for at, word in enumerate(words) if not any(at in run for run in runs)
    )
    suspects = []
    for run in runs:
        usage = usages[run.start]
        if len(run) > _MAX_NAME_WORDS or _is_in_a_phrase(run, words, lexicon):
            continue
        if is_english:
            is_suspect = _stands_as_a_name(run, words, tags, usage)
            is_suspect &= not _is_in_a_title(run, words, tags, usages)
        else:  # Its grammar is unknown, so only a sure name counts, and none that may be denied.
            is_given = usage & (Usage.GIVEN_NAME | Usage.FOREIGN) == Usage.GIVEN_NAME
            is_suspect = is_given and len(words) <= _SHORT and tags[run.start] not in DENIED
            run = run[: 1 + (len(run) > 1 and Usage.NAME in usages[run[1]])]
        if is_suspect:
            suspects.append(run)
    if not suspects:
        return []
    logits = lexicon(encode([" ".join(words[at] for at in run) for run in suspects])).tolist()
    return [
        run
        for run, logit in zip(suspects, logits, strict=True)
        if logit > bar_for(usages[run.start])
    ]


def bar_for(usage: Usage) -> float:
    if Usage.ENGLISH in usage or Usage.NAME not in usage:
        return _BAR_FOR_OTHERS
    return _BAR_FOR_SURNAMES if Usage.SURNAME in usage else _BAR_FOR_NAMES


def set_apart(names: Sequence[range], tags: Sequence[str]) -> list[str]:
    """Return the tags with each name as a thing of its own, wanted or denied."""
    tags = list(tags)
    for name in names:
        tag = "not" if tags[name.start] in DENIED else "thing"
        tags[name.start : name.stop] = [tag, *[f"{tag}+"] * (len(name) - 1)]
        if name.stop < len(tags):
            tags[name.stop] = tags[name.stop].rstrip("+")
        # A name takes no attribute, so "is happy" stays in the description.
        for at in range(name.stop, len(tags)):
            if tags[at] in NAMING:
                break
            tags[at] = {"is": "plain", "is-not": "not"}.get(tags[at], tags[at])
    return tags
