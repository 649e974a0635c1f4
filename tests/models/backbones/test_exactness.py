"""The lowest cosine to float32, on the real model. `benchmarks.precision` is the long form."""

import pytest

from benchmarks.hard_inputs import hard_pictures, hard_texts
from benchmarks.precision import EXACT, lowest_of_pictures, lowest_of_texts
from crosslens_errors import ModelError
from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.loading import load_bundle
from tests.support.photos import PHOTOS, picture

PICTURES = {"photos": (photos := list(map(picture, PHOTOS))), **hard_pictures(photos, 3)}
TEXTS = {
    "captions": (texts := [t for _, own in PHOTOS.values() for t in own]),
    **hard_texts(texts, 4),
}


@pytest.fixture(scope="module")
def exact():
    return load_bundle("default", choose_runtime(precision="float32"))


@pytest.fixture(scope="module", params=["bfloat16", "int8"])
def bundle(request):
    try:
        return load_bundle("default", choose_runtime(precision=request.param))
    except ModelError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("kind", PICTURES)
def test_every_picture_and_region_is_exact(bundle, exact, kind):
    assert lowest_of_pictures((bundle, exact), PICTURES[kind])["regions"] >= EXACT


@pytest.mark.parametrize("kind", TEXTS)
def test_every_text_is_exact(bundle, exact, kind):
    encoded = (own.encode_texts(TEXTS[kind]) for own in (bundle, exact))
    assert lowest_of_texts(*encoded)["global"] >= EXACT
