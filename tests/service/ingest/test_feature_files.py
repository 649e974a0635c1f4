import json
import tracemalloc

import numpy as np
import pytest

from crosslens.ingest.feature_files import load_precomputed, read_tsv
from crosslens_errors import InputError
from tests.support import features as synthetic
from tests.support.api import cli, cli_json


@pytest.mark.parametrize("repeats", [1, 5])
def test_a_precomp_folder_may_store_each_image_five_times(tmp_path, repeats):
    features, captions = synthetic.write_precomp(tmp_path, "test", 4, repeats=repeats)
    dataset = load_precomputed(tmp_path)
    assert (dataset.texts, dataset.owners) == (captions, [n // 5 for n in range(20)])
    np.testing.assert_array_equal([item.features for item in dataset.detections], features)


def test_a_33_gb_file_is_not_loaded(tmp_path):
    rows = 113_287
    np.lib.format.open_memmap(tmp_path / "train_ims.npy", "w+", np.float32, (rows, 36, 2048))
    (tmp_path / "train_caps.txt").write_text("a\n" * 5 * rows)
    tracemalloc.start()
    last = load_precomputed(tmp_path).detections[rows - 1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    (tmp_path / "train_ims.npy").unlink()
    assert last.features.shape == (36, 2048)
    assert peak < 100e6


@pytest.mark.parametrize("columns", [6, 10])
def test_both_tsv_forms(tmp_path, columns):
    features, _ = synthetic.make(2)
    path, captions = tmp_path / "features.tsv", tmp_path / "captions.jsonl"
    path.write_text(
        synthetic.tsv_line(42, features[0], columns) + synthetic.tsv_line(7, features[1], columns)
    )
    captions.write_text(json.dumps({"image": "COCO_val2014_000000000007.jpg", "caption": "A cat"}))
    dataset = load_precomputed(path, captions)
    assert (dataset.names, dataset.captions) == (["7"], [["A cat"]])
    np.testing.assert_array_equal(dataset.detections[0].features, features[1])
    assert dataset.detections[0].boxes[0].tolist() == [0, 0, 0.5, 0.5]

    path.write_text(path.read_text()[:-100])
    with pytest.raises(InputError, match="line 2: the line is cut short"):
        load_precomputed(path, captions).detections[0]


def test_a_tsv_may_have_quoted_cells_and_a_trailing_tab_but_no_empty_id(tmp_path):
    features, path = synthetic.make(1)[0][0], tmp_path / "features.tsv"
    path.write_text("".join(f'"{cell}"\t' for cell in synthetic.tsv_line(7, features, 6).split()))
    dataset = read_tsv(path)
    assert dataset.names == ["7"]
    np.testing.assert_array_equal(dataset.detections[0].features, features)

    path.write_text(synthetic.tsv_line(7, features, 6) + synthetic.tsv_line("", features, 6))
    with pytest.raises(InputError, match="line 2: the image has no id"):
        read_tsv(path)


def test_rows_that_fit_no_layout_are_refused(tmp_path):
    synthetic.write_precomp(tmp_path, "test", 4, repeats=2)
    with pytest.raises(InputError, match="8 rows for 20 captions"):
        load_precomputed(tmp_path)


def test_extracted_features_evaluate_as_their_photos_do(tmp_path, photo_folder, feature_cache):
    options = "--cache-dir", feature_cache, "--model", "scan"
    cli("extract", photo_folder, "--out", tmp_path, "--split", "test", *options)
    assert np.load(tmp_path / "test_ims.npy").shape == (6, 36, 768)
    photos, features = (
        cli_json("evaluate", source, *options) for source in (photo_folder, tmp_path)
    )
    assert features["image_to_text"]["reranked"]["r1"] == photos["image_to_text"]["reranked"]["r1"]
