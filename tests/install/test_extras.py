import json
import subprocess
import sys

import imagecodecs
import numpy as np
import pytest
import torch

from crosslens_models.training.loop import plot_curves
from tests.support.api import cli, cli_json, refused, upload
from tests.support.library import video
from tests.support.photos import picture, write_folder
from tests.support.scan_reference import make_checkpoint, write_vocabulary

NOT_FOR_THE_DEFAULT = (
    *("nltk", "tokenizers", "torchvision", "transformers"),
    *(f"crosslens_models.matchers.{name}" for name in ("fused", "mmca", "stacked")),
    *("crosslens_models.detectors.detectron", "crosslens_models.training"),
)
USE_THE_DEFAULT = """
import json, sys
from tests.support.api import cli, search, serving

photos, data = sys.argv[1:]
cli("index", photos, "--ocr", "--data-dir", data)
cli("search", "a cat", "--data-dir", data)
with serving(data) as http:
    assert search(http, "a cat and no dog", explain=True)
print(json.dumps(list(sys.modules)))
"""


def test_the_default_bundle_imports_nothing_of_the_papers_or_of_training(tmp_path):
    photos = write_folder(tmp_path / "photos", ["cat"])
    command = [sys.executable, "-c", USE_THE_DEFAULT, photos, tmp_path / "data"]
    imported = json.loads(subprocess.check_output(command))
    assert "crosslens_models.matchers.things.scorer" in imported
    assert set(imported) & set(NOT_FOR_THE_DEFAULT) == set()


@pytest.mark.parametrize(
    ("model", "module"), [("scan", "nltk"), ("mmca", "tokenizers"), ("mmca", "transformers")]
)
def test_a_papers_bundle_names_its_extra_and_changes_nothing(tmp_path, monkeypatch, model, module):
    photos, data = write_folder(tmp_path / "photos", ["cat"], captions=False), tmp_path / "data"

    def refuses(*command):
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, module, None)
            output = cli(*command, "--data-dir", data, status=1).output
        return f"needs {module}. Install Crosslens with its extra: '.[papers]'" in output

    assert refuses("index", photos, "--model", model)
    assert cli_json("index", photos, "--model", model, "--data-dir", data)["added"] == 1
    picture("rocket").save(photos / "rocket.jpg")
    assert refuses("index", photos) and refuses("search", "a cat") and refuses("check")
    assert refuses("reindex", "--model", model)
    report = cli_json("index", photos, "--data-dir", data)
    assert (report["added"], report["unchanged"]) == (1, 1)


@pytest.mark.tiny
def test_data_can_leave_a_papers_bundle_without_its_extra(tmp_path, monkeypatch):
    photos, data = write_folder(tmp_path / "photos", ["cat"], captions=False), tmp_path / "data"
    cli("index", photos, "--model", "scan", "--data-dir", data)
    monkeypatch.setitem(sys.modules, "nltk", None)
    cli("reindex", "--model", "default", "--data-dir", data)
    assert "cat.jpg" in cli("search", "a cat", "--data-dir", data).output


def test_importing_scan_and_checking_a_detector_name_their_extra(tmp_path, monkeypatch):
    torch.save(make_checkpoint(), checkpoint := tmp_path / "model.pth.tar")
    vocabulary, out = write_vocabulary(tmp_path / "vocab.json"), tmp_path / "bundle"
    picture("cat").save(image := tmp_path / "input.jpg")
    for module in ("nltk", "torchvision"):
        monkeypatch.setitem(sys.modules, module, None)
    imported = cli("import-scan", checkpoint, "--vocab", vocabulary, "--out", out, status=1)
    assert "'.[papers]'" in imported.output and not out.exists()
    assert "'.[papers]'" in cli("check", "--detector", "w.pkl", image, status=1).output


@pytest.mark.tiny
def test_a_video_waits_for_its_extra_and_outlasts_it(tmp_path, monkeypatch):
    folder = write_folder(tmp_path / "photos", ["cat"], captions=False)
    (folder / "clip.mp4").write_bytes(video([picture("rocket")], seconds=1))

    def index(has_extra):
        with monkeypatch.context() as patch:
            if not has_extra:
                patch.setitem(sys.modules, "av", None)
            return cli_json("index", folder, "--no-ocr", "--data-dir", tmp_path / "d", status=None)

    first = index(False)
    assert first["added"] == 1 and "'.[video]'" in first["failures"][0]["error"]
    assert index(True)["added"] == 1
    assert index(False)["unchanged"] == 2


@pytest.mark.tiny
def test_jpeg_xl_names_its_extra(empty, monkeypatch):
    data = imagecodecs.jpegxl_encode(np.zeros((8, 8, 3), np.uint8))
    monkeypatch.setitem(sys.modules, "imagecodecs", None)
    assert "'.[jxl]'" in refused(upload(empty, data), 422)


def test_training_goes_on_without_plots(tmp_path, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    plot_curves([{"epoch": 1, "loss": 1}], tmp_path / "curves.png")
    assert "'.[plots]'" in caplog.text
