import json
from itertools import permutations

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from crosslens_models.bundle_files import find_bundle
from crosslens_models.encodings import Detections
from crosslens_models.hub import DETR, SIGLIP
from crosslens_models.loading import load_bundle
from crosslens_models.tensors import collate, crossed
from crosslens_models.training.recipes import load_recipe, shipped_names
from tests.support import features as made
from tests.support.api import cli, cli_json, counts, ok, search, serving, upload
from tests.support.photos import PHOTOS, photo, picture

BOTH_FORMS = 'forms=[{direction="t2i"}, {direction="i2t", lambda_softmax=4}]'
SMALL = {
    "scan": ["width=32", "embedding_width=16", "learning_rate=0.01", BOTH_FORMS],
    "mmca": ["width=32", "heads=4", "filters=32", "bert_layers=1", "learning_rate=0.004"],
}


def sets(*overrides):
    return [f"--set={override}" for override in overrides]


def history(folder):
    return json.loads((folder / "history.json").read_text())


@torch.no_grad()
def recall_of_the_cross_term(bundle):
    features, captions = made.make(20, seed=2)
    images = bundle.encode_detections([Detections(features=own) for own in features])
    pairs = crossed(
        collate(images, bundle.device), collate(bundle.encode_texts(captions[::5]), bundle.device)
    )
    return 100 * np.mean(bundle.scorer.cross_term(*pairs).argmax(0).cpu().numpy() == range(20))


@pytest.fixture(scope="module")
def precomp(tmp_path_factory):
    folder = tmp_path_factory.mktemp("precomp")
    for seed, (split, count) in enumerate({"train": 160, "dev": 20, "test": 20}.items()):
        made.write_precomp(folder, split, count, seed)
    return folder


@pytest.fixture(scope="module")
def train(precomp, feature_cache):
    def train(model, out, *more, status=0):
        options = sets(*SMALL[model], "batch_size=16", "epochs=5", "dev_captions=5")
        return cli(
            "train",
            precomp,
            "--config",
            model,
            *options,
            *more,
            "--out",
            out,
            "--cache-dir",
            feature_cache,
            status=status,
        )

    return train


@pytest.mark.parametrize("name", shipped_names())
def test_every_shipped_config_loads(name):
    assert name.startswith(load_recipe(name).model)


@pytest.mark.parametrize("model", ["scan", "mmca"])
def test_a_matcher_learns_saves_loads_and_serves(
    model, train, precomp, tmp_path, feature_cache, runtime
):
    out = tmp_path / "bundle"
    train(model, out)
    best = max(reversed(history(out)), key=lambda epoch: epoch["rsum"])
    assert (out / "curves.png").read_bytes().startswith(b"\x89PNG")

    options = "--model", out, "--cache-dir", feature_cache
    dev = cli_json("evaluate", precomp, "--split", "dev", *options)["text_to_image"]["reranked"]
    assert dev["r1"] == pytest.approx(best["t2i_r1"], abs=1.01)  # Saving rounds to float16.
    test = cli_json("evaluate", precomp, "--split", "test", "--folds", 2, *options)
    assert test["text_to_image"]["reranked"]["r1"] > 70  # Chance is 10.
    if model == "mmca":
        assert recall_of_the_cross_term(load_bundle(out, runtime)) > 50  # Chance is 5.

    for outcome in ("added", "unchanged"):
        assert (
            cli_json(
                "index", precomp, "--split", "test", "--model", out, "--data-dir", tmp_path / "data"
            )[outcome]
            == 20
        )
    with serving(tmp_path / "data") as http:
        assert counts(http)["images"] == 20
        caption = made.make(20, seed=2)[1][0]
        hits = search(http, caption, k=3, explain=True)
        assert "test-0" in [hit["id"] for hit in hits]
        assert (
            hits[0]["relevance"] is None and hits[0]["alignments"][0]["regions"][0]["box"] is None
        )
        assert http.get("/v1/images/test-0/file").status_code == 404


def test_mmca_also_learns_by_the_papers_loss_and_projection(train, tmp_path):
    train("mmca", tmp_path, *sets("cross_loss=0", "shared_projection=true", "epochs=3"))
    assert history(tmp_path)[-1]["t2i_r1"] > 40  # Chance is 5.
    assert not any("cross_project" in name for name in load_file(tmp_path / "model.safetensors"))


def test_scans_words_start_near_words_of_like_meaning(train, tmp_path, runtime):
    train("scan", tmp_path, *sets("epochs=1", "learning_rate=1e-9"))
    encoder = load_bundle(tmp_path, runtime).text_encoder
    words = encoder.members[0].embed.weight[[encoder.word_ids[own] for own in made.THINGS]]
    assert words.square().mean().sqrt().item() == pytest.approx(0.2, abs=0.01)
    nearest = (words @ words.T).fill_diagonal_(-1).argmax(1)
    assert made.THINGS[nearest[made.THINGS.index("dog")]] in ("cat", "horse", "bird")


def test_a_resumed_run_is_the_same_run(train, tmp_path):
    train("scan", tmp_path / "whole", *sets("cut_every=9", "epochs=2"))
    train("scan", tmp_path / "halves", *sets("cut_every=9", "epochs=1"))
    assert "--resume" in train("scan", tmp_path / "halves", status=1).output
    assert (
        "another seed"
        in train(
            "scan", tmp_path / "halves", "--resume", *sets("cut_every=9", "seed=1"), status=1
        ).output
    )
    saved = torch.load(tmp_path / "halves/checkpoint.pt")
    del saved["identity"]["cross_temperature"]  # As if it came from before that key.
    torch.save(saved, tmp_path / "halves/checkpoint.pt")
    train("scan", tmp_path / "halves", "--resume", *sets("cut_every=9", "epochs=2"))
    whole, halves = (
        load_file(tmp_path / name / "model.safetensors") for name in ("whole", "halves")
    )
    np.testing.assert_equal(halves, whole)


def test_the_fused_model_learns_saves_and_loads(photo_folder, feature_cache, tmp_path):
    options = sets("width=8", "hidden=16", "epochs=8", "teaching_epochs=0", "learning_rate=0.01")
    cli(
        "train",
        photo_folder,
        "--dev",
        photo_folder,
        "--config",
        "default",
        *options,
        "--out",
        tmp_path,
        "--cache-dir",
        feature_cache,
    )
    epochs = history(tmp_path)
    assert epochs[-1]["loss"] < 0.7 * epochs[0]["loss"]
    report = cli_json("evaluate", photo_folder, "--model", tmp_path, "--cache-dir", feature_cache)
    best = max(reversed(epochs), key=lambda epoch: epoch["rsum"])
    assert report["text_to_image"]["reranked"]["r1"] == pytest.approx(best["t2i_r1"], abs=0.01)


@pytest.mark.parametrize("backbone", [SIGLIP.repo, "google/siglip2-base-patch16-384"])
def test_the_things_model_learns_from_boxes_and_graphs(
    photo_folder, feature_cache, tmp_path, backbone
):
    nouns, colours = ["cat", "cup", "rocket", "coin", "flag", "spoon"], ["red", "white", "green"]
    scenes = [
        f"a {colour} {a} near a {b}\t( {a} , is , {colour} ) , ( {a} , near , {b} )"
        for a, b in permutations(nouns, 2)
        for colour in colours
    ]
    files = {
        "scene-graphs": ["phrase\tgraph", *scenes],
        "texts": [text for _, captions in PHOTOS.values() for text in captions],
        "objects": [  # Model-labelled.
            "image\tclass\tx1\ty1\tx2\ty2",
            "coffee.jpg\tcup\t0.28\t0.04\t0.69\t0.76",
            "cat.jpg\tcat\t0\t0\t1\t1",
        ],
    }
    for name, lines in files.items():
        (tmp_path / name).write_text("\n".join(lines))
    given = [f"--{name}={tmp_path / name}" for name in files]
    train = (
        "train",
        photo_folder,
        "--dev",
        photo_folder,
        "--config",
        "things",
        "--out",
        tmp_path / "m",
    )
    options = (
        *sets("sentences=9000", "hidden=32", "phrases=30", "nouns=30", f"backbone={backbone}"),
        "--cache-dir",
        feature_cache,
    )
    assert "--objects" in cli(*train, *given[:2], *options, status=1).output
    assert "hub id" in cli(*train, *given, *options, *sets("backbone=large"), status=1).output
    other = sets(f"backbone={DETR.repo}")
    assert "isn't a SigLIP 2" in cli(*train, *given, *options, *other, status=1).output
    cli(*train, *given, *options)
    config = json.loads((tmp_path / "m/config.json").read_text())
    assert config["detector"]["backbone"] == config["text_encoder"]["tower"]
    assert config["detector"]["backbone"]["repo"] == backbone
    assert len(config["detector"]["backbone"]["revision"]) == 40
    with serving(tmp_path / "data", model=str(tmp_path / "m")) as http:
        for name in ("cat", "coffee"):
            ok(upload(http, photo(name), id=name))
        best = search(http, "a cup with no cat", explain=True)[0]
    assert best["id"] == "coffee"
    assert [(own["phrase"], own["role"], own["chance"] > 0.5) for own in best["things"]] == [
        ("cup", "wanted", True),
        ("cat", "unwanted", False),
    ]

    again = *train[:-1], tmp_path / "again", *given, *options, *sets("keep_tagger=true")
    assert "reads things" in cli(*again, "--base", "scan", status=1).output
    cli(*again)
    kept, default = (
        load_file(find_bundle(own) / "model.safetensors") for own in (tmp_path / "again", "default")
    )
    first = load_file(tmp_path / "m/model.safetensors")
    for part, source in (("text_encoder.tagger.", default), ("detector.", first)):
        names = [name for name in kept if name.startswith(part)]
        assert names
        np.testing.assert_equal([kept[name] for name in names], [source[name] for name in names])


def test_the_detector_learns_its_teachers_boxes(photo_folder, feature_cache, tmp_path, runtime):
    options = "--dev", photo_folder, "--config", "detector", "--cache-dir", feature_cache
    before, after = (
        cli_json("train", photo_folder, *options, *sets(f"epochs={n}"), "--out", tmp_path / str(n))
        for n in (1, 80)
    )
    assert (
        after["coverage"][0]["box_head"]["iou_0.7"]
        > before["coverage"][0]["box_head"]["iou_0.7"] + 15
    )
    (found,) = load_bundle(tmp_path / "80", runtime).encode_images([picture(next(iter(PHOTOS)))])
    assert len(found.boxes) == 36


def test_a_wrong_setting_is_named(photo_folder, tmp_path):
    result = cli(
        "train", photo_folder, "--config", "scan", *sets("epoch=1"), "--out", tmp_path, status=1
    )
    assert "epoch: Extra inputs" in result.output
