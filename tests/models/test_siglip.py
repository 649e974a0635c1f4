"""The written-out towers against transformers, on the real weights."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from transformers import AutoModel, AutoProcessor

from models import int8, siglip
from models.bundle import load_bundle
from models.hub import SIGLIP
from models.runtime import choose_runtime
from models.training import int8_statistics
from tests.support.photos import PHOTOS, picture

TEXTS = ["a tabby cat with green eyes.", "一杯咖啡", "rocket"]


@pytest.fixture(scope="module")
def reference():
    model = AutoModel.from_pretrained(SIGLIP.repo, revision=SIGLIP.revision).eval()
    processor = AutoProcessor.from_pretrained(SIGLIP.repo, revision=SIGLIP.revision)
    images = [picture("cat"), picture("rocket")]
    inputs = processor(images, TEXTS, padding="max_length", max_length=64, return_tensors="pt")
    with torch.no_grad():
        found = model(**inputs)
    return images, found.image_embeds.numpy(), found.text_embeds.numpy()


@pytest.mark.parametrize(("precision", "least"), [("float32", 0.9995), ("int8", 0.99)])
def test_global_vectors_are_siglips(reference, precision, least):
    if precision == "int8" and not int8.is_supported():
        pytest.skip("int8 needs an x86 CPU with AVX2.")
    images, image_vectors, text_vectors = reference
    bundle = load_bundle("default", choose_runtime("cpu", precision))
    found = [*bundle.encode_images(images), *bundle.encode_texts([t.upper() for t in TEXTS])]
    for item, expected in zip(found, [*image_vectors, *text_vectors], strict=True):
        assert item["vector"].astype(float) @ expected > least


@torch.no_grad()
def test_int8_statistics_can_be_measured_again():
    texts = [text.lower() for _, own in PHOTOS.values() for text in own]
    statistics = int8_statistics.measure([picture("coffee")], texts)
    assert statistics.keys() == siglip.load_file(siglip.INT8_STATISTICS).keys()


@torch.no_grad()
def test_a_region_is_what_lies_in_its_box(default_bundle):
    both = Image.new("RGB", (448, 224))
    for left, name in ((0, "cat"), (224, "coffee")):
        both.paste(picture(name).resize((224, 224)), (left, 0))
    detector, halves = default_bundle.detector, torch.tensor([[[0, 0, 0.5, 1], [0.5, 0, 1, 1]]])
    patches = detector.patches([both])
    regions = detector.tower.pool(patches, halves.to(patches.device))[0].cpu()
    texts = default_bundle.encode_texts(["a cat", "a cup of coffee"])
    vectors = F.normalize(torch.from_numpy(np.stack([t["vector"] for t in texts])).float())
    assert (vectors @ regions.T).argmax(1).tolist() == [0, 1]
