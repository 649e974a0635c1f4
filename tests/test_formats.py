"""What each format version stored must open in every later release. Never regenerate these."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

from models.bundle import load_bundle
from models.runtime import choose_runtime
from tests.support.api import cli, cli_json, listed, ok, search, serving, upload

ARCHIVES = sorted((Path(__file__).parent / "formats").glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def saved(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path, json.loads((tmp_path / "expected.json").read_text())


def test_there_is_an_archive():
    assert ARCHIVES


@pytest.mark.parametrize("source", ["data", "backup"])
def test_a_collection_opens_whole(saved, source):
    folder, expected = saved
    data_dir = folder / "data"
    if source == "backup":
        cli("restore", folder / "backup", "--data-dir", data_dir := folder / "restored")
    assert cli_json("check", "--dry-run", "--data-dir", data_dir)["faults"] == []
    with serving(data_dir, device="cpu", precision="float32") as http:
        for kind in ("images", "texts"):
            found = listed(http, kind)
            assert list(found) == list(expected[kind])
            assert all(item.items() <= found[name].items() for name, item in expected[kind].items())
        hits = search(http, **expected["search"])
        assert {hit["id"]: hit["score"] for hit in hits} == pytest.approx(
            expected["scores"], abs=2e-3
        )
        assert ok(upload(http, http.get("/v1/images/uploaded/file").content))["id"] == "uploaded"


@pytest.mark.parametrize("name", ["scan", "mmca"])
def test_a_bundle_scores_the_same(saved, name):
    folder, expected = saved
    bundle = load_bundle(folder / name, choose_runtime("cpu", "float32"))
    images = bundle.encode_detections([{"features": np.load(folder / "features.npy")}])
    assert bundle.fingerprints == expected[name]["fingerprints"]
    assert bundle.score(images, bundle.encode_texts(["a cat"])).item() == pytest.approx(
        expected[name]["score"], abs=2e-3
    )
