"""Compares the real model's lower precisions with float32. `benchmarks.precision` does more."""

from functools import cache

import numpy as np
import pytest

from benchmarks.hard_inputs import hard_pictures, hard_texts
from benchmarks.precision import EXACT, cosines_of_patches, cosines_of_pictures, lowest_of_texts
from crosslens_errors import ModelError
from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.loading import load_bundle
from tests.support.photos import PHOTOS, picture

ORDINARY = list(map(picture, PHOTOS))
CAPTIONS = [caption for _, captions in PHOTOS.values() for caption in captions]
PICTURES = {"photos": ORDINARY, **hard_pictures(ORDINARY, 3)}
TEXTS = {"captions": CAPTIONS, **hard_texts(CAPTIONS, 4)}


@pytest.fixture(scope="module")
def exact():
    return load_bundle("default", choose_runtime(precision="float32"))


def patches(bundle, kind):
    return [bundle.detector.patches([image]) for image in PICTURES[kind]]


@pytest.fixture(scope="module")
def exact_patches(exact):
    return cache(lambda kind: patches(exact, kind))


@pytest.fixture(scope="module")
def exact_texts(exact):
    return cache(lambda kind: exact.encode_texts(TEXTS[kind]))


@pytest.fixture(scope="module", params=["bfloat16", "int8"])
def bundle(request):
    try:
        return load_bundle("default", choose_runtime(precision=request.param))
    except ModelError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("kind", PICTURES)
def test_every_picture_and_region_is_exact(bundle, exact, exact_patches, kind):
    both = zip(patches(bundle, kind), exact_patches(kind), strict=True)
    assert cosines_of_patches((bundle, exact), both).min() >= EXACT


def test_a_cpu_encodes_a_picture_alike_alone_and_in_a_batch():
    bundle = load_bundle("default", choose_runtime("cpu"))
    (alone,), (_, second) = bundle.encode_images(ORDINARY[1:2]), bundle.encode_images(ORDINARY[:2])
    np.testing.assert_equal(second.arrays(), alone.arrays())


def test_a_scan_which_finishes_each_picture_apart_gets_the_same_encoding():
    bundle = load_bundle("default", choose_runtime("cpu"))
    (alone,), (_, finish) = bundle.encode_images(ORDINARY[1:2]), bundle.start_images(ORDINARY[:2])
    np.testing.assert_equal(finish().arrays(), alone.arrays())


def test_float16_is_exact(exact):
    """A GPU takes float16. It is slow on a CPU, so only a few inputs are tried."""
    bundle, texts = load_bundle("default", choose_runtime(precision="float16")), CAPTIONS[:1]
    assert cosines_of_pictures((bundle, exact), PICTURES["screenshots"][:1]).min() >= EXACT
    assert lowest_of_texts(bundle.encode_texts(texts), exact.encode_texts(texts))["global"] >= EXACT


@pytest.mark.parametrize("kind", TEXTS)
def test_every_text_is_exact(bundle, exact_texts, kind):
    assert lowest_of_texts(bundle.encode_texts(TEXTS[kind]), exact_texts(kind))["global"] >= EXACT
