import json
import shutil
import subprocess
import sys
from itertools import permutations

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from crosslens_models.bundle_files import find_bundle
from crosslens_models.encodings import Detections
from crosslens_models.hub import DETR, SIGLIP
from crosslens_models.loading import load_bundle
from crosslens_models.tensors import all_pairs, collate
from crosslens_models.training.recipes import load_recipe, shipped_names
from tests.support import features as synthetic
from tests.support.api import cli, cli_json, counts, ok, search, serving, upload
from tests.support.photos import PHOTOS, photo, picture, write_folder

BOTH_FORMS = 'forms=[{direction="t2i"}, {direction="i2t", lambda_softmax=4}]'
NAMES = ["Zorb", "Quill", "Manta", "Odeon", "Fjord", "Vesper"]
EXTRAS = ["nltk", "timm", "tokenizers", "torchvision", "transformers"]
SMALL = {
    "scan": ["width=32", "embedding_width=16", "learning_rate=0.01", BOTH_FORMS],
    "mmca": ["width=32", "heads=4", "filters=32", "bert_layers=1", "learning_rate=0.004"],
}


def overrides(*settings):
    return [f"--set={setting}" for setting in settings]


def history(folder):
    return json.loads((folder / "history.json").read_text())


def tensors(bundle):
    return load_file(find_bundle(bundle) / "model.safetensors")


@torch.no_grad()
def recall_of_the_cross_term(bundle):
    features, captions = synthetic.make(20, seed=2)
    images = bundle.encode_detections([Detections(features=regions) for regions in features])
    pairs = all_pairs(
        collate(images, bundle.device), collate(bundle.encode_texts(captions[::5]), bundle.device)
    )
    return 100 * np.mean(bundle.scorer.cross_term(*pairs).argmax(0).cpu().numpy() == range(20))


@pytest.fixture(scope="module")
def precomp(tmp_path_factory):
    folder = tmp_path_factory.mktemp("precomp")
    for seed, (split, count) in enumerate({"train": 160, "dev": 20, "test": 20}.items()):
        synthetic.write_precomp(folder, split, count, seed)
    return folder


@pytest.fixture(scope="module")
def train(precomp, feature_cache):
    def train(model, out, *more, status=0):
        options = overrides(*SMALL[model], "batch_size=16", "epochs=5", "dev_captions=5")
        folders = "--out", out, "--cache-dir", feature_cache
        return cli("train", precomp, "--config", model, *options, *more, *folders, status=status)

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

    index = "index", precomp, "--split", "test", "--model", out, "--data-dir", tmp_path / "data"
    assert cli_json(*index)["added"] == 20
    assert cli_json(*index)["unchanged"] == 20
    with serving(tmp_path / "data") as http:
        assert counts(http)["images"] == 20
        caption = synthetic.make(20, seed=2)[1][0]
        hits = search(http, caption, k=3, explain=True)
        assert "test-0" in [hit["id"] for hit in hits]
        assert hits[0]["relevance"] is None
        assert hits[0]["alignments"][0]["regions"][0]["box"] is None
        assert http.get("/v1/images/test-0/file").status_code == 404


def test_mmca_also_learns_by_the_papers_loss_and_projection(train, tmp_path):
    train("mmca", tmp_path, *overrides("cross_loss=0", "shared_projection=true", "epochs=3"))
    assert history(tmp_path)[-1]["t2i_r1"] > 40  # Chance is 5.
    assert not any("cross_project" in name for name in tensors(tmp_path))


def test_scans_words_start_near_words_of_like_meaning(train, tmp_path, runtime):
    train("scan", tmp_path, *overrides("epochs=1", "learning_rate=1e-9"))
    encoder = load_bundle(tmp_path, runtime).text_encoder
    words = encoder.members[0].embed.weight[[encoder.word_ids[word] for word in synthetic.THINGS]]
    assert words.square().mean().sqrt().item() == pytest.approx(0.2, abs=0.01)
    nearest = (words @ words.T).fill_diagonal_(-1).argmax(1)
    assert synthetic.THINGS[nearest[synthetic.THINGS.index("dog")]] in ("cat", "horse", "bird")


def test_a_resumed_run_is_the_same_run(train, tmp_path, monkeypatch):
    train("scan", tmp_path / "whole", *overrides("cut_every=9", "epochs=2"))
    train("scan", tmp_path / "halves", *overrides("cut_every=9", "epochs=1"))
    assert "--resume" in train("scan", tmp_path / "halves", status=1).output
    reseeded = "--resume", *overrides("cut_every=9", "seed=1")
    assert "another seed" in train("scan", tmp_path / "halves", *reseeded, status=1).output
    saved = torch.load(tmp_path / "halves/checkpoint.pt")
    del saved["identity"]["cross_temperature"]  # As if it came from before that key.
    torch.save(saved, tmp_path / "halves/checkpoint.pt")
    train("scan", tmp_path / "halves", "--resume", *overrides("cut_every=9", "epochs=2"))
    np.testing.assert_equal(tensors(tmp_path / "halves"), tensors(tmp_path / "whole"))

    scaler = torch.amp.GradScaler("cpu")  # It is enabled, as on a GPU.
    monkeypatch.setattr(torch.amp, "GradScaler", lambda enabled: scaler)
    train("scan", tmp_path / "halves", "--resume", *overrides("cut_every=9", "epochs=3"))
    saved = torch.load(tmp_path / "halves/checkpoint.pt")
    assert len(saved["history"]) == 3 and saved["scaler"]["scale"] > 0


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    """Return the options that give scene graphs, texts and boxes, by name."""
    nouns, colours = ["cat", "cup", "rocket", "coin", "flag", "spoon"], ["red", "white", "green"]
    scenes = [
        f"a {colour} {a} near a {b}\t( {a} , is , {colour} ) , ( {a} , near , {b} )"
        for a, b in permutations(nouns, 2)
        for colour in colours
    ]
    files = {
        "scene-graphs": ["phrase\tgraph", *scenes],
        "texts": [text for _, captions in PHOTOS.values() for text in captions],
        "objects": [  # These boxes are model-labelled.
            "image\tclass\tx1\ty1\tx2\ty2",
            "coffee.jpg\tcup\t0.28\t0.04\t0.69\t0.76",
            "cat.jpg\tcat\t0\t0\t1\t1",
            "rocket.jpg\tzorb\t0.48\t0.29\t0.52\t0.95",
        ],
    }
    folder = tmp_path_factory.mktemp("labels")
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines))
    return {name: f"--{name}={folder / name}" for name in files}


@pytest.fixture
def train_on_photos(photo_folder, feature_cache, tmp_path):
    def train(config, *options, out="bundle", status=0):
        data = photo_folder, "--dev", photo_folder, "--cache-dir", feature_cache
        command = "train", *data, "--config", config, "--out", tmp_path / out, *options
        return cli(*command, status=status).output if status else cli_json(*command)

    return train


def assert_reads_negation(bundle, data_dir):
    """Return the best hit, after checking what it says of a wanted and an unwanted thing."""
    with serving(data_dir, model=str(bundle)) as http:
        for name in ("cat", "coffee"):
            ok(upload(http, photo(name), id=name))
        best = search(http, "a cup with no cat", explain=True)[0]
    assert best["id"] == "coffee"
    things = [(thing["phrase"], thing["role"], thing["chance"] > 0.5) for thing in best["things"]]
    assert things == [("cup", "wanted", True), ("cat", "unwanted", False)]
    return best


def changed_parts(bundle):
    """Return the modules, such as `scorer.drawer`, whose tensors differ from the default's."""
    base = tensors("default")
    changed = (
        name for name, new in tensors(bundle).items() if not np.array_equal(new, base.get(name))
    )
    return {".".join(name.split(".")[:2]) for name in changed}


def named_photos(folder, names):
    """Write a folder whose captions call the photos by made-up names."""
    rows = [
        f"{file}.jpg\tthe {name} from the new range"
        for file, name in zip(PHOTOS, names, strict=True)
    ]
    write_folder(folder, captions=False)
    (folder / "captions.tsv").write_text("\n".join(["image\tcaption", *rows]))
    return folder


def test_default_learns_from_captions_alone_and_needs_no_extra(tmp_path, feature_cache):
    photos, out = named_photos(tmp_path / "photos", NAMES), tmp_path / "bundle"
    without_extras = (
        "import sys; sys.modules.update(dict.fromkeys(sys.argv.pop(1).split()));"
        "from crosslens.cli import main; main()"
    )
    command = "train", photos, "--dev", photos, "--config", "default", "--out", out, "--json"
    options = *overrides("epochs=5"), "--cache-dir", feature_cache
    printed = subprocess.check_output(
        [sys.executable, "-c", without_extras, " ".join(EXTRAS), *command, *options]
    )
    report = json.loads(printed)
    assert report["best"]["t2i_r1"] == 100 > report["base"]["t2i_r1"]
    assert changed_parts(out) == {"text_encoder.tuning"}
    saved = cli_json("evaluate", photos, "--model", out, "--cache-dir", feature_cache)
    assert saved["text_to_image"]["reranked"]["r1"] == 100
    assert assert_reads_negation(out, tmp_path / "data")["relevance"] > 0.5


def test_default_stays_the_base_if_the_captions_harm_the_dev_photos(tmp_path, feature_cache):
    photos = named_photos(tmp_path / "photos", NAMES)
    dev = named_photos(tmp_path / "dev", NAMES[::-1])
    options = "--config", "default", "--out", tmp_path / "bundle", "--cache-dir", feature_cache
    report = cli_json("train", photos, "--dev", dev, *options)
    assert (report["trained"], report["best"]) == ([], report["base"])
    assert not changed_parts(tmp_path / "bundle")


PARTS_OF = {
    "objects": {"text_encoder.phrases", "scorer.drawer"},
    "scene-graphs": {"text_encoder.phrases", "text_encoder.tagger"},
    "texts": {"text_encoder.phrases", "image_encoder.bank"},
}


@pytest.mark.parametrize("names", [*([name] for name in PARTS_OF), list(PARTS_OF)], ids="+".join)
def test_default_trains_only_the_parts_that_get_data(
    names, labels, train_on_photos, tmp_path, runtime, default_bundle
):
    train_on_photos("default", *map(labels.get, names), *overrides("sentences=500", "epochs=1"))
    changed = changed_parts(tmp_path / "bundle") - {"text_encoder.tuning"}
    assert changed == set().union(*map(PARTS_OF.get, names))
    assert assert_reads_negation(tmp_path / "bundle", tmp_path / "data")["relevance"] > 0.5
    trained = load_bundle(tmp_path / "bundle", runtime)
    before, after = (bundle.encode_texts(["a dog"])[0] for bundle in (default_bundle, trained))
    np.testing.assert_array_equal(after.words[1:], before.words[1:])  # No data names a dog.
    if "objects" in names:
        images = trained.encode_images([picture("rocket"), picture("cat")])
        nouns = trained.rerank(images, trained.encode_texts(["a zorb"])).nouns
        assert nouns[0, 0, 0] > 0.5 > nouns[1, 0, 0]


def test_what_a_config_cant_use_is_named(labels, train_on_photos, precomp, tmp_path):
    assert "--base such as default" in train_on_photos("default", "--base", "scan", status=1)
    assert "use --config things" in train_on_photos("default", *overrides("width=8"), status=1)
    assert "epoch: Extra inputs" in train_on_photos("scan", *overrides("epoch=1"), status=1)
    assert "Drop them" in train_on_photos("scan", labels["texts"], status=1)
    on_features = "train", precomp, "--config", "default", "--out", tmp_path / "bundle"
    assert "needs photos" in cli(*on_features, status=1).output
    (tmp_path / "checkpoint.pt").touch()
    assert "another kind of model" in train_on_photos("default", "--resume", out=".", status=1)


@pytest.mark.parametrize(
    ("config", "module", "extra"),
    [
        ("scan", "nltk", "papers"),
        ("mmca", "transformers", "papers"),
        ("detector", "timm", "training"),
        ("things-fine", "torchvision", "training"),
    ],
)
def test_a_missing_extra_is_named_before_any_work(
    config, module, extra, labels, photo_folder, tmp_path, monkeypatch
):
    monkeypatch.setitem(sys.modules, module, None)
    data = labels.values() if config == "things-fine" else ()
    options = "--config", config, "--out", tmp_path / "bundle", "--cache-dir", tmp_path / "cache"
    result = cli("train", photo_folder, "--dev", photo_folder, *data, *options, status=1)
    assert f"'.[{extra}]'" in result.output
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("backbone", [SIGLIP.repo, "google/siglip2-base-patch16-384"])
def test_things_learns_from_boxes_and_graphs(labels, train_on_photos, tmp_path, backbone):
    def train(*options, **how):
        small = overrides("sentences=9000", "hidden=32", "phrases=30", "nouns=30")
        settings = *small, *overrides(f"backbone={backbone}")
        return train_on_photos("things", *labels.values(), *settings, *options, **how)

    assert "--objects" in train_on_photos("things", labels["texts"], status=1)
    assert "hub id" in train(*overrides("backbone=large"), status=1)
    assert "isn't a SigLIP 2" in train(*overrides(f"backbone={DETR.repo}"), status=1)
    train()
    config = json.loads((tmp_path / "bundle/config.json").read_text())
    assert config["detector"]["backbone"] == config["text_encoder"]["tower"]
    assert config["detector"]["backbone"]["repo"] == backbone
    assert len(config["detector"]["backbone"]["revision"]) == 40
    assert_reads_negation(tmp_path / "bundle", tmp_path / "data")

    keep = overrides("keep_tagger=true")
    assert "reads things" in train(*keep, "--base", "scan", out="again", status=1)
    train(*keep, out="again")
    kept = tensors(tmp_path / "again")
    for part, source in (("text_encoder.tagger.", "default"), ("detector.", tmp_path / "bundle")):
        names, original = [name for name in kept if name.startswith(part)], tensors(source)
        assert names
        np.testing.assert_equal([kept[name] for name in names], [original[name] for name in names])


def test_things_can_keep_the_bases_regions(
    labels, train_on_photos, tmp_path, runtime, default_bundle
):
    options = *labels.values(), *overrides("keep_regions=true", "keep_tagger=true", "box_epochs=1")
    assert "keep_regions needs" in train_on_photos("things", *options, "--set=width=200", status=1)
    assert "no data.noun" in train_on_photos("things", *options, "--wordnet", tmp_path, status=1)
    train_on_photos("things", *options)
    trained, shipped = load_bundle(tmp_path / "bundle", runtime), default_bundle.fingerprints
    assert trained.fingerprints["image"] == shipped["image"]
    assert trained.fingerprints["text"] != shipped["text"]
    assert not trained.encode_texts(["Hannah"])[0].parsed.things[0].is_visible


def test_a_language_is_learned_from_its_files(tmp_path, runtime, feature_cache):
    folder = shutil.copytree(load_recipe("languages").folder, tmp_path / "languages")
    for path in set(folder.glob("??.toml")) - {folder / "de.toml"}:
        path.unlink()
    (tmp_path / "more.tsv").write_text("english\tgerman\nrocket\tZorbel\n")

    def train(out, *options, status=0):
        settings = overrides(f"folder={folder}", "sentences=5000", "shift_nouns=3")
        places = "--out", tmp_path / out, "--cache-dir", feature_cache
        return cli("train", "--config", "languages", *settings, *places, *options, status=status)

    train("bundle", "--vocabulary", tmp_path / "more.tsv")
    assert changed_parts(tmp_path / "bundle") == {"text_encoder.foreign"}
    parse = load_bundle(tmp_path / "bundle", runtime).text_encoder.parse
    things = [(thing.twin.noun, thing.wanted) for thing in parse("ein Zorbel ohne Katzen").things]
    assert things == [("rocket", True), ("cat", False)]
    assert not parse("una calle donde no hay coches").things

    train("copy", *overrides("copy_from=default"), "--base", tmp_path / "bundle")
    assert load_bundle(tmp_path / "copy", runtime).text_encoder.parse("calle sin coches").denies
    assert "no lexicon" in train("bad", "--base", "scan", status=1).output
    assert "from no photos" in train("bad", "--texts", tmp_path / "more.tsv", status=1).output
    (folder / "de.toml").write_text('name = "german"\nletters = "a-z"\n')
    assert "de.toml lacks the rule" in train("bad", status=1).output
    assert (
        "one folder" in cli("train", "--config=default", "--out", tmp_path / "bad", status=1).output
    )


def test_the_detector_learns_its_teachers_boxes(train_on_photos, tmp_path, runtime):
    def coverage(epochs):
        report = train_on_photos("detector", *overrides(f"epochs={epochs}"), out=str(epochs))
        return report["coverage"][0]["box_head"]["iou_0.7"]

    assert coverage(80) > coverage(1) + 15
    (image,) = load_bundle(tmp_path / "80", runtime).encode_images([picture("astronaut")])
    assert len(image.boxes) == 36
