"""Measure how often negations, relations and alternatives are parsed correctly in new wordings.

`wordings.tsv` is model-written and model-labelled, without sight of the tagger's grammar. Don't
train on it. Its rows with no labels are in languages that must be left whole. Nor is anything
trained or chosen on `translations/wordings.tsv`, whose labels are the things' English twins.
"""

from collections import defaultdict
from pathlib import Path

import click

from crosslens.cli.output import print_json
from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.data.tables import read_table
from crosslens_models.language.parsed_query import ParsedQuery, Thing
from crosslens_models.loading import load_bundle

_PEOPLE = frozenset("anybody anyone humans nobody people soul".split())


def _noun(phrase: str) -> str:
    return "person" if (last := phrase.split()[-1]) in _PEOPLE else last


def _english(thing: Thing) -> str:
    return _noun(thing.twin.noun if thing.twin else thing.phrase)


def _nouns(cell: str) -> set[str]:
    return {_noun(phrase) for phrase in cell.split("|") if phrase}


def _labels(parsed: ParsedQuery) -> tuple[set[str], list[list[str]], set[str]]:
    """Return the nouns of the unwanted things, of the relations and of the alternatives."""
    things, groups = parsed.things, [thing.group for thing in parsed.things]
    nouns = list(map(_english, things))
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
    here = Path(__file__)
    rows = [["", *row] for row in read_table(here.with_suffix(".tsv"), *columns)]
    rows += read_table(here.with_name("translations") / "wordings.tsv", "language", *columns)
    encodings = load_bundle(model, choose_runtime()).encode_texts([row[1] for row in rows])
    outcomes, misread = defaultdict(list), []
    for row, encoding in zip(rows, encodings, strict=True):
        language, text, wanted, unwanted, relation, either = row
        relations = [list(map(_noun, relation.split()))] if relation else []
        expected = _nouns(unwanted), relations, _nouns(either)
        kinds = {"negations": unwanted, "relations": relation, "alternatives": either}
        kind = next(filter(kinds.get, kinds), "others" if wanted else "foreign")
        parsed = encoding.parsed or ParsedQuery("")
        is_right = _labels(parsed) == expected and (kind != "foreign" or not parsed.things)
        if language:
            is_right &= _nouns(wanted) <= {_english(t) for t in parsed.things if t.wanted}
        outcomes[language or kind].append(is_right)
        if not is_right:
            misread.append(text)
    counts = {kind: f"{sum(rights)} of {len(rights)}" for kind, rights in outcomes.items()}
    print_json({**counts, "misread": misread})


if __name__ == "__main__":
    main()
