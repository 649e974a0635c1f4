"""Plays a few random histories. `scripts/histories` is the long form."""

import shutil

import pytest

from crosslens.collection.collection import Collection
from crosslens.folders import diff
from crosslens.inference.engine import Engine
from crosslens.inference.model_queue import Priority
from crosslens.settings import Settings
from crosslens_index.catalogue.schema import tables
from tests.service.folders.histories import CAPTIONS, TYPED, History
from tests.support.disks import Disks

pytestmark = pytest.mark.tiny


def test_no_id_metadata_or_caption_is_lost_or_lands_on_another_photo(
    tmp_path, pytestconfig, monkeypatch
):
    settings, failures = Settings(data_dir=tmp_path / "data"), []
    first, last = map(int, pytestconfig.getoption("histories").split("-"))
    disks = Disks(monkeypatch)
    with Engine(settings) as engine:
        collection = Collection(settings, engine)
        # The engine then has the texts cached, as it does the pictures, and a history is quick.
        engine.encode_texts(collection.bundle, [*{*CAPTIONS.values()}, *TYPED], Priority.SEARCH)
        for seed in range(first, last + 1):
            # A history takes under a second, so with the usual slack every file counts as touched.
            monkeypatch.setattr(diff, "_CLOCK_SLACK_SECONDS", 0.02 if seed % 4 else 2)
            history = History(seed, tmp_path / "folders", settings, engine, collection, disks)
            try:
                history.play(steps=12)
            except AssertionError as error:
                failures.append("\n".join([f"History {seed}: {error}", *history.log]))
            collection = history.collection
            shutil.rmtree(tmp_path / "folders")
            with collection.write() as writer:
                for table in reversed(tables.sorted_tables):
                    if table.name not in ("state", "bundle_files"):
                        writer.run(table.delete())
        collection.close()
    if failures:
        pytest.fail("\n\n".join([f"{len(failures)} failed.", *sorted(failures, key=len)]), False)
