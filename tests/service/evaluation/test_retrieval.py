"""Tests `crosslens evaluate` against ranks that are computed here from the model's own scores."""

import numpy as np
import pytest
import torch

from crosslens_models.encodings import Detections
from crosslens_models.loading import load_bundle
from tests.support import features as made
from tests.support.api import cli, cli_json
from tests.support.photos import collage
from tests.support.scan_reference import WORDS, make_checkpoint, write_vocabulary

PHOTOS, CANDIDATES = 120, 12  # More photos than a first page holds, and far more than are reranked.


def test_each_stage_gives_the_ranks_of_its_own_scores(tmp_path, feature_cache, runtime):
    """The weights are random, so the prefilter and the reranker disagree."""
    torch.save(make_checkpoint(), tmp_path / "model.pth.tar")
    vocabulary = write_vocabulary(tmp_path / "v.json", [*WORDS[:5], "and", *made.THINGS, "."])
    bundle = tmp_path / "bundle"
    cli("import-scan", tmp_path / "model.pth.tar", "--vocab", vocabulary, "--out", bundle)
    features, captions = made.write_precomp(tmp_path / "data", "test", PHOTOS)
    options = "--model", bundle, "--candidates", CANDIDATES, "--cache-dir", feature_cache
    report = cli_json("evaluate", tmp_path / "data", "--against-all", *options)["text_to_image"]

    model = load_bundle(bundle, runtime)
    images = model.encode_detections([Detections(features=rows) for rows in features])
    texts = model.encode_texts(captions)
    cosines = np.array([t.vector for t in texts]) @ np.array([i.vector for i in images]).T
    scores, plain = model.score(images, texts).T, np.argsort(-cosines)
    reranked = plain.copy()
    for order, row in zip(reranked, scores, strict=True):
        order[:CANDIDATES] = sorted(order[:CANDIDATES], key=lambda photo: -row[photo])
    orders = {"prefilter": plain, "reranked": reranked, "every pair": np.argsort(-scores)}
    for stage, order in orders.items():
        ranks = (order == np.arange(len(texts))[:, None] // 5).argmax(1)
        expected = {f"r{k}": 100 * (ranks < k).mean() for k in (1, 5, 10)}
        expected["median_rank"] = np.floor(np.median(ranks)) + 1
        assert {name: report[stage][name] for name in expected} == pytest.approx(expected, abs=0.01)
    assert len({(figures["r1"], figures["r10"]) for figures in report.values()}) == 3


def test_hard_negatives_are_counted_by_kind(photo_folder, feature_cache, tmp_path):
    rows = [
        "image\tkind\tcaption\tnegative",
        "cat.jpg\teasy\ta cat\ta rocket",
        "rocket.jpg\teasy\ta rocket\ta cat",
        "cat.jpg\tmislabelled\ta rocket\ta cat",
        "cat.jpg\ttie\ta cat\ta cat",
    ]
    (tmp_path / "pairs.tsv").write_text("\n".join(rows))
    options = "--hard-negatives", tmp_path / "pairs.tsv", "--cache-dir", feature_cache
    report = cli_json("evaluate", photo_folder, *options)["hard_negatives"]
    assert {
        kind: (row["pairs"], row["prefilter"], row["reranked"]) for kind, row in report.items()
    } == {
        "easy": (2, 100, 100),
        "mislabelled": (1, 0, 0),
        "tie": (1, 0, 0),
    }


def test_things_are_measured_against_their_boxes(feature_cache, tmp_path):
    """The labels call the rocket a cup, which makes a known miss."""
    layouts = [("cat", "coffee"), ("coffee", "cat"), ("cat", "rocket")]
    labels = {"cat": "cat", "coffee": "cup", "rocket": "cup"}
    captions, boxes = ["image\tcaption"], ["image\tclass\tx1\ty1\tx2\ty2"]
    negated = ["image\tcaption", "2.jpg\tA cat near a rocket, with no cup in sight"]
    for number, names in enumerate([*layouts, ("coffee",), ("coins",)]):
        (tmp_path / f"{number}.jpg").write_bytes(collage(*names))
        captions.append(f"{number}.jpg\ta {' near a '.join(names)}")
        boxes += [
            f"{number}.jpg\t{labels[name]}\t{n / len(names)}\t0\t{(n + 1) / len(names)}\t1"
            for n, name in enumerate(names)
            if name in labels
        ]
    for name, lines in {"captions.tsv": captions, "boxes": boxes, "negated": negated}.items():
        (tmp_path / name).write_text("\n".join(lines))
    options = f"--objects={tmp_path / 'boxes'}", f"--negated={tmp_path / 'negated'}"
    command = (
        "evaluate",
        tmp_path,
        *options,
        "--only=objects",
        "--only=negated",
        "--cache-dir",
        feature_cache,
    )
    report = cli_json(*command)
    names, both = report["objects"]["bare_names"], report["objects"]["and"]
    assert (names["recall"], names["precision"]) == (round(100 * 6 / 7, 1), 100)
    assert (both["queries"], both["recall"], both["precision"]) == (1, 66.7, 100)
    assert report["objects"]["left_or_right"]["queries"] == 3
    assert report["objects"]["left_or_right"]["reranked"] >= 66.7
    assert (report["negated"]["reranked"], report["negated"]["plain_captions"]) == (100, 100)
    assert "left or right" in cli(*command).stdout
    odd = cli_json(*command, "--half", "odd")
    assert (odd["images"], odd["objects"]["boxes"]["cases"], "negated" in odd) == (2, 3, False)

    (tmp_path / "boxes").write_text(f"{boxes[0]}\n0.jpg\tcat\t10\t10\t200\t200")
    assert "from 0 to 1" in cli(*command, status=1).output
