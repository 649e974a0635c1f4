"""The GPU's benchmark must notice when concurrent searches get each other's encodings."""

import threading
from functools import partial
from itertools import count

import pytest

from benchmarks.gpu.races import check_races, with_unknown_words
from crosslens.inference.model_queue import ModelQueue
from crosslens_models.backbones.siglip import TextTower
from tests.support.api import serving
from tests.support.photos import picture

pytestmark = pytest.mark.tiny
SENTENCES = ["dog", "red bus", "two cats asleep"]


@pytest.fixture
def check(tmp_path):
    pictures = [picture(name).resize((64, 64)) for name in ("cat", "coins", "rocket")]
    return partial(check_races, partial(serving, tmp_path / "data"), pictures)


def test_a_sound_server_passes(check):
    report = check(SENTENCES)
    assert report["agrees"] and report["share_of_texts_told_apart"] == 1


def test_two_passes_that_share_the_towers_input_are_caught(check, monkeypatch):
    encode, passes, shared = TextTower.encode, count(), []
    unknown = with_unknown_words(SENTENCES)[: len(SENTENCES)]
    model, both_have_written = threading.Lock(), threading.Barrier(2, timeout=120)

    def run_in_the_callers_thread(_queue, function, items, *_):
        with model:  # The only race is then the one below.
            return function(items) if items else []

    def encode_from_a_shared_buffer(tower, texts):
        if texts[0] in unknown and next(passes) < 2:
            shared[:] = texts[:1]
            model.release()
            both_have_written.wait()
            model.acquire()
            texts = [*shared, *texts[1:]]
        return encode(tower, texts)

    monkeypatch.setattr(TextTower, "encode", encode_from_a_shared_buffer)
    monkeypatch.setattr(ModelQueue, "map", run_in_the_callers_thread)
    report = check(SENTENCES)
    assert not report["agrees"] and len(report["texts_that_differ"]) == 1


def test_texts_that_all_score_alike_prove_nothing(check):
    report = check(["dog", "Dog", "DOG"])
    assert not report["agrees"] and not report["texts_that_differ"]
