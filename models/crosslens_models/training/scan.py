"""Trains SCAN."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crosslens_models.backbones.siglip import text_tower
from crosslens_models.hub import SIGLIP
from crosslens_models.matchers import stacked
from crosslens_models.matchers.word_tokens import MARKERS, build_vocabulary
from crosslens_models.parts import Config, ImageEncoder
from crosslens_models.tensors import Batch, all_pairs
from crosslens_models.text import normalise
from crosslens_models.training.matcher import MatcherTask
from crosslens_models.training.recipes import ScanRecipe


class ScanTask(MatcherTask):
    """Each member of an ensemble has a loss of its own, so the members are independent."""

    recipe: ScanRecipe

    @torch.no_grad()
    def initialise(self) -> None:
        """Start the embeddings from the main directions of SigLIP's token embeddings."""
        if (spread := self.recipe.pretrained_words) is None:
            return
        encoder = self.bundle.text_encoder
        assert isinstance(encoder, stacked.StackedWords)
        words = list(encoder.word_ids)[len(MARKERS) :]
        pretrained = F.normalize(text_tower(SIGLIP, encoder.runtime).embed_words(words), dim=-1)
        pretrained -= pretrained.mean(0)
        directions = torch.linalg.eigh(pretrained.T @ pretrained).eigenvectors.flip(1)
        start = F.normalize(pretrained @ directions[:, : self.recipe.embedding_width], dim=-1)
        start *= spread * start.shape[1] ** 0.5
        for table in encoder.modules():
            if isinstance(table, nn.Embedding):
                table.weight[len(MARKERS) :, : start.shape[1]] = start

    def configs(self, feature_width: int) -> tuple[Config, Config, Config]:
        recipe, members = self.recipe, len(self.recipe.forms)
        texts = (normalise(text).text for text in self.texts)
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

    def _scores(self, images: Batch, texts: Batch) -> Tensor:
        """Return (members, images, texts). Texts of like length share a pass, to save padding."""
        scorer, lengths = self.bundle.scorer, texts["word_mask"].sum(1)
        assert isinstance(scorer, stacked.StackedScorer)
        order, scores = lengths.argsort(), []
        for rows in order.chunk(3):
            longest = int(lengths[rows[-1]])
            group = {name: texts[name][rows, :longest] for name in ("words", "word_mask")}
            matches = scorer.matches(*all_pairs(images, group))
            scores.append(torch.stack([match.score for match in matches]))
        return torch.cat(scores, -1)[..., order.argsort()]

    def loss(self, photos: list[int], epoch: int) -> Tensor:
        images, inputs, matches = self.batch(photos)
        ids, members = inputs["token_ids"], len(self.recipe.forms)
        dropped = torch.rand(ids.shape, device=ids.device) < self.recipe.word_dropout
        ids = ids.masked_fill(dropped & (ids >= len(MARKERS)), MARKERS.index("<unk>"))
        texts = self.bundle.text_encoder({**inputs, "token_ids": ids})
        vectors = images["vector"].chunk(members, 1), texts["vector"].chunk(members, 1)
        losses = [
            self.ranking_loss(scores, members * image @ text.T, matches, epoch)
            + self.cross_loss(scores, matches)
            for scores, image, text in zip(self._scores(images, texts), *vectors, strict=True)
        ]
        return torch.stack(losses).mean()
