"""Time keywords, browsing, facets and /v1/fields in a large collection, against a plain search.

FOLDERS hold captioned photos, and the first one's captions are the queries. A million images take
20 GB of disk.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
from more_itertools import chunked

from benchmarks import synthetic
from benchmarks.shared import cache_option, hardware, milliseconds, started, work_option
from crosslens.cli.output import print_json
from crosslens.cli.shared import FOLDER
from crosslens.folders.datasets import load_dataset
from crosslens_models.data.feature_cache import FeatureCache

_FACETS = ["metadata.colour", {"field": "metadata.price", "ranges": [10, 50, 200]}, "date"]


def _requests(captions: Sequence[str], turn: int, images: int) -> dict[str, dict[str, Any]]:
    """Return one turn's requests. Each gets a different caption, so that none hits a cache."""
    year, colour = {"date": str(2005 + turn % 19)}, {"metadata.colour": "colour 3"}
    return {
        "plain": {"terms": [{"text": captions[0]}], "keywords": False},
        "sentence_with_keywords": {"terms": [{"text": captions[1]}]},
        "a_files_name": {"terms": [{"text": f"IMG_{turn * 7919 % images}"}]},
        "a_word_of_one_in_1000": {"terms": [{"text": f"a dog at {100 + turn}"}]},
        "a_word_of_every_item": {"terms": [{"text": f"{captions[2]} jpg"}]},
        "browse_by_date": {"sort": "-date", "k": 50, "offset": 50 * (turn % 10)},
        "browse_a_year": {"sort": "-date", "k": 50, "filter": year},
        "browse_a_colour_by_price": {"sort": "metadata.price", "k": 50, "filter": colour},
        "three_facets": {"facets": _FACETS},
        "three_facets_of_a_year": {"facets": _FACETS, "filter": year},
    }


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=FOLDER)
@click.option("--images", default=1_000_000, show_default=True)
@click.option("--turns", default=40, show_default=True)
@work_option
@cache_option
def main(
    folders: Sequence[Path], images: int, turns: int, work_dir: Path, cache: FeatureCache
) -> None:
    datasets = [load_dataset(folder) for folder in folders]
    data_dir, _ = synthetic.collection_of(images, synthetic.real_images(datasets, cache), work_dir)
    times: dict[str, list[float]] = {}
    with started("crosslens", "serve", "--data-dir", data_dir) as server:

        def ask(body: dict[str, Any]) -> None:
            server.http.post("/v1/search", json=body).raise_for_status()

        def list_fields() -> None:
            server.http.get("/v1/fields").raise_for_status()

        captions = [of_photo[0] for of_photo in datasets[0].captions[: 3 * turns]]
        for turn, three in enumerate(chunked(captions, 3)):
            for name, body in _requests(three, turn, images).items():
                times.setdefault(name, []).append(milliseconds(partial(ask, body)))
            times.setdefault("fields", []).append(milliseconds(list_fields))
        memory = server.memory_megabytes()
    medians = {name: float(np.median(samples)) for name, samples in times.items()}
    plain = medians["plain"]
    report = {
        name: {"ms": round(ms), "ratio": round(ms / plain, 2), "first_ms": round(times[name][0])}
        for name, ms in medians.items()
    }
    print_json({"hardware": hardware(), "memory_megabytes": memory, **report})


if __name__ == "__main__":
    main()
