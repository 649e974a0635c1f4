import logging
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from filelock import FileLock
from huggingface_hub import constants

from crosslens_errors import ModelError
from crosslens_models import downloads
from crosslens_models.hub import HubModel
from tests.support.hub import Hub
from tests.support.servers import wait_until

NAME, CHUNK = "model.safetensors", constants.DOWNLOAD_CHUNK_SIZE
WEIGHTS = random.Random(0).randbytes(12_000_000)
MODEL = HubModel(repo="owner/name", revision="main")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with Hub({NAME: WEIGHTS, "config.json": b"{}"}, tmp_path) as hub:
        hub.use_in_this_process(monkeypatch)
        yield hub


def leave_part(hub, content, suffix=".incomplete"):
    (blobs := hub.cache / "models--owner--name/blobs").mkdir(parents=True, exist_ok=True)
    (part := blobs / f"{hub.etags[NAME]}{suffix}").write_bytes(content)
    return part


def test_a_killed_download_resumes(hub, caplog):
    caplog.set_level(logging.INFO, "crosslens_models")
    program = f"from crosslens_models.hub import HubModel; {MODEL!r}.file({NAME!r})"
    environment = hub.environment | {"PYTHONPATH": ":".join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", program], env=environment) as process:
        try:
            wait_until(lambda: [part.stat().st_size for part in hub.parts()] == [CHUNK])
        finally:
            process.kill()
    hub.go_on.set()
    assert MODEL.file(NAME).read_bytes() == WEIGHTS
    assert MODEL.file("config.json").read_bytes() == b"{}"
    assert MODEL.file(NAME).is_symlink() and not hub.parts()
    assert hub.starts == {NAME: [0, CHUNK], "config.json": [0]}
    assert "Downloading model.safetensors of owner/name: 10 of 12 MB." in caplog.messages


@pytest.mark.parametrize(
    ("kept", "has_ranges", "starts"),
    [
        pytest.param(WEIGHTS, True, [], id="whole"),
        pytest.param(bytes(1000), True, [1000, 0], id="damaged"),
        pytest.param(WEIGHTS + b"more", True, [0], id="too long"),
        pytest.param(WEIGHTS[:1000], False, [0], id="no ranges"),
    ],
)
def test_whatever_part_was_kept_the_file_is_right(hub, kept, has_ranges, starts):
    hub.has_ranges = has_ranges
    hub.go_on.set()
    leave_part(hub, kept)
    assert MODEL.file(NAME).read_bytes() == WEIGHTS
    assert hub.starts.get(NAME, []) == starts and not hub.parts()


def test_wrong_bytes_are_not_kept(hub):
    hub.files[NAME] = WEIGHTS[::-1]
    hub.go_on.set()
    with pytest.raises(ModelError, match="wrong checksum"):
        MODEL.file(NAME)
    assert not list(hub.cache.glob("*/blobs/*"))


def test_a_full_disk_is_not_blamed_on_the_network(hub):
    (part := leave_part(hub, b"")).unlink()
    part.symlink_to("/dev/full")
    with pytest.raises(ModelError, match=f"in {hub.cache}: No space left"):
        MODEL.file(NAME)


def test_two_that_need_one_file_download_it_once(hub):
    with ThreadPoolExecutor() as pool:
        try:
            paths = [pool.submit(MODEL.file, NAME) for _ in range(2)]
            wait_until(lambda: [each.done for each in downloads._running] == [CHUNK, CHUNK])
        finally:
            hub.go_on.set()
    assert all(path.result().read_bytes() == WEIGHTS for path in paths)
    assert hub.starts == {NAME: [0]} and downloads.running() is None


def test_what_the_hubs_client_left_goes_unless_it_is_still_at_work(hub):
    hub.go_on.set()
    MODEL.file(NAME)
    left = {leave_part(hub, b"part", suffix) for suffix in (".0123abcd.incomplete", ".incomplete")}
    with FileLock(hub.cache / f".locks/models--owner--name/{hub.etags[NAME]}.lock"):
        MODEL.file(NAME)
        assert set(hub.parts()) == left
    assert MODEL.file(NAME).read_bytes() == WEIGHTS and not hub.parts()
