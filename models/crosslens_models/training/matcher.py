"""What the training of SCAN and MMCA shares: the batches, the losses and the validation."""

import copy
from collections.abc import Sequence
from statistics import fmean

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crosslens_models.bundle import Bundle
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.encodings import Detections
from crosslens_models.part_kinds import build_part
from crosslens_models.parts import Config, Detector, ImageEncoder
from crosslens_models.tensors import Batch, collate
from crosslens_models.training.losses import contrastive, hinge
from crosslens_models.training.recipes import MatcherRecipe
from crosslens_models.training.validation import DIRECTIONS, mean_recalls, shortlist

GLOBAL_TEMPERATURE = 0.06
PREFILTER = "prefilter_"  # It starts the name of a recall before reranking.


def new_bundle(
    name: str, detector: Detector, image: Config, text: Config, scorer: Config
) -> Bundle:
    """Return a bundle with this detector, whose other parts have random weights."""
    configs = {"image_encoder": image, "text_encoder": text, "scorer": scorer}
    parts = {role: build_part(role, config, detector.runtime) for role, config in configs.items()}
    return Bundle(name, detector, **parts)


class MatcherTask:
    """A new matcher and its data. A subclass gives the model's configs and its loss."""

    def __init__(
        self,
        recipe: MatcherRecipe,
        datasets: Sequence[Dataset],
        dev: Sequence[Dataset],
        detector: Detector,
        cache: FeatureCache,
    ) -> None:
        self.recipe, self.device = recipe, detector.device
        self.captions = [captions for dataset in datasets for captions in dataset.captions]
        self.texts = [text for captions in self.captions for text in captions]
        self.photo_count = len(self.captions)
        self.detections = cache.all_detections(datasets, detector)
        sample = [photo.features for photo in self.detections[:: max(1, self.photo_count // 500)]]
        features = torch.from_numpy(np.concatenate(sample)).to(self.device).float()
        self.centre = features.mean(0) * recipe.standardise
        self.scale = (features - self.centre).std().item() if recipe.standardise else 1.0
        self.bundle = new_bundle(recipe.name, detector, *self.configs(features.shape[1]))
        self.initialise()
        encoder = self.bundle.text_encoder
        self.inputs = dict(zip(self.texts, cache.text_inputs(self.texts, encoder), strict=True))
        self.dev = [
            (
                collate(cache.detections(dataset, detector)[:], self.device),
                collate(cache.text_inputs(dataset.texts, encoder), self.device),
                dataset.owners,
            )
            for dataset in dev
        ]

    def configs(self, feature_width: int) -> tuple[Config, Config, Config]:
        """Return the configs of the image encoder, the text encoder and the scorer."""
        raise NotImplementedError

    def initialise(self) -> None:
        """Set any weights that don't start at random."""

    def projections(self, encoder: ImageEncoder) -> list[nn.Linear]:
        """Return the layers that take the detector's features."""
        raise NotImplementedError

    def loss(self, photos: list[int], epoch: int) -> Tensor:
        raise NotImplementedError

    def batches(self) -> list[list[int]]:
        """Return the photos of each step of a new epoch."""
        order = torch.randperm(self.photo_count)
        return [batch.tolist() for batch in order.split(self.recipe.batch_size)]

    def _sample_regions(self, photo: int) -> Detections:
        detections = self.detections[photo]
        if self.recipe.regions_kept is None:
            return detections
        kept = torch.randperm(len(detections.features))[: self.recipe.regions_kept]
        return Detections(features=detections.features[kept.numpy()])

    def _sample_captions(self, photo: int) -> list[str]:
        captions = self.captions[photo]
        order = torch.randperm(len(captions))[: self.recipe.captions_per_photo]
        return [captions[row] for row in order.tolist()]

    def batch(self, photos: list[int]) -> tuple[Batch, Batch, Tensor]:
        """Return the encoded images, the text encoder's inputs, and which of them match."""
        detections = collate([self._sample_regions(photo) for photo in photos], self.device)
        detections["features"] = F.dropout(
            (detections["features"] - self.centre) / self.scale, self.recipe.feature_dropout
        )
        captions = [self._sample_captions(photo) for photo in photos]
        inputs = collate([self.inputs[text] for texts in captions for text in texts], self.device)
        owners = torch.tensor([row for row, texts in enumerate(captions) for _ in texts])
        matches = torch.arange(len(photos))[:, None] == owners
        return self.bundle.image_encoder(detections), inputs, matches.to(self.device)

    def ranking_loss(self, scores: Tensor, cosines: Tensor, matches: Tensor, epoch: int) -> Tensor:
        """Return the hinge on the scores, plus the softmax loss on the prefilter's cosines."""
        recipe = self.recipe
        loss = hinge(scores.float(), matches, recipe.margin, hardest=epoch >= recipe.warm_up_epochs)
        global_loss = contrastive(cosines.float() / GLOBAL_TEMPERATURE, matches)
        return loss + recipe.global_loss * global_loss

    def cross_loss(self, scores: Tensor, matches: Tensor) -> Tensor:
        logits = scores.float() / self.recipe.cross_temperature
        return self.recipe.cross_loss * contrastive(logits, matches)

    @torch.no_grad()
    def validate(self) -> tuple[dict[str, float], Bundle]:
        """Return the recalls on the dev sets, and the bundle to save if they are the best yet."""
        bundle = self.bundle
        image_encoder = copy.deepcopy(bundle.image_encoder)
        for layer in self.projections(image_encoder):  # A saved bundle takes raw features.
            layer.weight.div_(self.scale)
            layer.bias.sub_(layer.weight @ self.centre)
        scored = []
        for detections, inputs, owners in self.dev:
            images, texts = image_encoder(detections), bundle.text_encoder(inputs)
            for lists in shortlist(images, texts, owners, self.recipe.dev_candidates):
                scored.append((lists, lists.score(bundle.scorer)))
        recalls = mean_recalls(scored)
        for direction in DIRECTIONS:
            firsts = [lists.right[:, 0] for lists, _ in scored if lists.direction == direction]
            shares = [is_right.float().mean().item() for is_right in firsts]
            recalls[f"{PREFILTER}{direction}_r1"] = 100 * fmean(shares)
        parts = bundle.detector, image_encoder, bundle.text_encoder, bundle.scorer
        return recalls, Bundle(bundle.name, *parts)
