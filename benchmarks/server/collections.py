"""Compares a server that has many small collections with one that has a single one.

    python -m benchmarks.server.collections --work-dir DIR

Every collection has the same synthetic images. The two servers are asked in turn. A repeated
query is the hardest case for the ratios, since its text is cached and the rest weighs more.
"""

import os
from collections import defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path

import click
import numpy as np
from tqdm import tqdm

from benchmarks import synthetic
from benchmarks.shared import Server, hardware, milliseconds, plain_engine, started, work_option
from crosslens.cli.output import print_json
from crosslens.collection import lifecycle
from crosslens.collection.collection import Collection
from crosslens.collection.storage import Storage
from crosslens.settings import Settings
from crosslens_index.catalogue import collections

_REPEATED, _HITS = "a dog on a beach", 10


def _make(work_dir: Path, count: int, images: int) -> tuple[Path, Path, dict[str, str]]:
    """Return the two data folders, and each collection's place. Later runs reuse them."""
    real = synthetic.noise_images()
    single, _ = synthetic.collection_of(images, real, work_dir)
    settings = Settings.model_construct(data_dir=work_dir / f"collections-{count}-{images}")
    with plain_engine() as engine, Storage(settings) as root:
        with root.read() as reader:
            made = len(collections.named(reader))
        for number in tqdm(range(made, count), "Making collections", delay=1):
            with lifecycle.unpublished(root, f"customer-{number:04}") as storage:
                with Collection(settings, engine, within=(root, storage.record)) as collection:
                    synthetic.fill(collection, images, real)
                lifecycle.publish(storage)
        with root.read() as reader:
            places = {record.name: record.place for record in collections.named(reader)}
    return single, settings.data_dir, places


def _search(server: Server, query: str, collection: str = "default") -> None:
    body = {"query": query, "k": _HITS, "min_relevance": 0}
    answer = server.http.post("/v1/search/text", params={"collection": collection}, json=body)
    assert len(answer.raise_for_status().json()["results"]) == _HITS


def _open_files(server: Server) -> str:
    names = []
    for descriptor in Path(f"/proc/{server.pid}/fd").iterdir():
        with suppress(OSError):
            names.append(os.readlink(descriptor))
    return " ".join(names)


def _threads(server: Server) -> int:
    return len(list(Path(f"/proc/{server.pid}/task").iterdir()))


def _summary(pairs: list[tuple[float, float]]) -> dict[str, float]:
    (alone, shared), slowest = np.median(pairs, 0), np.percentile(pairs, 95, 0)
    return {
        "searches": len(pairs),
        "own_server_ms": round(alone, 1),
        "among_many_ms": round(shared, 1),
        "ratio": round(shared / alone, 2),
        "ratio_at_95th_percentile": round(slowest[1] / slowest[0], 2),
    }


@click.command()
@work_option
@click.option("--collections", "count", default=200, show_default=True)
@click.option("--images", default=100, show_default=True)
@click.option("--only-make", is_flag=True, help="Make the data, and measure nothing.")
def main(work_dir: Path, count: int, images: int, only_make: bool) -> None:
    single_dir, many_dir, places = _make(work_dir, count, images)
    if only_make:
        return
    times: dict[str, list[tuple[float, float]]] = defaultdict(list)
    peak = most_open = 0
    with (
        started("crosslens", "serve", "--data-dir", single_dir) as single,
        started("crosslens", "serve", "--data-dir", many_dir) as many,
    ):

        def compare(case: str, query: str, name: str) -> None:
            nonlocal peak, most_open
            files = _open_files(many)
            shared = milliseconds(partial(_search, many, query, name))
            alone = milliseconds(partial(_search, single, query))
            times[f"{'open' if places[name] in files else 'closed'}, {case}"].append(
                (alone, shared)
            )
            peak = max(peak, sum(many.memory_megabytes().values()))
            most_open = max(most_open, sum(place in files for place in places.values()))

        for name in places:  # This fills each collection's cache, and the server's memory.
            _search(many, _REPEATED, name)
            peak = max(peak, sum(many.memory_megabytes().values()))
        _search(single, _REPEATED)
        for name in places:
            for _ in range(2):
                compare("repeated query", _REPEATED, name)
        for number, name in enumerate(list(places)[: count // 8]):
            for turn in range(2):
                compare("new query", f"a dog on a beach at {number}:{turn}0", name)
        memory = {"own_server": single.memory_megabytes(), "many": many.memory_megabytes()}
        threads = {"own_server": _threads(single), "many": _threads(many)}
    print_json(
        {
            "hardware": hardware(),
            "megabytes": memory,
            "added_megabytes_at_peak": peak - sum(memory["own_server"].values()),
            "most_open_at_once": most_open,
            "threads": threads,
            "searches": {case: _summary(pairs) for case, pairs in sorted(times.items())},
        }
    )


if __name__ == "__main__":
    main()
