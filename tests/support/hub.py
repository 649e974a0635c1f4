"""A small model hub on loopback, which can hold a download part of the way through."""

import hashlib
import os
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from huggingface_hub import constants

HELD_AT = constants.DOWNLOAD_CHUNK_SIZE + 1000  # The client writes only whole chunks.
_LARGE = 10**6


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_HEAD(self):
        *_, revision, name = self.path.split("/")
        if name not in self.server.files:
            return self.send_error(404)
        content, asked = self.server.files[name], self.headers.get("Range", "bytes=0-")
        start = int(asked.removeprefix("bytes=").rstrip("-")) if self.server.has_ranges else 0
        self.send_response(206 if start else 200)
        self.send_header("X-Repo-Commit", revision if len(revision) == 40 else 40 * "a")
        self.send_header("ETag", self.server.etags[name])
        self.send_header("Content-Length", len(content) - start)
        self.end_headers()
        if self.command == "GET":
            self.server.starts.setdefault(name, []).append(start)
            with suppress(OSError):
                self.wfile.write(memoryview(content)[start:HELD_AT])
                if len(content) > HELD_AT:
                    self.server.go_on.wait()
                    self.wfile.write(memoryview(content)[max(start, HELD_AT) :])

    do_GET = do_HEAD


class Hub(ThreadingHTTPServer):
    """It serves the same files in every repository. Large ones wait for `go_on` at `HELD_AT`."""

    def __init__(self, files, home):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.starts, self.go_on, self.has_ranges = files, {}, threading.Event(), True
        self.etags = {
            name: hashlib.new("sha256" if len(data) > _LARGE else "sha1", data).hexdigest()
            for name, data in files.items()
        }
        self.url, self.cache = f"http://127.0.0.1:{self.server_port}", home / "hub"
        inherited = {name: value for name, value in os.environ.items() if "HF_" not in name}
        self.environment = inherited | {"HF_ENDPOINT": self.url, "HF_HOME": str(home)}

    def use_in_this_process(self, monkeypatch):
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, self.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", self.url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(self.cache))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 600)

    def parts(self):
        return list(self.cache.glob("*/blobs/*.incomplete"))

    def __enter__(self):
        self.environment["HF_HUB_DOWNLOAD_TIMEOUT"] = "600"  # A held download must not start again.
        threading.Thread(target=self.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *_):
        self.go_on.set()
        self.shutdown()
        self.server_close()
