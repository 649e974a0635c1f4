"""Measure searches for exact titles and ids, and for "this product, in another colour".

MANIFEST lists the products. Their metadata must have a `title`, a `type` and a `colour`.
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

_LEAST_RIGHT = 2  # A query needs this many products of its type and colour.


def _percent(outcomes: list[bool]) -> float:
    return round(100 * fmean(outcomes), 1)


def _exact(server: Server, products: list[Any], without_keywords: int) -> dict[str, float]:
    def first(query: str, keywords: bool = True) -> Any:
        return server.search(query, k=1, keywords=keywords)["results"][0]

    ids = [product["id"] for product in products]
    titles = [product["metadata"]["title"] for product in products]
    return {
        "id_first": _percent([first(id)["id"] == id for id in ids]),
        "title_first": _percent([first(title)["metadata"]["title"] == title for title in titles]),
        "title_first_without_keywords": _percent(
            [first(t, keywords=False)["metadata"]["title"] == t for t in titles[:without_keywords]]
        ),
    }


def _type_and_colour(product: Any) -> tuple[str, str]:
    return product["metadata"]["type"], product["metadata"]["colour"]


def _in_another_colour(server: Server, products: list[Any]) -> dict[str, float]:
    """Return how often a product of the same type and the wanted colour is in the first five."""
    rng, outcomes, queries = random.Random(0), dict[str, list[bool]](), []
    counts = Counter(map(_type_and_colour, products))
    common = [pair for pair, count in counts.items() if count >= _LEAST_RIGHT]
    for product in products:
        kind, colour = _type_and_colour(product)
        if others := [other for same, other in common if same == kind and other != colour]:
            queries.append(({"image_id": product["id"]}, kind, rng.choice(others)))
    for image, kind, wanted in queries[1::2]:  # The other half was used to tune a colour's weight.
        for name, terms in {
            "image": [image],
            "colour": [{"text": wanted}],
            "image_and_colour": [image, {"text": wanted}],
            "image_and_colour_with_type": [image, {"text": f"{wanted} {kind}"}],
        }.items():
            body = {"terms": terms, "k": 5, "exclude_examples": True, "keywords": False}
            hits = server.http.post("/v1/search", json=body).raise_for_status().json()["results"]
            outcomes.setdefault(name, []).append((kind, wanted) in map(_type_and_colour, hits))
    percents = {name: _percent(rights) for name, rights in outcomes.items()}
    return {"queries": len(outcomes["image"]), **percents}


@click.command(help=__doc__)
@click.argument("manifest", type=FILE)
@click.option("--without-keywords", default=200, help="How many titles to try with keywords off.")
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
