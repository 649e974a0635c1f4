"""Tests the commands that load no model, in a fresh process."""

import json
import shutil
import signal
import subprocess
import sys

import pytest

from tests.support.api import cli, cli_json, ids, metric, search, search_image
from tests.support.photos import photo
from tests.support.processes import Service

pytestmark = pytest.mark.tiny

PROGRAM = """
import json, sys
from crosslens.cli import main
for arguments in json.loads(sys.argv[1]):
    assert not main(arguments, standalone_mode=False)
    print(end="\\0", flush=True)
assert "torch" not in sys.modules
"""


def without_torch(*commands):
    """Run the commands in one new process, and return what each printed."""
    arguments = json.dumps([list(map(str, command)) for command in commands])
    result = subprocess.run(
        [sys.executable, "-c", PROGRAM, arguments], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.split("\0")[:-1]


def searches(service):
    return metric(service.http, "crosslens_requests_total", method="POST")


def test_help_backup_and_restore(library, tmp_path):
    expected = {
        ("--help",): "serve",
        ("train", "--help"): "--precision",
        ("backup", tmp_path / "backup", "--data-dir", library): "Saved 6",
        ("restore", tmp_path / "backup", "--data-dir", tmp_path / "new"): "Restored 6",
    }
    for text, printed in zip(expected.values(), without_torch(*expected), strict=True):
        assert text in printed


@pytest.mark.parametrize("key", ["", "secret"])
def test_search_asks_the_running_server_even_without_its_key(library, tmp_path, key):
    def hits(*flag_lists):
        commands = [("search", *flags, "--data-dir", library, "--json") for flags in flag_lists]
        return [json.loads(printed)["results"] for printed in without_torch(*commands)]

    (tmp_path / "cat.jpg").write_bytes(photo("cat"))
    with Service(data_dir=library, api_keys=key) as service:
        http, where = service.http, {"metadata.group": 1}
        if key:
            http.headers["Authorization"] = f"Bearer {key}"
        by_text, by_image, by_box = hits(
            ("a red cup", "-k", 2, "--explain", "--filter", json.dumps(where)),
            ("--image", tmp_path / "cat.jpg", "--target", "texts", "--no-rerank"),
            ("--image", tmp_path / "cat.jpg", "--box", "0,0,0.8,0.8"),
        )
        of_text = search(http, "a red cup", k=2, explain=True, filter=where)
        of_image = search_image(http, photo("cat"), target="texts", rerank=False)
        for hit in (*by_text, *by_image, *of_text, *of_image):  # Each key has a token of its own.
            hit["thumbnail"] = hit["thumbnail"].partition("?")[0]
        assert (by_text, by_image) == (of_text, of_image)
        assert by_box[0]["box"]

        server_file = library / "server.json"
        headers = {"Authorization": f"Bearer {json.loads(server_file.read_text())['key']}"}
        assert server_file.stat().st_mode & 0o077 == 0
        assert http.delete("/v1/images/cat", headers=headers).status_code == (403 if key else 204)
        service.stop()
        assert not server_file.exists()


def test_search_runs_by_itself_where_the_server_would_answer_otherwise(library, tmp_path):
    with Service(data_dir=library, max_results=3) as service:
        copy = shutil.copytree(library, tmp_path / "copy")
        cli("search", "a cat", "-k", 1, "--data-dir", copy)
        cli("search", "a cat", "-k", 1, "--data-dir", library, "--precision", "float32")
        assert searches(service) == 0
        assert len(cli_json("search", "a cat", "--data-dir", library)["results"]) == 6
        assert (
            "not valid JSON"
            in cli("search", "a", "--filter", "{", "--data-dir", library, status=1).output
        )


def test_no_query_goes_to_another_server_on_a_killed_servers_port(library, tmp_path):
    by_the_cat = "search", "--image-id", "cat", "--data-dir", library
    with Service(data_dir=library) as service:
        service.stop(signal.SIGKILL)
        assert ids(cli_json(*by_the_cat)["results"])[0] == "cat"
        service.environment["CROSSLENS_DATA_DIR"] = str(tmp_path / "other")
        service.start()
        assert ids(cli_json(*by_the_cat)["results"])[0] == "cat"
        assert searches(service) == 0
