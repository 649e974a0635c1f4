import io
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from crosslens_models.ocr import OcrReader
from tests.support.api import by_name, cli, ok, search, serving, upload
from tests.support.catalogues import sql
from tests.support.photos import photo, receipt, write_folder
from tests.support.processes import Service
from tests.support.servers import wait_until

pytestmark = pytest.mark.tiny


@pytest.fixture
def folder(tmp_path):
    folder = write_folder(tmp_path / "photos", ["cat"], captions=False)
    for name, number in (("a", 48213), ("b", 48231)):
        (folder / f"{name}.png").write_bytes(receipt(number))
    return folder


@pytest.mark.parametrize("light", [1, 0.55])
def test_a_receipt_that_lies_in_a_photo_is_read(light):
    draw = ImageDraw.Draw(paper := Image.new("RGBA", (500, 900), "#f4f0e4"))
    lines = ["Okonkwo Bakery", "Rye bread 4.20", "Two coffees 6.80", "Order 48213", "Total 11.00"]
    draw.text((40, 60), "\n".join(lines), "#333", ImageFont.load_default(24), spacing=24)
    paper = paper.rotate(5, Image.Resampling.BICUBIC, True)
    scene = Image.open(io.BytesIO(photo("coffee"))).resize((1500, 2000))
    scene.paste(paper, (300, 500), paper)
    grain = np.random.default_rng(0).normal(128, 40, scene.size[::-1]).clip(0, 255)
    scene = Image.blend(scene, Image.fromarray(grain.astype(np.uint8)).convert("RGB"), 0.1)
    scene = scene.point(lambda value: value * light)
    assert "Order 48213" in [line.text for line in OcrReader().read(lambda _: scene).lines]


def test_onnx_runtime_makes_no_id_to_report_under(tmp_path):
    program = "from crosslens_models.ocr import OcrReader; OcrReader()"
    environment = {"HOME": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
    assert not list(tmp_path.rglob("Microsoft"))


def test_index_runs_ocr_and_a_match_has_its_box(folder, tmp_path):
    def index(*flags):
        cli("index", folder, "--data-dir", tmp_path / "data", *flags)
        return sql(tmp_path / "data", "SELECT count(*) FROM picture_text")[0][0]

    assert (index("--no-ocr"), index("--ocr")) == (0, 3)
    with serving(tmp_path / "data") as http:
        for name, query in (("a.png", "48213"), ("b.png", "the order 48231 from okonkwo")):
            hit = search(http, query)[0]
            assert hit["name"] == name
        match = next(match for match in hit["matches"] if match["text"] == "48231")
        assert match["field"] == "picture"
        assert match["box"] == pytest.approx([0.1, 0.41, 0.53, 0.52], abs=0.05)

        (folder / "a.png").rename(away := tmp_path / "away.png")
        index("--no-ocr")
        away.rename(folder / "c.png")
        index("--no-ocr")
        assert search(http, "48213")[0]["matches"][0]["context"] == "Order 48213"
        http.delete(f"/v1/images/{by_name(http)['c.png']['id']}")
    assert not sql(tmp_path / "data", "SELECT 1 FROM picture_text WHERE lines LIKE '%48213%'")
    cli("check", "--data-dir", tmp_path / "data")


@pytest.mark.tiny(False)  # Without its number, the query must find the cat.
def test_a_server_runs_ocr_in_the_background(tmp_path):
    with Service(data_dir=tmp_path / "data", ocr=True) as service:
        for name, data in (("bill", receipt(48213)), ("cat", photo("cat"))):
            ok(upload(service.http, data, id=name))
        wait_until(lambda: ok(service.http.get("/v1/info"))["ocr"]["done"] == 2)
        assert search(service.http, "a cat 48213")[0]["id"] == "bill"
        ok(upload(service.http, photo("coins"), id="bill"))
        assert search(service.http, "a cat 48213")[0]["id"] == "cat"
