"""Time Crosslens against one-vector search, both over HTTP, in one run.

FOLDERS hold captioned photos. The first one's captions are the queries, and each is sent once.
The first three rows of the report are judged against the baseline's bare tower.
"""

import math
import os
import secrets
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeVar

import click
import numpy as np
from more_itertools import interleave_longest, unique_everseen

from benchmarks import synthetic
from benchmarks.known_words import known_word_queries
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
_KNOWN_A_TURN, _CAPTIONS_A_TURN, _COLD_A_TURN, _UPLOADS_A_TURN, _SCANNED_A_TURN = 12, 20, 4, 2, 32
_LOADED_SEARCHES_A_TURN, _LARGE_A_TURN, _PACED_A_TURN = 12, 3, 5
_SETTLING_SECONDS = 0.2  # Idle threads spin for a while, which would slow the other side.
_POLL_SECONDS = 0.1
Servers = tuple[Server, Server]  # Crosslens comes first, and the baseline second.


def _upload(server: Server, data: bytes) -> Any:
    response = server.http.post("/v1/images", files={"file": ("photo.jpg", data)})
    return response.raise_for_status().json()


def _read_into_memory(path: Path) -> None:
    """Read a file into the system's cache. Some virtual machines evict it within seconds."""
    with path.open("rb") as file:
        while file.read(2**20):
            pass


def _settle(servers: Servers) -> None:
    servers[0].wait_until_idle(_SETTLING_SECONDS)


def _one_at_a_time(
    servers: Servers,
    ask: Callable[[Server, T], Any],
    inputs: Iterator[T],
    count: int,
    turns: int,
    before_turn: Callable[[], None] = lambda: None,
    kind_of: Callable[[T], str] | None = None,
) -> dict[str, Any]:
    """Return median milliseconds. The first request of each turn only warms the server up."""
    times: dict[str, list[float]] = defaultdict(list)
    for _ in range(turns):
        before_turn()
        first, *rest = islice(inputs, count + 1)
        for name, server in zip(("crosslens", "baseline"), servers, strict=True):
            _settle(servers)
            ask(server, first)
            for request in rest:
                start, answer = time.perf_counter(), ask(server, request)
                times[name].append(1000 * (time.perf_counter() - start))
                if kind_of and name == "crosslens":
                    times[f"kind_{kind_of(request)}"].append(times[name][-1])
                for stage, spent in answer.get("timings_ms", {}).items():
                    times[f"stage_{stage}"].append(spent)
                if "tower_ms" in answer:
                    times["bare_tower"].append(answer["tower_ms"])
    medians = {name: round(float(np.median(times[name])), 1) for name in sorted(times)}
    ours, slow = medians["crosslens"], float(np.percentile(times["crosslens"], 95))
    return {
        "over_bare_tower": round(ours / medians["bare_tower"], 2),
        "p95_over_bare_tower": round(slow / medians["bare_tower"], 2),
        "over_baseline": round(ours / medians["baseline"], 2),
        "crosslens_p95": round(slow, 1),
        **medians,
    }


def _under_load(
    servers: Servers, ask: Callable[[Server, T], Any], inputs: Sequence[T], clients: int
) -> dict[str, float]:
    rates: list[float] = []
    for half in inputs[::2], inputs[1::2]:
        for server in servers:
            _settle(servers)
            rates.append(per_second(partial(ask, server), half, clients))
    ours, base = np.reshape(rates, (-1, 2)).mean(0).tolist()
    return {"crosslens": round(ours, 1), "baseline": round(base, 1), "ratio": round(ours / base, 2)}


def _scan_state(server: Server) -> Any:
    return server.http.get("/v1/info").raise_for_status().json()["indexing"]


def _is_indexing(server: Server) -> bool:
    state = _scan_state(server)
    # The synthetic images have no folder, which the report lists as a failure of ".".
    if state["state"] == "failed" or any(each["path"] != "." for each in state["failures"]):
        raise RuntimeError(f"The scan failed: {state}")
    return bool(state["state"] != "done")


def _drop_in(server: Server, folder: Path, jpegs: Sequence[bytes]) -> None:
    """Move new files into the watched folder all at once, and wait until their scan begins."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as aside:
        (album := Path(aside, secrets.token_hex(4))).mkdir()
        for number, data in enumerate(jpegs):
            (file := album / f"{number}.jpg").write_bytes(data + album.name.encode())
            os.utime(file, (0, time.time() - 3600))  # A fresh file might still be being copied.
        total = _scan_state(server)["total"]
        album.rename(folder / album.name)
    while (state := _scan_state(server))["state"] == "done" and state["total"] == total:
        time.sleep(_POLL_SECONDS / 5)


def _in_a_scan(
    servers: Servers, folder: Path, jpegs: Iterator[bytes], turns: int, count: int
) -> dict[str, float]:
    """Return the milliseconds for each file, from a scan's start until all of it is stored."""
    (ours, baseline), scans, towers = servers, list[float](), list[float]()
    for _ in range(turns):
        _settle(servers)
        _drop_in(ours, folder, files := list(islice(jpegs, count)))
        start = time.perf_counter()
        while _is_indexing(ours):
            time.sleep(_POLL_SECONDS)
        scans.append(1000 * (time.perf_counter() - start) / len(files))
        _settle(servers)
        towers += [_upload(baseline, data)["tower_ms"] for data in files[:6]][1:]
    scan, tower = float(np.median(scans)), float(np.median(towers))
    return {
        "over_bare_tower": round(scan / tower, 2),
        "crosslens": round(scan, 1),
        "bare_tower": round(tower, 1),
    }


def _while_indexing(
    server: Server, folder: Path, queries: Iterator[str], jpegs: Sequence[bytes], count: int
) -> dict[str, float]:
    """Compare the 95th percentile of searches at rest with that during indexing."""

    def paced() -> float:
        time.sleep(0.1)  # This lets a search arrive at any point of an image's encoding.
        return milliseconds(partial(server.search, next(queries)))

    server.wait_until_idle(_SETTLING_SECONDS)
    rest, busy = [paced() for _ in range(count)], list[float]()
    while len(busy) < count:
        _drop_in(server, folder, jpegs)
        while _is_indexing(server):
            busy.append(paced())
    at_rest, indexing = (float(np.percentile(times, 95)) for times in (rest, busy))
    return {
        "at_rest": round(at_rest),
        "indexing": round(indexing),
        "ratio": round(indexing / at_rest, 2),
    }


def _rows(
    servers: Servers, watched: Path, catalogue: Path, photos: Dataset, turns: int
) -> Iterator[tuple[str, Any]]:
    def ask(server: Server, of_kind: tuple[str, str]) -> Any:
        return server.search(of_kind[1])

    # A photo's captions are alike, so each photo has its turn before any has a second.
    captions = unique_everseen(interleave_longest(*photos.captions))
    # Each file shows another photo, or else the server would compare it with its lookalikes.
    large = 2 * math.ceil(_LARGE_A_TURN * turns / 2)
    small = iter(synthetic.small_jpegs(photos, 18 * turns, first=large))
    timed = partial(_one_at_a_time, servers, turns=turns)
    _read_into_memory(catalogue)
    yield "known_words_ms", timed(ask, known_word_queries(), _KNOWN_A_TURN, kind_of=itemgetter(0))
    yield "caption_ms", timed(Server.search, captions, _CAPTIONS_A_TURN)
    scans, count = math.ceil(turns / 3), min(_SCANNED_A_TURN, 4 * turns)
    yield "scanned_640_pixels_ms", _in_a_scan(servers, watched, small, scans, count)
    searches = list(islice(captions, _LOADED_SEARCHES_A_TURN * turns))
    yield "searches_per_second_16_clients", _under_load(servers, Server.search, searches, 16)
    yield "upload_640_pixels_ms", timed(_upload, small, _UPLOADS_A_TURN)
    jpegs = synthetic.twelve_megapixel_jpegs(photos, large)
    yield "jpeg_megabytes", round(len(jpegs[0]) / 1e6, 1)
    yield "uploads_12_megapixels_per_second_4_clients", _under_load(servers, _upload, jpegs, 4)
    yield "p95_ms", _while_indexing(servers[0], watched, captions, jpegs, _PACED_A_TURN * turns)
    cold = partial(drop_from_memory, catalogue)
    yield "caption_cold_disk_ms", timed(Server.search, captions, _COLD_A_TURN, before_turn=cold)


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=FOLDER)
@click.option("--images", default=100_000, show_default=True)
@click.option(
    "--turns",
    default=8,
    type=click.IntRange(1, 20),
    help="More turns give steadier figures.",
    show_default=True,
)
@click.option(
    "--precision",
    default="auto",
    help="float32 is what a CPU without VNNI would run in.",
    show_default=True,
)
@click.option("--main-rows", is_flag=True, help="Stop after the first three rows.")
@work_option
@cache_option
def main(
    folders: Sequence[Path],
    images: int,
    turns: int,
    precision: str,
    main_rows: bool,
    work_dir: Path,
    cache: FeatureCache,
) -> None:
    datasets = [load_dataset(folder) for folder in folders]
    real = synthetic.real_images(datasets, cache)
    data_dir, vectors = synthetic.collection_of(images, real, work_dir)
    synthetic.remove_additions(data_dir, images)
    report: dict[str, Any] = {"hardware": hardware()}
    with (
        tempfile.TemporaryDirectory(dir=work_dir) as watched,
        started("crosslens", "serve", watched, "--data-dir", data_dir, precision=precision) as ours,
        started("benchmarks.baseline", vectors) as baseline,
    ):
        report["devices"] = ours.http.get("/v1/info").json()["devices"]
        ours.wait_until_idle()
        rows = _rows((ours, baseline), Path(watched), data_dir / CATALOGUE_FILE, datasets[0], turns)
        for name, row in islice(rows, 3 if main_rows else None):
            click.echo(f"{name}: {row}", err=True)
            report[name] = row
    print_json(report)


if __name__ == "__main__":
    main()
