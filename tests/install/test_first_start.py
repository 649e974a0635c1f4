"""A server whose model is not in the cache yet, with a hub of the test's own."""

import subprocess
import sys
from contextlib import contextmanager, suppress

import httpx

from tests.support import tiny
from tests.support.hub import Hub
from tests.support.servers import free_port, wait_until

FILES = "config.json", "tokenizer.model", "model.safetensors"


def test_the_first_start_answers_at_once_can_be_stopped_and_resumes(tmp_path):
    bundles, port, log = tiny.built_in_bundles(), free_port(), tmp_path / "log"
    files = {name: (bundles.parent / name).read_bytes() for name in FILES}
    progress = f"10 of {len(files['model.safetensors']) / 1e6:.0f} MB"

    @contextmanager
    def serving():
        flags = f"--port={port}", f"--data-dir={tmp_path / 'data'}", f"--model={bundles}/default"
        more = {"PYTHONPATH": ":".join(sys.path), "CROSSLENS_PUBLISHED_AT": "192.0.2.1:80"}
        command, environment = [sys.executable, "-m", "crosslens", "serve"], hub.environment | more
        with (
            log.open("w") as output,
            subprocess.Popen([*command, *flags], env=environment, stderr=output) as server,
        ):
            try:
                yield server
                server.terminate()
                assert server.wait(90) == 0
            finally:
                server.kill()
                print(log.read_text())

    def says(path, words):
        with suppress(httpx.ConnectError):
            return words in http.get(path).text

    with (
        Hub(files, tmp_path / "cache") as hub,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=90) as http,
    ):
        with serving():  # It must stop while the download is still held.
            wait_until(lambda: says("/", progress) and progress in log.read_text(), 300, 0.2)
            assert (ready := http.get("/readyz")).status_code == 503
            assert progress in ready.json()["detail"] and http.get("/healthz").is_success
            assert log.read_text().startswith("Crosslens is starting at http://192.0.2.1:80\n")
        kept = sum(part.stat().st_size for part in hub.parts())
        hub.go_on.set()
        with serving():
            wait_until(lambda: says("/readyz", '"ok"'), 300, 0.2)
            assert http.post("/v1/texts", json={"text": "a cat"}).status_code == 201
            assert "Crosslens is at http://192.0.2.1:80\n" in log.read_text()
    assert hub.starts["model.safetensors"] == [0, kept] and kept and not hub.parts()
