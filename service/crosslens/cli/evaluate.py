"""`crosslens evaluate`."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from crosslens.cli.datasets import (
    feature_options,
    half_option,
    load_data,
    model_option,
    open_model,
    split_option,
)
from crosslens.cli.output import interval, print_json, print_table
from crosslens.cli.shared import EXISTING, FILE, captions_option, json_option, option
from crosslens.settings import Settings
from crosslens_errors import InputError

if TYPE_CHECKING:
    from crosslens_models.data.datasets import Dataset

Row = TypeVar("Row")
_DIRECTIONS = "text-to-image", "image-to-text"
_ANY_WORD = "absent", "nouns", "stuff", "colours", "no-people", "person", "order"
_GROUPS = *_DIRECTIONS, "hard-negatives", "negated", "objects", *_ANY_WORD
# These groups of rows need the file that the option names.
_NEEDS = {
    **{group: group for group in ("hard-negatives", "negated", "stuff")},
    **dict.fromkeys(("objects", "colours", "no-people", "person"), "objects"),
}


def _print_measures(header: list[str], keys: Sequence[str], measures: dict[str, Any]) -> None:
    """Print a row for each measure that has all the keys. Only `r1_change` may be missing."""
    rows = [
        [title, *(interval(figures.get(key)) if "change" in key else figures[key] for key in keys)]
        for title, figures in measures.items()
        if figures and figures.keys() >= set(keys) - {"r1_change"}
    ]
    if rows:
        click.echo()
        print_table([header, *rows])


def _print_report(report: dict[str, Any]) -> None:
    click.echo(f"{report['model']}: {report['images']} images, {report['texts']} texts")
    for direction in ("text_to_image", "image_to_text"):
        _print_measures(
            [direction.replace("_", " "), "R@1", "R@5", "R@10", "median", "R@1 change (95%)"],
            ("r1", "r5", "r10", "median_rank", "r1_change"),
            report.get(direction, {}),
        )
    _print_measures(
        ["hard negatives", "pairs", "prefilter", "reranked", "blind", "change (95%)"],
        ("pairs", "prefilter", "reranked", "blind", "change"),
        report["hard_negatives"],
    )
    objects, words = report.get("objects", {}), report.get("any_word", {})
    untaught = {
        "untaught nouns": words.get("nouns"),
        "untaught stuff": words.get("stuff"),
        "held-out stuff": words.get("held_out_stuff"),
    }
    compounds = {f'"a {word} b"': objects.get(word) for word in ("without", "and")}
    _print_measures(
        ["understanding", "queries", "prefilter", "reranked", "change (95%)"],
        ("queries", "prefilter", "reranked", "change"),
        {
            "every photo of a thing, mAP": objects.get("things"),
            "small things, mAP": objects.get("small_things"),
            **{f"{title}, mAP": figures for title, figures in (compounds | untaught).items()},
            "left or right": objects.get("left_or_right"),
            "negated captions, R@1": report.get("negated"),
        },
    )
    _print_measures(
        ["at relevance 0.5", "recall", "precision", "mean recall", "mean precision"],
        ("recall", "precision", "mean_recall", "mean_precision"),
        {
            "bare names": objects.get("bare_names"),
            **compounds,
            **untaught,
            "a scene with no people": words.get("no_people"),
        },
    )
    _print_measures(
        ["absent subjects", "queries", "empty", "false matches a query"],
        ("queries", "empty", "false_matches"),
        words.get("absent", {}),
    )
    _print_measures(
        ["attributes", "queries", "matches that lack it", "other colours that match", "recall"],
        ("queries", "lack_the_thing", "other_colour", "recall"),
        {"a colour and a thing": words.get("colours")},
    )
    _print_measures(
        ["right about photos", "with none", "with one", "with one over 1%"],
        ("with_none", "with_one", "with_one_over_1_percent"),
        {'"a person"': words.get("person")},
    )
    _print_measures(
        ["hits of bare nouns", "queries", "relevance rises", "score rises"],
        ("queries", "relevance_rises", "score_rises"),
        {depth.replace("_", " "): row for depth, row in words.get("order", {}).items()},
    )
    _print_measures(
        ["IoU of 0.5", "cases", "all things", "those over 2%"],
        ("cases", "all", "large"),
        {"explain's box": objects.get("boxes")},
    )


def _candidates(_context: click.Context, _parameter: click.Parameter, value: str) -> int | None:
    if value != "all" and not (value.isdecimal() and int(value)):
        raise click.BadParameter("Give a positive number, or all.")
    return None if value == "all" else int(value)


def _groups(_context: click.Context, _parameter: click.Parameter, values: list[str]) -> list[str]:
    groups = [group.strip() for value in values for group in value.split(",")]
    if unknown := [group for group in groups if group not in (*_GROUPS, "any-word")]:
        raise click.BadParameter(f"{unknown[0]!r} isn't any-word or one of {', '.join(_GROUPS)}.")
    return groups


def _choose_groups(only: Sequence[str], files: dict[str, Sequence[Path]]) -> set[str]:
    """Return the groups to run. Those on any word are left out unless there are labels."""
    possible = {group for group in _GROUPS if group not in _NEEDS or files[_NEEDS[group]]}
    if not only:
        return possible if files["objects"] or files["stuff"] else possible - set(_ANY_WORD)
    if lacking := [group for group in only if group in _NEEDS and group not in possible]:
        raise InputError(f"The rows of {lacking[0]} need a file. Give --{_NEEDS[lacking[0]]}.")
    return possible & {*only, *(_ANY_WORD if "any-word" in only else ())}


def _read_all(read: Callable[[Path], list[Row]], paths: Sequence[Path]) -> list[Row]:
    return [row for path in dict.fromkeys(paths) for row in read(path)]


def _check_folders(
    folders: Sequence[Path], parts: Sequence["Dataset"], boxed: set[str] | None
) -> None:
    """Refuse names that labels can't tell apart, and a folder whose boxes were forgotten."""
    counts = Counter(name for part in parts for name in set(part.names))
    if twice := [name for name, count in counts.items() if count > 1]:
        raise InputError(f"Two of the folders have a photo named {twice[0]}. Rename one.")
    for folder, part in zip(folders, parts, strict=True):
        if boxed is not None and boxed.isdisjoint(part.names):
            raise InputError(
                f"None of the boxes is in a captioned photo of {folder}. Give its --objects too."
            )


@click.command()
@click.argument("folders", type=EXISTING, nargs=-1, required=True)
@captions_option
@split_option
@option(
    "--candidates",
    default="100",
    callback=_candidates,
    help="How many candidates to rerank, or all to score every pair.",
)
@option(
    "--against-all", is_flag=True, help="Also score every pair, to show what the prefilter loses."
)
@option(
    "--without",
    multiple=True,
    help="Also rank with these weights of the score at zero, as in words,sentence.",
)
@option("--sample", type=click.IntRange(1), help="Use this many queries in each direction.")
@option(
    "--folds",
    type=click.IntRange(1),
    default=1,
    help="Average over blocks of the photos. 5 gives COCO's 1K figure.",
)
@option(
    "--hard-negatives",
    type=FILE,
    multiple=True,
    help="A TSV with image, kind, caption and negative.",
)
@option(
    "--negated",
    type=FILE,
    multiple=True,
    help="A TSV with image and a caption that says what is absent.",
)
@option(
    "--objects",
    type=FILE,
    multiple=True,
    help="A TSV with image, class, x1, y1, x2 and y2 for every thing.",
)
@option("--stuff", type=FILE, multiple=True, help="A TSV with image and class, without boxes.")
@option(
    "--only",
    multiple=True,
    callback=_groups,
    help=f"Run only these groups of rows, as in absent,nouns: {', '.join(_GROUPS)}. "
    "any-word stands for those from absent on.",
)
@half_option
@model_option
@feature_options
@json_option
def evaluate(
    folders: Sequence[Path],
    captions: Path | None,
    split: str | None,
    candidates: int | None,
    against_all: bool,
    without: Sequence[str],
    sample: int | None,
    folds: int,
    hard_negatives: Sequence[Path],
    negated: Sequence[Path],
    objects: Sequence[Path],
    stuff: Sequence[Path],
    only: Sequence[str],
    half: str | None,
    as_json: bool,
    **model_options: Any,
) -> None:
    """Measure searches before and after reranking. Several FOLDERS make one collection."""
    from crosslens.evaluation.any_word import evaluate_any_word
    from crosslens.evaluation.hard_negatives import evaluate_hard_negatives
    from crosslens.evaluation.negated import evaluate_negated
    from crosslens.evaluation.retrieval import Stage, evaluate_retrieval, without_terms
    from crosslens.evaluation.text_search import TextSearch
    from crosslens.evaluation.things import evaluate_things
    from crosslens.inference.engine import Engine
    from crosslens_models.data.datasets import Dataset
    from crosslens_models.data.hard_negatives import read_hard_negatives, read_negated
    from crosslens_models.data.objects import objects_in, read_objects
    from crosslens_models.data.stuff import read_stuff

    groups = _choose_groups(
        only,
        {"hard-negatives": hard_negatives, "negated": negated, "objects": objects, "stuff": stuff},
    )
    wholes = [load_data(folder, captions, split) for folder in folders]
    parts = [whole.half(half) for whole in wholes]
    names = [name for part in parts for name in part.names]
    left_out = {name for whole in wholes for name in whole.names} - set(names)
    pairs = [p for p in _read_all(read_hard_negatives, hard_negatives) if p.image not in left_out]
    clauses = [row for row in _read_all(read_negated, negated) if row.image not in left_out]
    boxes, labels = _read_all(read_objects, objects), _read_all(read_stuff, stuff)
    _check_folders(folders, wholes, {box.image for box in boxes} if objects else None)
    things = objects_in(names, boxes) if objects else None
    if stuff and {label.image for label in labels}.isdisjoint(names):
        raise InputError("None of the labels of --stuff is of a captioned photo of the folders.")

    bundle, cache = open_model(**model_options)
    stages = {"prefilter": Stage(bundle, 100, rerank=False), "reranked": Stage(bundle, candidates)}
    if against_all or (candidates and not bundle.has_trained_prefilter):
        stages["every pair"] = Stage(bundle)
    stages |= {
        f"without {terms}": Stage(without_terms(bundle, terms), candidates) for terms in without
    }
    runtime = {name: model_options[name] for name in ("device", "precision")}
    images = [image for part in parts for image in cache.encoded_images(part, bundle)]
    dataset = Dataset(names, [texts for part in parts for texts in part.captions], encodings=images)
    report: dict[str, Any] = {
        "model": bundle.name,
        "images": len(dataset),
        "texts": len(dataset.texts),
        "hard_negatives": {},
    }
    with Engine(Settings.model_construct(**runtime)) as engine:
        search = TextSearch(engine, bundle, images, cache, candidates)
        if pairs and "hard-negatives" in groups:
            report["hard_negatives"] = evaluate_hard_negatives(
                engine, bundle, dataset, pairs, cache
            )
        if directions := [group.replace("-", "_") for group in _DIRECTIONS if group in groups]:
            report |= evaluate_retrieval(
                engine, bundle, dataset, cache, stages, folds, sample, directions
            )
        if clauses and "negated" in groups:
            report["negated"] = evaluate_negated(
                engine, bundle, dataset, clauses, cache, candidates
            )
        if things and "objects" in groups:
            report["objects"] = evaluate_things(search, things)
        if groups.intersection(_ANY_WORD):
            report["any_word"] = evaluate_any_word(search, dataset, things, labels, half, groups)
    if as_json:
        return print_json(report)
    _print_report(report)
