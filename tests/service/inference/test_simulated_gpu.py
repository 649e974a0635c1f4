"""No tensor is on the wrong device, and the host seldom waits for a simulated GPU."""

import numpy as np
import pytest
import torch

from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.loading import load_bundle
from tests.support.api import ids, ok, search, serving, upload
from tests.support.photos import photo, picture
from tests.support.simulated_gpu import GIGABYTE, simulated_gpu

ON_GPU = {"device": "cuda", "precision": "float32"}
# These have rivals, attributes, an adjective, a relation, a name, and listed and unlisted twins.
TEXTS = [
    "a fluffy cat to the left of a red cup, without Hannah",
    "ein Mondauto ohne rote Tassen",
]
KNOWN_WORDS = "a wet goat and a red bus, and no people"
# A pass of the text tower is checked for numbers that aren't finite, and then copied back.
TOWER = {"finite", "sentence_vectors"}


def test_the_simulation_keeps_cudas_rules():
    with simulated_gpu() as gpu:
        ones = torch.ones(2, device="cuda")
        with pytest.raises(RuntimeError, match="both the GPU and the host"):
            ones[1:] + torch.ones(1)
        with pytest.raises(TypeError, match="can't become an array"):
            (2 * ones).numpy()
        ones + torch.ones(2).pin_memory().to(ones.device, non_blocking=True)
        assert not gpu.take_waits() and not ones.is_cpu
        _ = ones.cpu(), ones[[0]], ones[ones > 0], bool(ones[0]), ones.new_tensor([1])
        assert gpu.take_waits().total() == 5


@pytest.fixture(scope="class")
def gpu():
    with simulated_gpu() as gpu:
        yield gpu


@pytest.fixture(scope="class")
def server(gpu, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("gpu") / "data", **ON_GPU) as http:
        for name in ("cat", "coffee"):
            ok(upload(http, photo(name), id=name))
        search(http, "a quokka")
        yield http


class TestServer:
    @pytest.fixture(autouse=True)
    def forget_earlier_waits(self, server, gpu):
        gpu.take_waits(), gpu.take_threads()

    @pytest.mark.parametrize("text", TEXTS)
    def test_a_search_waits_only_for_the_tower_and_the_scores(self, server, gpu, text):
        assert len(search(server, text)) == 2
        waits = gpu.take_waits()
        assert waits.pop("rerank") == 1 and waits.keys() == TOWER

    def test_known_words_wait_only_for_the_scores(self, server, gpu):
        assert len(search(server, KNOWN_WORDS)) == 2 and gpu.take_waits() == {"rerank": 1}

    def test_an_explanation_waits_once_for_each_hit(self, server, gpu):
        hits = search(server, "a cat and no cup", explain=True)
        assert ids(hits) == ["cat", "coffee"] and gpu.take_waits()["explain"] == 2

    def test_only_the_models_thread_waits_in_searches_by_examples(self, server, gpu):
        vector = ok(server.post("/v1/embed", data={"image_id": "cat"}))["results"][0]["vector"]
        for terms in ([{"image_id": "cat"}, {"text": "in blue"}], [{"vector": vector}]):
            assert ok(server.post("/v1/search", json={"terms": terms}))["results"]
        assert gpu.take_threads() <= {"models"}

    def test_training_can_keep_the_text_encoder_on_the_gpu(self):
        bundle = load_bundle("default", choose_runtime(**ON_GPU))
        assert bundle.text_encoder.project.weight.device.type == "cuda"
        texts = bundle.encode_texts([*TEXTS, KNOWN_WORDS], use="query")
        assert [len(text.parsed.things) for text in texts] == [3, 2, 3]


@pytest.mark.tiny
def test_a_batch_of_pictures_waits_as_often_as_one_and_gets_the_same_regions(gpu):
    detector = load_bundle("default", choose_runtime(**ON_GPU)).detector
    pictures = [picture(name).resize((64, 64)) for name in ("cat", "coins", "rocket")]
    with torch.no_grad():
        alone = [detector.detect([one])[0] for one in pictures]
        gpu.take_waits()
        detector.detect(pictures[:1])
        waits, together = gpu.take_waits(), detector.detect(pictures)
    assert gpu.take_waits() == waits and waits.total() <= 7
    for one, other in zip(alone, together, strict=True):
        np.testing.assert_allclose(one.boxes, other.boxes, atol=2e-3)


@pytest.mark.parametrize(("gigabytes", "images"), [(1, 1), (2, 16), (24, 64)])
def test_batches_follow_the_free_memory(gigabytes, images):
    with simulated_gpu(gigabytes * GIGABYTE):
        assert choose_runtime("cuda").image_batch == images
