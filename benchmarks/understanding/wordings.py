"""How often the model reads what a query denies, and what lies where, in wordings it wasn't taught.

A model wrote and labelled `wordings.tsv`, without seeing the tagger's grammar. Don't teach from it.
"""

from collections import defaultdict
from pathlib import Path

import click

from crosslens.cli.output import print_json
from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.data.tables import read_table
from crosslens_models.language.parsed_query import ParsedQuery
from crosslens_models.loading import load_bundle

_PEOPLE = frozenset("anybody anyone humans nobody people soul".split())


def _noun(phrase: str) -> str:
    return "person" if (last := phrase.split()[-1]) in _PEOPLE else last


def _labels(parsed: ParsedQuery) -> tuple[set[str], list[list[str]], set[str]]:
    """The unwanted things, the relations and the alternatives, by their nouns."""
    things, groups = parsed.things, [thing.group for thing in parsed.things]
    nouns = [_noun(thing.phrase) for thing in things]
    return (
        {noun for noun, thing in zip(nouns, things, strict=True) if not thing.wanted},
        [
            [nouns[own.subject], own.direction, *([] if own.other is None else [nouns[own.other]])]
            for own in parsed.relations
        ],
        {noun for noun, group in zip(nouns, groups, strict=True) if groups.count(group) > 1},
    )


@click.command(help=__doc__)
@click.option("--model", default="default", show_default=True)
def main(model: str) -> None:
    columns = "text", "wanted", "unwanted", "relation", "either"
    rows, bundle = (
        read_table(Path(__file__).with_suffix(".tsv"), *columns),
        load_bundle(model, choose_runtime()),
    )
    right, misread = defaultdict(list), []
    for (text, wanted, unwanted, relation, either), encoding in zip(
        rows, bundle.encode_texts([row[0] for row in rows]), strict=True
    ):
        denied, alternatives = (
            {_noun(n) for n in own.split("|") if n} for own in (unwanted, either)
        )
        labels = denied, [list(map(_noun, relation.split()))] if relation else [], alternatives
        kinds = {"negations": unwanted, "relations": relation, "alternatives": either}
        kind = next((name for name, own in kinds.items() if own), "others" if wanted else "foreign")
        right[kind].append(is_right := _labels(encoding.parsed or ParsedQuery("")) == labels)
        misread += [] if is_right else [text]
    print_json(
        {kind: f"{sum(own)} of {len(own)}" for kind, own in right.items()} | {"misread": misread}
    )


if __name__ == "__main__":
    main()
