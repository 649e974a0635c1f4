"""Exact titles and ids, and "this product, in another colour".

MANIFEST has the products, whose metadata has a `title`, a `type` and a `colour`.
"""

import random
import subprocess
import sys
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import Any

import click

from benchmarks.shared import Server, started, work_option
from crosslens.cli.output import print_json
from crosslens.cli.shared import FILE

_LEAST_RIGHT = 2  # Products of the asked type and colour.


def _percent(outcomes: list[bool]) -> float:
    return round(100 * fmean(outcomes), 1)


def _exact(server: Server, products: list[Any], without_keywords: int) -> dict[str, float]:
    def is_first(product: Any, **options: Any) -> bool:
        title = product["metadata"]["title"]
        return server.search(title, k=1, **options)["results"][0]["metadata"]["title"] == title

    by_id = [server.search(own["id"], k=1)["results"][0]["id"] == own["id"] for own in products]
    return {
        "id_first": _percent(by_id),
        "title_first": _percent(list(map(is_first, products))),
        "title_first_without_keywords": _percent(
            [is_first(own, keywords=False) for own in products[:without_keywords]]
        ),
    }


def _in_another_colour(server: Server, products: list[Any]) -> dict[str, float]:
    """The text is the colour alone, so only the image says which type of product is wanted."""
    rng, found = random.Random(0), dict[str, list[bool]]()
    kinds = Counter((own["metadata"]["type"], own["metadata"]["colour"]) for own in products)
    asked = []
    for product in products:
        kind, colour = product["metadata"]["type"], product["metadata"]["colour"]
        others = [
            c for (k, c), n in kinds.items() if k == kind and c != colour and n >= _LEAST_RIGHT
        ]
        if others:
            asked.append(({"image_id": product["id"]}, kind, rng.choice(others)))
    for image, kind, wanted in asked[1::2]:  # The others chose how much a colour is stressed.
        for name, terms in {
            "image": [image],
            "colour": [{"text": wanted}],
            "image_and_colour": [image, {"text": wanted}],
            "image_and_colour_with_type": [image, {"text": f"{wanted} {kind}"}],
        }.items():
            body = {"terms": terms, "k": 5, "exclude_examples": True, "keywords": False}
            hits = server.http.post("/v1/search", json=body).raise_for_status().json()["results"]
            pairs = [(hit["metadata"]["type"], hit["metadata"]["colour"]) for hit in hits]
            found.setdefault(name, []).append((kind, wanted) in pairs)
    return {"queries": len(found["image"])} | {n: _percent(own) for n, own in found.items()}


@click.command(help=__doc__)
@click.argument("manifest", type=FILE)
@click.option("--without-keywords", default=200, help="How many titles the baseline gets.")
@work_option
def main(manifest: Path, without_keywords: int, work_dir: Path) -> None:
    data = "--data-dir", str(work_dir / "products"), "--no-ocr"
    index = [sys.executable, "-m", "crosslens", "index", "--manifest", str(manifest), *data]
    subprocess.run(index, check=True, stdout=sys.stderr)
    with started("crosslens", "serve", *data) as server:
        products = server.http.get("/v1/images?limit=1000").json()["items"]
        colours = _in_another_colour(server, products)
        print_json({"in_first_five": colours, **_exact(server, products, without_keywords)})


if __name__ == "__main__":
    main()
