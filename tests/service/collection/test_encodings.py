"""A search scores stacked rows, which must give what each row's own encoding does."""

from dataclasses import replace

import numpy as np
import pytest

from crosslens.collection.encodings import as_representation, unpack_for_scoring
from crosslens_index.arrays import pack
from crosslens_index.catalogue.records import Packed
from crosslens_models.encodings import ImageStack, vectors_of
from crosslens_models.loading import load_bundle
from tests.support.photos import picture


def packed(images):
    stored = enumerate(map(as_representation, images))
    return {f"h{n}": Packed(pack(s.indexed()), pack(s.parts), s.precision) for n, s in stored}


@pytest.fixture(scope="module")
def images(default_bundle):
    return default_bundle.encode_images([picture(name) for name in ("cat", "rocket", "coins")])


@pytest.mark.parametrize("model", ["default", "scan", "mmca"])
def test_a_stack_scores_as_its_rows_do(model, runtime):
    bundle = load_bundle(model, runtime)
    images = 300 * bundle.encode_images([picture("cat"), picture("rocket")])  # It takes two steps.
    row_of, stack = unpack_for_scoring("images", packed(images))
    assert isinstance(stack, ImageStack)
    assert list(row_of.values()) == list(range(len(images)))
    texts = bundle.encode_texts(["a red cat to the left of a rocket"])
    for ours, expected in zip(*(bundle.rerank(s, texts) for s in (stack, images)), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-6)
    np.testing.assert_equal(vectors_of(stack), vectors_of(images))
    np.testing.assert_equal(stack[-1].arrays(), replace(images[-1], region_vectors=None).arrays())


def test_rows_of_different_shapes_keep_them(images):
    fewer = replace(images[1], regions=images[1].regions[:5])
    items = unpack_for_scoring("images", packed([images[0], fewer])).items
    assert [len(item.regions) for item in items] == [36, 5]


@pytest.mark.parametrize(
    "damage",
    [
        {"indexed": pack({"vector": np.full(768, np.nan, np.float16)})},
        {"indexed": pack({"vector": np.ones(768, np.float16)})[:-1]},
        {"indexed": pack({"vectos": np.ones(768, np.float16)})},
        {"parts": pack({"regiont": np.ones((36, 256), np.int8)})},
        {"parts": b"\xff" * 20},
    ],
)
def test_a_damaged_row_with_no_checksum_is_left_out(images, damage):
    rows = packed(images)
    rows["h1"] = rows["h1"]._replace(**damage)
    row_of, items = unpack_for_scoring("images", rows)
    assert row_of == {"h0": 0, "h2": 1}
    np.testing.assert_equal(vectors_of(items), vectors_of(images[::2]))
    assert unpack_for_scoring("images", {"h1": rows["h1"]}) == ({}, [])
