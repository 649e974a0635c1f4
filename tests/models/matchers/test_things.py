"""The default model's logic, against the same sums written as loops."""

import math

import numpy as np
import pytest
import torch

from crosslens_models.language.parsed_query import ParsedQuery, Relation, Thing
from crosslens_models.matchers.things import logic
from crosslens_models.relevance import Curve
from tests.support.photos import PHOTOS, picture


def tensors(*parsed_queries):
    return {name: torch.from_numpy(a) for name, a in logic.logic_arrays(parsed_queries).items()}


def test_and_or_and_not():
    groups = (True, 0), (True, 0), (False, 2), (True, 3)
    things = tuple(Thing("", (0, 0), wanted, group) for wanted, group in groups)
    query, logits = tensors(ParsedQuery("", things)), torch.tensor([[9.0, -1, 0.5, -2, 1]])
    odds = logits[0].exp().tolist()
    either, last = odds[1] + odds[2], odds[4]
    present = logic.all_present(logits, query["members"]).exp().item()
    assert present == pytest.approx(either / (1 + either) * last / (1 + last))
    absent = logic.all_absent(logits, query["unwanted"]).exp().item()
    assert absent == pytest.approx(1 / (1 + odds[3]))


@pytest.mark.parametrize(
    ("direction", "other", "holds"),
    [
        *(("left", 1, True), ("right", 1, False), ("above", 1, False), ("below", 1, True)),
        *(("left", None, True), ("above", None, False)),
    ],
)
def test_a_relation_compares_centres(direction, other, holds):
    things = Thing("", (0, 0)), Thing("", (0, 0), group=1)
    relation = Relation(direction, (0, 0), 0, other)
    query = tensors(ParsedQuery("", things, (relation,), is_list=True))
    centres = torch.tensor([[[0.5, 0.5], [0.1, 0.9], [0.8, 0.3]]])
    log_probability = logic.all_in_place(torch.eye(3)[None], centres, query["ends"], query["steps"])
    assert log_probability.exp().item() == pytest.approx(float(holds), abs=0.03)


@pytest.fixture(scope="module")
def images(default_bundle):
    return default_bundle.encode_images([picture(name) for name in PHOTOS])


def test_a_score_depends_on_neither_its_batch_nor_storage(default_bundle, images):
    texts = default_bundle.encode_texts(
        ["cat", "no cat", "a cup left of a spoon, on a red saucer or a plate", "这是一只绿眼睛的猫"]
    )
    together = default_bundle.rerank(images, texts)
    for column, text in enumerate(texts):
        stored = type(text).from_arrays(text.arrays(), text.precision)
        assert stored.parsed == text.parsed
        for alone, among in zip(
            default_bundle.rerank(images[2:3], [stored]), together, strict=True
        ):
            expected = np.ravel(among[2, column])[: alone.size]  # The rest is padding.
            np.testing.assert_allclose(alone.ravel(), expected, atol=1e-5)


def test_the_tables_vectors_are_the_towers_own(default_bundle):
    encoder, phrases = default_bundle.text_encoder, ["shirt", "street", "fire truck"]
    assert all(phrase in encoder.phrases for phrase in phrases)
    with torch.no_grad():
        expected = encoder.project(encoder.tower.encode(phrases))
    assert torch.cosine_similarity(encoder.phrases.vectors(phrases, None), expected).min() > 0.99


def test_scenery_gets_a_wide_box_and_an_object_a_tight_one(default_bundle):
    (image,) = default_bundle.encode_images([picture("rocket")])
    (text,) = default_bundle.encode_texts(["a rocket and the sky"])
    rocket, sky = (thing.box for thing in default_bundle.attention(image, text).found_things)
    assert rocket[2] - rocket[0] < 0.4 and sky[2] - sky[0] == 1 and sky[1] == 0


def test_regions_that_are_nearly_the_same_share_a_region_vector(default_bundle, images):
    (blank,) = default_bundle.encode_images([picture("cat").point(lambda _: 128)])
    assert 1 <= len(blank.region_vectors) < len(images[0].region_vectors) <= 16


def test_a_large_collection_lowers_relevance_only_while_right_hits_are_few():
    curve = Curve(slope=1, bias=0, growth=4)
    few, many = np.array([0.9, 0.6, *[0.3] * 98]), np.full(100, 0.999)
    assert curve.size_shift(1000, few) == 0
    assert curve.size_shift(10**6, few) < curve.size_shift(10**4, few) < -math.log(3)
    assert curve.size_shift(10**6, many) == pytest.approx(0, abs=0.05)
