"""What a GPU may do, brought about on a CPU: errors, a dead device, and numbers that overflow."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from crosslens_index.arrays import pack
from crosslens_index.catalogue.schema import representations
from tests.support.api import batch, cli, cli_json, counts, ids, ok, refused, search, upload
from tests.support.photos import blotches

pytestmark = pytest.mark.tiny


def bundle_of(http):
    return http.context.reloader.current().bundle


def fail_once(monkeypatch, tower):
    trunk = tower.trunk

    def fail(states):
        if len(states) == 1:  # A batch that fails is run again in halves.
            monkeypatch.setattr(tower, "trunk", trunk)
        raise torch.OutOfMemoryError("CUDA out of memory.\nTried to allocate 2 GiB.")

    monkeypatch.setattr(tower, "trunk", fail)


def test_an_error_of_a_working_device_fails_only_its_picture(empty, monkeypatch, tmp_path):
    tower, files = bundle_of(empty).detector.tower, {str(n): blotches(n) for n in range(3)}
    fail_once(monkeypatch, tower)
    results = ok(batch(empty, [{"file": name} for name in files], files))["results"]
    assert [result["status"] for result in results] == [500, 201, 201]
    assert "CUDA out of memory. Try again." in results[0]["error"]["detail"]
    assert empty.get("/readyz").is_success

    (folder := tmp_path / "photos").mkdir()
    for name, data in files.items():
        (folder / f"{name}.png").write_bytes(data)
    fail_once(monkeypatch, tower)
    report = cli_json("index", folder, "--data-dir", tmp_path / "other", status=None)
    assert (report["added"], report["failed"]) == (2, 1)


def test_a_dead_device_is_not_ready(empty, monkeypatch):
    engine = empty.context.engine
    # Like a dead GPU, this device can't give a tensor's value.
    monkeypatch.setattr(engine, "_runtime", replace(engine._runtime, device=torch.device("meta")))
    fail_once(monkeypatch, bundle_of(empty).detector.tower)
    for answer in (upload(empty, blotches(0)), empty.get("/readyz")):
        assert "The GPU has stopped working" in refused(answer, 503)


def test_a_vector_that_isnt_finite_is_not_served_cached_or_stored(empty, monkeypatch):
    bundle, text = bundle_of(empty), "a zebra beside a striped xylophone"

    def answers():
        yield upload(empty, blotches(0))
        yield empty.post("/v1/texts", json={"text": text})
        yield empty.post("/v1/embed", data={"text": text})
        yield empty.post("/v1/embed", files={"file": blotches(1)})

    with monkeypatch.context() as patch:
        for tower in (bundle.detector.tower, bundle.text_encoder.tower):
            patch.setattr(tower, "trunk", lambda states: states * torch.inf)
        for answer in answers():
            assert "aren't finite" in refused(answer, 500)
    assert counts(empty) == {"images": 0, "texts": 0}
    *_, of_text, of_file = map(ok, answers())
    assert np.isfinite([answer["results"][0]["vector"] for answer in (of_text, of_file)]).all()


def test_a_stored_vector_that_isnt_finite_is_left_out_and_mended(http, library):
    sha256 = ok(http.get("/v1/images/cat"))["sha256"]
    (vector,) = (
        r["vector"] for r in ok(http.post("/v1/embed", data={"image_id": "cat"}))["results"]
    )
    spoilt = {"vector": pack({"vector": np.float16(vector) * np.nan}), "vector_checksum": None}
    with http.context.reloader.current().write() as writer:
        writer.run(representations.update().filter_by(sha256=sha256).values(spoilt))
    assert "crosslens check" in refused(http.post("/v1/embed", data={"image_id": "cat"}), 503)
    assert "cat" not in ids(search(http, "a cat"))
    cli("check", "--data-dir", library)
    assert "cat" in ids(search(http, "a cat"))
