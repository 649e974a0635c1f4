"""The first layers of a frozen BERT, which MMCA reads its words with."""

from functools import cache

import torch
from torch import nn

from crosslens_models.hub import HubModel

BERT_WIDTH = 768


@cache
def load_bert(source: HubModel, layers: int, device: torch.device) -> nn.Module:
    from transformers import BertModel, logging  # Slow to import, and only MMCA needs it.

    source.file("config.json")
    folder = source.file("model.safetensors").parent
    logging.set_verbosity_error()  # It would list the layers that are left out on purpose.
    bert: nn.Module = BertModel.from_pretrained(
        folder, num_hidden_layers=layers, add_pooling_layer=False
    )
    return bert.to(device).eval()
