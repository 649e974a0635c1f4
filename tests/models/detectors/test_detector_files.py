"""The parts of the bottom-up detector that need no detectron2."""

import importlib.util
import os
import pickle

import numpy as np
import pytest
import torch

from crosslens_errors import ModelError
from crosslens_models.detectors import reference
from crosslens_models.detectors.detectron import select_regions
from crosslens_models.detectors.weight_files import read_weights
from crosslens_models.part_kinds import build_part
from tests.support.api import cli


def caffe_selection(boxes, probabilities, count):
    def overlap(a, b):
        shared = np.prod(np.maximum(0, np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]) + 1))
        return shared / (np.prod(a[2:] - a[:2] + 1) + np.prod(b[2:] - b[:2] + 1) - shared)

    confidence = np.zeros(len(boxes))
    for column in probabilities.T:
        kept = []
        for row in np.argsort(-column):
            if all(overlap(boxes[row], boxes[other]) < 0.3 for other in kept):
                kept.append(row)
                confidence[row] = max(confidence[row], column[row])
    confident = np.flatnonzero(confidence >= 0.2)
    return confident if len(confident) == count else np.argsort(-confidence, kind="stable")[:count]


@pytest.mark.parametrize("seed", range(4))
def test_the_selection_is_the_originals_for_every_count(seed):
    rng = np.random.default_rng(seed)
    corners = rng.integers(0, 12, (30, 2))
    boxes = np.hstack([corners, corners + rng.integers(2, 14, (30, 2))]).astype(float)
    probabilities = rng.dirichlet(np.ones(8), 30)
    for count in range(1, 33):  # One of them is the number that reach 0.2, where the order differs.
        rows, _ = select_regions(torch.tensor(boxes), torch.tensor(probabilities), count)
        assert rows.tolist() == caffe_selection(boxes, probabilities, count).tolist()


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_a_pickle_of_arrays_is_read(tmp_path, protocol):
    data = pickle.dumps({"model": {"a": np.ones(2), "b.num_batches_tracked": np.ones(1)}}, protocol)
    if protocol == 2:
        data = data.replace(b"numpy._core", b"numpy.core")  # NumPy 1 had this name.
    (tmp_path / "w.pkl").write_bytes(data)
    weights = read_weights(tmp_path / "w.pkl")
    assert {key: value.tolist() for key, value in weights.items()} == {"a": [1, 1]}


@pytest.mark.parametrize("save", [pickle.dump, torch.save])
def test_a_forbidden_global_is_named_and_not_run(tmp_path, save):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with (tmp_path / "weights").open("wb") as file:
        save({"model": Trap()}, file)
    with pytest.raises(ModelError, match=r"global \w+\.mkdir"):
        read_weights(tmp_path / "weights")
    assert not (tmp_path / "ran").exists()


@pytest.mark.skipif(importlib.util.find_spec("detectron2") is not None, reason="It is installed.")
def test_without_detectron2_the_error_says_how_to_install_it(runtime):
    with pytest.raises(ModelError, match="conda-forge"):
        build_part("detector", {"kind": "bottom-up"}, runtime).prepare()


def test_the_comparison_with_the_published_boxes_can_pass_and_fail(photo_folder):
    classes = [box[4] for box in reference.GIVEN_BOXES]
    detections = torch.tensor(reference.DETECTIONS)
    assert reference.compare(classes, 149, detections).passed
    assert "classes differ" in reference.compare(classes[::-1], 149, detections).verdict
    shifted = detections + torch.tensor([9, 0, 9, 0, 0, 0])
    assert "anchors" in reference.compare(classes, 149, shifted).verdict
    another_image = cli("check", "--detector", "w.pkl", photo_folder / "cat.jpg", status=1)
    assert "input.jpg" in another_image.output
