"""Every back end in every precision that this machine has, against transformers' value layers."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from huggingface_hub import constants

from crosslens_errors import ModelError
from crosslens_models.backbones import compiled_cache, on_openvino
from crosslens_models.backbones.preemption import preempted_by
from crosslens_models.backbones.runtime import BACKENDS, choose_runtime, image_arithmetic
from crosslens_models.backbones.trunk import Affine, Layer, TrunkSpec
from crosslens_models.hub import SIGLIP, HubModel

CPU = torch.device("cpu")
CHOICES = [(backend, precision) for backend in BACKENDS for precision in backend.precisions(CPU)]
on_x86 = pytest.mark.skipif(not on_openvino.precisions(CPU), reason="It needs an x86 CPU.")


@pytest.fixture(autouse=True)
def compiled(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    return tmp_path / "assets"


@pytest.fixture(scope="module")
def layers():
    # These imports take seconds, which collecting the tests shouldn't.
    from transformers import SiglipVisionConfig
    from transformers.models.siglip.modeling_siglip import SiglipEncoderLayer

    torch.manual_seed(0)
    config = SiglipVisionConfig(hidden_size=128, intermediate_size=192, num_attention_heads=4)
    config._attn_implementation = "eager"
    stack = torch.nn.ModuleList(SiglipEncoderLayer(config) for _ in range(5)).requires_grad_(False)
    for name, parameter in stack.named_parameters():
        if "norm" in name:  # A fresh norm does nothing, unlike a trained one.
            parameter += 0.3 * torch.randn_like(parameter)
    return stack


def spec_of(layers, side="images"):
    def layer(index):
        block, attention = layers[index], layers[index].self_attn
        parts = block.layer_norm1, attention.q_proj, attention.k_proj, attention.v_proj
        parts += attention.out_proj, block.layer_norm2, block.mlp.fc1, block.mlp.fc2
        return Layer(*(Affine(part.weight, part.bias) for part in parts))

    return TrunkSpec("random", side, 9, 128, 4, len(layers), 1e-6, layer)


STATES = torch.randn(3, 9, 128, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("side", ["images", "texts"])
@pytest.mark.parametrize(
    ("backend", "precision"), CHOICES, ids=lambda value: getattr(value, "NAME", value)
)
def test_a_trunk_computes_its_layers_and_can_be_preempted(layers, backend, precision, side):
    expected = STATES
    for layer in layers:
        expected = layer(expected, None)
    expected = expected[:, -1:] if side == "texts" else expected
    trunk, interruptions = backend.build(spec_of(layers, side), CPU, precision), []
    # The urgent work uses the same trunk, as a search by image does during indexing.
    with preempted_by(lambda: interruptions.append(trunk(-STATES[:1]))):
        actual = trunk(STATES[:1])
    assert len(interruptions) >= (3 if side == "images" else 1)
    actual = torch.cat([actual, trunk(STATES[1:])])
    assert actual.shape == expected.shape
    min_cosine = 0.999999 if precision == "float32" else 0.999
    assert F.cosine_similarity(actual, expected, dim=-1).min() > min_cosine


@on_x86
def test_pictures_run_side_by_side_while_batches_last_and_give_the_same_results(
    layers, monkeypatch
):
    monkeypatch.setattr(on_openvino, "thread_count", lambda: 2)
    trunk, depth = on_openvino.build(spec_of(layers), CPU, "float32"), len(layers)
    alone = torch.cat([trunk(states[None]) for states in STATES])

    def rounds(count):
        """Count the passes through the layers. A search may preempt each layer of each."""
        pauses = []
        with preempted_by(lambda: pauses.append(None)):
            torch.testing.assert_close(trunk(STATES[:count]), alone[:count])
        return len(pauses) // depth

    assert [rounds(count) for count in (2, 2, 2, 2, 1, 3, 2)] == [2, 2, 2, 1, 1, 2, 1]
    # These searches by image last so long that the stages change under the batch.
    with preempted_by(lambda: [trunk(-STATES[:1]) for _ in range(3)]):
        torch.testing.assert_close(trunk(STATES[:2]), alone[:2])
    assert rounds(2) == 2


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


def test_a_rewritten_entry_stays_whole_for_its_reader_and_half_an_entry_is_ignored(compiled):
    compiled_cache.write("tag/stage", b"the first")
    mapped = compiled_cache.read("tag/stage")
    compiled_cache.write("tag/stage", b"the other")
    assert (mapped, compiled_cache.read("tag/stage")) == (b"the first", b"the other")
    for size in (9, 3, 0):
        os.truncate(compiled / "crosslens/tag/stage", size)
        assert compiled_cache.read("tag/stage") is None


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
        "import json, sys; from crosslens_models.backbones.runtime import choose_runtime;"
        "choose_runtime('cpu');"
        "print(json.dumps([name for name, module in sys.modules.items() if module]))"
    )
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", program]))
    assert "openvino" in loaded
    assert not [name for name in loaded if name.startswith("openvino_telemetry")]


def test_auto_lowers_the_precision_only_of_a_model_that_was_measured():
    runtime, other = choose_runtime("cpu"), HubModel(repo=SIGLIP.repo + "-other", revision="main")
    assert runtime.choice(other).precision == "float32"
    assert runtime.choice(SIGLIP).precision == runtime.backend().fastest_exact(CPU)


@pytest.mark.parametrize(
    ("has_vnni", "has_bfloat16", "precision", "name"),
    [
        (True, True, "int8", "openvino-int8-fffbbiiiiiii"),
        (True, False, "int8", "openvino-int8-fffffiiiiiii"),
        (False, False, "int8", "openvino-int8-ffffffiiiiii"),
        (False, True, "bfloat16", "openvino-bfloat16-fffbbbbbbbbb"),
        (True, True, "float32", "openvino-float32"),
    ],
)
def test_cached_features_are_named_by_each_layers_precision(
    monkeypatch, has_vnni, has_bfloat16, precision, name
):
    monkeypatch.setattr(on_openvino, "_has_vnni", lambda: has_vnni)
    monkeypatch.setattr(on_openvino, "precisions", lambda _: ["bfloat16"] * has_bfloat16)
    assert image_arithmetic("openvino", precision) == name


def test_an_unknown_precision_is_named():
    with pytest.raises(ModelError, match="Unknown precision 'int4'"):
        choose_runtime("cpu", "int4")
