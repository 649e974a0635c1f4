"""Teaches the tagger: on the scene graphs, and then also on captions that it labels itself."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from more_itertools import chunked
from torch import Tensor

from crosslens_models.data.sequences import with_progress
from crosslens_models.language.tagger import MAX_WORDS, OWN_ROWS, Embed, Tagger
from crosslens_models.language.tags import TAGS
from crosslens_models.language.words import split
from crosslens_models.training.language.markup import parse, render
from crosslens_models.training.language.scene_graphs import UNLABELLED
from crosslens_models.training.language.wordings import Wordings, grammar_words

_BATCH, _FIRST_SHARE, _WORD_DROPOUT = 48, 0.15, 0.1
_CAPTION_TAGS = {"plain", "thing", "thing+", "is", "above-between", "below-between"}


def english_words(scenes: Sequence[str], captions: Sequence[str]) -> list[str]:
    """Those of the grammar, and then the others from the most frequent."""
    counts = Counter(word for own in (*scenes, *captions) for word in parse(own)[0])
    common = (
        word for word, count in counts.most_common() if count > 1 and word.isascii() and word != "|"
    )
    return list(dict.fromkeys([*grammar_words(), *common]))


class _Sentences:
    """In batches of one length, which need no padding."""

    def __init__(self, sentences: Sequence[list[str]], tagger: Tagger, embed: Embed) -> None:
        words = sorted({word for own in sentences for word in own})
        self._sentences, self._numbers = sentences, {word: at for at, word in enumerate(words)}
        self._device = tagger.out.weight.device
        self._embeddings = embed(words).to(self._device)
        self._rows = torch.tensor(tagger.rows(words), device=self._device)
        by_length = defaultdict(list)
        for row, own in enumerate(sentences):
            if 0 < len(own) <= MAX_WORDS:
                by_length[len(own)].append(row)
        self.batches = [batch for own in by_length.values() for batch in chunked(own, _BATCH)]

    def inputs(self, batch: list[int]) -> tuple[Tensor, Tensor]:
        numbers = [[self._numbers[word] for word in self._sentences[row]] for row in batch]
        index = torch.tensor(numbers, device=self._device)
        return self._embeddings[index], self._rows[index]


def _learn(tagger: Tagger, marked: Sequence[str], embed: Embed, rng: random.Random) -> None:
    words, tags = zip(*map(parse, marked), strict=True)
    sentences = _Sentences(words, tagger, embed)
    batches = rng.sample(sentences.batches, len(sentences.batches))
    optimiser = torch.optim.AdamW(tagger.train().parameters(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 6e-3, len(batches) + 1, pct_start=0.05, cycle_momentum=False
    )
    for batch in with_progress(batches, "Teaching the tagger"):
        embeddings, rows = sentences.inputs(batch)
        # So that it also learns to go by the tower's embedding alone, as it must for a rare word.
        forgotten = torch.rand(rows.shape, device=rows.device) < _WORD_DROPOUT
        logits = tagger(embeddings, rows.masked_fill(forgotten, OWN_ROWS))
        right = rows.new_tensor([list(map(TAGS.index, tags[row])) for row in batch])
        # Summed, so that a small batch of some rare length counts for little.
        loss = F.cross_entropy(logits.mT, right, reduction="sum") / (10 * _BATCH)
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(tagger.parameters(), 0.5)
        optimiser.step()
        schedule.step()
    tagger.eval()


@torch.no_grad()
def self_labelled(tagger: Tagger, captions: Sequence[str], embed: Embed) -> list[str]:
    """These captions deny nothing, so the tagger chooses only among the tags that they can have."""
    words = [split(text) for text in captions if not UNLABELLED.search(text)]
    if not words:
        return []
    sentences, marked = _Sentences(words, tagger, embed), list[str]()
    barred = torch.tensor([tag not in _CAPTION_TAGS for tag in TAGS])
    for batch in sentences.batches:
        best = tagger(*sentences.inputs(batch)).cpu().masked_fill(barred, -torch.inf).argmax(-1)
        for row, own in zip(batch, best.tolist(), strict=True):
            marked.append(render(words[row], [TAGS[tag] for tag in own]))
    return marked


def teach_tagger(
    tagger: Tagger,
    scenes: Sequence[str],
    captions: Sequence[str],
    embed: Embed,
    sentences: int,
    rng: random.Random,
) -> None:
    def learn(real: Sequence[str], count: int) -> None:
        wordings = Wordings(real, rng)
        _learn(tagger, [wordings.make() for _ in range(count)], embed, rng)

    first = int(_FIRST_SHARE * sentences)
    learn(scenes, first)
    learn([*scenes, *self_labelled(tagger, captions, embed)], sentences - first)
