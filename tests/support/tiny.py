"""A tiny bundle of the default's design, for tests that don't depend on what a photo shows.

It runs the same code as the default bundle, on a SigLIP of two narrow layers with random weights.
So different pictures and texts get different vectors, but a text doesn't find its picture.
"""

import hashlib
import json
import os
import shutil
from functools import cache
from pathlib import Path

import torch
from filelock import FileLock
from huggingface_hub.constants import HF_HUB_CACHE
from safetensors.torch import save_file

from crosslens_models import bundle_files
from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.bundle import Bundle
from crosslens_models.hub import SIGLIP
from crosslens_models.loading import save_bundle
from crosslens_models.part_kinds import PARTS, build_part
from crosslens_models.training.known_words import with_known_texts

WIDTH = 64
SHIPPED = bundle_files.BUILT_IN
_LAYERS, _IMAGE_SIDE, _PATCH_SIDE, _POSITIONS, _TOKENS = 2, 64, 16, 64, 256_000


def _write_siglip(folder):
    tensors = {}

    def linear(name, outputs=WIDTH):
        tensors[f"{name}weight"] = torch.randn(outputs, WIDTH) / WIDTH**0.5
        tensors[f"{name}bias"] = torch.zeros(outputs)

    def norm(name):
        tensors[f"{name}.weight"], tensors[f"{name}.bias"] = torch.ones(WIDTH), torch.zeros(WIDTH)

    for tower in ("vision_model", "text_model"):
        for number in range(_LAYERS):
            layer = f"{tower}.encoder.layers.{number}"
            for name in ("q", "k", "v", "out"):
                linear(f"{layer}.self_attn.{name}_proj.")
            for half in (1, 2):
                norm(f"{layer}.layer_norm{half}")
                linear(f"{layer}.mlp.fc{half}.")
    for name in ("attention.out_proj.", "mlp.fc1.", "mlp.fc2."):
        linear(f"vision_model.head.{name}")
    linear("vision_model.head.attention.in_proj_", 3 * WIDTH)
    linear("text_model.head.")
    for name in ("vision_model.post_layernorm", "vision_model.head.layernorm"):
        norm(name)
    norm("text_model.final_layer_norm")
    patches = (_IMAGE_SIDE // _PATCH_SIDE) ** 2
    # The padding gets almost no embedding, since it would drown a text's few words.
    positions = torch.randn(_POSITIONS, WIDTH) * 0.5 ** torch.arange(_POSITIONS)[:, None]
    tokens = torch.randn(_TOKENS, WIDTH).index_fill(0, torch.tensor([0, 1]), 0)
    tensors |= {
        "vision_model.head.probe": torch.randn(1, 1, WIDTH),
        "vision_model.embeddings.patch_embedding.weight": torch.randn(
            WIDTH, 3, _PATCH_SIDE, _PATCH_SIDE
        ),
        "vision_model.embeddings.patch_embedding.bias": torch.zeros(WIDTH),
        "vision_model.embeddings.position_embedding.weight": torch.randn(patches, WIDTH),
        "text_model.embeddings.token_embedding.weight": tokens,
        "text_model.embeddings.position_embedding.weight": positions,
    }
    save_file(tensors, folder / "model.safetensors")
    sizes = {"hidden_size": WIDTH, "num_hidden_layers": _LAYERS, "num_attention_heads": 2}
    vision = sizes | {"image_size": _IMAGE_SIDE, "patch_size": _PATCH_SIDE}
    config = {"model_type": "siglip", "vision_config": vision, "text_config": sizes}
    (folder / "config.json").write_text(json.dumps(config))
    shutil.copy(SIGLIP.file("tokenizer.model"), folder)


def _write_bundle(folder, backbone):
    config = bundle_files.parse_config(bundle_files.read_files(SHIPPED / "default"), "default")
    sizes = {"width": 32, "probe_width": 32, "bank_size": 0}
    config.detector |= {"backbone": backbone, "channels": 8, "hidden": 8}
    config.image_encoder |= sizes | {"feature_width": WIDTH}
    config.text_encoder |= sizes | {"tower": backbone, "hidden": 4, "adapter_rank": 1}
    config.text_encoder |= {"table": "thing", "names": "", "lexicon_size": 0, "rival_words": 1}
    config.text_encoder |= {"languages": [], "foreign_words": 0, "known": ""}
    config.scorer |= {"width": sizes["width"], "rival_words": 1}
    runtime = choose_runtime("cpu")
    parts = {role: build_part(role, getattr(config, role), runtime) for role in PARTS}
    words = parts["text_encoder"]
    parts["text_encoder"] = with_known_texts(words, ["thing"], words.tower.encode)
    bundle = Bundle(config.name, relevance=config.relevance, **parts)
    # An untrained tagger would find negations at random, so this one calls every word plain.
    bundle.state_dict()["text_encoder.tagger.out.bias"][0] = 100
    save_bundle(bundle, folder)


@cache
def built_in_bundles():
    """Return a folder like that of the shipped bundles, but whose `default` is tiny.

    Backbones are only ever loaded from the Hugging Face cache, so that is where it is kept.
    """
    inputs = Path(__file__).read_bytes() + (SHIPPED / "default/config.json").read_bytes()
    revision = hashlib.sha1(inputs + bytes(SHIPPED)).hexdigest()
    snapshot = Path(HF_HUB_CACHE, "models--crosslens-tests--tiny-siglip/snapshots", revision)
    bundles = snapshot / "bundles"
    bundles.mkdir(parents=True, exist_ok=True)
    with FileLock(snapshot / "lock"), torch.random.fork_rng():
        if not (snapshot / "done").exists():
            torch.manual_seed(0)
            _write_siglip(snapshot)
            backbone = {"repo": "crosslens-tests/tiny-siglip", "revision": revision}
            _write_bundle(bundles / "default", backbone)
            for name in {*os.listdir(SHIPPED)} - {*os.listdir(bundles)}:
                (bundles / name).symlink_to(SHIPPED / name)
            (snapshot / "done").touch()
    return bundles
