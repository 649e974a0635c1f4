"""Makes full-size SigLIP 2 and BERT models with random weights, for a machine with no network."""

import io
import os
from pathlib import Path

import torch
from huggingface_hub import constants
from sentencepiece import SentencePieceTrainer
from tokenizers import BertWordPieceTokenizer
from transformers import BertConfig, BertModel, SiglipConfig, SiglipModel

from crosslens_models.hub import BERT, SIGLIP, HubModel

_TOKENS = 400


def _folder(source: HubModel) -> Path:
    name = f"models--{source.repo.replace('/', '--')}"
    return Path(constants.HF_HUB_CACHE, name, "snapshots", source.revision)


def use_random_backbones(home: Path, texts: list[str]) -> None:
    """Save the models in `home`, and make it the hub's cache for this process and its children."""
    for name in ("HF_HUB_CACHE", "HF_ASSETS_CACHE"):
        os.environ[name] = str(home / name)
        setattr(constants, name, os.environ[name])
    torch.manual_seed(0)
    SiglipModel(SiglipConfig(text_config={"vocab_size": _TOKENS})).save_pretrained(_folder(SIGLIP))
    SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=(pieces := io.BytesIO()),
        vocab_size=_TOKENS,
        hard_vocab_limit=False,
        byte_fallback=True,
        add_dummy_prefix=False,
        pad_id=3,
        minloglevel=2,
    )
    (_folder(SIGLIP) / "tokenizer.model").write_bytes(pieces.getvalue())
    BertModel(BertConfig(vocab_size=_TOKENS)).save_pretrained(_folder(BERT))
    (words := BertWordPieceTokenizer()).train_from_iterator(texts, _TOKENS, show_progress=False)
    words.save(str(_folder(BERT) / "tokenizer.json"))
