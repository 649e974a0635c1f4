"""Tests searching by words and by examples, in Chromium against a live server."""

import base64

from playwright.sync_api import expect

from tests.support.pages import (
    button,
    chips,
    drop,
    facet,
    field,
    names,
    poll_now,
    search,
    shows,
    view,
)
from tests.support.photos import photo


def paste(page, data):
    page.evaluate(
        """(encoded) => {
        const clipboardData = new DataTransfer();
        const bytes = Uint8Array.from(atob(encoded), (c) => c.charCodeAt(0));
        clipboardData.items.add(new File([bytes], "pasted.jpg"));
        document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    }""",
        base64.b64encode(data).decode(),
    )


def test_a_search_has_a_url_and_loads_nothing_from_elsewhere(page, six):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(six.url)
    expect(names(page)).to_have_count(6)
    page.keyboard.press("/")
    page.keyboard.type("a spoon and a cup")
    button(page, "Search").click()
    expect(page.locator("#summary")).to_contain_text("1 match.")
    page.reload()
    expect(page.locator("#query")).to_have_value("a spoon and a cup")
    expect(names(page).first).to_have_text("coffee.jpg")
    expect(page.locator(".heading")).to_have_text("Less likely")
    page.click("#home")
    expect(page.locator("#summary")).to_have_text("6 photos")
    expect(page.locator("#query")).to_have_value("")
    assert all(url.startswith(six.url) for url in requested)


def test_what_is_absent_matches_nothing_and_the_nearest_are_offered(page, six):
    page.goto(f"{six.url}/?q=a+penguin+on+an+iceberg")
    expect(page.locator("#no-match")).to_contain_text("Nothing matches")
    expect(page.locator(".heading")).to_have_text("The nearest")
    expect(page.locator("#cause")).to_have_text("Nothing fits “penguin” or “iceberg”, even alone.")
    expect(names(page)).to_have_count(6)
    page.get_by_text("More filters").click()
    page.get_by_role("switch", name="Only relevant").check()
    expect(page.locator(".message")).to_contain_text("Nothing matches")
    expect(names(page)).to_have_count(0)
    button(page, "Clear filters").click()
    expect(names(page)).to_have_count(6)


def test_removing_a_chip_leaves_a_sentence_with_the_other_parts(page, six):
    page.goto(six.url)
    for query, chip, rest in (
        ("a red shirt and a blue hat", "red shirt", "a blue hat"),
        ("a red shirt and a blue hat", "blue hat", "a red shirt"),
        ("a street with no cars", "street", "no cars"),
        ("a man not wearing a hat", "without hat", "a man"),
        ("a sofa with no cats or dogs", "without cats", "a sofa with no dogs"),
        ("a sofa with no cats or dogs", "without dogs", "a sofa with no cats"),
        ("a cup to the left of a laptop", "position", "a cup and a laptop"),
        ("a cup to the left of a laptop", "laptop", "a cup"),
        ("a cup to the left of a laptop", "cup", "a laptop"),
        ("a sofa with a clock above it", "position", "a sofa with a clock"),
        ("a dog on the left", "position", "a dog"),
        ('🙂 a cup and "red saucer"', "words", "🙂 a cup"),
        ("a cat", "cat", ""),
        ("a dog and e-bikes", "dog", "e-bikes"),
        ("Strand ohne Menschen", "without Menschen", "Strand"),
        ("un chat et l'oiseau", "oiseau", "un chat"),
        ("un perro sin collar ni correa", "without collar", "un perro sin correa"),
        ("чашка слева от книги", "position", "чашка, книги"),
        ("没有人的海滩", "without 人", "海滩"),
        ("人のいないビーチ", "without 人", "ビーチ"),
        ("赤いバスと犬", "犬", "赤いバス"),
    ):
        search(page, query)
        page.get_by_role("button", name=f"Remove {chip}").click()
        expect(page.locator("#query")).to_have_value(rest)


def test_a_chip_says_what_was_not_checked(page, six):
    page.goto(six.url)
    for query, text, caveat in (
        ("three cats and a sofa", "three cats", "“three” not checked"),
        ("a cat and Hannah", "Hannah", "no label has it"),
        ('a cup and "blue saucer"', "blue saucer", "not found"),
        ("kissa ja koira sohvalla", "kissa ja koira", "not checked part by part"),
    ):
        search(page, query)
        expect(page.locator(".chip", has_text=text).locator("em")).to_have_text(caveat)
        expect(page.locator(".chip em")).to_have_count(1)


def test_a_sorted_search_by_example_matches_only_what_is_like_it(page, six):
    page.goto(f"{six.url}/?like=cat")
    field(page, "Order").select_option(label="Newest first")
    expect(page.locator("#summary")).to_contain_text("1 match.")
    expect(names(page).first).to_have_text("cat.jpg")
    expect(facet(page, "Kind")).to_have_text("JPEG 1")


def test_a_filter_that_fails_is_named_with_its_likely_cause(page, six):
    page.goto(f"{six.url}/?where=prise+<+3&kind=image/jpeg")
    expect(page.locator("#notes")).to_contain_text("metadata.price")
    button(page, "Search without “prise < 3”").click()
    expect(names(page)).to_have_count(6)


def test_a_negation_beside_an_example_asks_for_rerank(page, six):
    page.may_fail = "422"
    page.goto(f"{six.url}/?like=motorcycle&with=not+red&rerank=off")
    button(page, "Turn Rerank on").click()
    expect(chips(page)).to_have_text(["like this", "without red"])


def test_many_chips_never_make_a_phone_scroll_sideways(phone, six):
    phone.goto(six.url)
    button(phone, "Filters").tap()
    facet(phone, "Year").first.tap()
    search(phone, "a cat to the left of a very large dog with no people")
    expect(phone.locator(".chip.part")).to_have_count(4)
    assert phone.evaluate("document.documentElement.scrollWidth") <= 360


def test_tile_and_viewer_show_one_relevance_with_rerank_on_and_off(page, six):
    page.goto(f"{six.url}/?q=a+spoon+and+a+cat")
    seen = set()
    for is_on in (True, False):
        page.get_by_role("switch", name="Rerank").set_checked(is_on)
        expect(chips(page)).to_have_count(2 * is_on)
        expect(names(page)).to_have_count(6)
        seen.add(relevance := page.locator(".relevance").first.inner_text())
        view(page, names(page).first.text_content())
        expect(page.locator(".word").first).to_be_visible()
        expect(page.locator("#relevance")).to_have_text(f"{relevance} relevant")
        button(page, "Close").click()
    assert len(seen) == 2


def test_texts_are_found_and_open_their_photo(page, six):
    page.goto(f"{six.url}/?like=rocket")
    field(page, "What to find").select_option(label="Texts")
    expect(names(page).first).to_contain_text(" rocket ")
    names(page).first.click()
    expect(page.locator("#viewer-name")).to_have_text("rocket.jpg")
    expect(page.locator("#sentence")).to_contain_text("rocket")


def test_an_image_is_pasted_dropped_or_picked_and_back_returns_to_it(page, six, photo_folder):
    page.goto(six.url)
    expect(names(page)).to_have_count(6)
    paste(page, photo("rocket"))
    expect(chips(page)).to_have_text("like pasted.jpg")
    expect(names(page).first).to_have_text("rocket.jpg")
    drop(page, [photo_folder / "coffee.jpg"], "Search by this image")
    expect(names(page).first).to_have_text("coffee.jpg")
    with page.expect_file_chooser() as chooser:
        button(page, "By image").click()
    chooser.value.set_files(photo_folder / "astronaut.jpg")
    expect(names(page).first).to_have_text("astronaut.jpg")
    search(page, "a cat")
    expect(names(page).first).to_have_text("cat.jpg")
    page.reload()
    for name in ("astronaut", "coffee", "rocket"):
        page.go_back()
        expect(names(page).first).to_have_text(f"{name}.jpg")
    field(page, "Words to add").fill("an astronaut")
    with page.expect_response("**/v1/search/image"):
        button(page, "Add").click()
    expect(page.locator(".tile:nth-child(-n+2) .name", has_text="astronaut")).to_have_count(1)
    button(page, "Remove like pasted.jpg").click()
    expect(names(page).first).to_have_text("astronaut.jpg")
    page.goto(f"{six.url}/?file=of-another-browser")
    expect(page.locator(".message")).to_contain_text("isn't in this browser")


def test_more_like_this_takes_words_and_other_photos(page, six):
    page.goto(six.url)
    view(page, "cat.jpg")
    button(page, "More like this").click()
    expect(chips(page)).to_have_text("like this")
    expect(names(page).first).to_have_text("cat.jpg")
    field(page, "Words to add").fill("a motorcycle")
    page.keyboard.press("Enter")
    expect(names(page)).to_have_count(5)
    expect(names(page).first).to_have_text("motorcycle.jpg")
    for name, action in (("rocket.jpg", "More of this"), ("coins.jpg", "Less of this")):
        view(page, name)
        button(page, action).click()
    shows(page, "astronaut", "coffee", "motorcycle")
    page.reload()
    expect(chips(page)).to_have_text(["like this", "like this", "less like this", "motorcycle"])
    expect(field(page, "Words to add")).to_have_value("a motorcycle")
    button(page, "Remove less like this").click()
    shows(page, "astronaut", "coffee", "motorcycle", "coins")


def test_typed_filters_apply_and_nothing_typed_is_thrown_away(page, six):
    page.goto(f"{six.url}/?q=a+cat")
    page.get_by_text("More filters").click()
    field(page, "Conditions").fill("price > 3")
    search(page, "a motorcycle")
    expect(names(page).first).to_have_text("motorcycle.jpg")
    page.fill("#query", "half a thought")
    page.get_by_role("switch", name="Rerank").uncheck()
    button(page, "Apply").click()
    shows(page, "motorcycle", "coins")
    field(page, "Least width").fill("500")
    button(page, "Apply").click()
    shows(page, "motorcycle")
    button(page, "Clear").click()
    expect(names(page)).to_have_count(6)
    field(page, "One hit for each").fill("group")
    button(page, "Apply").click()
    expect(names(page)).to_have_count(2)
    field(page, "Conditions").fill("> 3")
    button(page, "Apply").click()
    expect(page.locator(".message")).to_contain_text("Write it like price < 20")
    expect(page.locator("#query")).to_have_value("half a thought")


def test_a_slow_answer_never_replaces_a_newer_one(page, six):
    held = []

    def hold(route):
        held.append(route) if "a cat" in route.request.post_data else route.continue_()

    page.goto(six.url)
    page.route("**/v1/search", hold)
    search(page, "a cat")
    expect(page.locator("#summary")).to_have_text("Searching…")
    search(page, "a rocket")
    expect(names(page)).to_have_count(6)
    (slow,) = held
    slow.fulfill(response=slow.fetch())
    with page.expect_response("**/v1/info"):
        poll_now(page)
    expect(names(page).first).to_have_text("rocket.jpg")
    expect(chips(page)).to_have_text("rocket")
