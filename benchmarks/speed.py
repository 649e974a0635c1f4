"""Time Crosslens against one-vector search, both over HTTP, in one run.

FOLDERS hold captioned photos. The first one's captions are the queries, and each is sent once.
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
from crosslens.collection.backup_folder import CATALOGUE_FILE
from crosslens.folders.datasets import load_dataset
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache

T = TypeVar("T")
# The servers take short turns, so that a change in the machine's speed affects both.
_TURNS, _SEARCHES_A_TURN, _UPLOADS_A_TURN, _LOADED_TURNS = 20, 8, 4, 4
_SETTLING_SECONDS = 0.3  # Idle threads spin for a while, which would slow the other side.


def _upload(server: Server, data: bytes) -> Any:
    response = server.http.post("/v1/images", files={"file": ("photo.jpg", data)})
    return response.raise_for_status().json()


def _read_into_memory(path: Path) -> None:
    """Read a file into the system's cache. Some virtual machines evict it within seconds."""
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
    """Return median milliseconds. The first request of each turn only warms the server up."""
    times: dict[str, list[float]] = defaultdict(list)
    for _ in range(turns):
        before_turn()
        first, *rest = islice(inputs, count + 1)
        for name, server in zip(("crosslens", "baseline"), servers, strict=True):
            time.sleep(_SETTLING_SECONDS)
            ask(server, first)
            for request in rest:
                start, answer = time.perf_counter(), ask(server, request)
                times[name].append(1000 * (time.perf_counter() - start))
                for stage, spent in answer.get("timings_ms", {}).items():
                    times[f"stage_{stage}"].append(spent)
                if "tower_ms" in answer:
                    times["bare_tower"].append(answer["tower_ms"])
    medians = {name: round(float(np.median(samples)), 1) for name, samples in times.items()}
    medians["crosslens_p95"] = round(float(np.percentile(times["crosslens"], 95)), 1)
    for other in "bare_tower", "baseline":
        medians[f"over_{other}"] = round(medians["crosslens"] / medians[other], 2)
    return medians


def _under_load(
    servers: tuple[Server, Server],
    ask: Callable[[Server, T], Any],
    inputs: Sequence[T],
    clients: int,
) -> dict[str, float]:
    turns = (inputs[turn::_LOADED_TURNS] for turn in range(_LOADED_TURNS))
    rates = [
        [per_second(partial(ask, server), turn, clients) for server in servers] for turn in turns
    ]
    ours, base = np.median(rates, 0).tolist()
    return {"crosslens": round(ours, 1), "baseline": round(base, 1), "ratio": round(ours / base, 2)}


def _against_baseline(
    servers: tuple[Server, Server],
    queries: Iterator[str],
    dataset: Dataset,
    large: Sequence[bytes],
    catalogue: Path,
) -> dict[str, Any]:
    warm, cold = partial(_read_into_memory, catalogue), partial(drop_from_memory, catalogue)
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
    """Compare the 95th percentile of searches at rest with that during indexing."""

    def paced() -> float:
        time.sleep(0.15)  # This lets a search arrive at any point of an image's encoding.
        return milliseconds(partial(server.search, next(queries)))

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
    at_rest, indexing = (float(np.percentile(times, 95)) for times in (rest, busy))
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
    real = synthetic.real_images(datasets, cache)
    data_dir, vectors = synthetic.collection_of(images, real, work_dir)
    queries = iter(dict.fromkeys(datasets[0].texts))
    jpegs = synthetic.twelve_megapixel_jpegs(datasets[0], 48)
    megabytes = round(len(jpegs[0]) / 1e6, 1)
    report: dict[str, Any] = {"hardware": hardware(), "jpeg_megabytes": megabytes}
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
