"""Time a scan of unchanged files against a bare listing, and measure an idle server's CPU use."""

import os
import time
from pathlib import Path

import click
import numpy as np
import psutil

from benchmarks.shared import hardware, milliseconds, started, work_option
from benchmarks.synthetic import FILE_SIZE, FILE_TIME_NS, collection_of, noise_images
from crosslens.cli.output import print_json
from crosslens.collection.collection import Collection
from crosslens.folders.scan import FolderScan
from crosslens.folders.sources import open_source
from crosslens.inference.engine import Engine
from crosslens.settings import Settings
from crosslens_index.catalogue import locations


def _list_with_stat(folder: str | Path) -> int:
    with os.scandir(folder) as entries:
        return sum(
            _list_with_stat(file.path) if file.is_dir() else bool(file.stat()) for file in entries
        )


def _make_files(root: Path, paths: list[bytes]) -> None:
    """Make sparse files with the catalogue's sizes and times, so that a scan reads none of them."""
    for path in (root / os.fsdecode(name) for name in paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.truncate(FILE_SIZE)
        os.utime(path, ns=(FILE_TIME_NS, FILE_TIME_NS))
    time.sleep(3)  # A scan would read a file that has only just been written.


def _idle_percent(data: Path, seconds: int) -> float:
    with started("crosslens", "serve", "--data-dir", data) as server:
        time.sleep(15)  # Let the first scan finish.
        process = psutil.Process(server.pid)
        process.cpu_percent()
        time.sleep(seconds)
        return process.cpu_percent()


@click.command(help=__doc__)
@work_option
@click.option("--files", default=100_000, show_default=True)
@click.option("--idle-seconds", default=400, show_default=True, help="Allow for a full scan.")
def main(work_dir: Path, files: int, idle_seconds: int) -> None:
    data, root = collection_of(files, noise_images(), work_dir)[0], work_dir / f"files-{files}"
    settings = Settings.model_construct(data_dir=data)
    with Engine(settings) as engine, Collection(settings, engine) as collection:

        def rescan() -> None:
            source = open_source(collection, root, "photos")
            assert FolderScan(engine, settings).run(collection, source).unchanged == files

        if not root.exists():
            with collection.read() as reader:
                _make_files(root, list(locations.stamps_in(reader, 1)))
        pairs = [
            (milliseconds(lambda: _list_with_stat(root)), milliseconds(rescan)) for _ in range(9)
        ]
    listing, scan = np.median(pairs, axis=0).tolist()
    ratio = round(scan / listing, 2)
    times = {"listing_ms": round(listing), "rescan_ms": round(scan), "ratio": ratio}
    idle = _idle_percent(data, idle_seconds) if idle_seconds else None
    print_json({"hardware": hardware(), **times, "idle_percent_of_a_core": idle})


if __name__ == "__main__":
    main()
