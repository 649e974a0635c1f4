"""What each format version stored must open in every later release."""

import json
from pathlib import Path

import numpy as np
import pytest

from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.encodings import Detections
from crosslens_models.loading import load_bundle
from tests.support import stand_in_weights
from tests.support.api import cli, cli_json, listed_as_released, ok, search, serving, upload

RELEASE = "47fe1e5"


@pytest.fixture
def saved(unpack):
    folder = unpack("formats")
    return folder, json.loads((folder / "expected.json").read_text())


@pytest.mark.parametrize("source", ["data", "backup"])
def test_a_collection_opens_whole(saved, source):
    folder, expected = saved
    data_dir = folder / "data"
    if source == "backup":
        cli("restore", folder / "backup", "--data-dir", data_dir := folder / "restored")
    (fault,) = cli_json("check", "--dry-run", "--data-dir", data_dir, status=1)["faults"]
    assert "in /photos, are offline" in fault["what"]
    with serving(data_dir, device="cpu", precision="float32") as http:
        for kind in ("images", "texts"):
            found = listed_as_released(http, kind, expected[kind])
            assert list(found) == list(expected[kind])
            assert all(item.items() <= found[name].items() for name, item in expected[kind].items())
        hits = search(http, **expected["search"])
        assert {hit["id"]: hit["reranker_score"] for hit in hits} == pytest.approx(
            expected["scores"], abs=2e-3
        )
        assert ok(upload(http, http.get("/v1/images/uploaded/file").content))["id"] == "uploaded"


@pytest.mark.parametrize("name", ["scan", "mmca"])
def test_a_bundle_scores_the_same(saved, name):
    folder, expected = saved
    bundle = load_bundle(folder / name, choose_runtime("cpu", "float32"))
    images = bundle.encode_detections([Detections(features=np.load(folder / "features.npy"))])
    assert bundle.fingerprints == expected[name]["fingerprints"]
    assert bundle.score(images, bundle.encode_texts(["a cat"])).item() == pytest.approx(
        expected[name]["score"], abs=2e-3
    )


def test_the_first_releases_default_keeps_its_fingerprints_and_scores(tmp_path):
    saved = json.loads((Path(__file__).parent / RELEASE / "default.json").read_text())
    folder = stand_in_weights.write_bundle(tmp_path, saved["config"], saved["tensors"])
    bundle, rows = (
        load_bundle(folder, choose_runtime("cpu", "float32")),
        stand_in_weights.features(),
    )
    images = bundle.encode_detections([Detections(features=rows, vector=rows[0])])
    assert bundle.fingerprints == saved["fingerprints"]
    assert bundle.score(images, bundle.encode_texts(list(saved["scores"])))[0] == pytest.approx(
        list(saved["scores"].values()), abs=1e-3
    )


@pytest.mark.parametrize(
    ("name", "image", "text", "scorer"),
    [
        ("default", "bd1f68897ed89549", "943895f62549f5eb", "c238d5412e9a8fe2"),
        ("fine", "8aa9be5fa380ebc8", "69dba8741e0008b9", "7951f522c77732a9"),
        ("scan", "6d473566a71cb8a8", "f2740623c8de303f", "f1acf0617d94ba96"),
        ("mmca", "2468196ebc486ab3", "7bb0d15dc5f12b7c", "7b64c4bfae22b20b"),
    ],
)
def test_the_shipped_bundles_keep_their_fingerprints(name, image, text, scorer):
    """Stored vectors are kept under these, which hash the tensor names and config."""
    found = load_bundle(name, choose_runtime("cpu", "float32")).fingerprints
    assert found == {"image": image, "text": text, "scorer": scorer}
