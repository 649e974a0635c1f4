"""These tests use small stand-ins that are laid out like the public downloads."""

import json

from click.testing import CliRunner
from PIL import Image

from benchmarks import make_data
from crosslens.folders.datasets import load_dataset
from crosslens_models.data.hard_negatives import read_hard_negatives, read_negated
from crosslens_models.data.objects import read_objects
from crosslens_models.data.stuff import read_stuff
from crosslens_models.training.scene_graphs import read_scenes


def run(*arguments):
    CliRunner().invoke(make_data.main, list(map(str, arguments)), catch_exceptions=False)


def test_coco(tmp_path, monkeypatch):
    monkeypatch.setattr(make_data, "SPLITS", tmp_path)
    (tmp_path / "pairs").mkdir()
    names = {number: f"{number:012}.jpg" for number in (1, 2, 3, 4, 5)}
    for split, number in (("train", 1), ("dev", 2), ("dev-no-people", 4), ("extra-no-people", 5)):
        (tmp_path / f"coco-{split}.txt").write_text(f"# Ids.\n{number}\n")
        Image.new("RGB", (640, 320)).save(tmp_path / names[number])
    images = [
        {"id": n, "file_name": name, "license": 4, "flickr_url": f"http://example.com/{n}"}
        for n, name in names.items()
    ]
    licences = [{"id": 4, "name": "Attribution License", "url": "http://example.com/by"}]
    notes = [
        {"image_id": n, "caption": f'A 6"\tnail {index}\n'} for n in names for index in range(6)
    ]
    captions = {"images": images, "annotations": notes, "licenses": licences}
    (tmp_path / "c.json").write_text(json.dumps(captions))
    pairs = {n: {"filename": names[n], "caption": "a b", "negative_caption": "b a"} for n in names}
    (tmp_path / "pairs/swap_att.json").write_text(json.dumps(pairs))
    instances = {
        "images": [image | {"width": 640, "height": 320} for image in images],
        "categories": [{"id": 7, "name": "nail"}],
        "annotations": [
            {"image_id": n, "category_id": 7, "bbox": [64, 80, 577, 80]} for n in names
        ],
    }
    (tmp_path / "i.json").write_text(json.dumps(instances))
    stuff = {
        "images": images,
        "categories": [{"id": 106, "name": "clouds"}, {"id": 183, "name": "other"}],
        "annotations": [{"image_id": n, "category_id": c} for n in names for c in (106, 106, 183)],
    }
    (tmp_path / "s.json").write_text(json.dumps(stuff))
    negated = (
        f"""val2017/{name},"['no cat', 'no dog, a pin', 'c']"\n""" for name in names.values()
    )
    (tmp_path / "n.csv").write_text("filepath,captions\n" + "".join(negated))

    out = tmp_path / "coco"
    monkeypatch.chdir(tmp_path)
    labels = "--sugarcrepe pairs --instances i.json --negbench n.csv --stuff s.json"
    run("coco", ".", "c.json", *labels.split(), "--extra", ".", "i.json", "--out", out)
    for split, width in (("train", 352), ("dev", 640), ("dev-no-people", 640)):
        dataset = load_dataset(out / split)
        assert dataset.captions == [[f'A 6" nail {index}' for index in range(5)]]
        with Image.open(out / split / dataset.names[0]) as image:
            assert image.size == (width, width // 2)
    negatives = read_hard_negatives(out / "dev-hard-negatives.tsv")
    assert negatives == [("000000000002.webp", "swap_att", "a b", "b a")]
    assert read_objects(out / "train-objects.tsv") == [
        ("000000000001.webp", "nail", (0.1, 0.25, 1, 0.5))
    ]
    assert read_stuff(out / "dev-no-people-stuff.tsv") == [("000000000004.webp", "clouds")]
    (extra,) = read_objects(out / "extra-no-people-objects.tsv")
    assert [file.name for file in (out / "extra-no-people").iterdir()] == [extra.image]
    captions = [pair.caption for pair in read_negated(out / "dev-negated.tsv")]
    assert captions == ["no cat", "no dog, a pin"]
    assert (out / "licenses.tsv").read_text().splitlines()[1:] == [
        f"{n:012}\tAttribution License\thttp://example.com/by\thttp://example.com/{n}"
        for n in (1, 2, 4)
    ]


def test_open_photos_are_those_that_a_business_may_adapt(tmp_path):
    licences = {
        "train": [
            "Attribution-NonCommercial License",
            "Attribution-ShareAlike License",
            "Attribution-NoDerivs License",
            "No known copyright restrictions",
        ],
        "dev": ["Attribution License"] * 2 + ["Attribution-NonCommercial-ShareAlike License"],
    }
    rows = ["image\tlicense\tlicense_url\tsource\n"]
    for split, names in licences.items():
        (tmp_path / split).mkdir()
        for index, licence in enumerate(names):
            Image.new("RGB", (8, 8)).save(tmp_path / split / f"{split}{index}.webp")
            rows.append(f"{split}{index}\t{licence}\tterms\tsource\n")
        captions = "".join(f"{split}{index}.webp\tNumber {index}\n" for index in range(len(names)))
        (tmp_path / split / "captions.tsv").write_text("image\tcaption\n" + captions)
    (tmp_path / "licenses.tsv").write_text("".join(rows))

    run("open", tmp_path, "--out", out := tmp_path / "open")
    assert load_dataset(out / "train").texts == ["Number 1", "Number 3"]
    assert sorted(file.stem for file in out.glob("*/*.webp")) == ["dev0", "train1", "train3"]
    assert (out / "licenses.tsv").read_text() == "".join(rows[row] for row in (0, 5, 2, 4))


def test_texts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "f.csv").write_text('caption,scene_graph\na red bus,"( bus , is , red )"\n')
    notes = [{"image_id": 1, "caption": "A cat\n sleeps."}]
    images = [{"id": 1, "file_name": "1.jpg"}]
    (tmp_path / "c.json").write_text(json.dumps({"images": images, "annotations": notes}))
    (tmp_path / "w.tsv").write_text("an angler\thttp://example.com/1.jpg\n")
    (tmp_path / "t.txt").write_text("3D glasses\nabacus\n")
    run("texts", "f.csv", "c.json", "w.tsv", "--tags", "t.txt", "--out", "texts")
    assert (tmp_path / "texts/tags.tsv").read_text() == "english\n3D glasses\nabacus\n"
    assert read_scenes(tmp_path / "texts/scene-graphs.tsv") == ["a {thing red bus}"]
    assert (tmp_path / "texts/coco.txt").read_text() == "A cat sleeps.\n"
    assert (tmp_path / "texts/conceptual.txt").read_text() == "an angler\n"


def test_flickr8k(tmp_path):
    splits, out = ("train", "dev", "test"), tmp_path / "out"
    for split in splits:
        Image.new("RGB", (500, 300)).save(tmp_path / f"{split}.jpg")
        (tmp_path / f"Flickr_8k.{split}Images.txt").write_text(f"{split}.jpg\n")
    (tmp_path / "Flickr8k.token.txt").write_text("".join(f"{s}.jpg#0\tOf {s} .\n" for s in splits))
    (tmp_path / "zh.txt").write_text("test.jpg#zhm#0 一只狗。\n", "utf-8")
    run("flickr8k", tmp_path, tmp_path, "--chinese", tmp_path / "zh.txt", "--out", out)
    assert [load_dataset(out / split).texts for split in splits] == [[f"Of {s} ."] for s in splits]
    assert load_dataset(out / "test", out / "test-captions-zh.tsv").texts == ["一只狗。"]
