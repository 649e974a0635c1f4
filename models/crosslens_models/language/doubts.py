"""Finds the readings that can't be trusted. To deny or split wrongly is worse than not to parse."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor

from crosslens_models.language.lexicon import Lexicon, Usage
from crosslens_models.language.tags import DENIED, LINKING, NAMING, NEGATOR, TAGS

_MAX_COMPOUND_WORDS = 4
_MIN_DENIAL, _MIN_SPLIT = 0.6, 0.7  # The tagger must be so sure of these.
_CONJUNCTIONS = frozenset(["and", "&", "or", "/"])
_PAIR = ["thing", "plain", "thing"]
_LISTING = _CONJUNCTIONS | {",", "nor"}
_ARTICLES = frozenset(["a", "an", "the", "some", "my", "our"])
_SEEN_IN_BULK = frozenset("people child traffic snow text clutter litter".split())
# "Not feeding the ducks" denies the feeding. Only a verb of having or showing denies its object.
_DENIED_VERB = re.compile(
    r"(?:\bnot|n't|\bnever) (?!ha[sv]|show|contain|includ|featur|depict|captur|display|see|want"
    r"|need|wear|got|give|even|with|in |on |at )\w+ (?:\w+ )?(?:the|this|that)$"
)


def join_fixed_phrases(words: Sequence[str], tags: Sequence[str], lexicon: Lexicon) -> list[str]:
    """Make one thing of a dictionary's phrase such as "bed and breakfast", or of a likely one."""
    tags = list(tags)
    for at in (at for at, word in enumerate(words) if word in _CONJUNCTIONS):
        for start, end in ((at - left, at + right) for left in (1, 2) for right in (2, 3)):
            if start < 0 or end > len(words) or tags[start] not in NAMING:
                continue
            phrase = [word.replace("&", "and") for word in words[start:end]]
            is_bare_pair = tags[start:end] == _PAIR and tags[end : end + 1] != ["thing+"]
            if lexicon.usage(" ".join(phrase)) or (is_bare_pair and _is_idiom(phrase, lexicon)):
                tags[start + 1 : end] = [f"{tags[start].rstrip('+')}+"] * (end - start - 1)
    return tags


def _is_idiom(pair: Sequence[str], lexicon: Lexicon) -> bool:
    """Whether "X and Y" has a word that means little alone, as a clipped or slang word does."""
    usages = [lexicon.usage(word) for word in pair[::2]]
    are_words = all(u & (Usage.ENGLISH | Usage.GIVEN_NAME) == Usage.ENGLISH for u in usages)
    return pair[1] == "and" and are_words and not all(Usage.THING in usage for usage in usages)


def has_false_denial(
    words: Sequence[str],
    tags: Sequence[str],
    probabilities: Tensor,
    is_countable: Callable[[str], bool],
) -> bool:
    """Whether the tags deny something that the sentence may not. Probabilities (words, tags)."""
    starts = [at for at, tag in enumerate(tags) if tag in ("not", "is-not")]
    if not starts or "aside" not in tags:
        return False
    sureness = probabilities[:, torch.tensor([tag in DENIED for tag in TAGS])].sum(-1)
    if sureness[starts].max() < _MIN_DENIAL or words[-2:] == ["or", "not"]:
        return True
    for at, word in enumerate(words):
        following = [word for word in words[at + 1 : at + 3] if word != "-"][:1]
        if following == ["free"] and tags[at] in NAMING and "aside" in tags[at + 1 : at + 3]:
            # A street can be seen to have no cars, but not a drink to have no caffeine.
            is_suffix = not {"of", "from"} & set(words[at + 2 : at + 3])
            if is_suffix and not (word in _SEEN_IN_BULK or is_countable(word)):
                return True
    for before, at in pairwise(starts):  # In "not dark photos of birds", birds are wanted.
        is_listed = any(map(NEGATOR.fullmatch, words[before:at])) or _LISTING & {*words[before:at]}
        if tags[before] == "is-not" and not is_listed:
            return True
    for at in starts:
        is_number = words[at].isdigit() and tags[at + 1 : at + 2] != ["not+"]  # "Room no 12".
        is_notice = words == ["no", words[at]] and words[at].endswith("ing")  # "No fishing".
        if is_number or (is_notice and not is_countable(words[at])):
            return True
        if _DENIED_VERB.search(" ".join(words[:at])):
            return True
    return False


def _core(words: Sequence[str], tags: Sequence[str]) -> range:
    """Return the positions of the words that follow "show me" and an article."""
    start = 0
    while start < len(words) - 1 and not NEGATOR.fullmatch(words[start]):
        if tags[start] != "aside" and words[start] not in _ARTICLES:
            break
        start += 1
    return range(start, len(words) - (len(words) - start > 1 and words[-1] in ".!?"))


def has_false_split(
    words: Sequence[str], tags: Sequence[str], probabilities: Tensor, lexicon: Lexicon | None
) -> bool:
    """Whether a few words that the tags cut apart may name one thing."""
    core = _core(words, tags)
    if not _is_short([words[at] for at in core]) or DENIED & set(tags):
        return False
    words, tags = [words[at] for at in core], [tags[at] for at in core]
    asides = (word for word, tag in zip(words, tags, strict=True) if tag == "aside")
    if any(word == "free" or NEGATOR.fullmatch(word) for word in asides):  # It denies nothing.
        return True
    if not set(tags) <= {"plain", "thing", "thing+"} or "thing" not in tags:
        return False
    if joints := [at for at, word in enumerate(words) if word in ("and", "&")]:
        at = joints[0]
        is_pair = tags.count("plain") == 1 and tags[at : at + 3] == ["plain", "thing", "thing+"]
        if not (lexicon and is_pair and at) or words[at - 1].endswith("s"):
            return False
        # In "oil and vinegar bottles" both words describe the last, unlike in "cat and red ball".
        is_phrase = lexicon.usage(" ".join(words[at + 1 :]))
        return not is_phrase and Usage.ADJECTIVE not in lexicon.usage(words[at + 1])
    is_doubted = bool(probabilities[core].amax(-1).min() < _MIN_SPLIT)
    return is_doubted and not LINKING & set(words)


def _is_short(words: Sequence[str]) -> bool:
    return sum(word not in ("and", "&", "-") for word in words) <= _MAX_COMPOUND_WORDS


def as_a_whole(words: Sequence[str], tags: Sequence[str]) -> list[str]:
    """Return the tags of one thing if the text is short, and else of a plain description."""
    core, whole = _core(words, tags), ["plain"] * len(words)
    if _is_short([words[at] for at in core]):
        whole[: core.stop] = [*tags[: core.start], "thing", *["thing+"] * (len(core) - 1)]
    return whole
