"""Time searches, browsing, facets and /v1/fields in a large collection, and the first of each.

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
from benchmarks.shared import (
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
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.data.subjects import SUBJECTS

_FACETS = ["metadata.colour", {"field": "metadata.price", "ranges": [10, 50, 200]}, "date"]
# The last three have another value for every item, which is the worst case.
_OTHER_FACETS = "place.city", "file.size", "file.path", "sha256"
_PLACES = "Lisbon", "Spain", "France", "Germany"


def _requests(captions: Sequence[str], turn: int, images: int) -> dict[str, dict[str, Any]]:
    """Return one turn's requests. Each gets a different caption, so that none hits a cache."""
    day, noun = synthetic.date_of(turn * 70_919 % images), list(SUBJECTS)[turn % len(SUBJECTS)]
    year, colour = {"date": str(day.year)}, {"metadata.colour": "colour 3"}
    return {
        "plain": {"terms": [{"text": captions[0]}], "keywords": False},
        "sentence_with_keywords": {"terms": [{"text": captions[1]}]},
        "a_noun": {"query": noun},
        "a_noun_in_a_year": {"query": f"{noun} in {day.year}"},
        "a_noun_in_a_month": {"query": f"{noun} in {day.year}-{day.month:02}"},
        "a_noun_in_a_place": {"query": f"{noun} in {_PLACES[turn % len(_PLACES)]}"},
        "a_files_name": {"terms": [{"text": f"IMG_{turn * 7919 % images}"}]},
        "a_word_of_one_in_1000": {"terms": [{"text": f"a dog at {100 + turn}"}]},
        "a_word_of_every_item": {"terms": [{"text": f"{captions[2]} jpg"}]},
        "browse_by_date": {"sort": "-date", "k": 50, "offset": 50 * (turn % 10)},
        "browse_a_year": {"sort": "-date", "k": 50, "filter": year},
        "browse_a_colour_by_price": {"sort": "metadata.price", "k": 50, "filter": colour},
        "browse_by_two_fields": {"sort": ["-metadata.colour", "metadata.price"], "k": 50},
        "browse_with_a_note": {"filter": {"metadata.price": "20"}},
        "boosted": {"query": f"{captions[0]} too", "boost": [{"field": "metadata.price"}]},
        "three_facets": {"facets": _FACETS},
        "three_facets_of_a_year": {"facets": _FACETS, "filter": year},
    }


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=FOLDER)
@click.option("--images", default=1_000_000, show_default=True)
@click.option("--turns", default=10, show_default=True)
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

        def from_the_disk(body: dict[str, Any]) -> int:
            drop_from_memory(data_dir / CATALOGUE_FILE)
            return round(milliseconds(partial(ask, body)))

        server.wait_until_idle()
        first = {
            "search": from_the_disk({"query": datasets[0].texts[-1]}),
            "three_facets": from_the_disk({"facets": _FACETS}),
        }
        captions = [of_photo[0] for of_photo in datasets[0].captions[: 3 * turns]]
        for turn, three in enumerate(chunked(captions, 3)):
            for name, body in _requests(three, turn, images).items():
                times.setdefault(name, []).append(milliseconds(partial(ask, body)))
            times.setdefault("fields", []).append(milliseconds(list_fields))
        memory = server.memory_megabytes()
        first |= {f"facet_{name}": from_the_disk({"facets": [name]}) for name in _OTHER_FACETS}
    disk = sum(file.stat().st_size for file in data_dir.rglob("*") if file.is_file())
    medians = {name: float(np.median(samples)) for name, samples in times.items()}
    plain = medians["plain"]
    report = {
        name: {"ms": round(ms), "ratio": round(ms / plain, 2), "first_ms": round(times[name][0])}
        for name, ms in medians.items()
    }
    print_json(
        {
            "hardware": hardware(),
            "start_seconds": server.start_seconds,
            "memory_megabytes": memory,
            "disk_bytes_per_image": disk // images,
            "first_ms_with_a_cold_file_cache": first,
            **report,
        }
    )


if __name__ == "__main__":
    main()
