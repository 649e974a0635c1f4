"""Test which requests the proxy sends again, with stand-ins for replicas that fail on cue."""

import hashlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from tests.support.api import ok, refused
from tests.support.hosts import Network
from tests.support.proxy import PORT, Proxy

# Caddy must not take any of this for one of its placeholders.
BODY = b"{env.HOME} {vars.body} \\{x\\} {} \x00\xff" + bytes(range(256)) * 800


class Replica(BaseHTTPRequestHandler):
    """A request's `first` says what happens the first time that any replica gets it."""

    def answer(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if self.path == "/readyz":
            return self.send(200 if self.server.is_ready else 503, {})
        self.server.seen.append(self.path)
        if self.server.seen.count(self.path) == 1:
            if "first=hang" in self.path:
                self.server.released.wait(120)
            if "first=" in self.path:
                return
        if "slow" in self.path:
            self.server.released.wait(6)
        echo = {"method": self.command, "sha256": hashlib.sha256(body).hexdigest()}
        self.send(200 if self.server.is_ready else 503, echo | {"host": self.headers["host"]})

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = answer

    def send(self, status, fields):
        with suppress(ConnectionError):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(fields).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def cluster():
    with Network() as network, ExitStack() as running:
        hosts, replicas = [network.add_host(), network.add_host()], []
        seen, released = [], threading.Event()
        for host in hosts:
            with host.entered():
                replica = ThreadingHTTPServer((host.address, PORT), Replica, False)
                replica.socket.bind(replica.server_address)  # The usual way looks up its name.
                replica.socket.listen(128)
            replica.seen, replica.released, replica.is_ready = seen, released, True
            threading.Thread(target=running.enter_context(replica).serve_forever).start()
            running.callback(replica.shutdown)
            replicas.append(replica)
        running.callback(released.set)
        proxy = running.enter_context(Proxy(network.add_host(), hosts))
        with httpx.Client(base_url=proxy.url, timeout=60, trust_env=False) as http:
            yield http, replicas, seen


def test_a_read_is_sent_again_whole(cluster):
    http, _, seen = cluster
    searches = ["/v1/search", "/v1/search/image", "/photos/v1/search/text", "/v2/rerank"]
    requests = [("GET", "/v1/info", b""), *(("POST", path, BODY) for path in searches)]

    def check(method, path, body):
        echo = ok(http.request(method, path, content=body))
        sha256, host = hashlib.sha256(body).hexdigest(), http.base_url.netloc.decode()
        assert echo == {"method": method, "sha256": sha256, "host": host}
        assert seen.count(path) == 2

    with ThreadPoolExecutor(15) as pool:
        faults = ["?first=hang", "?first=die", "?slow"]
        checks = [
            pool.submit(check, method, path + fault, body)
            for method, path, body in requests
            for fault in faults
        ]
        for each in checks:
            each.result()


@pytest.mark.parametrize(
    "request_line",
    [
        "POST /v1/images",
        "POST /v1/batch",
        "POST /v1/images/delete",
        "PUT /v1/collections/search",
        "PATCH /v1/images/search",
        "DELETE /v1/texts/a",
    ],
)
def test_a_write_that_a_replica_may_have_made_is_not_sent_again(cluster, request_line):
    (http, _, seen), (method, path) = cluster, f"{request_line}?first=die".split()
    assert "may or may not" in refused(http.request(method, path, content=b"{}"), 502)
    assert seen.count(path) == 1


def test_a_slow_write_is_waited_for(cluster):
    http, _, seen = cluster
    assert ok(http.post("/v1/images?slow", content=BODY))["method"] == "POST"
    assert seen.count("/v1/images?slow") == 1


def test_a_replica_that_is_not_ready_gets_a_request_only_if_none_is(cluster):
    http, replicas, seen = cluster
    try:
        replicas[0].is_ready = False
        for number in range(20):
            echo = ok(http.post(path := f"/v1/texts?{number}", content=BODY))
            assert (echo["sha256"], seen.count(path)) == (hashlib.sha256(BODY).hexdigest(), 1)
        replicas[1].is_ready = False
        response = http.get("/v1/info")
        assert (response.status_code, response.json()["method"]) == (503, "GET")
    finally:
        replicas[0].is_ready = replicas[1].is_ready = True
