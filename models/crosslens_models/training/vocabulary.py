"""Builds the vocabulary from texts alone: its words, their rivals, and how captions use them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

import torch
from torch import Tensor

from crosslens_models.data.wordnet import WordNet
from crosslens_models.language.lexicon import Lexicon
from crosslens_models.language.words import split
from crosslens_models.matchers.things.modifiers import Split, split_phrase
from crosslens_models.matchers.things.rivals import PEOPLE_KIND, AttributeTable, parse_kinds
from crosslens_models.matchers.things.scorer import ThingScorer
from crosslens_models.matchers.things.text_encoder import ThingTextEncoder
from crosslens_models.matchers.things.vocabulary import (
    Encode,
    Vocabulary,
    directions,
    nearest_rivals,
)
from crosslens_models.training import wordings
from crosslens_models.training.recipes import ThingsRecipe
from crosslens_models.training.relatives import PEOPLE, Relatives

# These lists are model-written. Commas part the families, whose words are no rivals of each other.
ATTRIBUTES = (
    "colour: black, white cream, grey gray silver, red maroon, orange, yellow gold golden, "
    "green olive, blue navy turquoise teal, purple violet, pink, brown tan beige; "
    "material: wooden wood bamboo, metal steel iron, plastic, glass, leather, "
    "stone marble concrete, brick, paper cardboard, ceramic porcelain, wicker, fabric denim wool; "
    "pattern: striped, plaid checkered, spotted dotted, floral, plain; "
    "age: young little teenage, old elderly older senior"
)
_WORDS = frozenset(AttributeTable(ATTRIBUTES, 0).words)
# An attribute's step is measured with these nouns.
_CARRIERS = {
    "colour": "shirt car chair bag door cup flower bird boat umbrella".split(),
    "material": "table chair bowl box wall bag bench floor".split(),
    "pattern": "shirt dress pillow tie umbrella blanket".split(),
    PEOPLE_KIND: PEOPLE,
}
# A word's count is scaled to so many texts, and capped, or a man would be expected everywhere.
_COUNTED_TEXTS, _MOST_COUNTED = 40_000, 90
_RIDGE, _HALF_TRUSTED_USES = 20, 5


def table_only(phrases: list[str]) -> Tensor:
    """Stand in for the text tower, where every phrase is known to be in the table."""
    raise AssertionError(f"Not in the table: {phrases}")


def phrases_in(labelled: Sequence[str]) -> list[str]:
    phrases = wordings.thing_phrases(labelled)
    return [phrase.replace(" - ", "-") for phrase in phrases if "|" not in phrase]


def split_all(phrases: Iterable[str], lexicon: Lexicon | None) -> dict[str, Split]:
    return {phrase: split_phrase(phrase, _WORDS, lexicon) for phrase in dict.fromkeys(phrases)}


def _attribute_steps(encode: Encode) -> Tensor:
    """Return what each attribute adds to a noun's vector, as the mean over a few nouns."""
    steps = []
    for kind, families in parse_kinds(ATTRIBUTES).items():
        words, nouns = [word for family in families for word in family], _CARRIERS[kind]
        phrases = encode([f"{word} {noun}" for word in words for noun in nouns])
        steps.append(phrases.unflatten(0, (len(words), -1)).mean(1) - encode(nouns).mean(0))
    return torch.cat(steps)


def _usages(vectors: Tensor, rows_in: Sequence[set[int]], size: int) -> tuple[Tensor, Tensor]:
    """Return the direction that tells each word's captions from all others, and their number.

    It mends words that the tower takes in another sense, or that captions seldom use alone.
    """
    centred = vectors - vectors.mean(0)
    sums, uses = centred.new_zeros(size, centred.shape[1]), centred.new_zeros(size, 1)
    for rows, vector in zip(map(list, rows_in), centred, strict=True):
        sums[rows] += vector
        uses[rows] += 1
    covariance = centred.T @ centred / len(centred)
    covariance.diagonal().add_(_RIDGE * covariance.diagonal().mean() + 1e-9)
    return sums @ covariance.inverse(), uses


class VocabularyBuilder:
    """Chooses the table from sentences in markup. Its first `rival_words` rows can be rivals."""

    def __init__(
        self,
        scenes: Sequence[str],
        captions: Sequence[str],
        listed: Sequence[str],
        lexicon: Lexicon | None,
        wordnet: WordNet | None,
        recipe: ThingsRecipe,
    ) -> None:
        phrases = phrases_in([*scenes, *captions])
        self._captions, self._splits, self._recipe = captions, split_all(phrases, lexicon), recipe
        nouns, others = Counter[str](), Counter[str]()
        for text in (text for phrase in phrases for text in self._splits[phrase].texts()):
            (others if " " in text else nouns)[text] += 1
        frequent = [noun for noun, _ in nouns.most_common(recipe.nouns) if noun[0].isalpha()]
        words, singular = dict.fromkeys([*frequent, *listed]), Relatives(wordnet, []).singular
        rivals = [word for word in words if word == singular(word) or singular(word) not in words]
        longer = (phrase for phrase, _ in others.most_common(recipe.phrases))
        self.table, self.rival_words = list(dict.fromkeys([*rivals, *words, *longer])), len(rivals)
        self.relatives = Relatives(wordnet, self.table)

    def _implied_rows(self) -> dict[tuple[str, ...], set[int]]:
        """Map each caption's words to the table's rows for what it shows: a dog is an animal."""
        singular, rows_of = self.relatives.singular, defaultdict(list)
        for row, phrase in enumerate(self.table):
            rows_of[singular(phrase)].append(row)

        @cache
        def rows(phrase: str) -> set[int]:
            words = map(singular, self.relatives.implied(self._splits[phrase].noun))
            return {row for word in words for row in rows_of.get(word, ())}

        return {
            tuple(wordings.parse(caption)[0]): set[int]().union(*map(rows, phrases_in([caption])))
            for caption in self._captions
        }

    def _fill_rivals(self, vocabulary: Vocabulary, plain: Tensor) -> None:
        cosines = directions(plain) @ directions(plain[: self.rival_words]).T
        for row, phrase in enumerate(self.table):
            related = map(vocabulary.row, self.relatives.related(phrase))
            cosines[row, [other for other in related if other < self.rival_words]] = -1
            vocabulary.people[row] = self.relatives.is_person(phrase)
        vocabulary.rivals = nearest_rivals(cosines).to(torch.int16)

    @torch.no_grad()
    def fill(
        self, words: ThingTextEncoder, scorer: ThingScorer, sample: Sequence[str], encode: Encode
    ) -> None:
        """Fill both parts' tables. Of the captions, only those in `sample` pass the tower."""
        vocabulary, plain = words.vocabulary, words.project(encode(self.table))
        lengths, rows_in = plain[:, :-1].norm(dim=1, keepdim=True), self._implied_rows()
        vocabulary.fill(plain)
        vocabulary.usual_length = lengths[: self.rival_words].median()
        vocabulary.length_weight.fill_(self._recipe.length)
        share = min(1, _COUNTED_TEXTS / max(1, len(rows_in)))
        for row, count in Counter(row for rows in rows_in.values() for row in rows).items():
            log_count = math.log1p(min(_MOST_COUNTED, share * count))
            vocabulary.biases[row] = self._recipe.frequency * log_count

        if texts := [text for text in sample if tuple(split(text)) in rows_in]:
            of_texts = [rows_in[tuple(split(text))] for text in texts]
            usages, uses = _usages(encode(texts), of_texts, len(self.table))
            usages = usages @ words.project.weight.T
            usages /= usages[:, :-1].norm(dim=1, keepdim=True).clamp_min(1e-9)
            vocabulary.fill_usages(usages * lengths * uses / (uses + _HALF_TRUSTED_USES))
        self._fill_rivals(vocabulary, plain)
        rivals = vocabulary.nouns(self.table[: self.rival_words], None, table_only)
        scorer.rival_table.fill(rivals.vectors)
        steps = _attribute_steps(lambda phrases: words.project(encode(phrases)))
        vocabulary.attributes.steps, scorer.attribute_table.steps = steps, steps.clone()
