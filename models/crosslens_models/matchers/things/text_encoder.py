"""Encodes a text as its description and its things."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import regex
import torch
from cachetools import LRUCache
from torch import Tensor, nn

from crosslens_errors import InputError
from crosslens_models.array_cache import ArrayCache
from crosslens_models.backbones.runtime import Runtime
from crosslens_models.backbones.siglip_config import text_shape
from crosslens_models.encodings import TextEncoding
from crosslens_models.hub import SIGLIP, HubModel
from crosslens_models.language.foreign import ForeignParser
from crosslens_models.language.languages import LanguageConfig
from crosslens_models.language.lexicon import Lexicon, Usage
from crosslens_models.language.parsed_query import ParsedQuery, Thing
from crosslens_models.language.tagger import Tagger
from crosslens_models.matchers.hubness import Bank
from crosslens_models.matchers.siglip_text import SiglipTextEncoder
from crosslens_models.matchers.things.known_texts import KnownTexts
from crosslens_models.matchers.things.modifiers import PICTURES, Split
from crosslens_models.matchers.things.phrases import Phrases, Sought
from crosslens_models.matchers.things.rivals import RIVALS
from crosslens_models.matchers.things.sources import Source, Sources
from crosslens_models.matchers.things.text_vectors import Recent, TextVectors
from crosslens_models.matchers.things.vocabulary import Encode, Vocabulary
from crosslens_models.parts import Config, Tokens, Use
from crosslens_models.text import normalise

_MAX_NAME_TOKENS = 3  # A text so short is looked for as one thing, in any language.
_LONG_WORD = regex.compile(r"[\p{Latin}\p{Cyrillic}]{1,30}")  # So is one word, of however many.
_ARTICLE = re.compile(r"(?:a|an|the) (?=\S)")
_EVERYDAY_WORDS = 4000  # `english` starts with the words that are most frequent in captions.
_RECENT_PHRASES = 4096


class ThingTextEncoderConfig(Config, frozen=True):
    kind: Literal["things"] = "things"
    tower: HubModel = SIGLIP
    width: int = 256
    probe_width: int = 128
    hidden: int = 96
    adapter_rank: int = 128
    bank_size: int = 0
    neighbours: int = 16
    is_tuned: bool = False
    lexicon_size: int = 0
    rival_words: int = 0  # With none, the bundle has only a phrase table, and no vocabulary.
    attributes: str = ""
    # These lists are strings with "|" between their entries, which keeps `config.json` short.
    english: str = ""
    table: str = ""
    names: str = ""
    languages: tuple[LanguageConfig, ...] = ()  # It parses these besides English.
    foreign_words: int = 0  # The size of their word lists.
    known: str = ""  # The bundle holds the tower's vectors of these texts.


class _Plan(NamedTuple):
    """A parsed text. Its global vector is that of `whole`, or else is made of `listed` things."""

    parsed: ParsedQuery
    splits: list[Split]
    whole: str  # This is the description, if the text has one.
    listed: list[Source]
    describes: bool  # The global vector stands for something that is wanted.
    adapts: bool


def _split_list(entries: str) -> list[str]:
    return entries.split("|") if entries else []


def _to_float16(tensor: Tensor) -> np.ndarray:
    return tensor.half().cpu().numpy()


class ThingTextEncoder(SiglipTextEncoder):
    config_type = ThingTextEncoderConfig
    config: ThingTextEncoderConfig

    def __init__(self, config: ThingTextEncoderConfig, runtime: Runtime) -> None:
        super().__init__(config, runtime, config.tower)
        tower_width = text_shape(config.tower).width
        self.tagger = Tagger(_split_list(config.english), tower_width, config.hidden)
        self.project = nn.Linear(tower_width, config.width)  # Its bias subtracts the mean noun.
        self.to_probe = nn.Linear(config.width, config.probe_width, bias=False)
        table = _split_list(config.table), _split_list(config.names), config.width
        wider = config.rival_words, config.attributes
        self.phrases = Vocabulary(*table, *wider) if config.rival_words else Phrases(*table)
        self.lexicon = Lexicon(config.lexicon_size, tower_width) if config.lexicon_size else None
        self.known = KnownTexts(config.known.split("|"), tower_width) if config.known else None
        self.foreign = None
        if config.languages:
            sizes = config.foreign_words, tower_width, config.hidden, config.width
            self.foreign = ForeignParser(config.languages, *sizes)
        # The adapter's output is added to an English sentence's vector, to tell similar ones apart.
        self.adapter_in = nn.Linear(tower_width, config.adapter_rank)
        self.adapter_out = nn.Linear(config.adapter_rank, tower_width, bias=False)
        self.bank = Bank(config.bank_size, tower_width, config.neighbours)
        # This adapter is tuned on a user's data, and applies to every description, in any language.
        self.tuning = nn.Linear(tower_width, tower_width) if config.is_tuned else None
        self._recent: Recent = LRUCache(_RECENT_PHRASES)

    @property
    def _sources(self) -> Sources | None:
        return Sources(self.known, self.vocabulary, self.lexicon) if self.known else None

    @cached_property
    def _everyday(self) -> frozenset[str]:
        return frozenset(_split_list(self.config.english)[:_EVERYDAY_WORDS])

    @property
    def vocabulary(self) -> Vocabulary:
        if not isinstance(self.phrases, Vocabulary):
            raise InputError(
                "This bundle has no vocabulary, so it can't learn names. Drop --objects, or start "
                "from the shipped default or fine."
            )
        return self.phrases

    def is_common_word(self, word: str) -> bool:
        return word in self._everyday

    def is_fixed_phrase(self, phrase: str) -> bool:
        is_idiom = bool(self.lexicon and Usage.IDIOM in self.lexicon.usage(phrase))
        return is_idiom or phrase in _split_list(self.config.names)

    def parse(self, text: str, encode: Encode | None = None) -> ParsedQuery:
        """Parse a text. Names are looked for only if `encode` gives the tower's vectors."""
        embed, parsed = self.tower.embed_words, None
        if self.foreign and self.lexicon:
            parsed = self.foreign.parse(text, embed, self.lexicon, encode)
        parsed = parsed or self.tagger.parse(text, embed, self.lexicon, encode)
        normal = normalise(text)
        is_foreign_word = bool(self.foreign and self.lexicon) and _LONG_WORD.fullmatch(normal.text)
        is_short = is_foreign_word or len(self.tower.tokenize(normal.text).ids) <= _MAX_NAME_TOKENS
        if parsed.things or not is_short:
            return parsed
        start = article.end() if (article := _ARTICLE.match(normal.text)) else 0
        whole = Thing(normal.text[start:], normal.original_span(start, len(normal.text)))
        return ParsedQuery(text, (whole,), is_list=True)

    def encode(self, texts: Sequence[str], cache: ArrayCache | None = None) -> list[TextEncoding]:
        return self.encode_for("full", texts, cache)

    def encode_for(
        self, use: Use, texts: Sequence[str], cache: ArrayCache | None = None
    ) -> list[TextEncoding]:
        """All that the texts need passes the tower together, once they are parsed.

        Parsing costs a pass only for what may be a name or an idiom, and isn't known.
        """
        tokenized = list(map(self.tokenize, texts))
        wholes = [] if use == "query" else [tokens.text for tokens in tokenized]
        vectors = TextVectors(self.sentence_vectors, self.known, self._recent, cache, self.device)
        if use == "literal":
            vectors.fetch((), wholes)
            return [
                self._with_description(_bare_encoding(tokens, vector, self.precision), vector)
                for tokens, vector in zip(tokenized, map(vectors.of_tower, wholes), strict=True)
            ]
        plans = [self._plan(text, vectors) for text in texts]
        wholes += [p.whole for p in plans if p.whole and not vectors.is_known(p.whole)]
        vectors.fetch((phrase for plan in plans for phrase in self._phrases_of(plan)), wholes)
        return [
            self._encoding(tokens, plan, vectors, use)
            for tokens, plan in zip(tokenized, plans, strict=True)
        ]

    def _encoding(
        self, tokens: Tokens, plan: _Plan, vectors: TextVectors, use: Use
    ) -> TextEncoding:
        parsed = plan.parsed
        if self.known and plan.listed:
            vector = self.known.together(list(map(vectors.estimate, plan.listed)))
        else:
            vector = vectors.estimate(Source(plan.whole))
        own = vector if use == "query" else vectors.of_tower(tokens.text)
        encoding = _bare_encoding(tokens, own, self.precision)
        encoding = self._with_description(encoding, vector if plan.describes else None, plan.adapts)
        if not parsed.things:
            return encoding
        return self._with_things(encoding, parsed, self._sought(plan, vectors))

    def _plan(self, typed: str, vectors: TextVectors) -> _Plan:
        parsed = self.parse(typed, vectors)
        adapts = bool(parsed.things) and not parsed.is_list and parsed.is_english
        parsed, splits = self._split(parsed, vectors)
        whole = normalise(parsed.description or typed).text
        plan = _Plan(parsed, splits, whole, [], bool(parsed.description), adapts)
        # Only the tower reads a relation or a verb.
        says_more = parsed.description and (parsed.relations or not parsed.is_list)
        if not self._sources or says_more:
            return plan
        things = list(zip(parsed.things, splits, strict=True))
        seen = [(thing, split) for thing, split in things if thing.wanted and thing.is_visible]
        if seen and parsed.is_english and vectors.is_known(whole):
            return plan
        named = seen or [(thing, split) for thing, split in things if thing.wanted] or things
        before = unicodedata.normalize("NFKC", typed[: named[0][0].span[0]]).lower().split()[-1:]
        article = before[0] if len(named) == 1 and before in (["a"], ["an"], ["the"]) else ""
        listed = [
            self._sources.of_listed(split, article) if thing.is_visible else Source(thing.phrase)
            for thing, split in named
        ]
        return plan._replace(whole="", listed=listed, describes=plan.describes and bool(seen))

    def _split(self, parsed: ParsedQuery, vectors: TextVectors) -> tuple[ParsedQuery, list[Split]]:
        """Return the query with each thing's noun and unchecked count, and the things' splits."""
        if not isinstance(self.phrases, Vocabulary):
            return parsed, []

        def encode(phrases: list[str]) -> Tensor:
            source_of = self._sources.of_noun if self._sources else Source
            return self.project(vectors.of_sources(list(map(source_of, phrases))))

        things, splits = [], []
        for thing in parsed.things:
            if thing.twin:  # Its noun and its count stay as they were typed.
                things.append(thing)
                splits.append(self.phrases.split_twin(thing.twin, self.lexicon, encode))
                continue
            split = Split(thing.phrase)
            if thing.is_visible:
                split = self.phrases.split(thing.phrase, self.lexicon, encode)
            noun = None if split.noun == thing.phrase else split.noun
            things.append(
                replace(thing, noun=noun, unchecked=(split.number,) if split.number else ())
            )
            splits.append(split)
        wanted = (thing.phrase.split() for thing in things if thing.wanted)
        describes = any(len(words) > 1 and PICTURES.fullmatch(words[-1]) for words in wanted)
        is_list = parsed.is_list and not describes
        return replace(parsed, things=tuple(things), is_list=is_list), splits

    def _sources_of_things(self, parsed: ParsedQuery, splits: Sequence[Split]) -> dict[str, Source]:
        """Map each text that the things need, and that the phrase table lacks, to its source."""
        if not isinstance(self.phrases, Vocabulary):
            texts = (text for thing in parsed.things for text in self.phrases.parts(thing.phrase))
            sources = {text: Source(text) for text in texts}
        elif not self._sources:
            sources = {text: Source(text) for split in splits for text in self.phrases.texts(split)}
        else:
            sources = {}
            for thing, split in zip(parsed.things, splits, strict=True):
                sources |= self._sources.of_thing(split, thing.wanted and not parsed.is_list)
        return {text: source for text, source in sources.items() if text not in self.phrases}

    def _phrases_of(self, plan: _Plan) -> list[str]:
        sources = self._sources_of_things(plan.parsed, plan.splits).values()
        return [source.text for source in (*sources, *plan.listed)]

    def _sought(self, plan: _Plan, vectors: TextVectors) -> Sought:
        parsed, splits, table = plan.parsed, plan.splits, self.phrases
        shift = self.foreign.shift(parsed.language) if self.foreign else None
        if shift is not None and isinstance(table, Vocabulary):
            splits = [
                table.with_twin(split, lambda nouns: self.project(vectors(nouns)), shift)
                if split.is_foreign
                else split
                for split in splits
            ]
        sources = self._sources_of_things(parsed, splits)

        def encode(phrases: list[str]) -> Tensor:
            return self.project(vectors.of_sources([sources[phrase] for phrase in phrases]))

        if not isinstance(table, Vocabulary):
            return table.things([thing.phrase for thing in parsed.things], encode)
        return table.sought(splits, self.lexicon, encode, shift)

    @torch.no_grad()
    def literal(self, text: TextEncoding) -> TextEncoding:
        return self._with_description(text, torch.tensor(text.vector, device=self.device).float())

    def _with_description(
        self, text: TextEncoding, vector: Tensor | None, adapts: bool = False
    ) -> TextEncoding:
        """Return the text with this description and no things. With None, all images fit alike."""
        rows = torch.zeros(1, 3, self.config.width, device=self.device)
        description = rows.new_zeros(self.project.in_features)
        if vector is not None:
            rows[0, :2] = self.project(vector)
            description = vector + self.adapter_out(self.adapter_in(vector)) if adapts else vector
        hubness = self.bank(description[None])[0]
        if self.tuning and vector is not None:
            description = description + self.tuning(description)
        if isinstance(self.phrases, Vocabulary):
            roles = np.zeros((1, len(self.phrases.attributes.words)), np.int8)
            text = replace(text, rivals=np.zeros((1, RIVALS), np.int16), attributes=roles)
        return replace(
            text,
            words=_to_float16(rows),
            biases=np.zeros((1, 2 if text.rivals is None else 4), np.float16),
            description=_to_float16(description),
            hubness=_to_float16(hubness),
            weights=np.full(len(text.spans), 1 / len(text.spans), np.float16),
            parsed=None,
            region_vectors=None,
        )

    def _with_things(self, text: TextEncoding, parsed: ParsedQuery, sought: Sought) -> TextEncoding:
        in_a_thing = parsed.rows_at(text.spans[:, 0]) > 0
        listed = [
            row
            for row, thing in enumerate(parsed.things)
            if thing.wanted and thing.is_visible and parsed.is_list
        ]
        arrays: dict[str, Any] = {
            name: np.concatenate([first, rows.cpu().numpy().astype(first.dtype)])
            for name, rows in sought._asdict().items()
            if (first := getattr(text, name)) is not None
        }
        return replace(
            text,
            **arrays,
            weights=(in_a_thing / max(1, in_a_thing.sum())).astype(np.float16),
            parsed=parsed,
            region_vectors=_to_float16(self.to_probe(sought.words[listed, 0])),
        )


def _bare_encoding(tokens: Tokens, vector: Tensor, precision: str) -> TextEncoding:
    return TextEncoding(
        spans=np.array(tokens.spans, np.int32),
        truncated=tokens.truncated,
        precision=precision,
        vector=_to_float16(vector),
        words=np.empty(0),
    )
