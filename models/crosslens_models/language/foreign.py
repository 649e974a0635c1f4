"""Parses a query in any of a bundle's other languages, with one tagger for them all."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, groupby, pairwise

import torch
from torch import Tensor, nn

from crosslens_models.language.detection import detect
from crosslens_models.language.languages import MAX_ENTRY_WORDS, Language, LanguageConfig
from crosslens_models.language.lexicon import Lexicon, Usage, find_keys
from crosslens_models.language.names import Encode, bar_for, may_be_name, set_apart
from crosslens_models.language.parsed_query import ParsedQuery, Thing
from crosslens_models.language.tagger import MAX_WORDS, Embed, TagNetwork
from crosslens_models.language.tags import (
    DENIED,
    MAX_NAME_WORDS,
    NAMING,
    RELATIONS,
    TAGS,
    parse_tags,
)
from crosslens_models.language.twins import with_twin
from crosslens_models.language.words import Word, joined
from crosslens_models.text import normalise

# A language's first rows are for words that are unknown, nouns, modifiers, or both of those.
WORD_CLASSES = 4
_MAX_LENGTH = 12 * MAX_WORDS  # In characters.
_MIN_DENIAL, _MIN_RELATION = 0.6, 0.8  # The tagger must be so sure of these.
_SHORT = 6  # In a longer text, only a given name counts as a name.
_LONG = 10  # A text of more words is seldom a list.
_BAR_FOR_WORDS = 5.0  # The classifier's logit must pass this, for a word of a language's list.
_LETTERS_A_WORD, _LONGEST_WORD = 3, 5  # These measure a text that has no spaces.


class ForeignParser(nn.Module):
    words: Tensor  # The hashes of each language's frequent words, which tell the languages apart.
    shifts: Tensor  # Each language's mean step from a noun's vector to that of its English twin.

    def __init__(
        self,
        configs: Sequence[LanguageConfig],
        words: int,
        embedding_width: int,
        hidden: int,
        width: int,
    ) -> None:
        super().__init__()
        self.languages = list(map(Language, configs))
        sizes = [WORD_CLASSES + len(language.grammar_rows) for language in self.languages]
        self.first_rows = dict(zip(self.languages, accumulate([0, *sizes]), strict=False))
        self.tagger = TagNetwork(sum(sizes), embedding_width, hidden)
        self.register_buffer("words", torch.zeros(words, dtype=torch.int32))
        self.register_buffer("shifts", torch.zeros(len(configs), width))

    def shift(self, name: str) -> Tensor | None:
        names = [language.name for language in self.languages]
        return self.shifts[names.index(name)] if name in names else None

    def row(self, language: Language, word: str) -> int:
        """Return the row of the word's learned embedding, which is its own or its class's."""
        if (row := language.grammar_rows.get(language.standard(word))) is not None:
            return self.first_rows[language] + WORD_CLASSES + row
        is_noun, is_modifier = bool(language.noun(word)), bool(language.modifier(word))
        return self.first_rows[language] + is_noun + 2 * is_modifier

    def is_listed(self, language: Language, word: str) -> bool:
        entries = (f"{language.name} {form}" for form in language.endings.lemmas(word))
        is_frequent = len(self.words) > 0 and find_keys(self.words, entries)[1].any()
        return bool(is_frequent or language.head_of_compound(word))

    @torch.no_grad()
    def parse(
        self, text: str, embed: Embed, lexicon: Lexicon, encode: Encode | None = None
    ) -> ParsedQuery | None:
        """Parse a text, or return None if it is in none of these languages."""
        normal = normalise(text)
        if len(normal.text) > _MAX_LENGTH or normal.text.count(" ") >= MAX_WORDS:
            return None
        if not (language := detect(normal.text, self.languages, lexicon, self.is_listed)):
            return None
        words = language.words_of(normal)
        whole = ParsedQuery(text, language=language.name)
        if len(words) > MAX_WORDS:
            return whole
        spellings = [language.standard(word.text) for word in words]
        rows = [self.row(language, word) for word in spellings]
        tags, probabilities = self.tagger.tag(embed(spellings), rows)
        tags = _with_sure_relations(language, words, tags, probabilities)
        tags = _join_listed(language, words, tags)
        if _is_one_word(language, words, tags):
            tags = ["thing", *["thing+"] * (len(words) - 1)]
        if _has_false_denial(language, words, tags, probabilities):
            return whole
        if not language.has_spaces:
            words = _with_copulas(words, tags)
        names = self._names(language, words, tags, lexicon, encode) if encode else []
        tags = _without_loose_ends(words, set_apart(names, tags))
        parsed = parse_tags(words, tags, text, {at for name in names for at in name})
        things = [
            with_twin(thing, language) if thing.is_visible else thing
            for thing in _attach_denied_attributes(parsed.things, words, tags)
        ]
        is_list = parsed.is_list and not any(_is_long(language, thing) for thing in things)
        if len(things) > 1 and parsed.description:
            is_list &= not _may_hold_a_verb(words, tags, things)
        if not is_list:
            things = [_without_qualifier(thing) if thing.wanted else thing for thing in things]
        return replace(parsed, things=tuple(things), is_list=is_list, language=language.name)

    def _names(
        self,
        language: Language,
        words: Sequence[Word],
        tags: Sequence[str],
        lexicon: Lexicon,
        encode: Encode,
    ) -> list[range]:
        """Return the positions of each name. No word of the glossary is one."""
        suspects: list[tuple[range, float]] = []
        for run in _unknown_runs(language, words, tags, lexicon):
            first = words[run.start].text if language.has_spaces else _text(words, run)
            usage = lexicon.usage(first)
            before = words[run.start - 1].gloss if run.start else ""
            is_whole = tags[run.start] in ("thing", "not") and not any(
                tag.endswith("+") for tag in tags[run.stop : run.stop + 1]
            )
            is_owner = before == "of" and Usage.NAME in usage  # As in "le chien de Marisol".
            is_placed = len(words) <= _SHORT and (is_whole or is_owner) and before != "a"
            # A name heads no compound, as "cinta" does in "cinta de correr".
            is_head = any(word.gloss == "of" for word in words[run.stop :][:1]) and not is_whole
            is_given = Usage.GIVEN_NAME in usage and not is_head
            if may_be_name(first, usage) and (is_placed or is_given):
                is_word = Usage.NAME not in usage and self.is_listed(language, first)
                suspects.append((run, _BAR_FOR_WORDS if is_word else bar_for(usage)))
        if not suspects:
            return []
        logits = lexicon(encode([_text(words, run) for run, _ in suspects])).tolist()
        return [run for (run, bar), logit in zip(suspects, logits, strict=True) if logit > bar]


def _text(words: Sequence[Word], run: range) -> str:
    return joined(words[run.start : run.stop])


def _is_unknown(language: Language, word: str, usage: Usage) -> bool:
    """A name such as "Müller" may look like a form of a listed word, and is still a candidate."""
    is_known = language.has_as_it_stands(word) if Usage.NAME in usage else language.knows(word)
    return not is_known and may_be_name(word, usage)


def _unknown_runs(
    language: Language, words: Sequence[Word], tags: Sequence[str], lexicon: Lexicon
) -> Iterator[range]:
    """Yield the runs of words that the glossary lacks. Without spaces, a name is a whole thing."""
    if language.has_spaces:
        keys = [_is_unknown(language, word.text, lexicon.usage(word.text)) for word in words]
        for is_unknown, group in groupby(range(len(words)), keys.__getitem__):
            if is_unknown and len(run := list(group)) <= MAX_NAME_WORDS:
                yield range(run[0], run[-1] + 1)
        return
    for start in (at for at, tag in enumerate(tags) if tag in ("thing", "not")):
        end = next((at for at in range(start + 1, len(tags)) if "+" not in tags[at]), len(tags))
        if not language.knows(_text(words, range(start, end))):
            yield range(start, end)


def _join_listed(language: Language, words: Sequence[Word], tags: Sequence[str]) -> list[str]:
    """Make one thing of a glossary's phrase. Where spaces are unusual, one parts two things."""
    tags, spellings = list(tags), [word.text for word in words]
    for start in range(len(words)):
        for end in range(min(len(words), start + MAX_ENTRY_WORDS), start + 1, -1):
            named = [tag for tag in tags[start:end] if tag in NAMING]
            if named and language.has_spaces and language.noun(*spellings[start:end]):
                tags[start] = tags[start] if tags[start] in NAMING else named[0].rstrip("+")
                tags[start + 1 : end] = [f"{tags[start].rstrip('+')}+"] * (end - start - 1)
                break
            follows_a_thing = start > 0 and tags[start - 1] in NAMING and language.has_spaces
            if follows_a_thing and language.modifier(*spellings[start:end]):  # "Tisch aus Holz".
                tags[start:end] = [f"{tags[start - 1].rstrip('+')}+"] * (end - start)
                break
        if start and not language.has_spaces and words[start].follows_a_space:
            before = spellings[start - 1]
            if language.noun(before) and not language.modifier(before):
                tags[start] = tags[start].rstrip("+")
    return tags


def _is_one_word(language: Language, words: Sequence[Word], tags: Sequence[str]) -> bool:
    """Without spaces, a word such as 上海 falls apart, and one of its pieces may seem a thing."""
    if len(words) == 1:
        return not words[0].gloss
    text = joined(words)
    if language.has_spaces or " " in text or len(text) > _LONGEST_WORD:
        return False
    if any(len(word.text) > 1 and language.is_grammar(word.text) for word in words):
        return False
    if all(language.knows(word.text) for word in words):
        return len(text) == 2 and sorted(tags) == ["plain", "thing"]
    joints = [word.gloss for word in words[1:-1]]
    is_joined = "or" in tags or bool({"and", "of", ","} & {*joints})
    return not (is_joined and any(language.noun(word.text) for word in words))


def _with_sure_relations(
    language: Language, words: Sequence[Word], tags: Sequence[str], probabilities: Tensor
) -> list[str]:
    """Return the tags with no relation that has an unknown word, or that the tagger doubts."""
    kept: list[str] = []
    for tag, group in groupby(range(len(tags)), tags.__getitem__):
        run = list(group)
        is_sure = probabilities[run, TAGS.index(tag)].max() >= _MIN_RELATION and all(
            language.is_grammar(words[at].text) for at in run
        )
        kept += [tag if is_sure or tag not in RELATIONS else "plain"] * len(run)
    return kept


def _with_copulas(words: Sequence[Word], tags: Sequence[str]) -> list[Word]:
    """A relation's "at" stands apart from it in 杯子在电脑的左边, and says no more than "is"."""
    relations = sum(tag in RELATIONS for tag, _ in groupby(tags))
    places = [at for at, word in enumerate(words) if word.gloss == "in" and tags[at] == "plain"]
    copulas = places if len(places) <= relations else []
    return [word._replace(gloss="is") if at in copulas else word for at, word in enumerate(words)]


def _has_false_denial(
    language: Language, words: Sequence[Word], tags: Sequence[str], probabilities: Tensor
) -> bool:
    """Whether the tags deny something with no negating word, or without being sure of it."""
    starts = [at for at, tag in enumerate(tags) if tag in ("not", "is-not")]
    if not starts:
        return False
    for before, word in ((words[at - 1], words[at]) for at in starts if at):
        is_prefix = not language.has_spaces and len(before.text) == 1 and before.gloss == "not"
        if is_prefix and not language.knows(word.text):  # 不倒翁 is a toy, and denies nothing.
            return True
    sureness = probabilities[:, torch.tensor([tag in DENIED for tag in TAGS])].sum(-1)
    has_negator = any(word.gloss in ("not", "nobody", "\N{MINUS SIGN}") for word in words)
    return not has_negator or bool(sureness[starts].max() < _MIN_DENIAL)


def _without_loose_ends(words: Sequence[Word], tags: Sequence[str]) -> list[str]:
    """No thing ends in a word that only joins, as "chien de" would once "Marie" is set apart."""
    tags = list(tags)
    for at in reversed(range(len(tags))):
        is_last = not (at + 1 < len(tags) and tags[at + 1].endswith("+"))
        if is_last and tags[at] in NAMING and words[at].gloss in ("of", "and", "with", ",", "."):
            tags[at] = "plain"
    return tags


def _attach_denied_attributes(
    things: Sequence[Thing], words: Sequence[Word], tags: Sequence[str]
) -> list[Thing]:
    """Give a denied attribute to the thing right after it, as in 不是红色的车, "a not red car"."""
    denied = {word.span[0] for word, tag in zip(words, tags, strict=True) if tag == "is-not"}
    things = list(things)
    if len(things) > 1 and things[0].span[0] in denied and things[1].wanted:
        things[0] = replace(things[0], phrase=f"{things[0].phrase} {things[1].phrase}")
    return things


def _without_qualifier(thing: Thing) -> Thing:
    """A sentence's description decides its relevance, so its compounds aren't worth more passes."""
    return replace(thing, twin=thing.twin and replace(thing.twin, qualifier=None))


def _is_long(language: Language, thing: Thing) -> bool:
    """Whether the phrase is a description, such as a product's title, and no name of a thing."""
    if not thing.twin or thing.twin.is_listed:
        return False
    if not language.has_spaces:
        return len(thing.twin.noun) > _LETTERS_A_WORD * MAX_NAME_WORDS
    return sum(not language.gloss(word) for word in thing.twin.noun.split()) > MAX_NAME_WORDS


def _may_hold_a_verb(words: Sequence[Word], tags: Sequence[str], things: Sequence[Thing]) -> bool:
    """Whether an unlisted thing is in a long text or right beside another, as a verb would be."""
    starts = {word.span[0]: at for at, word in enumerate(words)}
    return any(
        (len(words) > _LONG or tags[starts[second.span[0]] - 1] in NAMING)
        and any(thing.twin and not thing.twin.is_listed for thing in (first, second))
        for first, second in pairwise(things)
    )
