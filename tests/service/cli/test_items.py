import csv
import json

import pyarrow.parquet
import pytest
from click.testing import CliRunner

from crosslens.cli import main
from tests.support.api import cli, cli_json, ids, listed, ok, serving
from tests.support.photos import PHOTOS, photo
from tests.support.processes import Service
from tests.support.servers import free_port


@pytest.fixture(params=["in_process", "remote"])
def server(request, library):
    """Yield the flags that say where the data is."""
    if request.param == "in_process":
        yield "--data-dir", library
        return
    with Service(data_dir=library, api_keys="key") as service:
        assert "needs an API key" in cli("info", "--url", service.url, status=1).output
        yield "--url", service.url, "--api-key", "key"


def table(*arguments):
    return [line.split("\t") for line in cli(*arguments, "--tsv").stdout.splitlines()]


def test_the_commands_of_a_script(server, tmp_path):
    (cat := tmp_path / "cat.jpg").write_bytes(photo("cat"))
    assert ["counts.images", "6"] in table("info", *server)
    assert [row[0] for row in table("list", *server)] == ["id", *PHOTOS]
    scores = table("match", "a cat", "a\tbus", "--image-id", "cat", *server)
    assert [(float(row[1]) > 0.5, row[2]) for row in scores[1:]] == [
        (True, "a cat"),
        (False, "a bus"),
    ]
    assert table("search", "--image-id", "cat", *server)[1][2] == "cat"
    both = [
        table("search", "a cup", *example, *server)
        for example in (["--image", cat], ["--image-id", "cat"])
    ]
    assert {row[2] for row in both[0][1:3]} == {row[2] for row in both[1][1:3]} == {"cat", "coffee"}
    assert cli("search", '"launch pad" rocket', *server).stdout.count("on its launch pad") == 1
    assert "6 in all" in cli("search", "--facet", "metadata.group", *server).stdout

    arguments = list(map(str, ("search", "--stdin", "-k", 1, "--json", *server)))
    many = CliRunner().invoke(main, arguments, f"a cat\n\n{'x' * 10_001}\nan espresso\n")
    answers = [json.loads(line) for line in many.stdout.splitlines()]
    assert [(answer["query"], *ids(answer["results"])) for answer in answers] == [
        ("a cat", "cat"),
        ("an espresso", "coffee"),
    ]
    assert (many.exit_code, "Line 3: " in many.stderr) == (1, True)

    odd = "delete", "--filter", '{"metadata.group": 1}', *server
    assert "'dog'" in cli("delete", "cat", "dog", *server, status=1).output
    assert cli_json(*odd, "--dry-run")["ids"] == ["cat", "rocket", "coins"]
    cli(*odd, status=1)  # Nobody said yes.
    assert cli_json("delete", "cat", *server)["changed"] == 1
    assert cli_json(*odd, "--yes")["ids"] == ["rocket", "coins"]


def test_no_server(tmp_path):
    assert "No answer" in cli("list", "--url", f"http://127.0.0.1:{free_port()}", status=1).output
    assert "holds no index" in cli("delete", "a", "--data-dir", tmp_path / "x", status=1).output
    assert not (tmp_path / "x").exists()


def test_export(library, tmp_path):
    metadata = {"note": '=HYPERLINK("x")\né', "code": "007", "price": -1.5, "box": {"big": 2**70}}
    with serving(library) as http:
        ok(http.patch("/v1/images/coins", json={"metadata": metadata}))
        vector = ok(http.post("/v1/embed", data={"image_id": "coins"}))["results"][0]["vector"]
    for ending in ("csv", "jsonl", "parquet"):
        cli("export", tmp_path / f"all.{ending}", "--vectors", "--data-dir", library)

    with (tmp_path / "all.csv").open(encoding="utf-8-sig", newline="") as file:
        row = list(csv.DictReader(file))[-1]
    assert [row[f"metadata.{name}"] for name in ("note", "code", "price")] == [
        f"'{metadata['note']}",
        "007",
        "-1.5",
    ]
    assert json.loads(row["vector"]) == vector
    row = json.loads((tmp_path / "all.jsonl").read_text().splitlines()[-1])
    assert (row["metadata"], row["captions"]) == (metadata | {"group": 1}, PHOTOS["coins"][1])
    columns = pyarrow.parquet.read_table(tmp_path / "all.parquet").to_pydict()
    assert (columns["metadata.price"], columns["vector"][-1]) == ([0, 1, 2, 3, 4, -1.5], vector)
    assert (columns["metadata.note"][-2:], columns["metadata.box.big"][-1]) == (
        [None, metadata["note"]],
        str(2**70),
    )

    options = "--format", "jsonl", "--target", "texts", "--data-dir", library
    hit = json.loads(cli("export", "-", "--query", "a kitten", "-k", 1, *options).stdout)
    assert hit["image_id"] == "cat"
    before = (tmp_path / "all.jsonl").read_bytes()
    cli("export", tmp_path / "all.jsonl", "--filter", '{"x": 1}', *options, status=1)
    assert (tmp_path / "all.jsonl").read_bytes() == before


def test_tag(library, tmp_path):
    (tmp_path / "names.txt").write_text("cup\n\nmotorcycle\nzebra\n")
    command = "tag", "cat", "--names-file", tmp_path / "names.txt", "--data-dir", library
    expected = {"cat": 1, "cup": 1, "motorcycle": 1, "zebra": 0}
    with serving(library) as http:
        before = listed(http)
        assert (cli_json(*command, "--dry-run")["names"], listed(http)) == (expected, before)
        cli(*command)
        tags = {name: image["metadata"]["auto_tags"] for name, image in listed(http).items()}
        assert (tags["coffee"], tags["cat"], tags["rocket"]) == (["cup"], ["cat"], [])
        assert sum(cli_json(*command, "--threshold", 0, "--most", 1)["names"].values()) == 6


def test_audit(library):
    with serving(library) as http:
        wrong = {"id": "wrong", "image_id": "coffee", "text": "A cup of coffee beside a giraffe."}
        ok(http.post("/v1/texts", json=wrong))
        ok(http.post("/v1/texts", json={"text": "No image has this one."}))
    rows = cli_json("audit", "--data-dir", library)
    # The model also overlooks the flag that is half out of the astronaut's photo.
    (worst,) = [row for row in rows[:2] if row["id"] == "wrong"]
    assert (len(rows), worst["word"]) == (13, "giraffe")
    right = [row["fit"] for row in rows if row["image_id"] == "coffee" and row is not worst]
    assert worst["fit"] < 0.05 and min(right) > 0.5
