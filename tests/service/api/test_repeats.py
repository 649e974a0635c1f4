"""Input that could be read in two ways is refused, and never read in one of them silently."""

import pytest

from tests.support.api import cli, ok, refused
from tests.support.photos import blotches

pytestmark = pytest.mark.tiny

FILE, MANIFEST = ("file", ("a.png", blotches(0))), ("manifest", ("m", b""))


def field(name, value):
    return name, (None, value)


@pytest.mark.parametrize(
    ("path", "parts", "name"),
    [
        ("match", [FILE, FILE, field("text", "a cat")], "file"),
        (
            "match",
            [field("image_id", "cat"), field("image_id", "coffee"), field("text", "a")],
            "image_id",
        ),
        ("search/image", [FILE, FILE], "file"),
        ("search/image", [FILE, field("filter", "{}"), field("filter", "{}")], "filter"),
        ("search/image", [FILE, field("filter", '{"id": "cat", "id": "coffee"}')], "id"),
        ("images", [FILE, FILE], "file"),
        ("images", [FILE, field("metadata", '{"a": {"b": 1, "b": 2}}')], "b"),
        ("batch", [MANIFEST, MANIFEST], "manifest"),
    ],
)
def test_a_field_that_takes_one_value(shared_http, path, parts, name):
    assert f"{name!r} is given" in refused(shared_http.post(f"/v1/{path}", files=parts), 422)


def test_every_routes_query_parameters(shared_http):
    for path, operations in shared_http.app.openapi()["paths"].items():
        for method, operation in operations.items():
            for parameter in operation.get("parameters", ()):
                if parameter["in"] == "query" and "array" not in str(parameter["schema"]):
                    url = f"{path}?{parameter['name']}=1&{parameter['name']}=2"
                    assert "is given 2 times" in refused(shared_http.request(method, url), 422)


def test_a_key_of_a_json_body(shared_http):
    body = '{"filter": {"metadata.price": {"$gt": 4}, "metadata.price": {"$lt": 9}}}'
    headers = {"Content-Type": "application/json"}
    answer = shared_http.post("/v1/images/delete", content=body, headers=headers)
    assert "'metadata.price' is given twice" in refused(answer, 422)


def test_a_list_may_be_repeated(shared_http):
    parts = [FILE, FILE, field("text", "a"), field("text", "b")]
    assert len(ok(shared_http.post("/v1/embed", files=parts))["results"]) == 4


def test_a_commands_filter():
    assert "$and" in cli("delete", "--filter", "{}", "--filter={}", status=2).output


def test_a_manifests_encoding(shared_http):
    files = {"manifest": '\n{"café": 1}'.encode("cp1252")}
    assert "line 2: the byte 0xE9" in refused(shared_http.post("/v1/batch", files=files), 422)
    answer = ok(shared_http.post("/v1/batch", files=files, data={"encoding": "windows-1252"}))
    assert "'café'" in answer["results"][0]["error"]["detail"]


def test_a_field_or_a_parameter_that_is_not_utf_8(shared_http):
    def match(*text):
        return shared_http.post("/v1/match", files=[FILE, ("text", (None, *text))])

    assert "'text' isn't text in UTF-8" in refused(match("кот".encode("cp1251")), 422)
    assert "in klingon" in refused(match(b"cat", "text/plain; charset=klingon"), 422)
    declared = match("кот".encode("cp1251"), "text/plain; charset=windows-1251")
    assert ok(declared)["results"][0]["text"] == "кот"
    assert "UTF-8" in refused(shared_http.get('/v1/images?filter={"id":"caf%E9"}'), 422)
