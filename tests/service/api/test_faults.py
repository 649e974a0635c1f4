"""Tests of real server processes, with things going wrong around them."""

import itertools
import resource
import select
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import numpy as np
import psutil
import pytest
from PIL import Image

from tests.support.api import (
    cli_json,
    counts,
    ids,
    listed,
    metric,
    ok,
    refused,
    search,
    search_image,
    serving,
    upload,
)
from tests.support.photos import blotches, photo, picture, saved
from tests.support.processes import Service
from tests.support.servers import wait_until

pytestmark = pytest.mark.tiny


def test_redis_spares_the_detector_and_is_never_needed(library, redis_server, tmp_path):
    query = saved(picture("cat").reduce(2))
    with Service(data_dir=library, redis_url=redis_server.url) as service:
        http = service.http
        with serving(tmp_path / "other", redis_url=redis_server.url) as other:
            ok(upload(other, query))
        ok(upload(http, query))
        assert metric(http, "crosslens_encoded_total", kind="image") == 0

        for fault in (signal.SIGSTOP, signal.SIGKILL):
            redis_server.process.send_signal(fault)
            ok(upload(http, blotches(0), id="new"))
            assert ids(search_image(http, blotches(0)))[0] == "new"
            assert http.delete("/v1/images/new").is_success
        assert metric(http, "crosslens_encoded_total", kind="image") == 2
        assert ok(http.get("/v1/info"))["cache"] == {"kind": "redis", "available": False}
        assert http.get("/readyz").is_success


def cat_ranking(http):
    ranking = ids(search(http, "a cat"))
    assert len(ranking) >= 6
    return ranking


def begin(service, path, headers):
    """Send the head of a POST, and return the open connection."""
    connection = socket.create_connection(("127.0.0.1", service.port), timeout=60)
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", *(f"{k}: {v}" for k, v in headers.items())]
    connection.sendall("\r\n".join([*lines, "", ""]).encode())
    return connection


MULTIPART = {"Content-Type": "multipart/form-data; boundary=b"}
FILE_PART = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'


def test_a_large_upload_is_refused_before_its_end(library):
    with Service(data_dir=library, max_upload_bytes=1_000_000) as service:
        with begin(service, "/v1/images", MULTIPART | {"Content-Length": 10**12}) as declared:
            assert b" 413 " in declared.recv(100)
        with begin(service, "/v1/images", MULTIPART | {"Transfer-Encoding": "chunked"}) as endless:
            for chunk in (FILE_PART, *[bytes(100_000)] * 22):
                endless.sendall(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            assert b" 413 " in endless.recv(100)
        assert "CROSSLENS_MAX_UPLOAD_BYTES" in refused(upload(service.http, bytes(1_000_001)), 413)
        assert counts(service.http)["images"] == 6


def test_clients_that_leave_store_nothing_and_hold_no_place(library):
    with Service(data_dir=library, max_waiting=2) as service:
        ranking = cat_ranking(service.http)
        for _ in range(2):
            with begin(service, "/v1/images", MULTIPART | {"Content-Length": 10**6}) as connection:
                connection.sendall(FILE_PART + photo("cat"))
        wait_until(lambda: metric(service.http, "crosslens_requests_total", method="POST") == 3)
        assert cat_ranking(service.http) == ranking
        assert counts(service.http)["images"] == 6
        assert "Traceback" not in service.log


@pytest.mark.tiny(False)  # Searches must wait for the model.
def test_searches_of_clients_that_have_left_are_not_run(library):
    with Service(data_dir=library) as service:
        before = metric(service.http, "crosslens_encoded_total")
        for seed in range(12):
            body = FILE_PART + blotches(seed) + b"\r\n--b--\r\n"
            with begin(
                service, "/v1/search/image", MULTIPART | {"Content-Length": len(body)}
            ) as left:
                left.sendall(body)
                service.http.get("/healthz")
        wait_until(lambda: metric(service.http, "crosslens_requests_total", method="POST") == 12)
        assert metric(service.http, "crosslens_encoded_total") - before < 12


def test_sigterm_finishes_the_requests_under_way(library):
    body = FILE_PART + blotches(0) + b"\r\n--b--\r\n"
    with Service(data_dir=library) as service:
        headers = MULTIPART | {"Content-Length": len(body), "Expect": "100-continue"}
        with begin(service, "/v1/images", headers) as connection:
            assert b" 100 " in connection.recv(100)
            connection.sendall(body[:100])
            service.process.terminate()
            connection.sendall(body[100:])
            assert b" 201 " in connection.recv(100)
        assert service.wait() == 0


@pytest.mark.skipif(sys.platform != "linux", reason="It changes another process's limit.")
@pytest.mark.parametrize("room", [100, 30_000], ids=["for the file", "for the catalogue"])
def test_a_full_disk_refuses_writes_loses_nothing_and_passes(library, room):
    """A limit on file size makes writes fail in the kernel, and needs no mount."""
    with Service(data_dir=library) as service:
        http, unlimited = service.http, resource.RLIM_INFINITY
        ok(upload(http, blotches(1), id="before"))
        ranking = cat_ranking(http)
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (room, unlimited))
        assert upload(http, blotches(0), id="cat").status_code in (503, 507)
        assert http.get("/v1/images/cat/file").content == photo("cat")
        assert cat_ranking(http) == ranking
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        ok(upload(http, blotches(0), id="after"))
        assert len(listed(http)) == 8
    assert cli_json("check", "--dry-run", "--data-dir", library)["faults"] == []


def test_overload_gives_200_or_429_and_passes(library):
    numbers = itertools.count()
    with Service(data_dir=library, max_waiting=4) as service, ThreadPoolExecutor(40) as pool:

        def ask(_):
            return service.http.post("/v1/search/text", json={"query": f"cat {next(numbers)}"})

        answers = list(pool.map(ask, range(300)))
        assert {answer.status_code for answer in answers} == {200, 429}
        assert all(a.headers["retry-after"] for a in answers if a.status_code == 429)
        assert ask(None).status_code == 200


@pytest.mark.skipif(sys.platform != "linux", reason="It changes another process's limit.")
def test_input_past_the_limits_is_refused_under_a_memory_cap(library):
    bomb = saved(Image.fromarray(np.zeros((16_000, 16_000), bool)), "PNG")
    with Service(data_dir=library) as service:
        http = service.http
        ranking = cat_ranking(http)
        cap = psutil.Process(service.process.pid).memory_info().data + 200 * 2**20
        resource.prlimit(service.process.pid, resource.RLIMIT_DATA, (cap, cap))
        assert "CROSSLENS_MAX_PIXELS" in refused(upload(http, bomb), 413)
        refused(upload(http, bytes(70 * 2**20)), 413)
        refused(http.post("/v1/search/text", json={"query": "a" * 2**23}), 413)
        nested = http.post(
            "/v1/texts", content="[" * 10**6, headers={"content-type": "application/json"}
        )
        assert nested.status_code in (400, 422)
        assert cat_ranking(http) == ranking


def test_logs_carry_request_ids_and_no_keys(library, redis_server):
    url = redis_server.url.replace("//", "//:secret-redis@")
    with Service(data_dir=library, api_keys="secret-key", redis_url=url) as service:
        good = service.http.post(
            "/v1/match",
            files={"file": blotches(0)},
            data={"text": "a"},
            headers={"Authorization": "Bearer secret-key"},
        )
        service.http.get(
            "/v1/images/a%0Aforged?key=secret-url",
            headers={"Authorization": "Bearer secret-wrong", "X-Request-Id": "mine-1"},
        )
        service.stop()
        assert good.is_success and f"[{good.headers['x-request-id']}] POST" in service.log
        assert "[mine-1] GET" in service.log
        assert "secret" not in service.log and "\nforged" not in service.log


def test_stalled_clients_hold_no_place_and_are_sent_away(library):
    as_json = {"Content-Type": "application/json", "Content-Length": 100}
    with Service(data_dir=library, max_waiting=2, body_seconds=3) as service, ExitStack() as opened:
        ranking, stalled = cat_ranking(service.http), []
        for _ in range(20):
            for path, headers, start in (
                ("/v1/search/text", as_json, b'{"query'),
                ("/v1/images", MULTIPART | {"Content-Length": 10**6}, FILE_PART + b"x"),
                ("/v1/batch", MULTIPART | {"Transfer-Encoding": "chunked"}, b""),
            ):
                stalled.append(opened.enter_context(begin(service, path, headers)))
                stalled[-1].sendall(start)
        assert cat_ranking(service.http) == ranking
        with begin(service, "/v1/texts", as_json | {"Content-Length": 10**5}) as dripping:
            while not select.select([dripping], [], [], 0.3)[0]:
                dripping.sendall(b" ")
            assert b" 408 " in dripping.recv(100)
        for connection in stalled:
            answer = b"".join(iter(partial(connection.recv, 4096), b""))  # The server closes it.
            assert b" 408 " in answer and b"CROSSLENS_BODY_SECONDS" in answer
        assert "Traceback" not in service.log
