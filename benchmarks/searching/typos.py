"""Measure how often a typo finds a product's label, and a right word or a code a wrong one.

The typos are made up, from the words of the titles. Each WORDS file is correctly spelt text. Its
words are the hard cases: those that no product has, but that are one edit from one that does.
Run benchmarks.searching.products first, with the same --work-dir.
"""

import random
from pathlib import Path
from typing import Any

import click

from benchmarks.shared import started, work_option
from crosslens.cli.output import print_json
from crosslens.cli.shared import FILE
from crosslens.search.word_forms import LATIN, english_forms, one_edit_away
from crosslens_index.catalogue.keywords.words import phrase_of, words_in

_SHORTEST, _MAX_CODES = 5, 30


def misspelt(word: str, rng: random.Random) -> str:
    """Drop, double, change or swap a letter, anywhere in the word."""
    at = rng.randrange(len(word) - 1)
    middle = "", 2 * word[at], rng.choice(LATIN)
    swapped = word[:at] + word[at + 1] + word[at] + word[at + 2 :]
    typo = rng.choice([swapped, *(word[:at] + letters + word[at + 1 :] for letters in middle)])
    return misspelt(word, rng) if typo == word else typo


def forms(word: str) -> set[str]:
    return {form for (form,) in english_forms((word,))}


def cases(products: list[Any], texts: list[str], half: int) -> dict[str, list[tuple[str, str]]]:
    """Return each kind's queries, with the word that each should find, if any."""
    rng, ids = random.Random(0), {product["id"] for product in products}
    values = (str(value) for product in products for value in product["metadata"].values())
    labels = {word for value in values for word in phrase_of(value)}
    long = sorted(word for word in labels if word.isalpha() and len(word) >= _SHORTEST)
    typos = [(misspelt(word, rng), word) for word in long]
    spelt = {w.folded: text[w.start : w.end] for text in texts for w in words_in(text)}
    right = [
        (typed, "")
        for word, typed in sorted(spelt.items())
        if len(word) > 3 and word.isalpha() and not forms(word) & labels
        if one_edit_away(word) & labels
    ]
    codes = [(code, "") for id in sorted(ids) if (code := id[:-2] + id[:-3:-1]) not in ids | labels]
    kinds = {"typos": typos, "right_words": right, "codes": codes[: 2 * _MAX_CODES]}
    return {kind: rng.sample(some[half::2], len(some[half::2])) for kind, some in kinds.items()}


@click.command(help=__doc__)
@click.argument("words", type=FILE, nargs=-1, required=True)
@click.option("--count", default=200, help="How many queries of each kind to try, at most.")
@click.option("--half", default=1, help="Settings were chosen on half 0, and half 1 reports.")
@work_option
def main(words: tuple[Path, ...], count: int, half: int, work_dir: Path) -> None:
    report: dict[str, Any] = {}
    with started("crosslens", "serve", "--data-dir", work_dir / "products", "--no-ocr") as server:
        products = server.http.get("/v1/images?limit=1000").json()["items"]
        texts = [path.read_text() for path in words]
        for kind, queries in cases(products, texts, half).items():
            found, wrong = [], []
            for query, meant in queries[:count]:
                hits = server.search(query, min_relevance=0.5)["results"]
                matches = (match["text"] for hit in hits for match in hit["matches"])
                matched = {word for text in matches for word in phrase_of(text)}
                if meant and matched & forms(meant):
                    found.append(query)
                elif matched:
                    wrong.append(f"{query}: {min(matched)}")
            missed = [query for query, meant in queries[:count] if meant and query not in found]
            counts = {"queries": len(queries[:count]), "found": len(found)}
            report[kind] = counts | {"missed": missed, "wrong": wrong}
    print_json(report)


if __name__ == "__main__":
    main()
