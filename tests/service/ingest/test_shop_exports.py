"""Imports shops' exports, whose images come from files or from a server on loopback."""

import hashlib
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from crosslens.ingest.fetching import open_fetcher
from crosslens.ingest.sheet_files import Columns, read_sheet
from crosslens.settings import Settings
from crosslens_errors import InputError
from tests.support.api import cli_json, ids, listed, search, serving
from tests.support.photos import blotches

pytestmark = pytest.mark.tiny

SHOPIFY = """Handle,Title,Body (HTML),Tags,Option1 Name,Option1 Value,Variant SKU,Variant Price,\
Variant Inventory Qty,Image Src,Image Position,Variant Image
scarf,Scarf,<style>p{}</style><p>Fine <b>w</b>ool</p><p>&amp; silk</p>,"winter, gift",Shade,Grey,\
SC-1001,25.00,2,0.png,1,0.png
scarf,,,,,Teal,SC-1002,27.00,3,1.png,2,2.png
scarf,,,,,Sand,SC-1003,24.00,4,,,
jug,Jug,,kitchen,Title,Default Title,'0077,9.50,1,3.png,1,
voucher,Voucher,,,Title,Default Title,,5.00,,,,
"""
WOOCOMMERCE = """\ufeffID,Type,SKU,Name,Stock,Regular price,Categories,Images,Parent,Upsells,\
Attribute 1 name,Attribute 1 value(s)
4,"variation, virtual",BT-2002,Boot - 42,1,"79,5",,2.png,id:2,,Size,42
1,simple,PN-1000,Pan,'-2,18,"Home > Pots\\, pans, Sale","0.png, 3.png",,BT-2001,,
2,variable,BT-2000,Boot,,,Sale,1.png,,,Size,"40, 41, 42"
3,variation,BT-2001,Boot - 40,3,69,,,BT-2000,,Size,40
"""


@pytest.fixture
def shop(tmp_path):
    for seed in range(4):
        (tmp_path / f"{seed}.png").write_bytes(blotches(seed))

    def run(text, *more, status=0):
        (tmp_path / "shop.csv").write_text(text, "utf-8")
        command = "import", tmp_path / "shop.csv", "--data-dir", tmp_path / "data", *more
        return {name: count for name, count in cli_json(*command, status=status).items() if count}

    return run


def column(http, name):
    return {key: item["metadata"].get(name) for key, item in listed(http).items()}


def test_shopifys_rows_become_products(shop, tmp_path):
    assert shop(SHOPIFY) == {"added": 4}
    assert shop(SHOPIFY) == {"unchanged": 4}
    with serving(tmp_path / "data") as http:
        for sku, image in {"SC-1002": "scarf~~3", "SC-1003": "scarf", "0077": "jug"}.items():
            assert ids(search(http, sku, k=1)) == [image]
        assert list(column(http, "Variant Price").values()) == [24, 24, 27, 9.5]
        assert list(column(http, "Variant Inventory Qty").values()) == [6, 9, 3, 1]
        teal = listed(http)["scarf~~3"]["metadata"]
        assert (teal["Body (HTML)"], teal["Tags"]) == ("Fine wool & silk", ["winter", "gift"])
        renamed = SHOPIFY[: SHOPIFY.index("jug")].replace("Shade", "Colour")
        assert shop(renamed, "--prune") == {"updated": 3, "deleted": 1}
        assert column(http, "Options")["scarf~~3"] == {"Colour": "Teal"}
        before = listed(http)
        shop(renamed.replace("SC-1001,", "SC-1001,,"), "--prune", "--yes", status=1)
        assert listed(http) == before


def test_shopifys_newer_names_and_rows_with_their_own_image(tmp_path):
    text = "Title,URL handle,SKU,Price,Product image URL\nHat,hat,H-1,5,a.jpg\n,hat,H-2,6,b.jpg\n"
    (tmp_path / "a.csv").write_text(text)
    (row,) = read_sheet(tmp_path / "a.csv", Columns()).rows
    assert (row.id, row.images) == ("hat", ["a.jpg", "b.jpg"])
    assert [(each["Title"], each["SKU"], each["Price"]) for each in row.of_images] == [
        ("Hat", "H-1", 5),
        ("Hat", "H-2", 6),
    ]


def test_woocommerces_variations_join_their_products(shop, tmp_path):
    assert shop(WOOCOMMERCE) == {"added": 4}
    with serving(tmp_path / "data") as http:
        assert [ids(search(http, sku, k=1)) for sku in ("BT-2001", "BT-2002")] == [["2"], ["2~~2"]]
        assert column(http, "Stock") == {"1": -2, "1~~2": -2, "2": 3, "2~~2": 1}
        assert column(http, "Regular price") == {"1": 18, "1~~2": 18, "2": 69, "2~~2": 79.5}
        assert column(http, "Categories")["1"] == ["Home > Pots, pans", "Sale"]
        assert column(http, "Options")["2~~2"] == {"Size": "42"}
    (fault,) = shop(WOOCOMMERCE.replace("id:2", "id:9"), "--prune", status=1)["faults"]
    assert fault == {"line": 2, "error": "It is a variation of 'id:9', which the sheet lacks."}


def test_a_translated_export_is_recognised(tmp_path):
    header = "ID,Tipo,SKU,Nombre,Inventario,Precio normal,Categorías,Imágenes,Superior,"
    header += "Ventas dirigidas,Nombre del atributo 1,Valor(es) del atributo 1\n"
    sheets = []
    for text in WOOCOMMERCE, header + WOOCOMMERCE.partition("\n")[2]:
        (tmp_path / "a.csv").write_text(text, "utf-8")
        rows = read_sheet(tmp_path / "a.csv", Columns()).rows
        sheets.append(
            [(row.images, [list(each.values()) for each in row.of_images]) for row in rows]
        )
    assert sheets[0] == sheets[1]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, self.path.partition("?")[0]
        server.asked.append(path)
        body, headers = server.files.get(path), {}
        etag = f'"{hashlib.sha256(body or b"").hexdigest()}"'
        status = 404 if body is None else 304 if self.headers["If-None-Match"] == etag else 200
        if path in server.redirects:
            status, headers = 302, {"Location": server.redirects[path]}
        elif "plain" not in path:
            headers = {"ETag": etag}
        with server.counting:
            server.open += 1
            server.most_open = max(server.most_open, server.open)
        time.sleep(0.02)
        with server.counting:
            server.open -= 1
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        with suppress(OSError):
            if status == 200:
                server.sent.append(path)
                self.wfile.write(body)
            while status == 200 and "endless" in path:
                time.sleep(0.01)
                self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.files, server.redirects, server.asked, server.sent = {}, {}, [], []
        server.counting, server.open, server.most_open = threading.Lock(), 0, 0
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_an_image_is_fetched_only_when_it_has_changed(shop, site, tmp_path):
    names = "/a.png", "/b%20c.png", "/plain", "/d.png"
    site.files = {name: blotches(seed) for seed, name in enumerate(names)}
    site.redirects["/moved"] = "/b%20c.png"

    def sheet(*paths, price=5):
        first = ", ".join(site.url + path for path in paths)
        return f'id,image url,price\nx,"{first}",{price}\ny,{site.url}/d.png?v=17,6\n'

    text = sheet("/a.png", "/moved", "/plain")
    assert (shop(text, "--dry-run")["added"], site.asked) == (4, [])
    assert shop(text) == {"added": 4}
    with serving(tmp_path / "data") as http:
        before, site.asked, site.sent = listed(http), [], []
        assert shop(text) == {"unchanged": 4}
        assert (listed(http), site.sent) == (before, [])
        assert sorted(site.asked) == ["/a.png", "/b%20c.png", "/moved"]

        del site.files["/a.png"]
        report = shop(sheet("/moved", "/a.png", price=7), "--prune", status=1)
        assert "/a.png'. The server answered 404 Not Found." in report["faults"][-1]["error"]
        assert listed(http) == before

        site.files["/a.png"] = blotches(7)
        assert shop(sheet("/plain", "/a.png", "/moved")) == {"updated": 3, "unchanged": 1}
        assert site.sent == ["/a.png"]
        stored = [http.get(f"/v1/images/{key}/file").content for key in ("x", "x~~2", "x~~3")]
        assert stored == [blotches(seed) for seed in (2, 7, 1)]


def test_a_fetch_has_limits(site, tmp_path):
    site.files = {"/a": b"a", "/endless": b"a", "/endless-and-large": bytes(600)}
    site.redirects = {"/loop": "/loop", "/local": (tmp_path / "a.png").as_uri()}
    with open_fetcher(Settings(max_upload_bytes=1000), 30) as fetcher:
        fetches = [fetcher.start(f"{site.url}/a", None) for _ in range(12)]
        assert {fetch.result().file.read_bytes() for fetch in fetches} == {b"a"}
        assert 1 <= site.most_open <= 4
        for address, cause in {
            f"{site.url}/endless-and-large": "over the limit of 1,000 bytes",
            f"{site.url}/loop": "redirected over 5 times",
            f"{site.url}/local": "Only http and https",
            (tmp_path / "a.png").as_uri(): "Only http and https",
            f"{site.url.replace('//', '//me:secret@')}/none?key=secret": r"//127[\d.:]+/none'",
        }.items():
            with pytest.raises(InputError, match=cause):
                fetcher.start(address, None).result()
        with pytest.raises(InputError, match=r"took over 0\.2 s"):
            fetcher._replace(seconds=0.2).start(f"{site.url}/endless", None).result()
