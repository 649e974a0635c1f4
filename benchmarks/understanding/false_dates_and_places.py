"""Count the dates and places that are read in ordinary captions and queries, and time the reading.

The collection is taken to have photos from every day, every country and region, and every town of
`--population` people. Some captions do name a time or a place, so the readings are listed too. The
rules were chosen on the even lines, and the odd ones are for reporting.
"""

import time
from collections.abc import Sequence
from datetime import date
from pathlib import Path

import click

from crosslens.cli.output import print_json
from crosslens.cli.shared import FOLDER
from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.data.tables import read_table
from crosslens_models.dates_and_places.gazetteer import Place
from crosslens_models.dates_and_places.mentions import find_mentions
from crosslens_models.dates_and_places.periods import Period
from crosslens_models.loading import load_bundle

_LISTS = "texts/coco.txt", "texts/conceptual.txt", "texts/shoppers.txt"
_COLUMNS = (
    ("texts/scene-graphs.tsv", "phrase"),
    ("texts/tags.tsv", "english"),
    ("texts/tags.tsv", "chinese"),
    ("flickr8k/dev/captions.tsv", "caption"),
    ("flickr8k/dev-captions-de.tsv", "caption"),
    ("flickr8k/dev-captions-fr.tsv", "caption"),
)


class _Everywhere:
    def __init__(self, population: int) -> None:
        self._population = population

    def visited(self, places: Sequence[Place]) -> list[Place]:
        return [p for p in places if p.level != "city" or p.population >= self._population]

    def has_label(self, places: Sequence[Place]) -> bool:
        return False

    def has_photo_from(self, period: Period) -> bool:
        return True


def read_texts(data: Path) -> dict[str, list[str]]:
    texts = {name: (data / name).read_text("utf-8").splitlines() for name in _LISTS}
    for name, column in _COLUMNS:
        texts[f"{name} ({column})"] = [text for (text,) in read_table(data / name, column)]
    return texts


@click.command(help=__doc__)
@click.argument("data", type=FOLDER)
@click.option("--population", default=15_000, show_default=True)
@click.option("--lines", type=click.Choice(["odd", "even"]), default="odd", show_default=True)
def main(data: Path, population: int, lines: str) -> None:
    is_english = load_bundle("default", choose_runtime()).is_common_word
    holdings, report = _Everywhere(population), {}
    find_mentions("in 2019", date.today(), holdings, is_english)  # This loads the languages.
    for name, every in read_texts(data).items():
        texts, start, readings = every[lines == "odd" :: 2], time.process_time(), []
        for text in texts:
            mentions = find_mentions(text, date.today(), holdings, is_english).mentions
            marks = (f"{text[slice(*m.span)]}{'' if m.is_required else ' (evidence)'}" for m in mentions)
            readings += [f"{text} -> {', '.join(marks)}"] if mentions else []
        milliseconds = round(1000 * (time.process_time() - start) / len(texts), 2)
        report[name] = {"texts": len(texts), "ms": milliseconds, "count": len(readings), "read": readings}
    print_json(report)


if __name__ == "__main__":
    main()
