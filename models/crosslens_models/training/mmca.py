"""Trains MMCA."""

from collections import deque
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crosslens_models.matchers import mmca
from crosslens_models.parts import Config, ImageEncoder
from crosslens_models.tensors import Batch, select
from crosslens_models.training.matcher import GLOBAL_TEMPERATURE, MatcherTask
from crosslens_models.training.recipes import MmcaRecipe

_RECENT_BATCHES = 32


class MmcaTask(MatcherTask):
    """The cross module runs once for each pair, so it sees only true pairs and hardest negatives.

    That is too little to learn from. With a `cross_loss` it also encodes each photo and each text
    alone, so that every pair of a batch gets a score.
    """

    recipe: MmcaRecipe
    _recent: deque[tuple[Tensor, Tensor]]  # The prefilter's vectors of images and of texts.

    def configs(self, feature_width: int) -> tuple[Config, Config, Config]:
        recipe = self.recipe
        return (
            mmca.MmcaRegionsConfig(
                feature_width=feature_width,
                width=recipe.width,
                heads=recipe.heads,
                shared_projection=recipe.shared_projection,
            ),
            mmca.MmcaWordsConfig(
                bert_layers=recipe.bert_layers, width=recipe.width, filters=recipe.filters
            ),
            mmca.MmcaScorerConfig(
                width=recipe.width, heads=recipe.heads, filters=recipe.filters, alpha=recipe.alpha
            ),
        )

    def projections(self, encoder: ImageEncoder) -> list[nn.Linear]:
        assert isinstance(encoder, mmca.MmcaRegions)
        return [layer for layer in (encoder.project, encoder.cross_project) if layer is not None]

    def batches(self) -> list[list[int]]:
        self._recent = deque(maxlen=_RECENT_BATCHES)  # Within an epoch, no photo comes twice.
        return super().batches()

    @property
    def scorer(self) -> mmca.MmcaScorer:
        assert isinstance(self.bundle.scorer, mmca.MmcaScorer)
        return self.bundle.scorer

    def _encode_texts(self, inputs: Batch) -> Batch:
        """Encode with word dropout. Texts of like length share a pass, to save padding."""
        mask, groups = inputs["token_mask"], []
        shown = mask & (torch.rand(mask.shape, device=mask.device) >= self.recipe.word_dropout)
        shown[:, 0] = True
        order = mask.sum(1).argsort()
        for rows in order.chunk(6):
            longest = int(mask[rows[-1]].sum())
            unpadded = {name: inputs[name][rows, :longest] for name in ("frozen", "token_mask")}
            encoded = self.bundle.text_encoder(unpadded) | {"word_mask": shown[rows, :longest]}
            if self.recipe.cross_loss:
                encoded["alone"] = self.scorer.text_alone(encoded)
            words = F.pad(encoded["words"], (0, 0, 0, mask.shape[1] - longest))
            groups.append(encoded | {"words": words, "word_mask": shown[rows]})
        joined = {name: torch.cat([group[name] for group in groups]) for name in groups[0]}
        return select(joined, order.argsort())

    @torch.no_grad()
    def _hubness(self, images: Tensor, texts: Tensor, matches: Tensor) -> Tensor:
        """Return how near each pair's image lies to other photos' texts, plus the reverse."""

        def nearness(queries: Tensor, bank: Sequence[Tensor], is_match: Tensor) -> Tensor:
            cosines = (queries @ torch.cat(list(bank)).T).float()
            cosines[:, : is_match.shape[1]].masked_fill_(is_match, -1)
            return GLOBAL_TEMPERATURE * (cosines / GLOBAL_TEMPERATURE).logsumexp(1)

        self._recent.appendleft((images.detach(), texts.detach()))
        image_bank, text_bank = zip(*self._recent, strict=True)
        image_hubness = nearness(images, text_bank, matches)
        return image_hubness[:, None] + nearness(texts, image_bank, matches.T)

    def _triplets(self, cosines: Tensor, matches: Tensor) -> tuple[Tensor, Tensor]:
        """Return image and text rows (3, n): true pairs, with a wrong image, with a wrong text."""
        chosen = torch.randperm(matches.shape[1], device=self.device)[: self.recipe.crossed_texts]
        owners = matches.int().argmax(0)[chosen]
        wrong = cosines.detach().masked_fill(matches, -torch.inf)
        return (
            torch.stack([owners, wrong[:, chosen].argmax(0), owners]),
            torch.stack([chosen, chosen, wrong[owners].argmax(1)]),
        )

    def loss(self, photos: list[int], epoch: int) -> Tensor:
        recipe, (images, inputs, matches) = self.recipe, self.batch(photos)
        texts = self._encode_texts(inputs)
        cosines = images["vector"] @ texts["vector"].T
        loss = self.ranking_loss(cosines, cosines, matches, epoch)
        if recipe.cross_loss:
            # Hubs get a head start in the loss, so the cross term learns to hold them back.
            hubs = recipe.hub_discount * self._hubness(images["vector"], texts["vector"], matches)
            alone = self.scorer.image_alone(images) @ texts["alone"].T
            loss = loss + self.cross_loss(alone + hubs, matches)
        if epoch < recipe.warm_up_epochs or len(photos) < 2:
            return loss

        image_rows, text_rows = self._triplets(cosines, matches)
        paired = select(texts, text_rows)
        longest = int(inputs["token_mask"][text_rows].sum(-1).max())
        paired |= {name: paired[name][:, :, :longest] for name in ("words", "word_mask")}
        if not recipe.cross_loss:
            scores = self.scorer(select(images, image_rows), paired).float()
            return loss + (recipe.margin + scores[1:] - scores[0]).clamp_min(0).sum(0).mean()
        # The prefilter has already fitted these photos, so only the cross term is trained here.
        all_pairs = self.scorer.cross_term(select(images, image_rows), paired).float()
        logits = (all_pairs + hubs[image_rows, text_rows]) / recipe.cross_temperature
        return loss + recipe.cross_loss * F.softplus(logits[1:] - logits[0]).sum(0).mean()
