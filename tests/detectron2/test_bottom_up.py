"""These run in an environment with detectron2: see `.ci/run`."""

import hashlib
import importlib.util
import json
import os

import numpy as np
import pytest
import redis
import torch
import yaml

from crosslens_errors import ModelError
from crosslens_models.detectors import reference
from crosslens_models.detectors.detectron import detector_config
from crosslens_models.detectors.detectron_network import BOTTOM_UP
from crosslens_models.part_kinds import build_part
from tests.support.api import cli, cli_json, metric, ok, search, search_image, serving, upload
from tests.support.bottom_up import (
    ANCHORS,
    PREDICTOR,
    RPN,
    make_weights,
    plain_features,
    write_pickle,
)
from tests.support.photos import picture, saved
from tests.support.scan_reference import checkpoint_score, make_checkpoint, write_vocabulary

pytestmark = [
    pytest.mark.skipif(
        not (importlib.util.find_spec("detectron2") or os.environ.get("CI")),
        reason="It needs detectron2.",
    ),
    pytest.mark.filterwarnings("ignore:::(detectron2|fvcore|iopath|pkg_resources|torch).*"),
]
IMAGE = picture("coffee").resize((192, 128))
SMALL = {"sides": (128, 192)}


@pytest.fixture(scope="module")
def weights():
    return make_weights()


@pytest.fixture(scope="module")
def pickled(weights, tmp_path_factory):
    return write_pickle(weights, tmp_path_factory.mktemp("weights") / "random.pkl")


def detector(path, runtime, proposals=4):
    settings = {"kind": "bottom-up", "weights": str(path), "proposals": proposals, **SMALL}
    return build_part("detector", settings, runtime)


def test_the_network_is_as_large_as_the_published_file(pickled, runtime):
    tensors = detector(pickled, runtime).network.model.state_dict()
    assert len(tensors) == 530 + 5  # The attribute head has five.
    megabytes = sum(tensor.nbytes for tensor in tensors.values()) / 1e6
    assert megabytes == pytest.approx(262.2, abs=0.1)


def test_features_equal_a_plain_pass_with_both_patches_in_bgr(weights, pickled, runtime):
    other = picture("cat").resize(IMAGE.size)
    detections = detector(pickled, runtime).detect([IMAGE, other])
    for image, detected in zip((IMAGE, other), detections, strict=True):
        boxes = torch.from_numpy(detected.boxes) * torch.tensor(image.size * 2)
        expected = plain_features(weights, image, boxes.round(decimals=3))
        np.testing.assert_allclose(detected.features, expected, rtol=1e-3, atol=1e-3)
        logits = expected @ weights[f"{PREDICTOR}.cls_score.weight"].T
        assert detected.labels[:, 0].tolist() == logits[:, :1600].argmax(1).tolist()
        joined = torch.cat(
            [expected, weights[f"{PREDICTOR}.cls_embedding.weight"][logits.argmax(1)]], 1
        )
        hidden = (joined @ weights[f"{PREDICTOR}.fc_attr.weight"].T).relu()
        attributes = hidden @ weights[f"{PREDICTOR}.attr_score.weight"].T
        assert detected.labels[:, 1].tolist() == attributes[:, :400].argmax(1).tolist()


def test_a_bins_stored_anchors_replace_the_computed_ones(weights, runtime, tmp_path):
    stored = {
        ANCHORS: torch.tensor([[0.0, 0, 21, 19]] * 12),
        "backbone.stem.conv1.norm.num_batches_tracked": torch.ones(1),
    }
    torch.save(weights | stored, tmp_path / "pytorch_model.bin")
    (detected,) = detector(tmp_path / "pytorch_model.bin", runtime).detect([IMAGE])
    sides = (detected.boxes[:, 2:] - detected.boxes[:, :2]) * IMAGE.size
    assert sides.max(0).round().tolist() == [21, 19]


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("backbone.res4.22.conv3.weight", None, r"1 missing \(backbone.res4.22.conv3.weight"),
        (f"{PREDICTOR}.fc_attr.bias", None, "1 missing"),
        ("extra.weight", torch.ones(1), r"1 surplus \(extra.weight"),
        (f"{RPN}.conv.bias", torch.ones(1024), r"1 misshapen .*\(1024,\), not \(512,\)"),
        (ANCHORS, torch.ones(15, 4), "1 misshapen"),
        (f"{RPN}.objectness_logits.weight", torch.ones(24, 512, 1, 1), "MILVLG"),
    ],
    ids=["missing", "half a head", "surplus", "misshapen", "anchors", "other layout"],
)
def test_a_file_that_differs_is_refused(weights, runtime, tmp_path, key, value, cause):
    torch.save(
        {k: v for k, v in (weights | {key: value}).items() if v is not None}, tmp_path / "w.bin"
    )
    with pytest.raises(ModelError, match=cause):
        detector(tmp_path / "w.bin", runtime).prepare()
    (tmp_path / "w.bin").unlink()


def test_an_upload_gets_36_labelled_regions_is_cached_and_is_searchable(
    pickled, tmp_path, redis_server
):
    checkpoint, bundle = make_checkpoint(img_dim=2048), tmp_path / "bundle"
    torch.save(checkpoint, tmp_path / "model.pth.tar")
    (tmp_path / "objects.txt").write_text("".join(f"thing{n},synonym\n" for n in range(1600)))
    (tmp_path / "attributes.txt").write_text("".join(f"look{n}\n" for n in range(400)))
    names = [f"--{kind}-vocab={tmp_path / kind}.txt" for kind in ("objects", "attributes")]
    vocabulary = write_vocabulary(tmp_path / "v.json")
    cli("import-scan", tmp_path / "model.pth.tar", "--vocab", vocabulary, *names, "--out", bundle)
    config = json.loads((bundle / "config.json").read_text())
    config["detector"] |= {"proposals": 40, **SMALL}
    (bundle / "config.json").write_text(json.dumps(config))

    data = saved(IMAGE, "PNG")
    settings = {
        "model": str(bundle),
        "detector_weights": str(pickled),
        "redis_url": redis_server.url,
    }
    with serving(tmp_path / "data", **settings) as http:
        ok(upload(http, data, id="coffee"))
        regions = ok(http.get("/v1/images/coffee/regions"))["regions"]
        assert len(regions) == 36
        assert all(
            r["label"].startswith("thing") and r["attribute"].startswith("look") for r in regions
        )
        (hit,) = search(http, "A red cat", explain=True)
        assert hit["alignments"][0]["regions"][0]["label"].startswith("thing")
        (detected,) = http.context.reloader.current().bundle.detector.detect([IMAGE])
        assert hit["score"] == pytest.approx(
            checkpoint_score(checkpoint, detected.features, ["a", "red", "cat"]), abs=1e-5
        )
    with redis.Redis.from_url(redis_server.url) as client:
        assert client.dbsize() == 1
    with serving(tmp_path / "other", **settings) as http:
        assert search_image(http, data) == []
        assert metric(http, "crosslens_encoded_total") == 0


def test_an_ordinary_faster_r_cnn_is_a_detector_too(runtime, tmp_path):
    from detectron2 import model_zoo
    from detectron2.modeling import build_model

    name = "COCO-Detection/faster_rcnn_R_50_FPN_1x.yaml"
    config = model_zoo.get_config(name)
    config.MODEL.DEVICE = "cpu"
    torch.manual_seed(0)
    tensors = build_model(config).state_dict()
    for key in [key for key in tensors if key.endswith("norm.weight")]:
        tensors[key] *= 0.3  # Random layers would otherwise overflow.
    torch.save({"model": tensors, "iteration": 1}, tmp_path / "model_final.pth")
    derived = {"_BASE_": model_zoo.get_config_file(name), "INPUT": {"MIN_SIZE_TEST": 128}}
    (tmp_path / "derived.yaml").write_text(yaml.safe_dump(derived))
    settings = detector_config(str(tmp_path / "model_final.pth"), tmp_path / "derived.yaml")
    (detected,) = build_part("detector", settings, runtime).detect([IMAGE])
    assert detected.features.shape == (36, 1024) and np.isfinite(detected.features).all()


def test_the_check_runs_and_fails_random_weights(pickled, tmp_path, monkeypatch):
    (tmp_path / "input.jpg").write_bytes(data := saved(IMAGE.resize((640, 480))))
    monkeypatch.setattr(reference, "IMAGE_SHA256", hashlib.sha256(data).hexdigest())
    monkeypatch.setattr(reference, "SIDES", (96, 128))
    monkeypatch.setitem(BOTTOM_UP["MODEL"]["RPN"], "POST_NMS_TOPK_TEST", 3)
    report = cli_json("check", "--detector", pickled, tmp_path / "input.jpg", status=1)
    assert (len(report["rows"]), report["passed"]) == (17, False)
