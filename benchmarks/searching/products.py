"""Measure searches for exact titles and ids, and for "this product, in another colour".

MANIFEST lists the products. Their metadata must have a `title`, a `type` and a `colour`. The
even queries by an example chose the constants, and the odd ones chose nothing. The figures without
keywords see no title and no metadata. The baseline is the weighted sum of global cosines.
"""

import random
import subprocess
import sys
from collections import Counter
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from typing import Any

import click
import numpy as np

from benchmarks.shared import Server, started, work_option
from crosslens.cli.output import print_json
from crosslens.cli.shared import FILE
from crosslens_models.language.colours import BASIC_COLOURS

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


def _hits(server: Server, product: Any, term: dict[str, Any], **options: Any) -> list[Any]:
    body = {"terms": [{"image_id": product["id"]}, term], "exclude_examples": True, **options}
    return list(server.http.post("/v1/search", json=body).raise_for_status().json()["results"])


def _vector(server: Server, text: str) -> np.ndarray:
    answer = server.http.post("/v1/embed", data={"text": text}).raise_for_status().json()
    return np.array(answer["results"][0]["vector"])


def _by_half(outcomes: list[Any]) -> dict[str, float]:
    halves = {"all": outcomes, "even": outcomes[::2], "odd": outcomes[1::2]}
    return {name: _percent(half) for name, half in halves.items()}


def _in_another_colour(server: Server, products: list[Any]) -> dict[str, Any]:
    """Return how often a product of the same type and the wanted colour is in the first five."""
    rng, outcomes, vector = (
        random.Random(0),
        dict[str, list[bool]](),
        cache(partial(_vector, server)),
    )
    counts = Counter(map(_type_and_colour, products))
    common = [pair for pair, count in counts.items() if count >= _LEAST_RIGHT]
    usual = np.mean(list(map(vector, BASIC_COLOURS)), 0)
    for product in products:
        kind, colour = _type_and_colour(product)
        if not (others := [other for same, other in common if same == kind and other != colour]):
            continue
        wanted = rng.choice(others)
        text = {"text": f"this one, in {wanted.lower()}"}
        # The baseline gets the bare colour, with extra weight on how it differs from the others.
        stressed = {"vector": (3 * vector(wanted) - 2 * usual).tolist()}
        for name, (term, keywords) in {
            "with_keywords": (text, True),
            "without_keywords": (text, False),
            "baseline": (stressed, False),
            "with_the_type_without_keywords": ({"text": f"{wanted} {kind}"}, False),
            "image_alone": (text | {"weight": 0}, False),
        }.items():
            hits = _hits(server, product, term, k=5, keywords=keywords)
            outcomes.setdefault(name, []).append((kind, wanted) in map(_type_and_colour, hits))
    percents = {name: _by_half(rights) for name, rights in outcomes.items()}
    return {"queries": len(outcomes["baseline"]), **percents}


def _not_black(server: Server, products: list[Any]) -> dict[str, Any]:
    """Return the shares of the first ten that are black, and that have the example's type."""
    black = [product for product in products if _type_and_colour(product)[1] == "Black"]
    report: dict[str, Any] = {"queries": len(black)}
    for name, (term, keywords) in {
        "with_keywords": ({"text": "not black"}, True),
        "without_keywords": ({"text": "not black"}, False),
        "baseline": ({"vector": (-_vector(server, "not black")).tolist()}, False),
    }.items():
        pages = [
            list(map(_type_and_colour, _hits(server, product, term, keywords=keywords)))
            for product in black
        ]
        are_black = [fmean(colour == "Black" for _, colour in page) for page in pages]
        are_same = [
            fmean(kind == product["metadata"]["type"] for kind, _ in page)
            for product, page in zip(black, pages, strict=True)
        ]
        report[name] = {
            "black": _by_half(are_black),
            "black_in_the_worst": round(100 * max(are_black)),
            "same_type": _by_half(are_same),
        }
    return report


@click.command(help=__doc__)
@click.argument("manifest", type=FILE)
@click.option("--without-keywords", default=200, help="How many titles to try with keywords off.")
@click.option("--only-examples", is_flag=True, help="Skip the titles and the ids.")
@work_option
def main(manifest: Path, without_keywords: int, only_examples: bool, work_dir: Path) -> None:
    data = "--data-dir", str(work_dir / "products"), "--no-ocr"
    index = [sys.executable, "-m", "crosslens", "index", "--manifest", str(manifest), *data]
    subprocess.run(index, check=True, stdout=sys.stderr)
    with started("crosslens", "serve", *data) as server:
        products = server.http.get("/v1/images?limit=1000").json()["items"]
        report = {
            "in_first_five": _in_another_colour(server, products),
            "not_black": _not_black(server, products),
        }
        print_json(report | ({} if only_examples else _exact(server, products, without_keywords)))


if __name__ == "__main__":
    main()
