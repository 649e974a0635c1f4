"""Tests of a real server's port, and of connections that never finish a request."""

import json
import socket
from contextlib import suppress

import pytest

from crosslens.api.connections import MAX_HEAD_BYTES
from crosslens.cli.serve import _bind
from crosslens.settings import Settings
from tests.support.api import cli, search
from tests.support.processes import Service
from tests.support.servers import free_port

pytestmark = pytest.mark.tiny

START = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n"
CHUNKED = (
    b"POST /v1/search HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    b"Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n"
)


@pytest.fixture(scope="module")
def service(copy_library, tmp_path_factory):
    library = copy_library(tmp_path_factory.mktemp("connections") / "library")
    with Service(data_dir=library, body_seconds=1) as service:
        yield service
        assert len(search(service.http, "a cat")) == 6
        assert "Traceback" not in service.log


def sent(service, data):
    connection = socket.create_connection(("127.0.0.1", service.port), timeout=60)
    with suppress(ConnectionError):
        connection.sendall(data)
    return connection


def answers(connection):
    """Return all that the server sends before it closes the connection."""
    received = b""
    with connection, suppress(ConnectionError):
        while data := connection.recv(65_536):
            received += data
    return received


def problem_of(answer):
    return json.loads(answer.rpartition(b"\r\n\r\n")[2])


@pytest.mark.parametrize(
    "head",
    [b"GET /" + b"a" * 10**6, START + b"A: " + b"a" * 10**6, START + b"A: a\r\n" * 10**5],
    ids=["address", "one header", "many headers"],
)
def test_an_endless_head_is_refused(service, head):
    assert problem_of(answers(sent(service, head)))["status"] == 431


def test_each_request_of_a_connection_may_have_the_largest_head(service):
    head = (START + b"A: ").ljust(MAX_HEAD_BYTES - 4, b"a") + b"\r\n\r\n"
    last = START + b"Connection: close\r\n\r\n"
    assert answers(sent(service, 2 * head + last)).count(b" 200 OK") == 3


def test_endless_trailers_and_unread_answers_close_the_connection(service):
    assert answers(sent(service, CHUNKED + b"A: a\r\n" * 10**5 + b"\r\n")) == b""
    assert answers(sent(service, (START + b"\r\n") * 1000)).count(b" 200 OK") < 1000


def test_a_stalled_head_times_out(service):
    silent, stalled, second = (
        sent(service, data) for data in (b"", START, START + b"\r\n" + START)
    )
    assert answers(silent) == b""
    assert problem_of(answers(stalled))["status"] == 408
    assert b" 200 OK" in (both := answers(second))
    assert problem_of(both)["status"] == 408


def test_a_dripping_head_times_out_too(service):
    with sent(service, START) as connection:
        connection.settimeout(0.1)
        for _ in range(600):
            with suppress(TimeoutError):
                answer = connection.recv(1000)
                break
            connection.sendall(b"A: a\r\n")
    assert b" 408 " in answer


def test_an_address_that_cant_be_used_is_named_before_the_model_loads(service, tmp_path):
    loading = free_port()
    with _bind(Settings(port=loading)):  # This is a server that is still loading its model.
        for option, value in (("port", service.port), ("port", loading), ("host", "a..b")):
            flags = f"--{option}={value}", "--allow-no-key", "--data-dir", tmp_path
            output = cli("serve", *flags, status=1).output
            assert output.startswith("Error: Can't listen on ") and str(value) in output
