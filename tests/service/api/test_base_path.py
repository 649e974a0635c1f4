import pytest
from pydantic import ValidationError

from crosslens.settings import Settings
from tests.support.api import ok, refused, serving, upload
from tests.support.photos import photo

pytestmark = pytest.mark.tiny


@pytest.mark.parametrize("passed_on", ["", "/my/photos"])
def test_a_proxy_may_strip_the_path_or_pass_it_on(library, passed_on):
    with serving(library, base_path="my/photos/", api_keys="key") as http:
        refused(http.get(f"{passed_on}/v1/images"), 401)
        refused(http.get(f"{passed_on}/metrics"), 401)
        refused(http.get("/my/photos/my/photos/v1/images"), 404)
        http.headers["Authorization"] = "Bearer key"
        assert "web/main.js" in http.get(f"{passed_on}/").text
        assert "import" in http.get(f"{passed_on}/web/main.js").text
        assert ok(http.get(f"{passed_on}/openapi.json"))["servers"] == [{"url": "/my/photos"}]
        added = http.post(f"{passed_on}/v1/texts", json={"id": "note", "text": "A cat."})
        assert added.headers["location"] == "/my/photos/v1/texts/note"
        assert ok(http.get(added.headers["location"]))["text"] == "A cat."
        moved = http.get("/my/photos?q=a%20cat", follow_redirects=False)
        assert moved.headers["location"] == "/my/photos/?q=a%20cat"


def test_without_a_base_path_a_location_starts_at_the_root(empty):
    assert upload(empty, photo("cat"), id="cat").headers["location"] == "/v1/images/cat"


@pytest.mark.parametrize("path", ["/v1", "/web/x", "/a b", "/a/../b", "/a//b", "https://host/a"])
def test_a_path_that_cannot_work_is_refused(path):
    with pytest.raises(ValidationError, match="base_path"):
        Settings(base_path=path)
