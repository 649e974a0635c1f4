"""Turns checkpoints of SCAN's authors' code (kuanghuei/SCAN) into a bundle that scores the same."""

import argparse
import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np
import torch
from numpy._core import multiarray
from torch import Tensor

from crosslens_errors import ModelError, require_extra
from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.bundle import Bundle
from crosslens_models.detectors.weight_files import check_keys, load_torch_file
from crosslens_models.loading import save_bundle
from crosslens_models.matchers.stacked import (
    RegionMember,
    StackedRegionsConfig,
    StackedScorerConfig,
    StackedWordsConfig,
    WordMember,
)
from crosslens_models.matchers.stacked_attention import Form
from crosslens_models.matchers.word_tokens import MARKERS
from crosslens_models.part_kinds import build_part
from crosslens_models.parts import Config
from crosslens_models.text_files import read_text

_POOLINGS = {"LogSumExp": "lse", "Mean": "avg", "Max": "max", "Sum": "sum"}
_NORMALISATIONS = ("clipped_l2norm", "l2norm", "clipped", "no_norm", "softmax")
_DEFAULTS = {
    "img_dim": 2048, "embed_size": 1024, "word_dim": 300, "num_layers": 1, "bi_gru": False,
    "no_imgnorm": False, "no_txtnorm": False, "precomp_enc_type": "basic", "cross_attn": "t2i",
    "raw_feature_norm": "clipped_l2norm", "agg_func": "LogSumExp",
    "lambda_softmax": 9.0, "lambda_lse": 6.0,
}  # fmt: skip
# Ports save `best_rsum` as a NumPy number, whose module has another name in NumPy 1.
_SCALAR = vars(multiarray)["scalar"]
_ALLOWED = [
    argparse.Namespace, _SCALAR, (_SCALAR, "numpy.core.multiarray.scalar"),
    np.dtype, np.dtypes.Float64DType, np.dtypes.Float32DType, np.dtypes.Int64DType,
]  # fmt: skip


@dataclass(frozen=True)
class Member:
    path: Path
    feature_width: int
    regions: RegionMember
    words: WordMember
    form: Form
    image_weights: dict[str, Tensor]
    text_weights: dict[str, Tensor]


def read_vocabulary(path: Path) -> tuple[str, ...]:
    try:
        numbers = json.loads(read_text(path))["word2idx"]
        words = tuple(sorted(numbers, key=numbers.get))
        has_no_gaps = [numbers[word] for word in words] == list(range(len(words)))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ModelError(
            f"{path} isn't a SCAN vocabulary: JSON with a 'word2idx' object."
        ) from None
    if not has_no_gaps or words[: len(MARKERS)] != MARKERS:
        raise ModelError(
            f"{path} must number its words from 0 without gaps, starting with {' '.join(MARKERS)}."
        )
    return words


def read_checkpoint(path: Path, vocabulary: tuple[str, ...]) -> Member:
    saved = load_torch_file(path, _ALLOWED)
    try:
        options, (image, text) = saved["opt"], map(dict, saved["model"])
        options = options if isinstance(options, dict) else vars(options)
        opt = argparse.Namespace(**_DEFAULTS | options)
    except (KeyError, TypeError, ValueError, IndexError):
        raise ModelError(
            f"{path} isn't a SCAN checkpoint, with 'opt' and a 'model' of two state dicts."
        ) from None
    for name, known in (
        ("agg_func", _POOLINGS),
        ("raw_feature_norm", _NORMALISATIONS),
        ("cross_attn", ("t2i", "i2t")),
        ("precomp_enc_type", ("basic", "weight_norm")),
    ):
        if getattr(opt, name) not in known:
            raise ModelError(
                f"{path} has {name} {getattr(opt, name)!r}. SCAN's code runs with "
                f"{', '.join(known)}."
            )
    if "embed.weight" in text and len(text["embed.weight"]) != len(vocabulary):
        raise ModelError(
            f"{path} embeds {len(text['embed.weight'])} words, and the vocabulary has "
            f"{len(vocabulary)}. Give the very file that it was trained with: a rebuilt one "
            "numbers its words differently."
        )
    if opt.precomp_enc_type == "weight_norm" and {"fc.weight_v", "fc.weight_g"} <= image.keys():
        direction = image.pop("fc.weight_v")
        image["fc.weight"] = image.pop("fc.weight_g").reshape(-1, 1) * direction / direction.norm()
    words = WordMember(
        vocabulary=vocabulary,
        embedding_width=opt.word_dim,
        width=opt.embed_size,
        layers=opt.num_layers,
        bidirectional=opt.bi_gru,
        unit_length=not opt.no_txtnorm,
    )
    form = Form(
        direction=opt.cross_attn,
        pooling=_POOLINGS[opt.agg_func],
        normalisation=opt.raw_feature_norm,
        lambda_softmax=opt.lambda_softmax,
        lambda_lse=opt.lambda_lse,
    )
    regions = RegionMember(width=opt.embed_size, unit_length=not opt.no_imgnorm)
    return Member(path, opt.img_dim, regions, words, form, image, text)


def import_checkpoints(
    checkpoints: Sequence[Path], vocabularies: Sequence[Path], detector: Config, out: Path
) -> None:
    require_extra("papers", "nltk", "A SCAN model")
    if len(vocabularies) not in (1, len(checkpoints)):
        raise ModelError("Give one --vocab, or one for each checkpoint.")
    if (out / "config.json").exists():
        raise ModelError(f"{out} already holds a bundle. Use a new --out.")
    word_lists = cycle([read_vocabulary(path) for path in vocabularies])
    members = list(map(read_checkpoint, checkpoints, word_lists))
    if len({member.feature_width for member in members}) > 1:
        raise ModelError("The checkpoints differ in img_dim, so no one detector can serve them.")
    # Everything stays in float32, so that the scores equal those of the checkpoints.
    configs = {
        "detector": detector,
        "image_encoder": StackedRegionsConfig(
            feature_width=members[0].feature_width,
            members=tuple(m.regions for m in members),
            storage="float32",
        ),
        "text_encoder": StackedWordsConfig(
            members=tuple(m.words for m in members), casing="ascii", storage="float32"
        ),
        "scorer": StackedScorerConfig(
            forms=tuple(m.form for m in members), trained_prefilter=False
        ),
    }
    runtime = choose_runtime("cpu")
    parts = {role: build_part(role, config, runtime) for role, config in configs.items()}
    for member, linear, gru in zip(
        members, parts["image_encoder"].members, parts["text_encoder"].members, strict=True
    ):
        for module, weights in (
            (torch.nn.ModuleDict({"fc": linear}), member.image_weights),
            (gru, member.text_weights),
        ):
            check_keys(weights, module.state_dict(), member.path)
            module.load_state_dict(weights)
    save_bundle(Bundle(out.resolve().name, **parts), out, torch.float32)
