"""Measure how often negations, relations and alternatives are parsed correctly in new wordings.

`wordings.tsv` is model-written and model-labelled, without sight of the tagger's grammar. Don't
train on it.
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


def _nouns(cell: str) -> set[str]:
    return {_noun(phrase) for phrase in cell.split("|") if phrase}


def _labels(parsed: ParsedQuery) -> tuple[set[str], list[list[str]], set[str]]:
    """Return the nouns of the unwanted things, of the relations and of the alternatives."""
    things, groups = parsed.things, [thing.group for thing in parsed.things]
    nouns = [_noun(thing.phrase) for thing in things]
    relations = [
        [nouns[relation.subject], relation.direction]
        + ([] if relation.other is None else [nouns[relation.other]])
        for relation in parsed.relations
    ]
    return (
        {noun for noun, thing in zip(nouns, things, strict=True) if not thing.wanted},
        relations,
        {noun for noun, group in zip(nouns, groups, strict=True) if groups.count(group) > 1},
    )


@click.command(help=__doc__)
@click.option("--model", default="default", show_default=True)
def main(model: str) -> None:
    columns = "text", "wanted", "unwanted", "relation", "either"
    rows = read_table(Path(__file__).with_suffix(".tsv"), *columns)
    encodings = load_bundle(model, choose_runtime()).encode_texts([row[0] for row in rows])
    outcomes, misread = defaultdict(list), []
    for (text, wanted, unwanted, relation, either), encoding in zip(rows, encodings, strict=True):
        relations = [list(map(_noun, relation.split()))] if relation else []
        expected = _nouns(unwanted), relations, _nouns(either)
        kinds = {"negations": unwanted, "relations": relation, "alternatives": either}
        kind = next(filter(kinds.get, kinds), "others" if wanted else "foreign")
        is_right = _labels(encoding.parsed or ParsedQuery("")) == expected
        outcomes[kind].append(is_right)
        if not is_right:
            misread.append(text)
    counts = {kind: f"{sum(rights)} of {len(rights)}" for kind, rights in outcomes.items()}
    print_json({**counts, "misread": misread})


if __name__ == "__main__":
    main()
