"""`crosslens search` has every option of the API, and no command ignores one."""

import pytest

from crosslens.api.search_requests import Search
from crosslens.cli.search import search
from tests.support.api import cli, cli_json, ids, ok, serving, upload
from tests.support.photos import photo

pytestmark = pytest.mark.tiny


@pytest.fixture(scope="module")
def data(copy_library, tmp_path_factory):
    folder = copy_library(tmp_path_factory.mktemp("commands") / "library")
    with serving(folder) as http:
        ok(upload(http, photo("cat"), id="copy", metadata={"price": 9, "group": 1}))
    return "--data-dir", folder


def test_every_option_has_a_flag():
    flags = {parameter.name for parameter in search.params}
    assert Search.model_fields.keys() - flags == {"query", "terms", "filter"}


def test_a_file_is_joined_with_a_text_and_every_option(data, photo_folder):
    image = "--image", photo_folder / "cat.jpg", "--box", "0,0,0.5,1", "--exclude-examples"
    order = "--sort", "-metadata.group", "--sort", "metadata.price", "--min-relevance", 0
    command = "search", "a cup", *image, *order, "--facet", "metadata.group", "-k", 3, *data
    first = cli_json(*command)
    assert (ids(first["results"]), first["total"]) == (["rocket", "coins", "astronaut"], 5)
    rest = cli_json(*command, "--cursor", first["next_cursor"])
    assert ids(rest["results"]) == ["coffee", "motorcycle"]
    texts = cli_json("search", *image, "--target", "texts", "-k", 20, *data)["results"]
    assert len(texts) == 10 and "cat" not in {text["image_id"] for text in texts}


def test_boosts_fields_and_notes(data):
    boosts = "--boost", "metadata.price=-1", "--boost", '{"filter": {"id": "coins"}, "weight": 2}'
    rest = "--field", "metadata.price", "--filter", '{"metadata.prise": {"$ne": 1}}', "--tsv", *data
    result = cli("search", *boosts, "-k", 2, *rest)
    rows = [line.split("\t")[2:] for line in result.stdout.splitlines()]
    assert rows == [["id", "metadata.price"], ["coins", "5"], ["astronaut", "0"]]
    assert "Did you mean 'metadata.price'?" in result.stderr


def test_duplicates_take_a_filter(data):
    for group, count in ((1, 1), (0, 0)):
        where = f'{{"metadata.group": {group}}}'
        assert len(cli_json("duplicates", "--filter", where, *data)["items"]) == count


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("search cat --exclude-examples", "has none"),
        ("search cat --box 0,0,1,1", "part of the one image"),
        ("search cat --encoding utf-16", "--encoding does nothing"),
        ("search cat --facet date --tsv", "--facet does nothing"),
        ("search --stdin --cursor x", "--cursor does nothing"),
        ("search cat --boost metadata.price=much", "not a valid float"),
        ("export - --format csv --collapse-duplicates", "--collapse-duplicates does nothing"),
        ("export - --format csv --no-rerank", "--no-rerank does nothing"),
        ("duplicates --keep-best --tsv", "--tsv does nothing"),
        ("info --json --tsv", "not both"),
        ("info --api-key secret", "--api-key does nothing"),
        ("info --url nowhere", "--data-dir does nothing"),
        ("index --manifest MANIFEST --prune-empty", "--prune-empty does nothing"),
        ("index PHOTOS --split dev", "--split does nothing"),
        ("serve --captions MANIFEST", "--captions does nothing"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(data, photo_folder, command, cause):
    paths = {"PHOTOS": photo_folder, "MANIFEST": photo_folder / "captions.tsv"}
    result = cli(*(paths.get(word, word) for word in command.split()), *data, status=None)
    assert result.exit_code and cause in result.output
