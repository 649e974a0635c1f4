"""A request with a part that its route would ignore is refused, before anything is done."""

import pytest

from tests.support.api import ok, refused

pytestmark = pytest.mark.tiny


def test_every_route_refuses_an_unknown_query_parameter(shared_http):
    for path, operations in shared_http.app.openapi()["paths"].items():
        for method, operation in operations.items():
            cause = refused(shared_http.request(method, f"{path}?limt=1"), 422)
            declared = {p["name"] for p in operation.get("parameters", ()) if p["in"] == "query"}
            assert "no 'limt'" in cause and all(name in cause for name in declared - {"collection"})


@pytest.mark.parametrize(
    ("method", "path", "parts", "cause"),
    [
        ("POST", "search?k=1", {"json": {}}, "go into its body"),
        ("POST", "images/patch?bin=true", {"json": {"filter": {"id": "cat"}}}, "no 'bin'"),
        ("DELETE", "images/cat", {"json": {"bin": True}}, "takes no body"),
        ("DELETE", "images/cat", {"headers": {"If-None-Match": "*"}}, "If-None-Match"),
        (
            "POST",
            "images/delete",
            {"json": {"filter": {"id": "cat"}}, "headers": {"If-Match": '"1"'}},
            "If-Match",
        ),
        ("PATCH", "texts/any", {"json": {"text": None}}, "can't lose its words"),
    ],
)
def test_a_write_is_not_made_without_a_part_of_it(shared_http, method, path, parts, cause):
    assert cause in refused(shared_http.request(method, f"/v1/{path}", **parts), 422)
    ok(shared_http.get("/v1/images/cat"))
