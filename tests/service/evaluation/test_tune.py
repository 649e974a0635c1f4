"""Tests `crosslens tune` on a shop whose titles use names that no model knows."""

import itertools
import json
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw

from crosslens.evaluation.tuning import hold_out
from crosslens.evaluation.tuning_data import from_manifest
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.relevance import Curve
from crosslens_models.training.calibration import Example, measure_curve
from crosslens_models.training.tuning import adjust_curve, relevance_examples
from tests.support.api import cli, cli_json
from tests.support.catalogues import sql

pytestmark = pytest.mark.training

COLOURS = {"red": "Zorb", "blue": "Quill", "green": "Manta", "yellow": "Odeon", "black": "Fjord"}
COLOURS |= {"purple": "Tundra", "orange": "Vesper"}
SHAPES = {"triangle": ("Halcyon", 3), "square": ("Nimbus", 4), "circle": ("Kestrel", 60)}


def write(manifest, lines):
    manifest.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return manifest


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder, lines = tmp_path_factory.mktemp("shop"), []
    for size, colour, shape in itertools.product((70, 95), COLOURS, SHAPES):
        picture, name = Image.new("RGB", (224, 224), "white"), f"{colour}-{shape}-{size}"
        ImageDraw.Draw(picture).regular_polygon((112, 112, size), SHAPES[shape][1], fill=colour)
        picture.save(folder / f"{name}.png")
        texts = {
            "title": f"{COLOURS[colour]} {SHAPES[shape][0]} from the new range",
            "plain": f"a {colour} {shape} on a white background",
        }
        lines.append({"id": name, "file": f"{name}.png", "metadata": texts})
    return write(folder / "manifest.jsonl", lines)


@pytest.fixture(scope="module")
def shop(manifest):
    cli("index", "--manifest", manifest, "--data-dir", data := manifest.parent / "data")
    return data


@pytest.fixture
def tune(tmp_path, feature_cache):
    def run(*arguments, out="tuned", status=0):
        more = "--out", tmp_path / out, "--cache-dir", feature_cache
        result = cli("tune", *arguments, *more, status=status)
        return result.stderr if status else result.stdout

    return run


def test_a_collection_learns_its_titles_and_no_photo_is_encoded_again(shop, tune, tmp_path):
    def first_hits():
        flags = "-k", 2, "--no-keywords", "--data-dir", data
        searches = (
            cli_json("search", f"{brand} Nimbus from the new range", *flags)
            for brand in COLOURS.values()
        )
        return [answer["results"][0]["id"].split("-")[0] for answer in searches]

    data, state = shutil.copytree(shop, tmp_path / "data"), sql(shop, "SELECT * FROM state")
    shutil.rmtree(data / "originals")
    report = json.loads(tune("--field", "title", "--data-dir", data, "--json"))
    assert sql(data, "SELECT * FROM state") == state
    assert (report["trained_on"], report["held_out"], report["verdict"]) == (31, 11, "helped")
    assert first_hits() != list(COLOURS)
    assert cli_json("reindex", "--model", tmp_path / "tuned", "--data-dir", data)["encoded"] == 0
    assert first_hits() == list(COLOURS)

    again = json.loads(tune("--field", "title", "--data-dir", data, "--json", out="again"))
    assert again["text_to_image"]["before"] == report["text_to_image"]["after"]
    assert again["verdict"] == "no gain"


def test_it_says_so_where_there_is_nothing_to_gain(manifest, tune):
    printed = tune(manifest, "--field", "plain")
    assert "Tuning didn't help" in printed
    assert "reindex" not in printed


def test_what_it_cant_learn_from_is_named(manifest, shop, tune, tmp_path):
    assert "add --field title" in tune(manifest, status=1)
    assert "under 'titel'" in tune("--data-dir", shop, "--field", "titel", status=1)
    assert "can't be tuned" in tune(manifest, "--base", "scan", status=1)
    assert "too few" in tune(manifest, "--field", "title", "--max-photos", 10, status=1)
    lacking = write(tmp_path / "m.jsonl", [{"op": "delete", "id": "a"}, {"file": "gone.png"}])
    assert "line 2: There is no file 'gone.png'" in tune(lacking, status=1)
    assert not (tmp_path / "tuned").exists()


def test_copies_are_never_both_trained_on_and_held_out(manifest, tmp_path):
    lines = []
    for number, file in enumerate(sorted(manifest.parent.glob("*.png")) * 2):
        shutil.copy(file, tmp_path / f"{number}.png")
        lines.append({"file": f"{number}.png", "captions": [file.stem]})
    training, held = hold_out(from_manifest(write(tmp_path / "m.jsonl", lines), None), 1000)
    assert len(training) + len(held) == len({*training.hashes, *held.hashes}) == 42


def test_a_miss_is_the_best_photo_that_shares_no_rare_word(manifest, default_bundle, feature_cache):
    dataset, cache = from_manifest(manifest, "plain"), FeatureCache(feature_cache)
    held_out, distractors = dataset.first(1), dataset.subset(range(1, 42))
    match, miss = relevance_examples(default_bundle, held_out, distractors, cache)
    scores = default_bundle.score(cache.encoded_images(dataset, default_bundle), [match.query])
    others = [row for row, name in enumerate(dataset.names) if not name.startswith("red")]
    assert (match.score, miss.score) == pytest.approx((scores[0, 0], scores[others].max()))


def test_a_curve_that_passes_everything_is_moved_between_matches_and_misses(default_bundle):
    (query,), rng = default_bundle.encode_texts(["a red shirt"]), np.random.default_rng(0)
    examples = [
        Example("reranked", is_match, rng.normal(0.2 if is_match else 0.16, 0.005), query, 0)
        for is_match in [True, False] * 20
    ]
    old = Curve(slope=60, bias=-6, length=0.1, growth=3)
    new = adjust_curve(old, examples)
    assert [measure_curve(curve, examples)["absent_empty"] for curve in (old, new)] == [0, 100]
    assert measure_curve(new, examples)["present_found"] == 100
    assert new.growth / new.slope == pytest.approx(old.growth / old.slope, rel=0.01)
    assert adjust_curve(old, examples[:-1]) is None
