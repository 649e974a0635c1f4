"""Test the store against a stand-in for an S3 that is slow, and that knows no newer checksum."""

import base64
import hashlib
import io
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from crosslens_index.s3_store import Bucket, S3Store

pytestmark = pytest.mark.cluster


class SlowStore(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_HEAD(self):
        with suppress(ConnectionError):
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

    def do_PUT(self):
        self.server.puts.append(
            (self.headers, self.rfile.read(int(self.headers["content-length"])))
        )
        self.server.ended.wait(6)  # This is longer than a first try may take.
        self.do_HEAD()

    def log_message(self, *_):
        pass


def test_a_slow_store_gets_more_time_and_only_the_checksum_that_all_know(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), SlowStore) as server:
        server.puts, server.ended = [], threading.Event()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "DEFAULT_REGION"):
            monkeypatch.setenv(f"AWS_{name}", "test")
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        threading.Thread(target=server.serve_forever).start()
        try:
            S3Store(Bucket("photos"), "").put("a", io.BytesIO(b"data"))
        finally:
            server.ended.set()
            server.shutdown()
    headers, body = server.puts[-1]
    assert (body, base64.b64decode(headers["content-md5"])) == (b"data", hashlib.md5(body).digest())
    assert not [name for name in headers if "checksum" in name.lower()]
