"""`crosslens evaluate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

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
            report[direction],
        )
    _print_measures(
        ["hard negatives", "pairs", "prefilter", "reranked", "blind", "change (95%)"],
        ("pairs", "prefilter", "reranked", "blind", "change"),
        report["hard_negatives"],
    )
    objects = report.get("objects", {})
    compounds = {f'"a {word} b"': objects.get(word) for word in ("without", "and")}
    _print_measures(
        ["understanding", "queries", "prefilter", "reranked", "change (95%)"],
        ("queries", "prefilter", "reranked", "change"),
        {
            "every photo of a thing, mAP": objects.get("things"),
            "small things, mAP": objects.get("small_things"),
            **{f"{title}, mAP": figures for title, figures in compounds.items()},
            "left or right": objects.get("left_or_right"),
            "negated captions, R@1": report.get("negated"),
        },
    )
    _print_measures(
        ["at relevance 0.5", "recall", "precision", "mean recall", "mean precision"],
        ("recall", "precision", "mean_recall", "mean_precision"),
        {"bare names": objects.get("bare_names"), **compounds},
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


@click.command()
@click.argument("folder", type=EXISTING)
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
@option("--hard-negatives", type=FILE, help="A TSV with image, kind, caption and negative.")
@option("--negated", type=FILE, help="A TSV with image and a caption that says what is absent.")
@option("--objects", type=FILE, help="A TSV with image, class, x1, y1, x2 and y2 for every thing.")
@half_option
@model_option
@feature_options
@json_option
def evaluate(
    folder: Path,
    captions: Path | None,
    split: str | None,
    candidates: int | None,
    against_all: bool,
    without: Sequence[str],
    sample: int | None,
    folds: int,
    hard_negatives: Path | None,
    negated: Path | None,
    objects: Path | None,
    half: str | None,
    as_json: bool,
    **model_options: Any,
) -> None:
    """Measure recall and median rank in both directions, before and after reranking."""
    from crosslens.evaluation.hard_negatives import evaluate_hard_negatives
    from crosslens.evaluation.negated import evaluate_negated
    from crosslens.evaluation.retrieval import Stage, evaluate_retrieval, without_terms
    from crosslens.evaluation.things import evaluate_things
    from crosslens.inference.engine import Engine
    from crosslens_models.data.hard_negatives import read_hard_negatives, read_negated
    from crosslens_models.data.objects import objects_in, read_objects

    whole = load_data(folder, captions, split)
    dataset = whole.half(half)
    left_out = set(whole.names) - set(dataset.names)
    pairs = read_hard_negatives(hard_negatives) if hard_negatives else []
    pairs = [pair for pair in pairs if pair.image not in left_out]
    clauses = [row for row in read_negated(negated) if row.image not in left_out] if negated else []
    things = objects and objects_in(dataset.names, read_objects(objects))
    bundle, cache = open_model(**model_options)
    stages = {"prefilter": Stage(bundle, 100, rerank=False), "reranked": Stage(bundle, candidates)}
    if against_all or (candidates and not bundle.has_trained_prefilter):
        stages["every pair"] = Stage(bundle)
    stages |= {
        f"without {terms}": Stage(without_terms(bundle, terms), candidates) for terms in without
    }
    runtime = {name: model_options[name] for name in ("device", "precision")}
    with Engine(Settings.model_construct(**runtime)) as engine:
        by_kind = evaluate_hard_negatives(engine, bundle, dataset, pairs, cache) if pairs else {}
        report = evaluate_retrieval(engine, bundle, dataset, cache, stages, folds, sample)
        if clauses:
            report["negated"] = evaluate_negated(
                engine, bundle, dataset, clauses, cache, candidates
            )
        if things:
            report["objects"] = evaluate_things(engine, bundle, dataset, things, cache, candidates)
    report["hard_negatives"] = by_kind
    if as_json:
        return print_json(report)
    _print_report(report)
