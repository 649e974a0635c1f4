import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import metric, ok, refused, search, upload
from tests.support.photos import blotches
from tests.support.servers import wait_until

pytestmark = pytest.mark.tiny


def test_uploads_empty_answers_and_waiting_requests_are_counted(empty, monkeypatch):
    ok(empty.put("/v1/collections/acme"))
    empty.params = {"collection": "acme"}
    assert search(empty, "a cat") == []
    ok(upload(empty, blotches(0)))
    refused(upload(empty, b"no picture"), 422)
    assert len(search(empty, "a cat")) == 1
    assert search(empty, "a cat", offset=1) == []  # The end of a list is no empty answer.

    released, encode = threading.Event(), type(empty.context.engine).encode_texts
    monkeypatch.setattr(
        type(empty.context.engine), "encode_texts", lambda *a: released.wait(60) and encode(*a)
    )
    with ThreadPoolExecutor() as pool:
        searches = [pool.submit(search, empty, query) for query in ("a dog", "a cup")]
        wait_until(lambda: metric(empty, "crosslens_waiting_requests") == 2)
        released.set()
        assert [len(hits.result()) for hits in searches] == [1, 1]

    assert metric(empty, "crosslens_waiting_requests") == 0
    assert metric(empty, "crosslens_empty_searches_total") == 1
    assert metric(empty, "crosslens_upload_seconds_count", route="/v1/images") == 1
    assert 0 < metric(empty, "crosslens_upload_seconds_sum") < 60
    assert "acme" not in empty.get("/metrics").text
