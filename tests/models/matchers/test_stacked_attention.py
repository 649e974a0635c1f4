from typing import get_args

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from crosslens_models.matchers.stacked_attention import (
    Form,
    Normalisation,
    Pooling,
    stacked_attention,
)
from crosslens_models.training.losses import contrastive, hinge
from tests.support.scan_reference import loop_score


@pytest.mark.parametrize("normalisation", get_args(Normalisation))
@pytest.mark.parametrize("pooling", get_args(Pooling))
@pytest.mark.parametrize("direction", ["t2i", "i2t"])
def test_padded_batches_equal_the_plain_loop(direction, pooling, normalisation):
    torch.manual_seed(0)
    form = Form(direction=direction, pooling=pooling, normalisation=normalisation)
    regions, words = (F.normalize(torch.randn(3, size, 8), dim=-1) for size in (6, 5))
    region_counts, word_counts = (6, 1, 4), (5, 3, 1)
    region_mask = torch.arange(6) < torch.tensor(region_counts)[:, None]
    word_mask = torch.arange(5) < torch.tensor(word_counts)[:, None]
    regions[~region_mask], words[~word_mask] = torch.nan, 99  # Padding must never be read.

    match = stacked_attention(
        regions[:, None], words[None], form, region_mask[:, None], word_mask[None]
    )

    for i, k in enumerate(region_counts):
        for t, n in enumerate(word_counts):
            pair = regions[i, :k].double().numpy(), words[t, :n].double().numpy()
            score, attention = loop_score(*pair, **form.model_dump())
            rows, columns = attention.shape
            assert match.score[i, t].item() == pytest.approx(score, abs=1e-5)
            np.testing.assert_allclose(match.attention[i, t, :rows, :columns], attention, atol=1e-5)


def test_gradients_are_finite_where_every_similarity_is_clipped():
    regions = torch.tensor([[1.0, 0.0], [0.8, 0.6]], requires_grad=True)
    stacked_attention(regions, torch.tensor([[-1.0, 0.0]]), Form()).score.backward()
    assert regions.grad.isfinite().all()


def test_captions_of_one_photo_are_not_each_others_negatives():
    matches = torch.tensor([[True, True, False], [False, False, True]])
    scores = torch.tensor([[0.5, 0.99, 0.0], [0.0, 0.0, 0.5]])
    assert hinge(scores, matches) == hinge(scores, matches, hardest=False) == 0
    assert contrastive(100 * scores, matches) == pytest.approx(0, abs=1e-6)
