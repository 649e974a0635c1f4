import socket

import httpx
import pytest

from crosslens.api.starting import answering
from crosslens.problems import problem

LOADING = "Crosslens is starting. It is loading the model and the index."


@pytest.fixture(scope="module")
def starting():
    with socket.create_server(("127.0.0.1", 0)) as listener, answering(listener, "/photos"):
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with httpx.Client(base_url=url, trust_env=False, timeout=60) as http:
            yield http


@pytest.mark.parametrize("base", ["", "/photos"])
def test_a_starting_server_is_alive_but_not_ready(starting, base):
    assert starting.get(f"{base}/healthz").json() == {"status": "ok"}
    page = starting.get(f"{base}/?q=cat")
    assert page.status_code == 503 and LOADING in page.text
    for answer in (
        starting.get(f"{base}/readyz"),
        starting.get(f"{base}/web/%2e%2e/settings.py"),
        starting.delete(f"{base}/v1/images/cat"),
        starting.post(f"{base}/v1/images", files={"file": bytes(20_000_000)}),
    ):
        assert (answer.status_code, answer.json()) == (503, problem(503, LOADING).model_dump())
        assert answer.headers["retry-after"] == "2" and answer.headers["x-crosslens-starting"]


def test_the_base_path_gets_its_slash(starting):
    assert starting.get("/photos?q=cat").headers["location"] == "/photos/?q=cat"


def test_the_port_stays_open_for_the_application():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with answering(listener, ""):
            pass
        with socket.create_connection(listener.getsockname()) as client:
            accepted, address = listener.accept()
            with accepted:
                assert address == client.getsockname()
