"""`--model` changes the stored model only as a reindex would, and never at a loss."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from crosslens.collection.storage import Storage
from crosslens.collection.stored_bundle import REINDEX_LOCK
from crosslens.settings import Settings
from crosslens_errors import ModelError
from crosslens_models.bundle_files import find_bundle
from tests.support.api import cli, ok, serving
from tests.support.catalogues import sql
from tests.support.photos import write_folder
from tests.support.servers import wait_until

pytestmark = pytest.mark.tiny


def renamed(folder):
    """Copy the default bundle under another name. Its vectors are the same."""
    config = shutil.copytree(find_bundle("default"), folder) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"name": folder.name}))
    return str(folder)


def stored(data):
    return sql(data, "SELECT bundle FROM state"), sql(data, "SELECT * FROM bundle_files ORDER BY 1")


def name_served(data, model=None):
    with serving(data, model=model) as http:
        return ok(http.get("/v1/info"))["model"]["name"]


def test_a_leftover_flag_overwrites_no_model_of_the_users(library, tmp_path):
    cli("reindex", "--model", mine := renamed(tmp_path / "mine"), "--data-dir", library)
    before = stored(library)
    for model in "default", renamed(tmp_path / "earlier"):
        with pytest.raises(ModelError, match=r"a model of your own.*crosslens reindex --model"):
            name_served(library, model)
    assert stored(library) == before and name_served(library, mine) == "mine"


def test_missing_photos_keep_their_vectors(tmp_path, other_model):
    photos, data = write_folder(tmp_path / "photos", ["cat"], captions=False), tmp_path / "data"
    cli("index", photos, "--data-dir", data)
    cli("sources", "forget", "photos", "--data-dir", data)
    before = stored(data)
    assert (
        "reindex --model"
        in cli("index", photos, "--model", other_model, "--data-dir", data, status=1).output
    )
    assert stored(data) == before


def test_it_waits_for_a_reindex_under_way(library, tmp_path, caplog):
    caplog.set_level("INFO", "crosslens")
    before = stored(library)
    with ThreadPoolExecutor() as pool, Storage(Settings(data_dir=library)) as storage:
        with storage.lock(REINDEX_LOCK):
            start = pool.submit(name_served, library, renamed(tmp_path / "mine"))
            wait_until(lambda: "Another process is changing" in caplog.text or start.done())
            time.sleep(0.1)
            assert stored(library) == before
        assert start.result() == name_served(library) == "mine"
