"""Time SCAN's fast and direct forms on 1,000 candidates, 12 words and 1,024 dimensions."""

from collections.abc import Callable
from functools import partial

import click
import torch
import torch.nn.functional as F
from torch import Tensor

from benchmarks.shared import hardware, median_milliseconds
from crosslens.cli.output import print_json
from crosslens_models.matchers.stacked_attention import Form, gram_matrix, stacked_attention


def direct(regions: Tensor, words: Tensor) -> Tensor:
    """Score as the paper does, by building each word's attended vector."""
    similarity = F.normalize((regions @ words.T).relu(), dim=-1)
    attended = (9 * similarity.mT).softmax(-1) @ regions
    return F.cosine_similarity(attended, words, dim=-1).mean(-1)


@click.command(help=__doc__)
@torch.no_grad()
def main() -> None:
    regions = F.normalize(torch.randn(1000, 36, 1024), dim=-1)
    words = F.normalize(torch.randn(12, 1024), dim=-1)
    fast = partial(stacked_attention, regions, words, Form())
    stored = partial(fast, region_gram=gram_matrix(regions))
    forms: dict[str, Callable[[], object]] = {
        "direct": partial(direct, regions, words),
        "gram_computed": fast,
        "gram_stored": stored,
    }
    times = {name: median_milliseconds(work) for name, work in forms.items()}
    print_json(
        {
            "hardware": hardware(),
            "milliseconds": times,
            "speed_up": round(times["direct"] / times["gram_stored"], 1),
            "largest_difference": (stored().score - direct(regions, words)).abs().max().item(),
        }
    )


if __name__ == "__main__":
    main()
