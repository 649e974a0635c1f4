import pytest
from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.pages import button
from tests.support.photos import photo
from tests.support.processes import Service

pytestmark = pytest.mark.tiny


def execute(page, operation, file):
    """Send an operation's example with this file, as the page has filled it in."""
    block = page.locator(f".opblock[id$='-{operation}']")
    block.locator(".opblock-summary-control").click()
    block.locator("input[type=file]").set_input_files(
        {"name": "cup.jpg", "mimeType": "image/jpeg", "buffer": file}
    )
    page.wait_for_timeout(400)  # Swagger UI takes in what was entered after a pause.
    with page.expect_response("**/v1/**") as answer:
        block.locator(".execute").click()
    expect(block.locator(".live-responses-table")).to_contain_text(str(answer.value.status))
    assert answer.value.ok, answer.value.text()
    return answer.value.json()


def test_requests_can_be_tried_with_a_key_under_a_base_path(new_page, tmp_path):
    page, requested = new_page, []
    page.on("request", lambda request: requested.append(request.url))
    with Service(data_dir=tmp_path, api_keys="key", base_path="/my/photos") as service:
        policy = page.goto(f"{service.url}/my/photos/docs/").headers["content-security-policy"]
        assert "default-src 'self';" in policy
        assert "unsafe" not in policy
        button(page, "Authorize").click()
        page.locator(".modal-ux input").fill("key")
        page.locator(".modal-ux button.authorize").click()
        page.locator(".modal-ux .btn-done").click()

        added = execute(page, "add_image", photo("coffee"))
        headers = {"Authorization": "Bearer key"}
        stored = ok(service.http.get(f"/v1/images/{added['id']}", headers=headers))
        assert (stored["metadata"]["price"], len(stored["captions"])) == (9.9, 2)
        found = execute(page, "search_by_image", photo("coffee"))
        assert [hit["id"] for hit in found["results"]] == [added["id"]]
        assert all(url.startswith(f"{service.url}/my/photos/") for url in requested)
