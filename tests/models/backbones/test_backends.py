"""Every back end in every precision that this machine has, against transformers' own layers."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from huggingface_hub import constants
from transformers import SiglipVisionConfig
from transformers.models.siglip.modeling_siglip import SiglipEncoderLayer

from crosslens_errors import ModelError
from crosslens_models.backbones import on_openvino
from crosslens_models.backbones.preemption import preempted_by
from crosslens_models.backbones.runtime import BACKENDS, choose_runtime
from crosslens_models.backbones.trunk import Affine, Layer, TrunkSpec
from crosslens_models.hub import SIGLIP, HubModel

CPU = torch.device("cpu")
CHOICES = [(backend, precision) for backend in BACKENDS for precision in backend.precisions(CPU)]
on_x86 = pytest.mark.skipif(not on_openvino.precisions(CPU), reason="It needs an x86 CPU.")


@pytest.fixture(autouse=True)
def compiled(tmp_path, monkeypatch, unremembered):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    return tmp_path / "assets"


@pytest.fixture(scope="module")
def layers():
    torch.manual_seed(0)
    config = SiglipVisionConfig(hidden_size=128, intermediate_size=192, num_attention_heads=4)
    config._attn_implementation = "eager"
    made = torch.nn.ModuleList(SiglipEncoderLayer(config) for _ in range(5)).requires_grad_(False)
    for name, parameter in made.named_parameters():
        if "norm" in name:  # As trained ones, these must not do nothing.
            parameter += 0.3 * torch.randn_like(parameter)
    return made


def spec_of(layers, side="images"):
    def layer(index):
        own, attention = layers[index], layers[index].self_attn
        parts = own.layer_norm1, attention.q_proj, attention.k_proj, attention.v_proj
        parts += attention.out_proj, own.layer_norm2, own.mlp.fc1, own.mlp.fc2
        return Layer(*(Affine(part.weight, part.bias) for part in parts))

    return TrunkSpec("random", side, 9, 128, 4, len(layers), 1e-6, layer)


STATES = torch.randn(3, 9, 128, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("side", ["images", "texts"])
@pytest.mark.parametrize(
    ("backend", "precision"), CHOICES, ids=lambda own: getattr(own, "NAME", own)
)
def test_a_trunk_computes_its_layers_and_gives_way(layers, backend, precision, side):
    expected = STATES
    for layer in layers:
        expected = layer(expected, None)
    expected = expected[:, -1:] if side == "texts" else expected
    trunk, interruptions = backend.build(spec_of(layers, side), CPU, precision), []
    # The urgent work uses the same trunk, as a search by image does during indexing.
    with preempted_by(lambda: interruptions.append(trunk(-STATES[:1]))):
        found = trunk(STATES[:1])
    assert len(interruptions) >= (3 if side == "images" else 1)
    found = torch.cat([found, trunk(STATES[1:])])
    assert found.shape == expected.shape
    least = 0.999999 if precision == "float32" else 0.999
    assert F.cosine_similarity(found, expected, dim=-1).min() > least


@on_x86
def test_a_compiled_trunk_is_kept_and_a_damaged_one_is_compiled_again(layers, compiled):
    def unread(index):
        raise LookupError("It was compiled again.")

    spec = spec_of(layers)
    first = on_openvino.build(spec, CPU, "float32")(STATES)
    assert on_openvino.build(replace(spec, layer=unread), CPU, "float32")(STATES).equal(first)
    with pytest.raises(LookupError):
        on_openvino.build(replace(spec, name="other weights", layer=unread), CPU, "float32")
    for file in compiled.rglob("images-*"):
        data = bytearray(file.read_bytes())
        data[len(data) // 2] ^= 0x40
        file.unlink()
        file.write_bytes(data)
    assert on_openvino.build(spec, CPU, "float32")(STATES).equal(first)


@on_x86
def test_only_what_has_long_been_unused_is_dropped(layers, compiled):
    def build(name):
        on_openvino.build(replace(spec_of(layers), name=name), CPU, "float32")
        return set(compiled.rglob("images-*"))

    unused = build("unused")
    used = build("used") - unused
    for file in used | unused:
        os.utime(file, (0, 0))
    build("used")
    assert build("new") & (used | unused) == used


@on_x86
def test_a_cache_that_cant_be_written_costs_only_a_warning(layers, compiled, caplog):
    compiled.write_text("A file where its folder should be.")
    assert on_openvino.build(spec_of(layers), CPU, "float32")(STATES).isfinite().all()
    assert "next start is slower" in caplog.text


@on_x86
def test_openvinos_telemetry_is_never_loaded():
    program = (
        "import json, sys; from models.runtime import choose_runtime; choose_runtime('cpu');"
        "print(json.dumps([name for name, module in sys.modules.items() if module]))"
    )
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", program]))
    assert "openvino" in loaded and not [
        name for name in loaded if name.startswith("openvino_telemetry")
    ]


def test_auto_lowers_the_precision_only_of_a_model_that_was_measured():
    runtime, other = choose_runtime("cpu"), HubModel(repo=SIGLIP.repo + "-other", revision="main")
    assert runtime.choice(other).precision == "float32"
    assert runtime.choice(SIGLIP).precision == runtime.backend().fastest_exact(CPU)


def test_an_unknown_precision_is_named():
    with pytest.raises(ModelError, match="Unknown precision 'int4'"):
        choose_runtime("cpu", "int4")
