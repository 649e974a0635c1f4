"""Count how many of 200 capitals and landmarks get the right country.

`borders.tsv` is model-written and model-labelled, and its answers were fixed before any run. 140 of
its places lie near a border, in an enclave or on a coast.
"""

from collections import defaultdict
from pathlib import Path

import click

from crosslens.cli.output import print_json
from crosslens.media.places import place_at
from crosslens_models.data.tables import read_table
from crosslens_models.dates_and_places.gazetteer import country_name


def wrong_countries() -> dict[str, list[str | None]]:
    """Return, for each kind of place, what is wrong with each, or None if it is right."""
    columns = "name", "latitude", "longitude", "country", "kind"
    outcomes = defaultdict(list)
    for name, north, east, code, kind in read_table(Path(__file__).with_suffix(".tsv"), *columns):
        found = place_at(float(north), float(east)).get("country")
        outcomes[kind].append(None if found == country_name(code) else f"{name}: {found}")
    return outcomes


@click.command(help=__doc__)
def main() -> None:
    outcomes = wrong_countries()
    outcomes["all"] = [outcome for of_kind in outcomes.values() for outcome in of_kind]
    counts = {kind: f"{found.count(None)} of {len(found)}" for kind, found in outcomes.items()}
    print_json(counts | {"wrong": list(filter(None, outcomes["all"]))})


if __name__ == "__main__":
    main()
