"""A caption file that is damaged, cut or ambiguous loses nothing, and stores nothing wrong."""

import pytest

from tests.support.api import by_name, cli_json, ok, serving
from tests.support.photos import blotches

pytestmark = pytest.mark.tiny

WHOLE = "image;caption;price\na.png;Un café;5\nb.png;Un thé;239,90\n"


@pytest.fixture
def index(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for seed, name in enumerate("ab"):
        (folder / f"{name}.png").write_bytes(blotches(seed))

    def run(data, *more):
        (folder / "captions.csv").write_bytes(data.encode() if isinstance(data, str) else data)
        report = cli_json("index", folder, "--data-dir", tmp_path / "data", *more, status=None)
        return " ".join(report["warnings"])

    run(WHOLE)
    with serving(tmp_path / "data") as run.http:
        yield run


def test_a_lost_line_goes_to_the_bin_and_returns_whole(index):
    caption = by_name(index.http)["b.png"]["captions"][0]["id"]
    ok(index.http.patch(f"/v1/texts/{caption}", json={"metadata": {"checked": True}}))
    before = by_name(index.http)
    index(WHOLE[: WHOLE.index("b.png")])
    assert [item["id"] for item in ok(index.http.get("/v1/bin"))["items"]] == [caption]
    index(WHOLE)
    assert by_name(index.http) == before


def test_nothing_is_guessed(index):
    before = by_name(index.http)
    assert "line 3: it seems cut short" in index(WHOLE[:-5])
    assert "line 4: the byte 0xA0" in index(WHOLE.encode() + b"\xa0")
    assert "line 3: '1.299'" in index(ambiguous := WHOLE.replace("239,90", "1.299"))
    assert by_name(index.http) == before
    assert not index(ambiguous.encode("utf-16"), "--encoding", "utf-16", "--decimal", "comma")
    image = by_name(index.http)["b.png"]
    assert (image["metadata"], image["captions"][0]["text"]) == ({"price": 1299}, "Un thé")
