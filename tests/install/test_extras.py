import sys

import imagecodecs
import numpy as np

from crosslens_models.training.loop import plot_curves
from tests.support.api import cli_json, refused, upload
from tests.support.library import video
from tests.support.photos import picture, write_folder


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


def test_jpeg_xl_names_its_extra(empty, monkeypatch):
    data = imagecodecs.jpegxl_encode(np.zeros((8, 8, 3), np.uint8))
    monkeypatch.setitem(sys.modules, "imagecodecs", None)
    assert "'.[jxl]'" in refused(upload(empty, data), 422)


def test_training_goes_on_without_plots(tmp_path, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    plot_curves([{"epoch": 1, "loss": 1}], tmp_path / "curves.png")
    assert "'.[plots]'" in caplog.text
