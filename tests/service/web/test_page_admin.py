"""Tests the switcher of collections, and the screen for collections and keys."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support import pages
from tests.support.api import ok, upload, within
from tests.support.pages import HTML, button, field, shows
from tests.support.photos import blotches
from tests.support.processes import Service

pytestmark = pytest.mark.tiny


@pytest.fixture(scope="module")
def shops(tmp_path_factory):
    """Serve three collections, each of which has a photo of its name under the same id."""
    with Service(data_dir=tmp_path_factory.mktemp("shops"), api_keys="owner") as started:
        started.http.headers["Authorization"] = "Bearer owner"
        for name in ("default", "acme", "globex"):
            ok(started.http.put(f"/v1/collections/{name}"))
            ok(upload(within(started.http, name), blotches(0), f"{name}.png", id="one"))
        yield started


def secret_of(shops, **wanted):
    return ok(shops.http.post("/v1/keys", json={"name": "A key", **wanted}))["secret"]


def use(page, key):
    page.may_fail = "401|404|422"
    field(page, "API key").fill(key)
    button(page, "Use key").click()


def sign_in(page, url, key):
    page.may_fail = "401"
    page.goto(url)
    use(page, key)


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def test_a_key_switches_among_its_own_collections_and_carries_nothing_across(new_page, shops):
    page = new_page
    sign_in(page, shops.url, secret_of(shops, role="write", collections=["acme", "globex"]))
    expect(page.locator("#choice a")).to_have_text(["Open acme", "Open globex"])
    link(page, "Open acme").click()
    field(page, "Select acme.png").check()
    field(page, "Collection").select_option("globex")
    shows(page, "globex.png")
    expect(page.locator("#selection-bar")).to_have_count(0)
    expect(page).to_have_title("globex · Crosslens")
    page.go_back()
    shows(page, "acme.png")
    expect(field(page, "Collection")).to_have_value("acme")
    expect(link(page, "Admin")).to_have_count(0)
    page.goto(f"{shops.url}/?collection=acme&view=admin")
    expect(page.locator(".message")).to_contain_text("This needs an admin's key")
    page.goto(f"{shops.url}/?collection=default")
    expect(page.locator("#choice")).to_contain_text("There is no collection “default”.")


def test_another_key_never_puts_another_collection_under_the_page(new_page, shops):
    page = new_page
    sign_in(page, shops.url, secret_of(shops, role="write", collections=["acme"]))
    field(page, "Select acme.png").check()
    expect(field(page, "Collection")).to_have_count(0)
    button(page, "Key").click()
    use(page, secret_of(shops, role="admin", collections=["globex"]))
    expect(page.locator("#choice")).to_contain_text("This key is for another collection.")
    expect(page.locator("#selection-bar")).to_have_count(0)
    link(page, "Open globex").click()
    link(page, "Admin").click()
    expect(page.locator("#collections strong")).to_have_text("globex")
    expect(page.locator("#new-key fieldset label")).to_have_text("globex")
    expect(button(page, "Create")).to_have_count(0)


def test_an_admin_creates_sets_up_and_deletes_a_collection(new_page, shops):
    page, toast = new_page, new_page.locator("#toast")
    sign_in(page, f"{shops.url}/?view=admin", "owner")
    for name, outcome in (("acme", "There is already"), ("new-1.0", "Created")):
        field(page, "Name of a new collection").fill(name)
        button(page, "Create").click()
        expect(toast).to_contain_text(outcome)
    ok(upload(within(shops.http, "new-1.0"), blotches(0)))
    field(page, "Collection").select_option("new-1.0")
    expect(page).to_have_title("new-1.0 · Crosslens")
    button(page, "Settings of new-1.0").click()
    page.get_by_label("Keywords may match").select_option("some")
    for fields, outcome in (("titel", "Saving failed"), ("captions, metadata.title", "Saved")):
        field(page, "Fields").fill(fields)
        button(page, "Save").click()
        expect(toast).to_contain_text(outcome)
    saved = ok(shops.http.get("/v1/collections/new-1.0"))["keyword_fields"]
    assert saved == ["captions", "metadata.title"]
    button(page, "Delete this collection").click()
    expect(page.locator("#confirm-dialog")).to_contain_text("It has 1 photo, 0 videos and 0 texts")
    expect(button(page, "Delete for good")).to_be_disabled()
    page.keyboard.type("new-1.0\n")
    expect(toast).to_contain_text("Deleted the collection “new-1.0”.")
    expect(page.locator("#choice a")).to_have_text(["Open acme", "Open default", "Open globex"])


def test_the_first_key_locks_nobody_out_and_others_are_issued_and_revoked(browser, tmp_path):
    def issue(name):
        field(page, "Name of the key").fill(name)
        button(page, "Issue the key").dblclick()
        secret = field(page, "Secret").input_value()
        button(page, "I have kept it").click()
        return {"Authorization": f"Bearer {secret}"}

    options = {"bypass_csp": True, "timezone_id": "Asia/Tokyo", **pages.PHONE}
    with (
        Service(data_dir=tmp_path) as service,
        pages.opened(browser, **options) as page,
        pages.checked(page),
    ):
        http, page.may_fail = service.http, "401"
        ok(http.put("/v1/collections/acme"))
        page.goto(f"{service.url}/?view=admin")
        owner = issue("Mine")
        assert http.get("/v1/info").status_code == 401
        page.get_by_label("Role").select_option("write")
        field(page, "Last day, if any").fill("2099-01-31")
        field(page, "default").uncheck()
        field(page, "acme").check()
        customer = issue(HTML)
        expect(page.locator("#keys li")).to_contain_text([re.compile("Mine.*Your key"), HTML])
        _, key = ok(http.get("/v1/keys", headers=owner))["items"]
        assert (key["role"], key["collections"]) == ("write", ["acme"])
        assert key["expires"] == "2099-01-31T14:59:59Z"
        assert ok(http.get("/v1/info", headers=customer))["caller"] == {
            "role": "write",
            "key_id": key["id"],
            "collections": 1,
            "has_all_collections": False,
        }
        violations = Axe().run(page).response["violations"]
        assert [v["id"] for v in violations if v["impact"] in ("serious", "critical")] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        button(page, f"Revoke {HTML}").click()
        button(page, "Revoke for good").click()
        expect(page.locator("#keys li")).to_have_count(1)
        assert http.get("/v1/info", headers=customer).status_code == 401
        field(page, "Show revoked and expired keys").check()
        expect(page.locator("#keys li").last).to_contain_text("Revoked on")
        button(page, "Revoke Mine").click()
        expect(page.locator("#confirm-dialog")).to_contain_text("This browser uses this key.")
        button(page, "Revoke for good").click()
        expect(page.locator("#key-dialog")).to_contain_text("no longer works")
