"""Turns any phrase into what the scorer looks for: a noun, its rivals, and its attributes."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from crosslens_models.language.lexicon import Lexicon
from crosslens_models.language.parsed_query import Twin
from crosslens_models.matchers.things.modifiers import Split, split_phrase
from crosslens_models.matchers.things.phrases import Phrases, Sought, quantise_rows
from crosslens_models.matchers.things.rivals import RIVALS, AttributeTable

Encode = Callable[[list[str]], Tensor]  # Texts -> the tower's vectors, projected.
NOUN_LENGTH = 0.4  # Every noun's vector gets this length, so that one slope suits them all.
SYNONYM_COSINE = 0.7  # Words that are nearer than this are no rivals, whatever WordNet says.
_LITERAL_COSINE = 0.8  # A phrase so near to its noun plus its attribute means just that.
_TWIN_COSINE = 0.62  # A foreign word so near to an English one is taken for its translation.
# Where the language is known, the word's vector is shifted first, and comes nearer to all words.
_SHIFTED_TWIN_COSINE, _HEAD_COSINE = 0.75, 0.85
_AGREEING_COSINE = 0.55  # A compound so near to its literal translation may mean just that.
_UNKNOWN_COSINE = 0.45  # The tower doesn't know a word that is no nearer to any English one.
_FREQUENT_TWIN = 0.03  # A noun's bias counts so much in choosing it as a twin.
# A rare word's bias is no lower than this. That it is asked for suggests that it may be there.
_LEAST_BIAS = 1.0
_LEAST_LENGTH = 0.75  # A word that means little has a short vector, and mustn't match everything.


class Nouns(NamedTuple):
    vectors: Tensor  # (nouns, width)
    biases: Tensor
    rivals: Tensor  # (nouns, RIVALS): rows of the table.
    is_taught: Tensor


def directions(vectors: Tensor) -> Tensor:
    """Return unit vectors, without the last value, which is the product with the mean region."""
    return F.normalize(vectors[..., :-1], dim=-1)


def nearest_rivals(cosines: Tensor) -> Tensor:
    """Return the rows of the nearest words that are no synonyms. Few words come several times."""
    rows = cosines.masked_fill(cosines > SYNONYM_COSINE, -1).argsort(descending=True)
    return rows[..., torch.arange(RIVALS) % rows.shape[-1]]


class Vocabulary(Phrases):
    """A phrase table that knows more of its nouns. The first `rival_words` rows can be rivals.

    A row of zeros means that nothing is known, so a word that is added later is like any other.
    """

    usages: Tensor
    usage_scales: Tensor
    rivals: Tensor
    people: Tensor
    length_weight: Tensor
    usual_length: Tensor

    def __init__(
        self,
        table: Sequence[str],
        names: Sequence[str],
        width: int,
        rival_words: int,
        attributes: str,
    ) -> None:
        super().__init__(table, names, width)
        self.rival_words, self.attributes = rival_words, AttributeTable(attributes, width)
        # This step takes a noun's vector towards those of the captions that use the noun.
        self.register_buffer("usages", torch.zeros(len(table), width, dtype=torch.int8))
        self.register_buffer("usage_scales", torch.zeros(len(table)))
        self.register_buffer("rivals", torch.zeros(len(table), RIVALS, dtype=torch.int16))
        self.register_buffer("people", torch.zeros(len(table), dtype=torch.bool))
        # A general word has a short vector and low cosines, so its bias grows as that shrinks.
        self.register_buffer("length_weight", torch.zeros(()))
        self.register_buffer("usual_length", torch.ones(()))

    @cached_property
    def rival_directions(self) -> Tensor:
        return directions(self.offsets[: self.rival_words].float())

    def fill_usages(self, steps: Tensor) -> None:
        self.usages, self.usage_scales = quantise_rows(steps)

    def listed(self, noun: str) -> str:
        """Return the form in which the table has the noun, or else the noun itself."""
        forms = noun, noun.removesuffix("s"), noun.removesuffix("es")
        return self.taught_name(noun) or next((form for form in forms if form in self), noun)

    def _head_row(self, noun: str) -> int | None:
        head = self.listed(noun.rpartition(" ")[2])
        return self.row(head) if head in self else None

    def is_person(self, noun: str) -> bool:
        return (row := self._head_row(noun)) is not None and bool(self.people[row])

    def _known_as(self, split: Split, plain: Tensor, lexicon: Lexicon | None) -> tuple[str, Tensor]:
        """Return the word whose row says most about a noun, and the noun's rivals."""
        noun = split.twin or self.listed(split.noun)
        if noun in self and (rivals := self.rivals[self.row(noun)]).any():
            return noun, rivals
        cosines = self.rival_directions @ directions(plain)
        rivals, head = nearest_rivals(cosines), self._head_row(split.head or noun)
        may_borrow = cosines.max() > _TWIN_COSINE and not split.is_foreign
        if head is not None:
            if (split.head or " " in noun) and head < self.rival_words:
                rivals[-1] = head  # A horse is what a sea horse must beat.
        elif may_borrow and lexicon and not lexicon.is_english([noun]):
            twin = int(cosines.argmax())  # It is a translation of this word, or a typo.
            return self.phrase(twin), self.rivals[twin]
        return noun, rivals

    def split(self, phrase: str, lexicon: Lexicon | None, encode: Encode) -> Split:
        def is_literal(fixed: str) -> bool:
            attribute, noun = fixed.split(" ", 1)
            whole, bare = self.vectors([fixed, self.listed(noun)], encode)
            joined = bare + self.attributes.step([attribute])
            return float(directions(whole) @ directions(joined)) > _LITERAL_COSINE

        if self.taught_name(phrase):
            return Split(phrase)
        return split_phrase(phrase, self.attributes, lexicon, is_literal)

    def _plain(self, splits: Sequence[Split], encode: Encode, shift: Tensor | None) -> Tensor:
        """Return the nouns' vectors. The `shift` takes a foreign noun's to where English's lie."""
        listed = [self.listed(split.noun) for split in splits]
        plain = self.vectors(listed, encode)
        for index, split in enumerate(splits):
            if split.is_foreign and shift is not None and listed[index] not in self:
                plain[index] += shift
        return plain

    def split_twin(self, twin: Twin, lexicon: Lexicon | None, encode: Encode) -> Split:
        """Split a foreign phrase. A noun that no glossary has stays foreign, until `with_twin`."""
        if twin.is_listed:
            return self.split(" ".join([*twin.modifiers, twin.noun]), lexicon, encode)
        split = split_phrase(" ".join([*twin.modifiers, "object"]), self.attributes, lexicon)
        head = self.listed(twin.head or "")
        return split._replace(noun=twin.noun, is_foreign=True, head=head, qualifier=twin.qualifier)

    def with_twin(self, split: Split, encode: Encode, shift: Tensor) -> Split:
        """Give a foreign noun the English one whose vector is nearest, if that is near enough."""
        direction, nearest, cosine = self._nearest_word(split.noun, encode, shift)
        # A compound lies near its own head, whether or not it is a kind of that.
        if cosine > (_HEAD_COSINE if nearest == split.head else _SHIFTED_TWIN_COSINE):
            return split._replace(twin=nearest, head="")
        # The tower tells a compound from its head better in English, so its parts are translated.
        if split.qualifier and (first := self._in_english(split.qualifier, encode, shift)):
            literal = f"{first} {split.head}"
            # That must agree with what it knows of the word: a "Flughund" is a bat, and no dog.
            agreement = float(direction @ directions(self.vectors([literal], encode)[0]))
            if agreement > _AGREEING_COSINE or cosine < _UNKNOWN_COSINE:
                return split._replace(noun=literal, is_foreign=False, head="")
        return split

    def _nearest_word(self, noun: str, encode: Encode, shift: Tensor) -> tuple[Tensor, str, float]:
        """Return a foreign noun's direction, its likeliest English twin, and their cosine."""
        direction = directions(self._plain([Split(noun, is_foreign=True)], encode, shift)[0])
        cosines = self.rival_directions @ direction
        row = int((cosines + _FREQUENT_TWIN * self.biases[: self.rival_words]).argmax())
        return direction, self.phrase(row), float(cosines[row])

    def _in_english(self, twin: Twin, encode: Encode, shift: Tensor) -> str | None:
        if twin.is_listed:
            return twin.noun
        _, nearest, cosine = self._nearest_word(twin.noun, encode, shift)
        return nearest if cosine > _TWIN_COSINE else None

    def modifiers(self, split: Split) -> tuple[list[str], list[str]]:
        """Return the attributes that suit the noun, and the words that count as adjectives."""
        is_person = self.is_person(split.twin or split.noun)
        attributes, others = self.attributes.suited(split.attributes, is_person)
        return attributes, [*split.adjectives, *others]

    def texts(self, split: Split) -> list[str]:
        """Return the texts whose vectors a thing needs: its noun, and any phrase of adjectives."""
        adjectives = self.modifiers(split)[1]
        return [self.listed(split.noun), *[" ".join([*adjectives, split.noun])] * bool(adjectives)]

    def nouns(self, nouns: Sequence[str], lexicon: Lexicon | None, encode: Encode) -> Nouns:
        splits = list(map(Split, nouns))
        return self._nouns(splits, self._plain(splits, encode, None), lexicon)

    def _nouns(self, splits: Sequence[Split], plain: Tensor, lexicon: Lexicon | None) -> Nouns:
        listed = [self.listed(split.noun) for split in splits]
        steps, corrections = plain.new_zeros(2, *plain.shape)
        biases, is_taught = plain.new_zeros(2, len(listed))
        rivals = self.rivals.new_zeros(len(listed), RIVALS)
        for index, form in enumerate(listed):
            noun, rivals[index] = self._known_as(splits[index], plain[index], lexicon)
            if noun in self:
                row = self.row(noun)
                if noun != form:
                    plain[index] = (plain[index] + self.offsets[row] * self.scales[row]) / 2
                steps[index] = self.usages[row] * self.usage_scales[row]
                biases[index] = self.biases[row]
            if noun in self._names:
                corrections[index], is_taught[index] = self.taught[self._names[noun], 0], 1
        moved = plain + steps
        vectors = NOUN_LENGTH * moved / moved[:, :-1].norm(dim=1, keepdim=True).clamp_min(1e-6)
        lengths = (plain[:, :-1].norm(dim=1) / self.usual_length).clamp_min(_LEAST_LENGTH)
        biases = biases + self.length_weight * lengths.log()
        biases = biases.where(is_taught > 0, biases.clamp_min(_LEAST_BIAS))
        return Nouns(vectors + corrections, biases, rivals, is_taught)

    def sought(
        self,
        splits: Sequence[Split],
        lexicon: Lexicon | None,
        encode: Encode,
        shift: Tensor | None = None,
    ) -> Sought:
        """Return each thing's rows, with the vectors of its phrase, noun and adjectives."""
        nouns = self._nouns(splits, self._plain(splits, encode, shift), lexicon)
        words = torch.stack([nouns.vectors, nouns.vectors, 0 * nouns.vectors], 1)
        roles = []
        for index, split in enumerate(splits):
            known, adjectives = self.modifiers(split)
            roles.append(self.attributes.roles(known))
            if adjectives:
                bare, whole = self.vectors(self.texts(split), encode)
                words[index, 2] = whole - bare
            words[index, 0] += self.attributes.step(known) + words[index, 2]
        is_modified = (words[:, 0] != words[:, 1]).any(1)
        flags = [is_modified, words[:, 2].any(1), nouns.is_taught]
        return Sought(
            words, torch.stack([nouns.biases, *flags], 1), nouns.rivals, torch.stack(roles)
        )
