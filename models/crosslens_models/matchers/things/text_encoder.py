"""Encodes a text as its description and its things."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import regex
import torch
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
from crosslens_models.matchers.things.modifiers import PICTURES, Split
from crosslens_models.matchers.things.phrases import Phrases, Sought
from crosslens_models.matchers.things.rivals import RIVALS
from crosslens_models.matchers.things.vocabulary import Encode, Vocabulary
from crosslens_models.parts import Config, Tokens
from crosslens_models.text import normalise

_MAX_NAME_TOKENS = 3  # A text so short is looked for as one thing, in any language.
_LONG_WORD = regex.compile(r"[\p{Latin}\p{Cyrillic}]{1,30}")  # So is one word, of however many.
_ARTICLE = re.compile(r"(?:a|an|the) (?=\S)")
_EVERYDAY_WORDS = 4000  # `english` starts with the words that are most frequent in captions.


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
        tokenized = list(map(self.tokenize, texts))
        known: ArrayCache | dict[str, np.ndarray] = {} if cache is None else cache

        def vectors(normal: list[str]) -> Tensor:
            if missing := [text for text in dict.fromkeys(normal) if text not in known]:
                for text, vector in zip(missing, self.sentence_vectors(missing), strict=True):
                    known[text] = vector
            return torch.from_numpy(np.array([known[t] for t in normal])).to(self.device).float()

        global_vectors = vectors([tokens.text for tokens in tokenized])
        encodings = []
        for typed, tokens, vector in zip(texts, tokenized, global_vectors, strict=True):
            encoding, parsed = (
                _bare_encoding(tokens, vector, self.precision),
                self.parse(typed, vectors),
            )
            text = parsed.description
            description = vectors([normalise(text).text])[0] if text else None
            is_sentence = bool(parsed.things) and not parsed.is_list and parsed.is_english
            encoding = self._with_description(encoding, description, is_sentence)
            if parsed.things:
                sought = self._sought(parsed, lambda new: self.project(vectors(new)))
                encoding = self._with_things(encoding, *sought)
            encodings.append(encoding)
        return encodings

    def _sought(self, parsed: ParsedQuery, encode: Encode) -> tuple[ParsedQuery, Sought]:
        """Return the things' rows, and the query with each thing's noun and unchecked count."""
        if not isinstance(self.phrases, Vocabulary):
            return parsed, self.phrases.things([thing.phrase for thing in parsed.things], encode)
        things, splits = [], []
        shift = self.foreign.shift(parsed.language) if self.foreign else None
        for thing in parsed.things:
            if thing.twin and shift is not None:  # Its noun and its count stay as they were typed.
                things.append(thing)
                splits.append(self.phrases.split_twin(thing.twin, self.lexicon, encode, shift))
                continue
            split = Split(thing.phrase)
            if thing.is_visible:
                split = self.phrases.split(thing.phrase, self.lexicon, encode)
            noun = None if split.noun == thing.phrase else split.noun
            things.append(
                replace(thing, noun=noun, unchecked=(split.number,) if split.number else ())
            )
            splits.append(split)
        sought = self.phrases.sought(splits, self.lexicon, encode, shift)
        wanted = (thing.phrase.split() for thing in things if thing.wanted)
        describes = any(len(words) > 1 and PICTURES.fullmatch(words[-1]) for words in wanted)
        is_list = parsed.is_list and not describes
        return replace(parsed, things=tuple(things), is_list=is_list), sought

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
