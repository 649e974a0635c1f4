"""A sheet that is cut short, or is the wrong one, must lose nothing."""

import shutil

import pytest

from crosslens.collection.storage import Storage
from crosslens.ingest.sheet_files import Columns, read_sheet
from crosslens.ingest.sheet_plans import plan_import
from crosslens.settings import Settings
from tests.support.api import cli, cli_json, listed, ok, serving
from tests.support.photos import blotches

pytestmark = pytest.mark.tiny

ROWS = [f"p{n},0.png,Caption {n},{n + 1}39.90\n" for n in range(9)]
WHOLE = "sku,image,caption,price\n" + "".join(ROWS) + "last,0.png|1.png,The last,239.90\n"


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    for seed in range(2):
        (folder / f"{seed}.png").write_bytes(blotches(seed))
    (folder / "products.csv").write_text(WHOLE)
    cli("import", folder / "products.csv", "--data-dir", folder / "data")
    return folder


@pytest.fixture
def shop(imported, tmp_path):
    """Give a function that imports a text, and a server of the same data as its `http`."""
    folder = shutil.copytree(imported, tmp_path / "shop")

    def run(text, *more, status=0):
        (folder / "products.csv").write_text(text)
        command = "import", folder / "products.csv", "--data-dir", folder / "data", "--prune"
        return cli(*command, *more, status=status)

    with serving(folder / "data") as run.http:
        yield run


def test_a_large_prune_is_refused_before_anything_is_written(shop):
    before = listed(shop.http)
    cut = WHOLE[: WHOLE.index("p5")].replace("139.90", "1.90")
    assert "take 6 of the 11 items" in shop(cut, status=1).output
    assert "--sheet-name" in shop("sku,image\nother,1.png\n", status=1).output
    report = shop(cut + "new,1.png,,1.00\nbad,products.csv,,1.00\n", "--dry-run", status=1)
    assert report.stdout.split("\n")[:3] == [
        "1 added, 1 updated, 4 unchanged, 6 deleted, 1 failed",
        "last",
        "last~~2",
    ]
    assert listed(shop.http) == before
    assert "1 updated, 4 unchanged, 6 deleted" in shop(cut, "--yes").stdout
    ok(shop.http.post("/v1/bin/p7/restore"))
    assert listed(shop.http)["p7"] == before["p7"]


def test_what_a_sheet_lost_returns_whole(shop):
    caption = listed(shop.http)["p2"]["captions"][0]["id"]
    for path in "/v1/images/p1", f"/v1/texts/{caption}":
        ok(shop.http.patch(path, json={"metadata": {"mine": 1}}))
    before = listed(shop.http)
    assert "1 deleted" in shop(WHOLE.replace(ROWS[1], "").replace("Caption 2", "")).stdout
    assert ok(shop.http.get("/v1/bin"))["total"] == 2
    assert "1 added, 1 updated" in shop(WHOLE).stdout
    assert (listed(shop.http), ok(shop.http.get("/v1/bin"))["total"]) == (before, 0)


def test_a_failed_row_or_a_cut_cell_changes_nothing(shop):
    before = listed(shop.http)
    shop(WHOLE.replace("0.png|1.png", "none.png"), status=1)
    assert "Line 11: The file seems to be cut short" in shop(WHOLE[:-5], status=1).stderr
    assert "11 unchanged" in shop(WHOLE[:-1]).stdout
    assert listed(shop.http) == before
    shop(WHOLE[:-5], "--yes")
    assert listed(shop.http)["last"]["metadata"]["price"] == 23


@pytest.mark.parametrize("name", ["products", "a new sheet"])
def test_no_cut_gives_a_wrong_price(imported, tmp_path, name):
    text = WHOLE if name == "products" else WHOLE.replace("\np", "\nq").replace("last", "end")
    with Storage(Settings(data_dir=imported / "data")) as storage, storage.read() as reader:
        for end in range(text.index(ROWS[1][2:]) + 1, len(text)):
            (tmp_path / "a.csv").write_text(text[:end])
            sheet = read_sheet(tmp_path / "a.csv", Columns())
            price = sheet.rows[-1].metadata["price"]
            if not plan_import(reader, sheet, name).sign_of_cut:
                assert (price is None and name != "products") or str(price).endswith("39.9")


@pytest.mark.parametrize(
    ("text", "is_cut"),
    [
        (WHOLE[:-1].replace("last,239.90", "last,249.00"), False),
        (WHOLE[:-1].replace("last,239.90", 'last,"23"'), False),
        (WHOLE[:-1].replace("last,239.90", "last,n/a"), False),
        (WHOLE[:-1].replace(ROWS[3], ""), False),
        (WHOLE + "new,0.png,,5.00", False),
        ("sku,image,price\np0,0.png,77", True),  # The rows after it are gone.
        ("sku,image,caption\nlast,0.png,The la", True),
        ("sku,image,type\na,0.png,Shirts\nb,0.png,Shi", True),
        ("sku,image,type\na,0.png,Red wine\nb,0.png,Red", False),
        ("image,sku\n0.png,las", True),
    ],
    ids=range(10),
)
def test_a_missing_line_break_alone_is_no_sign_of_a_cut(imported, tmp_path, text, is_cut):
    (tmp_path / "a.csv").write_text(text)
    with Storage(Settings(data_dir=imported / "data")) as storage, storage.read() as reader:
        plan = plan_import(reader, read_sheet(tmp_path / "a.csv", Columns()), "products")
    assert bool(plan.sign_of_cut) == is_cut


def test_a_first_dry_run_makes_no_data_folder(imported, tmp_path):
    report = cli_json(
        "import", imported / "products.csv", "--dry-run", "--data-dir", tmp_path / "d"
    )
    assert (report["added"], list(tmp_path.iterdir())) == (11, [])
