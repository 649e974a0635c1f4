"""Trains the tagger, on scene graphs and on captions that it labels itself."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from more_itertools import chunked
from torch import Tensor

from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.data.sequences import with_progress
from crosslens_models.language.tagger import LEARNED_WORDS, MAX_WORDS, Embed, Tagger, TagNetwork
from crosslens_models.language.tags import TAGS
from crosslens_models.language.words import split
from crosslens_models.training import wordings
from crosslens_models.training.recipes import ThingsRecipe
from crosslens_models.training.scene_graphs import UNLABELLED

_BATCH, _WORD_DROPOUT = 48, 0.1
_FIRST_SHARE = 0.15  # This share of the training comes before the tagger labels any caption.
_CAPTION_TAGS = {"plain", "thing", "thing+", "is", "above-between", "below-between"}


def english_words(sentences: Sequence[str]) -> list[str]:
    """Return the grammar's words, and then those of the sentences from the most frequent."""
    counts = Counter(word for sentence in sentences for word in wordings.parse(sentence)[0])
    common = (
        word for word, count in counts.most_common() if count > 1 and word.isascii() and word != "|"
    )
    return list(dict.fromkeys([*wordings.grammar_words(), *common]))


class Batches:
    """Sentences in batches of one length, which need no padding."""

    def __init__(
        self,
        sentences: Sequence[list[str]],
        rows_of: Callable[[Sequence[str]], list[int]],
        embed: Embed,
        device: torch.device,
    ) -> None:
        words = sorted({word for sentence in sentences for word in sentence})
        self._sentences, self._word_ids = sentences, {word: row for row, word in enumerate(words)}
        self._device = device
        self._embeddings = embed(words).to(self._device)
        self._tagger_rows = torch.tensor(rows_of(words), device=self._device)
        by_length = defaultdict(list)
        for row, sentence in enumerate(sentences):
            if 0 < len(sentence) <= MAX_WORDS:
                by_length[len(sentence)].append(row)
        self.rows = [batch for rows in by_length.values() for batch in chunked(rows, _BATCH)]

    def inputs(self, batch: list[int]) -> tuple[Tensor, Tensor]:
        ids = [[self._word_ids[word] for word in self._sentences[row]] for row in batch]
        index = torch.tensor(ids, device=self._device)
        return self._embeddings[index], self._tagger_rows[index]


def fit_tagger(
    tagger: Tagger,
    scenes: Sequence[str],
    embed: Embed,
    count: int,
    rng: random.Random,
    learning_rate: float = 6e-3,
) -> None:
    """Train on `count` sentences, which the grammar builds around the labelled scenes."""
    words, tags = zip(*map(wordings.parse, wordings.generate(scenes, count, rng)), strict=True)
    device = tagger.out.weight.device
    unknown_rows = torch.full([LEARNED_WORDS + 1], LEARNED_WORDS, device=device)
    fit(tagger, Batches(words, tagger.rows, embed, device), tags, unknown_rows, rng, learning_rate)


def fit(
    tagger: TagNetwork,
    batches: Batches,
    tags: Sequence[Sequence[str]],
    unknown_rows: Tensor,
    rng: random.Random,
    learning_rate: float,
) -> None:
    """Train for one pass. `unknown_rows` has the row that each row's word would get if unknown."""
    shuffled = rng.sample(batches.rows, len(batches.rows))
    optimiser = torch.optim.AdamW(tagger.train().parameters(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, learning_rate, len(shuffled) + 1, pct_start=0.05, cycle_momentum=False
    )
    for batch in with_progress(shuffled, "Training the tagger"):
        embeddings, rows = batches.inputs(batch)
        # The tagger must also learn to go by the tower's embedding alone, as for a rare word.
        dropped = torch.rand(rows.shape, device=rows.device) < _WORD_DROPOUT
        logits = tagger(embeddings, unknown_rows[rows].where(dropped, rows))
        targets = rows.new_tensor([list(map(TAGS.index, tags[row])) for row in batch])
        # With a sum, a small batch of some rare length counts for little.
        loss = F.cross_entropy(logits.mT, targets, reduction="sum") / (10 * _BATCH)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(tagger.parameters(), 0.5)
        optimiser.step()
        schedule.step()
    tagger.eval()


@torch.no_grad()
def label_captions(tagger: Tagger, captions: Sequence[str], embed: Embed) -> list[str]:
    """Return in markup the captions that negate nothing. The tagger can't give them a negation."""
    words = [split(text) for text in captions if not UNLABELLED.search(text)]
    if not words:
        return []
    batches, labelled = Batches(words, tagger.rows, embed, tagger.out.weight.device), list[str]()
    barred = torch.tensor([tag not in _CAPTION_TAGS for tag in TAGS])
    for batch in batches.rows:
        best = tagger(*batches.inputs(batch)).cpu().masked_fill(barred, -torch.inf).argmax(-1)
        for row, tag_ids in zip(batch, best.tolist(), strict=True):
            labelled.append(wordings.render(words[row], [TAGS[tag] for tag in tag_ids]))
    return labelled


def train_tagger(
    recipe: ThingsRecipe,
    english: Sequence[str],
    scenes: Sequence[str],
    captions: Sequence[str],
    embed: Embed,
    cache: FeatureCache,
) -> Tagger:
    """Train a new tagger. It is cached, since it is the slowest step and few settings change it."""
    embedding = embed(["a"])  # It tells one tower's token table from another's.
    tagger = Tagger(english, embedding.shape[1], recipe.hidden)

    def train() -> None:
        rng, first = random.Random(recipe.seed), int(_FIRST_SHARE * recipe.sentences)
        fit_tagger(tagger, scenes, embed, first, rng)
        labelled = [*scenes, *label_captions(tagger, captions, embed)]
        fit_tagger(tagger, labelled, embed, recipe.sentences - first, rng)

    inputs = recipe.seed, recipe.hidden, recipe.sentences, TAGS, scenes, captions
    key = inputs, embedding.tolist(), wordings.GRAMMAR.read_bytes()
    cache.train_once(tagger, "tagger", key, train)
    return tagger.eval()
