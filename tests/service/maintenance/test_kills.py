"""Kills commands in the middle of their work. For a longer run, give `--kills 50`."""

import itertools
import json
import random
import shutil
import signal
from dataclasses import replace
from pathlib import Path

import pytest

from crosslens.collection.storage import Storage
from crosslens.settings import Settings
from crosslens_index.catalogue import missing
from crosslens_index.catalogue.records import ImageItem, TextItem
from tests.support.api import cli, cli_json
from tests.support.archives import extract
from tests.support.catalogues import sql
from tests.support.photos import blotches
from tests.support.processes import Command

pytestmark = pytest.mark.tiny

PHOTOS = 6


def user_data(data):
    """Return what users gave for each item, by id, including the missing photos."""
    with Storage(Settings(data_dir=data)) as storage, storage.read() as reader:
        items = [*reader.find(ImageItem), *reader.find(TextItem)]
        for image, _, captions in filter(
            None, (missing.kept(reader, row) for row in missing.find(reader))
        ):
            items += [image, *captions]
    return {
        item.id: (item.sha256, item.metadata, getattr(item, "image_id", None)) for item in items
    }


def write_metadata(data, number):
    with Storage(Settings(data_dir=data)) as storage, storage.write() as writer:
        for image in writer.find(ImageItem):
            writer.put(replace(image, metadata={"write": number, "of": image.id}))


class Work:
    """Each method prepares a command, and returns it with about how many statements it runs."""

    def __init__(self, folder, other_model):
        self.other_model = other_model
        self.folder, self.data, self.rng = folder, folder / "data", random.Random(0)
        self.seeds = itertools.count(PHOTOS)
        (folder / "photos").mkdir()
        for number in range(PHOTOS):
            (folder / f"photos/{number}.png").write_bytes(blotches(number))
        self._caption()
        cli("index", folder / "photos", "--data-dir", self.data)

    def _caption(self):
        files = (self.folder / "photos").glob("*.png")
        numbers = {blotches(number): number for number in range(PHOTOS)}
        rows = [
            f"{file.name}\tNumber {numbers[data]}\n"
            for file in files
            if (data := file.read_bytes()) in numbers
        ]
        (self.folder / "photos/captions.tsv").write_text("".join(rows))

    def scan(self):
        photos, away = self.folder / "photos", self.folder / "away.png"
        first, second, third = self.rng.sample(sorted(photos.glob("?.png")), 3)
        for old, new in ((first, held := photos / "held"), (second, first), (held, second)):
            old.rename(new)
        if away.exists():
            away.rename(next(p for n in range(PHOTOS) if not (p := photos / f"{n}.png").exists()))
        third.rename(away)
        (photos / f"new-{(seed := next(self.seeds))}.png").write_bytes(blotches(seed))
        self._caption()
        return ["index", photos], 250

    def repair(self):
        sql(self.data, "UPDATE representations SET precision = 'unknown'")
        return ["check"], 170

    def reindex(self):
        ((config,),) = sql(self.data, "SELECT data FROM bundle_files WHERE name = 'config.json'")
        other = self.other_model if json.loads(config)["name"] == "default" else "default"
        return ["reindex", "--model", other], 90

    def backup(self):
        shutil.rmtree(self.folder / "backup", ignore_errors=True)
        return ["backup", self.folder / "backup"], 170


def killed(arguments, data, statements, rng):
    dies = rng.randint(1, statements), rng.uniform(1e-5, 0.005)
    with Command(*arguments, data_dir=data, dies=dies) as command:
        status = command.wait()
        assert status in (0, -signal.SIGALRM), command.log
    return status != 0


@pytest.mark.parametrize("name", ["scan", "repair", "reindex", "backup"])
def test_no_acknowledged_write_is_lost(tmp_path, pytestconfig, other_model, name):
    work, kills, new = Work(tmp_path, other_model), 0, tmp_path / "restored"
    while kills < pytestconfig.getoption("kills"):
        write_metadata(work.data, work.rng.random())
        before, (arguments, statements) = user_data(work.data), getattr(work, name)()
        kills += killed(arguments, work.data, statements, work.rng)
        assert before.items() <= user_data(work.data).items()
        if name == "backup":  # It is whole, or it is refused.
            shutil.rmtree(new, ignore_errors=True)
            result = cli("restore", tmp_path / "backup", "--data-dir", new, status=None)
            assert result.exit_code or user_data(new) == before
        elif name != "scan":
            assert cli_json("check", "--dry-run", "--data-dir", work.data)["faults"] == []
    before = user_data(work.data)
    cli(*getattr(work, name)()[0], "--data-dir", work.data)
    after = user_data(work.data)
    assert before.items() <= after.items()
    assert len({sha256 for sha256, *_ in after.values()}) == len(after)  # None came back as new.
    assert cli_json("check", "--data-dir", work.data)["faults"] == []


def test_a_killed_migration_loses_nothing(tmp_path, pytestconfig):
    extract(Path(__file__).parents[2] / "releases/47fe1e5/library.tar.xz", tmp_path)
    expected = user_data(shutil.copytree(tmp_path / "data", tmp_path / "whole"))
    rng, kills, data = random.Random(0), 0, tmp_path / "killed"
    while kills < pytestconfig.getoption("kills"):
        shutil.rmtree(data, ignore_errors=True)
        kills += killed(["sources"], shutil.copytree(tmp_path / "data", data), 70, rng)
        assert user_data(data) == expected
