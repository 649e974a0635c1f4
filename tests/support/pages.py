"""Provides short forms of what a user does and sees on the page."""

import re
from contextlib import contextmanager

from playwright.sync_api import expect

from tests.support.servers import wait_until

HTML = "<img src=x onerror=alert(1)><b>bold"
TIMEOUT = 60_000
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}


@contextmanager
def opened(browser, **options):
    with browser.new_context(**options) as context:
        page = context.new_page()
        page.set_default_timeout(TIMEOUT)
        yield page


@contextmanager
def checked(page):
    """Fail on any console error, but for failed requests that match `page.may_fail`."""
    errors, page.may_fail = [], None

    def note_error(error):
        errors.append(error)

    def note_message(message):
        is_expected = page.may_fail and re.search(
            f"^Failed to load resource.*({page.may_fail})", message.text
        )
        if message.type == "error" and not is_expected:
            errors.append((message.text, message.location["url"]))

    page.on("pageerror", note_error)
    page.on("console", note_message)
    yield page
    page.may_fail = f"{page.may_fail or 'net::'}|net::"  # Its server may have been stopped first.
    page.goto("about:blank")
    page.remove_listener("pageerror", note_error)
    page.remove_listener("console", note_message)
    assert not errors, errors


def poll_now(page):
    """Make the page ask the server for its state, as it does when its tab is shown again."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def skip_time_until_visible(page, locator, milliseconds=4000):
    """Move the page's clock on, until its timers have made something appear."""
    wait_until(lambda: locator.is_visible() or page.clock.fast_forward(milliseconds))


def names(page):
    return page.locator(".tile .name")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def field(page, name):
    return page.get_by_label(name, exact=True)


def facet(page, title):
    return page.get_by_role("region", name=title, exact=True).locator("li button")


def chips(page):
    return page.locator(".chip > span")


def search(page, text):
    page.fill("#query", text)
    page.press("#query", "Enter")


def tile(page, name):
    return page.locator(".tile > button", has_text=name)


def view(page, name):
    tile(page, name).first.click()
    expect(page.locator("#viewer-name")).to_contain_text(name)
    expect(page.locator("#facts")).to_be_attached()


def shows(page, *wanted):
    """Expect these photos, in any order, and no other."""
    expect(names(page)).to_have_count(len(wanted))
    for name in wanted:
        expect(names(page).filter(has_text=name)).to_have_count(1)


def touch(page, *points):
    session = page.context.new_cdp_session(page)
    for index, (x, y) in enumerate(points):
        event = {"type": "touchMove" if index else "touchStart", "touchPoints": [{"x": x, "y": y}]}
        session.send("Input.dispatchTouchEvent", event)
    page.wait_for_timeout(200)  # A finger that leaves at speed makes Chromium swallow the next tap.
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def point_in(locator, across=0.5, down=0.5):
    box = locator.bounding_box()
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def drop(page, paths, zone):
    """Drop files as the desktop does, so that a folder arrives as a folder."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}

    def send(kind, x, y):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": x, "y": y, "data": data})

    send("dragEnter", 5, 5)
    send("dragOver", 6, 6)
    x, y = point_in(page.get_by_text(zone, exact=True))
    for kind in ("dragOver", "dragOver", "drop"):
        send(kind, x, y)
