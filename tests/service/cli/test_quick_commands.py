"""Runs the commands that load no model, each in a fresh process."""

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
import sys
from crosslens.cli import main
try:
    main()
finally:
    assert "torch" not in sys.modules
"""


def without_torch(*arguments):
    command = [sys.executable, "-c", PROGRAM, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def searches(service):
    return metric(service.http, "crosslens_requests_total", method="POST")


def test_help_backup_and_restore(library, tmp_path):
    assert "serve" in without_torch("--help")
    assert "--precision" in without_torch("train", "--help")
    assert "Saved 6" in without_torch("backup", tmp_path / "backup", "--data-dir", library)
    assert "Restored 6" in without_torch(
        "restore", tmp_path / "backup", "--data-dir", tmp_path / "new"
    )


@pytest.mark.parametrize("key", ["", "secret"])
def test_search_asks_the_running_server_even_without_its_key(library, tmp_path, key):
    def hits(*arguments):
        return json.loads(without_torch("search", *arguments, "--data-dir", library, "--json"))[
            "results"
        ]

    (tmp_path / "cat.jpg").write_bytes(photo("cat"))
    with Service(data_dir=library, api_keys=key) as service:
        http, where = service.http, {"metadata.group": 1}
        if key:
            http.headers["Authorization"] = f"Bearer {key}"
        printed = hits("a red cup", "-k", 2, "--explain", "--filter", json.dumps(where))
        assert printed == search(http, "a red cup", k=2, explain=True, filter=where)
        printed = hits("--image", tmp_path / "cat.jpg", "--target", "texts", "--no-rerank")
        assert printed == search_image(http, photo("cat"), target="texts", rerank=False)
        assert hits("--image", tmp_path / "cat.jpg", "--box", "0,0,0.8,0.8")[0]["box"]

        announcement = library / "server.json"
        headers = {"Authorization": f"Bearer {json.loads(announcement.read_text())['key']}"}
        assert announcement.stat().st_mode & 0o077 == 0
        assert http.delete("/v1/images/cat", headers=headers).status_code == (403 if key else 204)
        service.stop()
        assert not announcement.exists()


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
