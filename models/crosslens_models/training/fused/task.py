"""Trains the `fused` model on top of SigLIP's frozen global score."""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from more_itertools import chunked, flatten
from torch import Tensor

from crosslens_errors import InputError
from crosslens_models.bundle import Bundle
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.detectors.siglip_rcnn import SiglipRcnn
from crosslens_models.matchers import fused
from crosslens_models.matchers.hubness import hubness
from crosslens_models.parts import Detector
from crosslens_models.tensors import Batch, collate, crossed
from crosslens_models.text import normalise
from crosslens_models.training.data import DevSet, all_detections, draw_captions, scored_by_length
from crosslens_models.training.fused.swaps import swap_words
from crosslens_models.training.fused.teaching import (
    TaughtInputs,
    Teacher,
    frequent_phrases,
    tower_vectors,
)
from crosslens_models.training.loop import Task
from crosslens_models.training.losses import contrastive
from crosslens_models.training.mixing import choose_mixing
from crosslens_models.training.papers.hinge_task import new_bundle
from crosslens_models.training.recipes import FusedRecipe

# Softmax scales. The first is SigLIP's own.
_FUSED_SCALE, _ALONE_SCALE = 100.0, 25.0
# The mix while training. The one that ships is chosen on the dev sets.
_WORDS, _SENTENCE, _HUBNESS = 0.15, 0.08, 0.65


class FusedTask(Task):
    recipe: FusedRecipe

    def __init__(
        self,
        recipe: FusedRecipe,
        datasets: Sequence[Dataset],
        dev: Sequence[Dataset],
        detector: Detector,
        cache: FeatureCache,
    ) -> None:
        if not isinstance(detector, SiglipRcnn) or any(d.detections is not None for d in datasets):
            raise InputError(
                "The default model needs photos and the built-in detector. Use scan or mmca."
            )
        self.recipe, self.device = recipe, detector.device
        self.captions = [[normalise(t).text for t in own] for d in datasets for own in d.captions]
        self.detections, self.photos = all_detections(datasets, detector, cache), len(self.captions)
        counts = [
            recipe.tower_captions[min(at, len(recipe.tower_captions) - 1)]
            for at, d in enumerate(datasets)
            for _ in d.names
        ]
        # The captions that have a global vector. The others train the word encoder alone.
        self.towered = [own[:count] for own, count in zip(self.captions, counts, strict=True)]
        sentences = [text for own in self.towered for text in own]

        self.bundle = new_bundle(
            recipe.name,
            detector,
            fused.FusedRegionsConfig(
                feature_width=detector.width,
                width=recipe.width,
                bank_size=min(recipe.text_bank, len(sentences)),
            ),
            fused.FusedWordsConfig(
                tower=detector.backbone,
                width=recipe.width,
                hidden=recipe.hidden,
                bank_size=min(recipe.image_bank, self.photos),
            ),
            fused.FusedScorerConfig(lambda_softmax=recipe.lambda_softmax),
        )
        regions, words, scorer = (
            self.bundle.image_encoder,
            self.bundle.text_encoder,
            self.bundle.scorer,
        )
        assert isinstance(regions, fused.FusedRegions)
        assert isinstance(words, fused.FusedWords)
        assert isinstance(scorer, fused.FusedScorer)
        self.regions, self.words, self.scorer = regions, words, scorer

        phrases = frequent_phrases(datasets, recipe.phrases)
        self.text_vectors, self.text_rows = (
            tower_vectors(sentences, words, cache),
            {t: r for r, t in enumerate(sentences)},
        )
        self.image_vectors = (  # The first region is the whole image.
            torch.from_numpy(np.stack([item.features[0] for item in self.detections]))
            .to(self.device)
            .float()
        )
        self.teacher = Teacher(
            phrases, tower_vectors(phrases, words, cache), self.text_vectors, recipe.width
        )
        self._inputs: dict[str, TaughtInputs] = {}
        self._start_from_the_tower()
        self._measure_hubness()
        self._fill_banks(datasets)
        self.dev = [DevSet(dataset, self.bundle, cache) for dataset in dev]

    @torch.no_grad()
    def _start_from_the_tower(self) -> None:
        sample = np.concatenate(
            [item.features for item in self.detections[:: max(1, self.photos // 500)]]
        )
        region_mean = torch.from_numpy(sample).to(self.device).float().mean(0)
        for layer, mean in (
            (self.regions.project, region_mean),
            (self.words.project_sentence, self.teacher.mean),
        ):
            layer.weight.copy_(self.teacher.basis)
            layer.bias.copy_(-self.teacher.basis @ mean)

    def _measure_hubness(self) -> None:
        """As the banks will, but without an item's own partners, as for a user's items."""
        owners = torch.tensor(
            [photo for photo, own in enumerate(self.towered) for _ in own], device=self.device
        )
        photos = torch.arange(self.photos, device=self.device)

        def measured(vectors: Tensor, own: Tensor, others: Tensor, theirs: Tensor) -> Tensor:
            cosines = (
                (some @ others.T).masked_fill(ids[:, None] == theirs, 0)
                for some, ids in zip(vectors.split(512), own.split(512), strict=True)
            )
            return torch.cat([hubness(rows, fused.NEIGHBOURS) for rows in cosines])

        self.image_hubness = measured(self.image_vectors, photos, self.text_vectors, owners)
        self.text_hubness = measured(self.text_vectors, owners, self.image_vectors, photos)

    def _fill_banks(self, datasets: Sequence[Dataset]) -> None:
        """Each data set gets an equal share, as far as it can fill it."""
        photo_weights = torch.tensor(
            [1 / len(dataset) for dataset in datasets for _ in dataset.names]
        )
        text_weights = torch.cat(
            [
                w.repeat(len(own)) / len(own)
                for w, own in zip(photo_weights, self.towered, strict=True)
            ]
        )
        for bank, vectors, weights in (
            (self.regions.bank, self.text_vectors, text_weights),
            (self.words.bank, self.image_vectors, photo_weights),
        ):
            if len(bank.offsets):
                bank.fill(vectors[torch.multinomial(weights, len(bank.offsets))])

    def parameter_groups(self) -> list[dict[str, Any]]:
        slow = self.regions.projection_parameters() + self.words.projection_parameters()
        others = [p for p in self.words.parameters() if all(p is not own for own in slow)]
        rate = self.recipe.learning_rate * self.recipe.projection_rate
        return [{"params": others}, {"params": slow, "lr": rate, "weight_decay": 0.0}]

    def batches(self, epoch: int) -> list[list[int]]:
        """Groups of look-alikes, which are the negatives that the prefilter hands the reranker."""
        free, order = torch.ones(self.photos, dtype=torch.bool), list[int]()
        vectors = self.image_vectors.cpu()
        for seed in torch.randperm(self.photos).tolist():
            if free[seed]:
                nearness = (vectors @ vectors[seed]).masked_fill(~free, -torch.inf)
                group = nearness.topk(min(self.recipe.mined_group, int(free.sum()))).indices
                free[group] = False
                order += group.tolist()
        batches = list(chunked(order, self.recipe.batch_size))
        return [batches[at] for at in torch.randperm(len(batches)).tolist()]

    def _encode(self, texts: list[str]) -> tuple[Batch, Batch]:
        missing = [text for text in texts if text not in self._inputs]
        for text, item in zip(missing, self.words.inputs(missing, run_frozen=False), strict=True):
            self._inputs[text] = self.teacher.annotate(text, item)
        inputs = collate([self._inputs[text] for text in texts], self.device)
        return inputs, self.words.encode_words(inputs)

    def _word_scores(self, images: Batch, texts: Batch) -> Tensor:
        return scored_by_length(
            lambda *pairs: self.scorer.attend(*pairs).score, images, texts
        ).float()

    def loss(self, photos: list[int], epoch: int) -> Tensor:
        recipe, rng = self.recipe, random.Random(int(torch.randint(2**31, ())))
        texts, matches = draw_captions(self.towered, photos, max(1, recipe.captions_per_photo - 1))
        rows, first = [self.text_rows[text] for text in texts], slice(len(texts))
        more, more_matches = draw_captions(self.captions, photos, 1)
        texts, matches = texts + more, torch.cat([matches, more_matches], 1).to(self.device)
        # Rare phrases get their turn here, alone as in a short query, and side by side.
        links = [rng.choice((" and ", " with ", " on ", " near ")) for _ in photos]
        drills = [
            link.join(rng.choices(self.teacher.phrases, k=rng.randint(1, 2))) for link in links
        ]
        inputs, encoded = self._encode(texts)
        taught = self.teacher.loss(inputs, encoded) + self.teacher.loss(*self._encode(drills))
        if epoch < recipe.teaching_epochs:
            return taught

        detections = collate([self.detections[photo] for photo in photos], self.device)
        regions = self.regions.project(F.dropout(detections["features"], 0.05))
        images = fused.with_unit_regions(
            {"regions": regions, "region_mask": detections["region_mask"]}
        )
        by_words = self._word_scores(images, encoded)
        vectors = self.text_vectors[rows]
        sentences = fused.as_one_word(F.normalize(self.words.project_sentence(vectors), dim=-1))
        with torch.autocast(
            self.device.type, enabled=False
        ):  # Look-alikes differ in the third digit.
            cosines = detections["vector"] @ vectors.T
        scores = (
            cosines
            + _WORDS * by_words[:, first]
            + _SENTENCE * self.scorer.attend(*crossed(images, sentences)).score
            - _HUBNESS * (self.image_hubness[photos, None] + self.text_hubness[rows])
        )
        return (
            contrastive(_FUSED_SCALE * scores.float(), matches[:, first])
            + recipe.alone_loss * contrastive(_ALONE_SCALE * by_words, matches)
            + recipe.swap_loss * self._swap_loss(images, texts, by_words, matches, rng)
            + recipe.teaching_loss * taught
        )

    def _swap_loss(
        self, images: Batch, texts: list[str], scores: Tensor, matches: Tensor, rng: random.Random
    ) -> Tensor:
        """The true caption must beat its swap on its own photo by more than it does on the others.

        Whatever gives a swap away without the image counts on every photo alike, and cancels.
        """
        swaps = {
            column: swap for column, text in enumerate(texts) if (swap := swap_words(text, rng))
        }
        if not swaps:
            return scores.new_zeros(())
        swapped = self._encode(list(swaps.values()))[1]
        margins = scores[:, list(swaps)] - self._word_scores(images, swapped)
        own, usual = margins.T[matches[:, list(swaps)].T], margins.mean(0)
        return (
            F.softplus(-2 * _ALONE_SCALE * (own - usual)).mean()
            + (_ALONE_SCALE * usual).square().mean()
        )

    def validate(self) -> tuple[dict[str, float], Bundle]:
        lists = [dev.shortlists(self.bundle, self.recipe.dev_candidates) for dev in self.dev]
        return choose_mixing(self.scorer, list(flatten(lists))), self.bundle
