"""These need Tesseract with its data for each script, and the fonts DejaVu and Nanum."""

import io
import subprocess

import pytest
from more_itertools import last
from PIL import Image, ImageDraw, ImageFont

from crosslens.maintenance.backfill import BackfillReport
from crosslens.maintenance.ocr_backfill import OcrBackfill
from crosslens.settings import Settings
from crosslens_index.catalogue.keywords.words import phrase_of
from crosslens_models import ocr_scripts, tesseract
from crosslens_models.ocr import OcrReader
from tests.support.api import cli, ok, search, serving, upload
from tests.support.catalogues import sql

pytestmark = pytest.mark.tiny

# Each script has a line, and words that must find it.
LINES = {
    "cyrillic": ("Зелёный чай из Вологды", ["ВОЛОГДЫ", "зеленый"]),
    "greek": ("Απόδειξη για Ναύπακτος", ["ΝΑΥΠΑΚΤΟΣ", "αποδειξη"]),
    "korean": ("춘천 닭갈비 영수증", ["닭갈비", "영수증"]),
    "arabic": ("فاتورة مطعم الإسكندرية", ["الاسكندرية", "مَطْعَم", "فـاتـورة"]),
    "vietnamese": ("Phở bò Nguyễn Thượng", ["Nguyễn", "thuong"]),
}


def screenshot(*lines, ground="#fff", ink="#111"):
    draw = ImageDraw.Draw(image := Image.new("RGB", (440, 40 + 60 * len(lines)), ground))
    for row, line in enumerate(lines):
        name = "NanumGothic" if ocr_scripts.has_script(line, ["korean"]) else "DejaVuSans"
        font = ImageFont.truetype(name, 26, layout_engine=ImageFont.Layout.RAQM)
        draw.text((20, 30 + 60 * row), line, ink, font)
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def run_ocr(http, *scripts):
    backfill = OcrBackfill(Settings(ocr=True, ocr_scripts=list(scripts)))
    return last(backfill.run(http.context.reloader.current()))


def picture_matches(http, query):
    return [match for hit in search(http, query) for match in hit["matches"] if match["box"]]


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Give a server with one dark screenshot that has a line in each script."""
    lines = [*(line for line, _ in LINES.values()), "Okonkwo Bakery 48213"]
    with serving(tmp_path_factory.mktemp("data"), ocr=True) as http:
        ok(upload(http, screenshot(*lines, ground="#1c1c1e", ink="#ddd")))
        run_ocr(http)
        yield http


@pytest.mark.parametrize(("row", "script"), list(enumerate(LINES)))
def test_each_script_is_found_by_itself_and_its_words_have_a_box(mixed, row, script):
    assert script in ok(mixed.get("/v1/info"))["ocr_scripts"]
    line, queries = LINES[script]
    for query in queries:
        match = picture_matches(mixed, query)[0]
        assert phrase_of(match["context"]) == phrase_of(line)
        assert 400 * (match["box"][1] + match["box"][3]) / 2 == pytest.approx(45 + 60 * row, abs=10)


def test_a_rare_word_that_the_model_cannot_read_is_as_sure_as_a_code(mixed):
    assert (
        search(mixed, "Ναύπακτος")[0]["relevance"]
        > 0.999
        > search(mixed, "Okonkwo")[0]["relevance"]
    )


def test_a_latin_line_among_other_scripts_is_stored_once(mixed):
    assert [match["context"] for match in picture_matches(mixed, "48213")] == [
        "Okonkwo Bakery 48213"
    ]


def test_only_pictures_that_may_hold_a_new_script_are_read_again(tmp_path):
    with serving(tmp_path) as http:
        ok(upload(http, screenshot(LINES["greek"][0], LINES["korean"][0])))
        ok(upload(http, screenshot("Okonkwo Bakery")))
        assert run_ocr(http, "latin") == BackfillReport(2, 2)
        assert not picture_matches(http, "Ναύπακτος")
        assert run_ocr(http, "greek") == run_ocr(http, "korean") == BackfillReport(1, 1)
        assert picture_matches(http, "Ναύπακτος") and picture_matches(http, "닭갈비")
        assert run_ocr(http, "greek", "korean").total == 0

        # Release 8c90664 stored no sign of lines that it couldn't read.
        sql(tmp_path, "UPDATE picture_text SET read_by = 'rapidocr 3.10.0'")
        assert [run_ocr(http, script).total for script in ("latin", "greek", "greek")] == [0, 2, 0]


def test_a_failure_of_tesseract_loses_no_latin_text(monkeypatch):
    def fail(*_, **__):
        raise subprocess.CalledProcessError(1, "tesseract")

    monkeypatch.setattr(tesseract, "read_lines", fail)
    image = Image.open(io.BytesIO(screenshot("Okonkwo Bakery", LINES["cyrillic"][0])))
    reading = OcrReader(["cyrillic"]).read(lambda _: image)
    assert reading.lines[0].text == "Okonkwo Bakery"
    assert reading.has_doubts and reading.scripts == []


def test_without_tesseract_info_says_so_and_asking_for_a_script_is_an_error(
    mixed, tmp_path, monkeypatch, request
):
    monkeypatch.setenv("PATH", str(tmp_path))
    ocr_scripts._models.cache_clear()
    request.addfinalizer(ocr_scripts._models.cache_clear)
    assert ok(mixed.get("/v1/info"))["ocr_scripts"] == ["latin", "chinese", "japanese"]
    for name, message in (("Greek", "tesseract-ocr-script-grek"), ("thai", "'thai' can't be read")):
        monkeypatch.setenv("CROSSLENS_OCR_SCRIPTS", f"latin,{name}")
        result = cli("index", tmp_path, "--ocr", "--data-dir", tmp_path / "data", status=1)
        assert "CROSSLENS_OCR_SCRIPTS" in result.output and message in result.output
    assert not (tmp_path / "data").exists()


def test_latin_and_cyrillic_words_that_look_alike_keep_their_letters():
    image = Image.open(io.BytesIO(screenshot("Купить Samsung на Авито", "МОСКВА", "Thank you")))
    texts = [line.text for line in OcrReader(["cyrillic"]).read(lambda _: image).lines]
    assert {"Купить Samsung на Авито", "МОСКВА"} <= {*texts}
    assert [text for text in texts if "Thank" in text] == ["Thank you"]


def test_arabic_and_persian_keyboards_give_the_same_words():
    assert phrase_of("کتابی ۱۴۰۳ هٰذا") == phrase_of("كتابي 1403 هذا")
