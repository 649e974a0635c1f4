"""The written-out towers against transformers, on the real weights."""

from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from tokenizers import Tokenizer

from crosslens_models.backbones import siglip
from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.backbones.siglip_config import image_shape, text_shape
from crosslens_models.detectors.siglip_rcnn import SiglipRcnn, SiglipRcnnConfig
from crosslens_models.hub import SIGLIP, HubModel
from crosslens_models.loading import load_bundle
from crosslens_models.matchers.fused import FusedWords, FusedWordsConfig
from crosslens_models.text import normalise
from tests.support.photos import picture

TEXTS = ["a tabby cat with green eyes.", "一杯咖啡", "rocket"]


@pytest.fixture(scope="module")
def transformers():
    import transformers  # This takes seconds, which collecting the tests shouldn't.

    return transformers


@pytest.fixture(scope="module")
def reference(transformers):
    model = transformers.AutoModel.from_pretrained(SIGLIP.repo, revision=SIGLIP.revision).eval()
    processor = transformers.AutoProcessor.from_pretrained(SIGLIP.repo, revision=SIGLIP.revision)
    images = [picture("cat"), picture("rocket")]
    inputs = processor(images, TEXTS, padding="max_length", max_length=64, return_tensors="pt")
    with torch.no_grad():
        outputs = model(**inputs)
    return images, outputs.image_embeds.numpy(), outputs.text_embeds.numpy()


@pytest.mark.parametrize(("precision", "min_cosine"), [("float32", 0.9995), ("auto", 0.998)])
def test_global_vectors_are_siglips(reference, precision, min_cosine):
    images, image_vectors, text_vectors = reference
    bundle = load_bundle("default", choose_runtime("cpu", precision))
    encoded = [*bundle.encode_images(images), *bundle.encode_texts([t.upper() for t in TEXTS])]
    for item, expected in zip(encoded, [*image_vectors, *text_vectors], strict=True):
        assert item.vector.astype(float) @ expected > min_cosine


@torch.no_grad()
def test_a_region_is_what_lies_in_its_box(default_bundle):
    both = Image.new("RGB", (448, 224))
    for left, name in ((0, "cat"), (224, "coffee")):
        both.paste(picture(name).resize((224, 224)), (left, 0))
    detector, halves = default_bundle.detector, torch.tensor([[[0, 0, 0.5, 1], [0.5, 0, 1, 1]]])
    patches = detector.patches([both])
    regions = detector.tower.pool(patches, halves.to(patches.device))[0].cpu()
    texts = default_bundle.encode_texts(["a cat", "a cup of coffee"])
    vectors = F.normalize(torch.from_numpy(np.stack([t.vector for t in texts])).float())
    assert (vectors @ regions.T).argmax(1).tolist() == [0, 1]


class OnDisk(HubModel, frozen=True):
    def file(self, name):
        return SIGLIP.file(name) if name == "tokenizer.model" else Path(self.repo, name)


@torch.no_grad()
def test_another_size_is_read_from_its_config(transformers, tmp_path):
    torch.manual_seed(0)
    sizes = {"hidden_size": 48, "intermediate_size": 80, "num_attention_heads": 3}
    config = transformers.SiglipConfig(
        vision_config={**sizes, "num_hidden_layers": 3, "image_size": 96, "patch_size": 8},
        text_config={
            **sizes,
            "num_hidden_layers": 2,
            "vocab_size": 256_000,
            "max_position_embeddings": 16,
        },
    )
    model = transformers.SiglipModel(config).eval()
    model.save_pretrained(tmp_path)
    source, runtime = OnDisk(repo=str(tmp_path), revision="tiny"), choose_runtime("cpu", "float32")
    detector = SiglipRcnn(SiglipRcnnConfig(backbone=source), runtime).eval()
    words = FusedWords(FusedWordsConfig(tower=source), runtime)
    (image,), (text,) = detector.detect([picture("cat")]), words.inputs(["a cat"])

    ids = F.pad(torch.tensor([[*text.token_ids, 1]]), (0, 15 - len(text.token_ids)))
    expected = model(ids, siglip.to_pixels([picture("cat")], 96, runtime.device))
    assert image.features.shape == (36, 48)
    np.testing.assert_allclose(image.vector, expected.image_embeds[0], atol=2e-3)
    np.testing.assert_allclose(text.frozen, expected.text_embeds[0], atol=2e-3)


def test_the_pinned_models_sizes_are_those_of_its_config(transformers):
    config = transformers.SiglipConfig.from_pretrained(SIGLIP.repo, revision=SIGLIP.revision)
    for shape, theirs in ((image_shape, config.vision_config), (text_shape, config.text_config)):
        assert shape(SIGLIP).model_dump(by_alias=True).items() <= theirs.to_dict().items()


@pytest.fixture(scope="module")
def tokenizers():
    theirs = Tokenizer.from_file(str(SIGLIP.file("tokenizer.json")))
    theirs.enable_truncation(64)
    theirs.encode_special_tokens = True  # A typed "<eos>" is text.
    return siglip.SiglipTokenizer(SIGLIP, 64), theirs


@given(st.lists(st.text() | st.sampled_from([*TEXTS, "<eos>", "<table>", "🫎", "a" * 90])))
def test_tokens_and_their_spans_are_those_of_tokenizer_json(tokenizers, parts):
    text = normalise("x" + "".join(parts)).text
    ours, expected = tokenizers[0], tokenizers[1].encode(text)
    assert ours.padded(text) == expected.ids
    assert ours.pieces(text).spans == expected.offsets[: sum(expected.attention_mask) - 1]
