"""Measure what reading dates and places adds to a process: at its first query, and at a position.

Run it in a new process. `false_dates_and_places` has the time of each later query.
"""

import time
from collections.abc import Callable
from datetime import date

import click
import psutil

from benchmarks.shared import hardware
from benchmarks.understanding.false_dates_and_places import Everywhere
from crosslens.cli.output import print_json
from crosslens.media.places import place_at
from crosslens_models.dates_and_places.mentions import find_mentions


def _cost(work: Callable[[], object]) -> dict[str, int]:
    memory, start = psutil.Process().memory_info().rss, time.process_time()
    work()
    seconds, grown = time.process_time() - start, psutil.Process().memory_info().rss - memory
    return {"cpu_ms": round(1000 * seconds), "megabytes": round(grown / 1e6)}


@click.command(help=__doc__)
def main() -> None:
    def read(text: str) -> dict[str, int]:
        return _cost(lambda: find_mentions(text, date.today(), Everywhere(0), str.isascii))

    report = {
        "first_query": read("a dog on a beach"),
        "first_date": read("a dog in Lisbon in April 2012"),
        "first_position": _cost(lambda: place_at(38.72, -9.14)),
    }
    print_json({"hardware": hardware(), **report})


if __name__ == "__main__":
    main()
