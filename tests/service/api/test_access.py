import re
import time

import pytest

from tests.support.api import cli, counts, ok, refused, serving, upload
from tests.support.photos import blotches

pytestmark = pytest.mark.tiny

SEARCHES = {"/v1/search", "/v1/search/text", "/v1/search/image"}
READ_ONLY_POSTS = SEARCHES | {"/v1/match", "/v1/embed", "/v1/export", "/v1/rerank"}


def test_every_route_with_data_needs_the_right_key(library):
    with serving(library, api_keys="w1, w2", read_keys="r") as http:
        routes = [
            (method, re.sub("{.*}", "cat", path))
            for path, methods in ok(http.get("/openapi.json"))["paths"].items()
            for method in methods
            if path not in ("/healthz", "/readyz")
        ]
        assert len(routes) >= 20
        for method, path in routes:
            statuses = [
                http.request(method, path, headers={"Authorization": f"Bearer {key}"}).status_code
                for key in ("", "wrong", "r", "w2")
            ]
            writes = method != "get" and path not in READ_ONLY_POSTS
            writes |= path.startswith(("/v1/bin", "/v1/keys"))
            assert statuses[:2] == [401, 401] and (statuses[2] == 403) == writes, (method, path)
            assert statuses[3] not in (401, 403)
        refused(http.get("/v1/info", headers={"X-Api-Key": "w1"}), 401)
        assert all(http.get(path).is_success for path in ("/", "/healthz", "/readyz"))


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1", "Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "rebound.example", "Sec-Fetch-Site": "same-origin"},
    ],
    ids=str,
)
def test_another_site_can_neither_read_nor_write(shared_http, headers):
    for response in (
        shared_http.get("/v1/images/cat/thumbnail", headers=headers),
        upload(shared_http, blotches(0), headers=headers),
    ):
        assert "CROSSLENS_" in refused(response, 403)
        assert "access-control-allow-origin" not in response.headers
    assert counts(shared_http)["images"] == 6


def test_a_listed_origin_may_read(library):
    origin = {"Origin": "https://shop.example", "Sec-Fetch-Site": "cross-site"}
    with serving(library, cors_origins="https://shop.example") as http:
        response = http.get("/v1/images", headers=origin)
        assert response.status_code == 200
        assert response.headers["access-control-allow-origin"] == origin["Origin"]


def test_listening_beyond_loopback_needs_a_key_or_a_flag(tmp_path):
    assert (
        "--allow-no-key"
        in cli("serve", "--host", "0.0.0.0", "--data-dir", tmp_path, status=1).output
    )


def test_a_picture_token_opens_only_pictures_for_a_day_or_two_while_its_key_lasts(
    library, monkeypatch
):
    def status(path, token, method="GET"):
        return http.request(method, f"/v1/images{path}", params={"token": token}).status_code

    with serving(library, api_keys="w", read_keys="r") as http:
        token = ok(http.get("/v1/info", headers={"Authorization": "Bearer r"}))["picture_token"]
        assert {status(f"/cat/{part}", token) for part in ("file", "thumbnail", "preview")} == {200}
        assert {status(path, token) for path in ("", "/cat", "/cat/regions")} == {401}
        assert status("/cat/file", token, "DELETE") == 401
        assert {status("/cat/file", wrong) for wrong in ("", "r", "é", token[:-1])} == {401}
        now = time.time
        for days, wanted in ((1, 200), (2, 401), (0, 200)):
            monkeypatch.setattr(time, "time", lambda days=days: now() + days * 86_400)
            assert status("/cat/file", token) == wanted
    with serving(library, api_keys="w") as http:
        assert status("/cat/file", token) == 401


def test_an_allowed_page_may_embed_pictures_and_nothing_else(library):
    def status(path, page):
        headers = {"Referer": page, "Sec-Fetch-Site": "cross-site"}
        return http.get(f"/v1/images/cat{path}", headers=headers).status_code

    with serving(library, cors_origins="https://shop.example") as http:
        assert status("/thumbnail", "https://shop.example/") == 200
        assert status("/thumbnail", "https://shop.example.other.example/") == 403
        assert status("", "https://shop.example/") == 403
