"""Trains SCAN."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crosslens_models.backbones.siglip import text_tower
from crosslens_models.hub import SIGLIP
from crosslens_models.matchers import stacked
from crosslens_models.matchers.word_tokens import MARKERS, build_vocabulary
from crosslens_models.parts import Config, ImageEncoder
from crosslens_models.text import normalise
from crosslens_models.training.data import scored_by_length
from crosslens_models.training.papers.hinge_task import HingeTask
from crosslens_models.training.recipes import StackedRecipe


class StackedTask(HingeTask):
    """Each member has a loss of its own, so the ensemble is of independent models."""

    recipe: StackedRecipe

    @torch.no_grad()
    def start(self) -> None:
        if (spread := self.recipe.pretrained_words) is None:
            return
        encoder = self.bundle.text_encoder
        assert isinstance(encoder, stacked.StackedWords)
        words = list(encoder.word_ids)[len(MARKERS) :]
        known = F.normalize(text_tower(SIGLIP, encoder.runtime).embed_words(words), dim=-1)
        known -= known.mean(0)
        main = torch.linalg.eigh(known.T @ known).eigenvectors.flip(1)
        start = F.normalize(known @ main[:, : self.recipe.embedding_width], dim=-1)
        start *= spread * start.shape[1] ** 0.5
        for table in encoder.modules():
            if isinstance(table, nn.Embedding):
                table.weight[len(MARKERS) :, : start.shape[1]] = start

    def configs(self, feature_width: int) -> tuple[Config, Config, Config]:
        recipe, members = self.recipe, len(self.recipe.forms)
        texts = (normalise(text).text for own in self.captions for text in own)
        words = stacked.WordMember(
            vocabulary=build_vocabulary(texts, recipe.min_word_count),
            embedding_width=recipe.embedding_width,
            width=recipe.width,
        )
        regions = stacked.RegionMember(width=recipe.width)
        return (
            stacked.StackedRegionsConfig(feature_width=feature_width, members=(regions,) * members),
            stacked.StackedWordsConfig(members=(words,) * members),
            stacked.StackedScorerConfig(
                forms=recipe.forms, trained_prefilter=recipe.global_loss > 0
            ),
        )

    def projections(self, encoder: ImageEncoder) -> list[nn.Linear]:
        return [layer for layer in encoder.modules() if isinstance(layer, nn.Linear)]

    def loss(self, photos: list[int], epoch: int) -> Tensor:
        images, inputs, matches = self.batch(photos)
        ids = inputs["token_ids"]
        dropped = (torch.rand(ids.shape, device=ids.device) < self.recipe.word_dropout) & (
            ids >= len(MARKERS)
        )
        texts = self.bundle.text_encoder(
            {**inputs, "token_ids": ids.masked_fill(dropped, MARKERS.index("<unk>"))}
        )
        scorer, members = self.bundle.scorer, len(self.recipe.forms)
        assert isinstance(scorer, stacked.StackedScorer)
        vectors = zip(
            images["vector"].chunk(members, 1), texts["vector"].chunk(members, 1), strict=True
        )
        scores = scored_by_length(
            lambda *pairs: torch.stack([match.score for match in scorer.matches(*pairs)]),
            images,
            texts,
        )
        losses = [
            self.ranking_loss(own, members * image @ text.T, matches, epoch)
            + self.cross_loss(own, matches)
            for own, (image, text) in zip(scores, vectors, strict=True)
        ]
        return torch.stack(losses).mean()
