"""The shipped bundles, on real photos."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw

from crosslens.evaluation.retrieval import without_terms
from crosslens_errors import ModelError
from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.bundle import Bundle
from crosslens_models.bundle_files import BUILT_IN
from crosslens_models.loading import load_bundle
from crosslens_models.matchers.stacked_attention import Form, stacked_attention
from crosslens_models.part_kinds import PARTS, build_part
from crosslens_models.tensors import all_pairs, collate
from tests.support.photos import PHOTOS, picture

TEXTS = ["a cat", "A woman in an orange suit smiles next to a flag.", "红色的摩托车", "?"]


@pytest.fixture(scope="module")
def detections(default_bundle):
    with torch.no_grad():
        return default_bundle.detector.detect([picture(name) for name in PHOTOS])


@pytest.fixture(scope="module", params=["default", "scan", "mmca"])
def bundle(request, runtime):
    return load_bundle(request.param, runtime)


@pytest.mark.parametrize("size", [(1, 1), (300, 200), (4000, 3)])
def test_a_blank_image_has_36_regions(default_bundle, size):
    (image,) = default_bundle.encode_images([Image.new("RGB", size, "white")])
    boxes = image.boxes
    assert boxes.shape == (36, 4)
    assert (boxes >= 0).all() and (boxes <= 1).all() and (boxes[:, :2] < boxes[:, 2:]).all()
    assert np.isfinite(image.vector).all()


def test_the_detector_finds_the_cup(detections):
    from torchvision.ops import box_iou  # Slow to import.

    cup = torch.tensor([[0.28, 0.04, 0.69, 0.76]])  # Model-labelled.
    coffee = detections[list(PHOTOS).index("coffee")]
    assert box_iou(cup, torch.from_numpy(coffee.boxes[1:11]).float()).max() > 0.5


def test_a_score_ignores_its_batch_and_region_order(bundle, detections):
    images, texts = bundle.encode_detections(detections), bundle.encode_texts(TEXTS)
    together = bundle.score(images, texts)
    order = [0, *range(35, 0, -1)]  # The first is the whole image.
    parts = {name: getattr(detections[1], name)[order] for name in ("features", "boxes", "scores")}
    reversed_regions = replace(detections[1], **parts)
    for column, text in enumerate(TEXTS):
        alone = bundle.score(
            bundle.encode_detections([reversed_regions]), bundle.encode_texts([text])
        )
        assert alone.item() == pytest.approx(together[1, column], abs=2e-3)


def test_each_bundle_tells_a_person_from_a_motorcycle(bundle, detections):
    images = bundle.encode_detections([detections[0], detections[4]])
    texts = bundle.encode_texts(["a smiling woman wearing orange", "a red motorcycle"])
    assert bundle.score(images, texts).argmax(0).tolist() == [0, 1]


def test_attention_is_a_distribution_over_the_regions(bundle, detections):
    (image,), (text,) = bundle.encode_detections(detections[:1]), bundle.encode_texts(TEXTS[1:2])
    weights = bundle.attention(image, text).word_to_regions
    assert weights.shape == (len(text.spans), 36)
    np.testing.assert_allclose(weights.sum(1), 1, atol=1e-4)


def test_case_spacing_and_unicode_form_change_nothing(bundle):
    plain, odd = (
        bundle.encode_texts([t])[0] for t in ("a caf\u00e9 cup", " Ａ\u00a0 CAFE\u0301\tCup\n")
    )
    for name in ("vector", "words"):
        np.testing.assert_array_equal(getattr(plain, name), getattr(odd, name))


def test_the_default_binds_colours_to_shapes(default_bundle):
    def scene(circle, square):
        image = Image.new("RGB", (448, 448), "white")
        ImageDraw.Draw(image).ellipse((20, 130, 200, 310), circle)
        ImageDraw.Draw(image).rectangle((250, 130, 430, 310), square)
        return image

    pairs = [("red", "blue"), ("blue", "red")]
    images = default_bundle.encode_images([scene(*pair) for pair in pairs])
    texts = default_bundle.encode_texts([f"a {a} circle and a {b} square" for a, b in pairs])
    assert default_bundle.score(images, texts).argmax(0).tolist() == [0, 1]


def test_hubness_counts_only_against_hubs_and_english_sentences(default_bundle, detections):
    (image,) = default_bundle.encode_detections(detections[:1])
    images = [replace(image, hubness=np.array(h, np.float16)) for h in (0.05, 0.1, 0.135, 0.16)]
    texts = default_bundle.encode_texts([TEXTS[1], "cat", "一个穿橙色衣服的女人在旗子旁边微笑"])
    unweighted = without_terms(default_bundle, "image_hubness")
    sentence, *others = (default_bundle.score(images, texts) - unweighted.score(images, texts)).T
    assert sentence[0] == sentence[1] == 0 and sentence[3] < sentence[2] - 0.005
    assert -0.04 < sentence[2] < 0  # Or a usual photo would rank short captions first.
    assert not np.any(others)


def test_the_fine_bundle_sees_384_pixels_and_finds_things(runtime):
    fine = load_bundle("open", runtime)
    assert (fine.name, fine.detector.side) == ("fine", 384)
    images = fine.encode_images([picture("cat"), picture("coffee")])
    texts = fine.encode_texts(["a cat", "a cup", "no cat"])
    assert fine.score(images, texts).argmax(0).tolist() == [0, 1, 1]
    assert fine.curve("reranked") and fine.curve("things")


def test_sizes(bundle, detections):
    megabytes = sum(file.stat().st_size for file in (BUILT_IN / bundle.name).iterdir()) / 1e6
    assert megabytes <= {"default": 34, "scan": 20, "mmca": 12}[bundle.name]
    if bundle.name == "default":
        (image,) = bundle.encode_detections(detections[:1])
        assert sum(array.nbytes for array in image.arrays().values()) <= 14_000


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2}, "Upgrade"),
        ({"scorer": {"kind": "x"}}, "Unknown scorer"),
        ({"scorer": {"kind": "mmca"}}, "Missing key"),
    ],
)
def test_a_bad_bundle_is_refused(tmp_path, runtime, change, cause):
    config = shutil.copytree(BUILT_IN / "default", tmp_path / "copy") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(ModelError, match=cause):
        load_bundle(config.parent, runtime)


def test_a_missing_gpu_is_named():
    with pytest.raises(ModelError, match="no GPU 'cuda:99'"):
        choose_runtime("cuda:99")


@torch.no_grad()
def test_the_fused_models_shortcut_equals_stacked_attention(default_bundle, detections):
    roles, runtime = [role for role in PARTS if role != "detector"], default_bundle.runtime
    parts = {role: build_part(role, {"kind": "fused"}, runtime) for role in roles}
    fused = Bundle("random", default_bundle.detector, **parts)
    scorer, device = fused.scorer, fused.device
    few = replace(detections[1], features=detections[1].features[:5])  # So that there is padding.
    encoded = fused.encode_detections([detections[0], few])
    images, texts = all_pairs(collate(encoded, device), collate(fused.encode_texts(TEXTS), device))
    terms = scorer.terms(images, texts | {"agreement": torch.ones_like(texts["agreement"])})
    regions = F.normalize(images["regions"].float(), dim=-1)
    form = Form(normalisation="no_norm", lambda_softmax=scorer.config.lambda_softmax)

    def alone(query):
        return stacked_attention(regions, query[..., None, :], form, images["region_mask"]).score

    by_word = torch.stack([alone(word) for word in texts["words"].unbind(-2)], -1)
    words = (by_word * texts["weights"]).sum(-1) / texts["weights"].sum(-1)
    for name, expected in (("words", words), ("sentence", alone(texts["sentence"]))):
        torch.testing.assert_close(terms[name], expected, atol=1e-5, rtol=0)
