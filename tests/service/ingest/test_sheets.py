import csv
import io
from zipfile import ZipFile

import pytest

from crosslens.ingest.sheet_files import Columns, read_sheet
from crosslens_errors import InputError
from tests.support.api import by_name, cli, cli_json, listed, ok, serving, upload
from tests.support.photos import blotches

pytestmark = pytest.mark.tiny

SHEET = """SKU,Image,Title,Price,Shelf,EAN,In stock
007,0.png,"Crème, 6"" tall",12.50,01,4006381333931,TRUE
A B,1.png|2.png,=1+1,8,12,,false
"""


@pytest.fixture
def shop(tmp_path):
    for seed in range(4):
        (tmp_path / f"{seed}.png").write_bytes(blotches(seed))

    def run(text, *more, status=0, encoding="utf-8"):
        (tmp_path / "shop.csv").write_text(text, encoding)
        command = "import", tmp_path / "shop.csv", "--data-dir", tmp_path / "data", *more
        return {name: count for name, count in cli_json(*command, status=status).items() if count}

    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [SHEET, "sep=;\r\nSKU;Image;Title;Price;Shelf;EAN;In stock;\r\n\r\n"
     '007;0.png;"Crème, 6"" tall";12,50;01;4006381333931;TRUE;\r\n'
     'A B;"1.png; 2.png";=1+1;8;12;;false;\r\n;;;'],
)  # fmt: skip
def test_cells_get_their_types(tmp_path, text, encoding):
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    (first, second), faults, *_ = read_sheet(tmp_path / "a.csv", Columns(), encoding)
    assert list(first.metadata.values()) == [
        "007",
        'Crème, 6" tall',
        12.5,
        "01",
        "4006381333931",
        True,
    ]
    assert list(second.metadata.values()) == ["A B", "=1+1", 8, "12", None, False]
    assert (second.images, faults) == (["1.png", "2.png"], [])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs a header"),
        ("name,image\na,b", "--id-column"),
        ("Stock report,\nnumber,image\n1,a.png", "line 2: which column holds the id"),
        ("id,a,a\n1,2,3", "two columns"),
        ('id,image\n1,a.png\n2,"b.png\n3,c.png', "line 3"),
        (
            "id;image;price\n1;a.png;899\n2;b.png;1.299\n",
            "line 3: '1.299' .* --decimal comma if it is 1299",
        ),
    ],
)
def test_a_bad_sheet_names_its_cause(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_sheet(tmp_path / "a.csv", Columns())


def test_importing_again_syncs(shop, tmp_path):
    assert shop(SHEET) == {"added": 3}
    assert shop(SHEET) == {"unchanged": 3}
    with serving(tmp_path / "data") as http:
        ok(http.patch("/v1/images/007", json={"metadata": {"mine": 1}}))
        ok(http.post("/v1/images", files={"file": blotches(9)}, data={"id": "other"}))
        changed = "SKU,Image,Price,Shelf\n007,3.png,9,\n"
        assert shop(changed) == {"updated": 1, "gone": 2}
        report = shop(
            changed + "A B,1.png,1,2,3\n007,0.png,1,2\nnew,none.png,1,2\n", "--prune", status=1
        )
        assert ([fault["line"] for fault in report["faults"]], report["gone"]) == ([3, 4, 5], 2)
        assert shop(changed, "--prune") == {"unchanged": 1, "deleted": 2}
        assert list(listed(http)) == ["007", "other"]
        kept = listed(http)["007"]["metadata"]
        assert (kept["Price"], kept["mine"], kept["In stock"], "Shelf" in kept) == (
            9,
            1,
            True,
            False,
        )
        assert http.get("/v1/images/007/file").content == blotches(3)
    assert "crosslens import" in cli("index", tmp_path / "shop.csv", status=2).output


def test_a_caption_files_other_columns(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    (folder / "a.png").write_bytes(blotches(0))

    def index(split, year):
        rows = f"a.png,One.,{split},01,{year}\na.png,Two.,{split},02,{year}\n"
        (folder / "captions.csv").write_text("image,caption,split,writer,year\n" + rows)
        return cli_json("index", folder, "--data-dir", tmp_path / "data")

    index("train", 2001)
    with serving(tmp_path / "data") as http:
        image = by_name(http)["a.png"]
        assert image["metadata"] == {"split": "train", "year": 2001}
        assert image["captions"][1]["metadata"] == image["metadata"] | {"writer": "02"}
        assert index("train", 2001)["unchanged"] == 1
        ok(http.patch(f"/v1/images/{image['id']}", json={"metadata": {"year": 1999}}))
        http.delete(f"/v1/texts/{image['captions'][0]['id']}")
        assert index("test", 2002)["updated"] == 1
        after = by_name(http)["a.png"]
        assert after["metadata"] == {"split": "test", "year": 1999}
        assert [text["id"] for text in after["captions"]] == [image["captions"][1]["id"]]


def test_a_range_matches_the_prices_of_a_german_sheet(shop, tmp_path):
    text = "id;image;title;price\na;0.png;Tür;1.299\nb;1.png;Öl;k.A.\nc;2.png;Maß;899\n"
    (tmp_path / "shop.csv").write_text(text, "cp1252")
    refusal = cli("import", tmp_path / "shop.csv", status=1).output
    assert "shop.csv, line 2: the byte 0xFC" in refusal and "--encoding" in refusal
    assert (
        "is no encoding" in cli("import", tmp_path / "shop.csv", "--encoding", "x", status=2).output
    )
    assert shop(text, "--encoding", "cp1252", "--decimal", "comma", encoding="cp1252") == {
        "added": 3
    }
    dear = '{"metadata.price": {"$gt": 1000}}'
    item = cli_json("list", "--filter", dear, "--data-dir", tmp_path / "data")
    assert item["metadata"] == {"id": "a", "title": "Tür", "price": 1299, "_sheet": "shop"}


def test_a_cell_under_a_column_with_no_name_is_not_dropped(tmp_path):
    (tmp_path / "a.csv").write_text("id,image,,\n1,a.png,x,\n2,b.png,,\n")
    assert [line for line, _ in read_sheet(tmp_path / "a.csv", Columns()).faults] == [2]


def test_an_export_comes_back_as_it_was(tmp_path):
    metadata = {
        "a~1": {"a.b": 1, "a": {"b": 2, "c\\": {}}, "n": "12", "w": 1.299, "tags": ["x", 1]},
        "-b": {"a": 3, "n": 12, "f": "=1", "g": "'=1", "on": True, "note": "n/a\r\n two "},
    }
    captions = {"a~1": ["One, “two”", "=3"], "-b": []}

    def typed(http):
        return {
            key: (item["metadata"], [caption["text"] for caption in item["captions"]])
            for key, item in listed(http).items()
        }

    with serving(tmp_path / "data") as http:
        for seed, key in enumerate(metadata):
            ok(upload(http, blotches(seed), id=key, metadata=metadata[key], caption=captions[key]))
        ZipFile(io.BytesIO(http.post("/v1/export", json={"filter": {}}).content)).extractall(
            tmp_path
        )
        cli("export", sheet := tmp_path / "items.csv", "--data-dir", tmp_path / "data")
        first, _ = list(
            csv.DictReader(io.StringIO(sheet.read_bytes().decode("utf-8-sig"), newline=""))
        )
        assert (first["metadata.a\\.b"], first["metadata.a.b"]) == ("1", "2")
        assert cli_json("import", sheet, "--data-dir", tmp_path / "data")["unchanged"] == 2

        cli("import", tmp_path / "photos.csv", "--data-dir", tmp_path / "other")
        with serving(tmp_path / "other") as other:
            assert (
                typed(other)
                == typed(http)
                == {key: (metadata[key], captions[key]) for key in metadata}
            )

        with sheet.open("w", encoding="utf-8", newline="") as file:  # Excel drops the quotes.
            writer = csv.DictWriter(file, list(first))
            writer.writeheader()
            writer.writerow(first | {"metadata.a\\.b": "5.5", "metadata.a.b": ""})
        cli("import", sheet, "--data-dir", tmp_path / "data")
        assert typed(http)["a~1"][0] == metadata["a~1"] | {"a.b": 5.5, "a": {"c\\": {}}}
