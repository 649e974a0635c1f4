"""Crosslens against one-vector search, both over HTTP, in one run.

FOLDERS are captioned photos. The first gives the queries, each of which is asked only once.
"""

import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import click
import numpy as np

from benchmarks import synthetic
from benchmarks.shared import (
    Server,
    cache_option,
    drop_from_memory,
    hardware,
    milliseconds,
    per_second,
    started,
    work_option,
)
from crosslens.cli.output import print_json
from crosslens.cli.shared import FOLDER
from crosslens.collection.storage import CATALOGUE_FILE
from crosslens.folders.datasets import load_dataset
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache

T = TypeVar("T")
# The two take short turns, so that a change in the machine's speed hits both.
_TURNS, _SEARCHES_A_TURN, _UPLOADS_A_TURN, _LOADED_TURNS = 20, 8, 4, 4
_SETTLING_SECONDS = 0.3  # Idle threads spin for a while, which would slow the other side.


def _latencies(server: Server, queries: Sequence[str]) -> list[float]:
    return [milliseconds(partial(server.search, query)) for query in queries]


def _upload(server: Server, data: bytes) -> Any:
    response = server.http.post("/v1/images", files={"file": ("photo.jpg", data)})
    return response.raise_for_status().json()


def _read_into_memory(path: Path) -> None:
    """Some virtual machines take cached files back within seconds."""
    with path.open("rb") as file:
        while file.read(2**20):
            pass


def _one_at_a_time(
    servers: tuple[Server, Server],
    ask: Callable[[Server, T], Any],
    inputs: Iterator[T],
    count: int,
    before_turn: Callable[[], None],
    turns: int = _TURNS,
) -> dict[str, Any]:
    """Medians in milliseconds. The first request of each turn only warms that side up."""
    times: dict[str, list[float]] = defaultdict(list)
    for _ in range(turns):
        before_turn()
        first, *rest = islice(inputs, count + 1)
        for name, server in zip(("crosslens", "baseline"), servers, strict=True):
            time.sleep(_SETTLING_SECONDS)
            ask(server, first)
            for own in rest:
                start, answer = time.perf_counter(), ask(server, own)
                times[name].append(1000 * (time.perf_counter() - start))
                for stage, spent in answer.get("timings_ms", {}).items():
                    times[f"stage_{stage}"].append(spent)
                if "tower_ms" in answer:
                    times["bare_tower"].append(answer["tower_ms"])
    medians = {name: round(float(np.median(own)), 1) for name, own in times.items()}
    ours = medians["crosslens"]
    medians["crosslens_p95"] = round(float(np.percentile(times["crosslens"], 95)), 1)
    return medians | {
        f"over_{own}": round(ours / medians[own], 2) for own in ("bare_tower", "baseline")
    }


def _under_load(
    servers: tuple[Server, Server],
    ask: Callable[[Server, T], Any],
    inputs: Sequence[T],
    clients: int,
) -> dict[str, float]:
    turns = (inputs[turn::_LOADED_TURNS] for turn in range(_LOADED_TURNS))
    rates = [[per_second(partial(ask, s), some, clients) for s in servers] for some in turns]
    ours, other = np.median(rates, 0).tolist()
    return {
        "crosslens": round(ours, 1),
        "baseline": round(other, 1),
        "ratio": round(ours / other, 2),
    }


def _against_baseline(
    servers: tuple[Server, Server],
    queries: Iterator[str],
    dataset: Dataset,
    large: Sequence[bytes],
    catalogue: Path,
) -> dict[str, Any]:
    warm, cold = (partial(own, catalogue) for own in (_read_into_memory, drop_from_memory))
    small = iter(synthetic.small_jpegs(dataset, _TURNS * (_UPLOADS_A_TURN + 1)))
    return {
        "search_ms": _one_at_a_time(servers, Server.search, queries, _SEARCHES_A_TURN, warm),
        "search_cold_disk_ms": _one_at_a_time(
            servers, Server.search, queries, _SEARCHES_A_TURN, cold, 8
        ),
        "upload_640_pixels_ms": _one_at_a_time(servers, _upload, small, _UPLOADS_A_TURN, warm),
        "searches_per_second_16_clients": _under_load(
            servers, Server.search, list(islice(queries, 256)), 16
        ),
        "uploads_12_megapixels_per_second_4_clients": _under_load(servers, _upload, large, 4),
    }


def _while_indexing(
    server: Server, folder: Path, queries: Iterator[str], jpegs: Sequence[bytes]
) -> dict[str, float]:
    """A search starts 0.15 s after the last one ends, so it may meet the model at any point."""

    def paced() -> float:
        time.sleep(0.15)
        return _latencies(server, [next(queries)])[0]

    def drop_in(name: str) -> None:
        for number, data in enumerate(jpegs):
            (folder / f".{number}").write_bytes(data + name.encode())
        for number in range(len(jpegs)):
            (folder / f".{number}").rename(folder / f"{name}-{number}.jpg")
        while not is_indexing():
            time.sleep(0.05)

    def is_indexing() -> bool:
        return bool(server.http.get("/v1/info").json()["indexing"]["state"] != "done")

    rest, busy = [paced() for _ in range(60)], list[float]()
    while len(busy) < 60:
        drop_in(f"searched-{len(busy)}")
        while is_indexing():
            busy.append(paced())
    at_rest, indexing = (float(np.percentile(own, 95)) for own in (rest, busy))
    return {
        "at_rest": round(at_rest),
        "indexing": round(indexing),
        "ratio": round(indexing / at_rest, 2),
    }


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=FOLDER)
@click.option("--images", default=100_000, show_default=True)
@work_option
@cache_option
def main(folders: Sequence[Path], images: int, work_dir: Path, cache: FeatureCache) -> None:
    datasets = [load_dataset(folder) for folder in folders]
    data_dir, vectors = synthetic.collection_of(
        images, synthetic.real_images(datasets, cache), work_dir
    )
    queries, jpegs = (
        iter(dict.fromkeys(datasets[0].texts)),
        synthetic.twelve_megapixel_jpegs(datasets[0], 48),
    )
    report: dict[str, Any] = {
        "hardware": hardware(),
        "jpeg_megabytes": round(len(jpegs[0]) / 1e6, 1),
    }
    with (
        tempfile.TemporaryDirectory(dir=work_dir) as watched,
        started("crosslens", "serve", watched, "--data-dir", data_dir) as ours,
    ):
        report["devices"] = ours.http.get("/v1/info").json()["devices"]
        with started("benchmarks.baseline", vectors) as baseline:
            report |= _against_baseline(
                (ours, baseline), queries, datasets[0], jpegs, data_dir / CATALOGUE_FILE
            )
        report["p95_ms"] = _while_indexing(ours, Path(watched), queries, jpegs)
    print_json(report)


if __name__ == "__main__":
    main()
