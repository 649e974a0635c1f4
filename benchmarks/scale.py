"""Compare a large collection with a small one in time, recall, memory, disk and start-up.

FOLDERS hold captioned photos, and the first one's captions are the queries. A million images take
20 GB of disk.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import click
import numpy as np

from benchmarks import synthetic
from benchmarks.shared import (
    Server,
    cache_option,
    drop_from_memory,
    hardware,
    milliseconds,
    started,
    work_option,
)
from crosslens.cli.output import print_json
from crosslens.cli.shared import FOLDER
from crosslens.collection.backup_folder import CATALOGUE_FILE
from crosslens.folders.datasets import load_dataset
from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.data.subjects import SUBJECTS
from crosslens_models.loading import load_bundle

_FILTERS = {"broad": {"file.width": {"$gte": 1000}}, "narrow": {"file.folder": "3"}}


def exact_best(vectors: np.ndarray, queries: np.ndarray, count: int) -> np.ndarray:
    blocks = np.array_split(vectors, max(1, len(vectors) // 50_000))
    scores = np.hstack([queries @ block.astype(np.float32).T for block in blocks])
    return np.array([np.argpartition(-row, count)[:count] for row in scores])


def _median_times(servers: Sequence[Server], queries: Iterable[str]) -> list[float]:
    times = [[milliseconds(partial(server.search, q)) for server in servers] for q in queries]
    return np.median(times, 0).tolist()


def _candidates(server: Server, query: str) -> set[int]:
    return {int(hit["id"]) for hit in server.search(query, k=100, rerank=False)["results"]}


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=FOLDER)
@click.option("--images", default=1_000_000, show_default=True)
@work_option
@cache_option
def main(folders: Sequence[Path], images: int, work_dir: Path, cache: FeatureCache) -> None:
    datasets = [load_dataset(folder) for folder in folders]
    (small_dir, _), (large_dir, vectors) = (
        synthetic.collection_of(count, synthetic.real_images(datasets, cache), work_dir)
        for count in (10_000, images)
    )
    queries = list(dict.fromkeys(captions[0] for captions in datasets[0].captions))[:200]
    encoded = cache.encoded_texts(queries, load_bundle("default", choose_runtime()))
    query_vectors = np.array([text.vector for text in encoded], np.float32)
    best = exact_best(np.load(vectors, "r"), query_vectors, 10).tolist()
    snapshot = large_dir / "snapshots" / "images.snapshot"
    written = snapshot.stat().st_mtime_ns
    drop_from_memory(large_dir / CATALOGUE_FILE)
    with (
        started("crosslens", "serve", "--data-dir", small_dir) as small,
        started("crosslens", "serve", "--data-dir", large_dir) as large,
    ):
        large.wait_until_idle()
        at_small, at_large = _median_times([small, large], queries)
        name_times = _median_times([small, large], SUBJECTS)
        recalled = [
            len(set(exact) & _candidates(large, query))
            for query, exact in zip(queries, best, strict=True)
        ]
        prefilter = {
            name: np.median(
                [large.search(q, filter=where)["timings_ms"]["prefilter"] for q in queries[:20]]
            )
            for name, where in {"no_filter": None, **_FILTERS}.items()
        }
        disk = sum(file.stat().st_size for file in large_dir.rglob("*") if file.is_file())
        memory = {"10000": small.memory_megabytes(), str(images): large.memory_megabytes()}
        print_json(
            {
                "hardware": hardware(),
                "median_ms": {"10000": round(at_small, 1), str(images): round(at_large, 1)},
                "ratio": round(at_large / at_small, 2),
                "bare_name_median_ms": [round(time, 1) for time in name_times],
                "prefilter_ms": prefilter,
                "exact_best_10_among_100_percent": round(10 * float(np.mean(recalled)), 2),
                "memory_megabytes": memory,
                "disk_bytes_per_image": disk // images,
                "start_seconds": {"10000": small.start_seconds, str(images): large.start_seconds},
                "started_from_the_snapshot": snapshot.stat().st_mtime_ns == written,
            }
        )


if __name__ == "__main__":
    main()
