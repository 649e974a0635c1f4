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
from crosslens_models.training.data import DevSet, all_detections, draw_captions
from crosslens_models.training.loop import Task
from crosslens_models.training.losses import contrastive, hinge
from crosslens_models.training.recipes import HingeRecipe

GLOBAL_TEMPERATURE = 0.06


def new_bundle(
    name: str, detector: Detector, image: Config, text: Config, scorer: Config
) -> Bundle:
    configs = {"image_encoder": image, "text_encoder": text, "scorer": scorer}
    return Bundle(
        name,
        detector,
        **{role: build_part(role, c, detector.runtime) for role, c in configs.items()},
    )


class HingeTask(Task):
    recipe: HingeRecipe

    def __init__(
        self,
        recipe: HingeRecipe,
        datasets: Sequence[Dataset],
        dev: Sequence[Dataset],
        detector: Detector,
        cache: FeatureCache,
    ) -> None:
        self.recipe, self.device = recipe, detector.device
        self.captions = [own for dataset in datasets for own in dataset.captions]
        self.detections, self.photos = all_detections(datasets, detector, cache), len(self.captions)
        sample = self.detections[:: max(1, self.photos // 500)]
        features = (
            torch.from_numpy(np.concatenate([item.features for item in sample]))
            .to(self.device)
            .float()
        )
        self.centre = features.mean(0) * recipe.standardise
        self.scale = (features - self.centre).std().item() if recipe.standardise else 1.0
        self.bundle = new_bundle(recipe.name, detector, *self.configs(features.shape[1]))
        self.start()
        texts = [text for own in self.captions for text in own]
        self.inputs = dict(
            zip(texts, cache.text_inputs(texts, self.bundle.text_encoder), strict=True)
        )
        self.dev = [DevSet(dataset, self.bundle, cache) for dataset in dev]

    def configs(self, feature_width: int) -> tuple[Config, Config, Config]:
        raise NotImplementedError

    def start(self) -> None:
        """Set any weights that don't start at random."""

    def projections(self, encoder: ImageEncoder) -> list[nn.Linear]:
        """The layers that take the detector's features."""
        raise NotImplementedError

    def _thinned(self, detections: Detections) -> Detections:
        if self.recipe.regions_kept is None:
            return detections
        kept = torch.randperm(len(detections.features))[: self.recipe.regions_kept]
        return Detections(features=detections.features[kept.numpy()])

    def batch(self, photos: list[int]) -> tuple[Batch, Batch, Tensor]:
        """Encoded images, the text encoder's inputs, and their matches."""
        detections = collate([self._thinned(self.detections[at]) for at in photos], self.device)
        detections["features"] = F.dropout(
            (detections["features"] - self.centre) / self.scale, self.recipe.feature_dropout
        )
        texts, matches = draw_captions(self.captions, photos, self.recipe.captions_per_photo)
        inputs = collate([self.inputs[text] for text in texts], self.device)
        return self.bundle.image_encoder(detections), inputs, matches.to(self.device)

    def ranking_loss(self, scores: Tensor, cosines: Tensor, matches: Tensor, epoch: int) -> Tensor:
        loss = hinge(
            scores.float(), matches, self.recipe.margin, hardest=epoch >= self.recipe.warm_up_epochs
        )
        return loss + self.recipe.global_loss * contrastive(
            cosines.float() / GLOBAL_TEMPERATURE, matches
        )

    def cross_loss(self, scores: Tensor, matches: Tensor) -> Tensor:
        logits = scores.float() / self.recipe.cross_temperature
        return self.recipe.cross_loss * contrastive(logits, matches)

    @torch.no_grad()
    def validate(self) -> tuple[dict[str, float], Bundle]:
        own = self.bundle
        shipped = Bundle(
            own.name, own.detector, copy.deepcopy(own.image_encoder), own.text_encoder, own.scorer
        )
        for layer in self.projections(shipped.image_encoder):  # So that it takes raw features.
            layer.weight.div_(self.scale)
            layer.bias.sub_(layer.weight @ self.centre)
        found = [dev.recalls(shipped, self.recipe.dev_candidates) for dev in self.dev]
        return {name: fmean(recalls[name] for recalls in found) for name in found[0]}, shipped
