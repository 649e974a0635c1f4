"""Commands that make and measure models."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from service.cli.shared import (
    EXISTING,
    FILE,
    FOLDER,
    NEW_FOLDER,
    captions_option,
    json_option,
    option,
    options,
    print_json,
    print_table,
    runtime_options,
)

if TYPE_CHECKING:
    from models.bundle import Bundle
    from models.datasets import Dataset
    from models.features import FeatureCache

feature_options = options(
    option(
        "--cache-dir",
        type=NEW_FOLDER,
        default="~/.cache/crosslens",
        help="Where features are kept between runs.",
    ),
    runtime_options,
)
model_option = option(
    "--model", default="default", help="A built-in name, a bundle's folder or a hub id."
)
detector_options = options(
    option("--detector", help="Use the bottom-up detector with these weights: a path or a hub id."),
    option(
        "--detector-config",
        type=FILE,
        help="Makes --detector an ordinary detectron2 model with this YAML.",
    ),
    option("--objects-vocab", type=FILE, help="The detector's object names, one a line."),
    option("--attributes-vocab", type=FILE, help="The detector's attribute names, one a line."),
)
split_option = option("--split", help="Which split of a *_precomp folder or a Karpathy file.")


def _open(
    model: str | Path,
    device: str,
    precision: str,
    detector_weights: str | None,
    cache_dir: Path,
    **detector: Any,
) -> tuple["Bundle", "FeatureCache"]:
    from models.bundle import build_part, load_bundle
    from models.detectors.detectron import detector_config
    from models.features import FeatureCache
    from models.runtime import choose_runtime

    bundle = load_bundle(model, choose_runtime(device, precision))
    if any(detector.values()):
        bundle.detector = build_part("detector", detector_config(**detector), bundle.runtime)
    bundle.detector.use_weights(detector_weights)
    return bundle, FeatureCache(cache_dir.expanduser())


def _load(path: Path, captions: Path | None, split: str | None) -> "Dataset":
    from models.datasets import load_dataset
    from models.precomputed import is_precomputed, load_precomputed

    return (load_precomputed if is_precomputed(path) else load_dataset)(path, captions, split)


@click.command()
@click.argument("folder", type=EXISTING)
@captions_option
@split_option
@option("--out", type=NEW_FOLDER, help="Also write the features here, as a *_precomp folder.")
@model_option
@detector_options
@feature_options
@json_option
def extract(
    folder: Path,
    captions: Path | None,
    split: str | None,
    out: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Run the frozen models over captioned photos, and cache their output. It resumes."""
    from models.precomputed import write_precomp

    dataset, (bundle, cache) = _load(folder, captions, split), _open(**given)
    detections = cache.detections(dataset, bundle.detector)
    if out is None:
        cache.text_inputs(dataset.texts, bundle.text_encoder)
    else:
        write_precomp(dataset, detections, out, split or "train")
    report = {
        "images": len(dataset),
        "texts": len(dataset.texts),
        "folder": str(out or cache.folder),
    }
    if as_json:
        return print_json(report)
    click.echo(f"The features of {len(dataset)} photos are in {report['folder']}.")


@click.command()
@click.argument("folders", nargs=-1, required=True, type=EXISTING)
@option(
    "--config",
    required=True,
    help="A TOML file, or default, scan, mmca, detector, or a paper's setting such as "
    "scan-flickr30k.",
)
@option("--set", "overrides", multiple=True, help="Change one key of the config, as in epochs=5.")
@option("--out", type=NEW_FOLDER, required=True, help="The bundle's folder.")
@option(
    "--dev",
    type=EXISTING,
    multiple=True,
    help="Validation photos. Left out: the dev split, or every tenth photo.",
)
@captions_option
@option(
    "--base", help="The bundle whose detector is used. Left out: default's, or none for features."
)
@detector_options
@option("--resume", is_flag=True, help="Go on from the last finished epoch in --out.")
@feature_options
@json_option
def train(
    folders: Sequence[Path],
    config: str,
    overrides: Sequence[str],
    out: Path,
    dev: Sequence[Path],
    captions: Path | None,
    base: str | None,
    resume: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Train a model on captioned photos or precomputed features, and write its bundle."""
    from models.bundle import build_part
    from models.datasets import MissingSplitError, find_caption_file
    from models.training.recipes import load_recipe
    from models.training.run import run

    recipe = load_recipe(config, overrides)
    datasets = [_load(folder, captions, "train") for folder in folders]
    dev_sets = [
        _load(folder, None if folder.is_dir() and find_caption_file(folder) else captions, "dev")
        for folder in dev
    ]
    if not dev:
        with suppress(MissingSplitError):
            dev_sets = [
                _load(f, captions, "dev")
                for f, own in zip(folders, datasets, strict=True)
                if own.split
            ]
    bundle, cache = _open(base or "default", **given)
    if not (base or given["detector"]) and any(dataset.folder is None for dataset in datasets):
        bundle.detector = build_part("detector", {"kind": "precomputed"}, bundle.runtime)
    report = run(recipe, datasets, dev_sets, bundle, cache, out, resume)
    print_json({"bundle": str(out), **report})
    if not as_json:
        click.echo(f"Serve it with: crosslens serve --model {out.resolve()}")


def _interval(change: dict[str, Any] | None) -> str:
    if change is None:
        return ""
    against = f" over {change['against']}" if "against" in change else ""
    return f"{change['gain']:+.1f} ({change['low']:+.1f} to {change['high']:+.1f}){against}"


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
    help="The reranked depth, or all to score every pair.",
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
    as_json: bool,
    **given: Any,
) -> None:
    """Recall and median rank in both directions, for the prefilter alone and reranked."""
    from models.datasets import read_hard_negatives
    from service.evaluate import (
        DIRECTIONS,
        Stage,
        evaluate_hard_negatives,
        evaluate_retrieval,
        without_terms,
    )

    pairs = read_hard_negatives(hard_negatives) if hard_negatives else []
    dataset, (bundle, cache) = _load(folder, captions, split), _open(**given)
    stages = {"prefilter": Stage(None, candidates=10), "reranked": Stage(bundle, candidates)}
    if against_all or (candidates and not bundle.scorer.has_trained_prefilter):
        stages["every pair"] = Stage(bundle)
    stages |= {
        f"without {terms}": Stage(without_terms(bundle, terms), candidates) for terms in without
    }
    by_kind = evaluate_hard_negatives(bundle, dataset, pairs, cache) if pairs else {}
    report = evaluate_retrieval(bundle, dataset, cache, stages, folds, sample)
    if as_json:
        return print_json({**report, "hard_negatives": by_kind})
    click.echo(f"{report['model']}: {report['images']} images, {report['texts']} texts")
    for direction in DIRECTIONS:
        click.echo()
        rows = [
            [
                name,
                *(own[key] for key in ("r1", "r5", "r10", "median_rank")),
                _interval(own.get("r1_change")),
            ]
            for name, own in report[direction].items()
        ]
        print_table(
            [
                [direction.replace("_", " "), "R@1", "R@5", "R@10", "median", "R@1 change (95%)"],
                *rows,
            ]
        )
    if by_kind:
        click.echo()
        columns = ("pairs", "prefilter", "reranked", "blind")
        rows = [
            [kind, *(own[key] for key in columns), _interval(own["change"])]
            for kind, own in by_kind.items()
        ]
        print_table([["hard negatives", *columns, "change (95%)"], *rows])


@click.command()
@click.argument("bundle", type=FOLDER)
@click.argument("folders", nargs=-1, required=True, type=EXISTING)
@split_option
@option(
    "--captions-per-photo", type=click.IntRange(1), help="Use only each photo's first captions."
)
@feature_options
@json_option
def calibrate(
    bundle: Path,
    folders: Sequence[Path],
    split: str | None,
    captions_per_photo: int | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Give BUNDLE a relevance from 0 to 1, from captioned photos that it wasn't trained on."""
    from models.bundle import parse_manifest, read_files, write_manifest
    from models.training import calibration

    datasets = [_load(folder, None, split).first(captions=captions_per_photo) for folder in folders]
    loaded, cache = _open(bundle, **given)
    curves, report = calibration.calibrate(loaded, datasets, cache)
    manifest = parse_manifest(read_files(bundle), bundle)
    write_manifest(manifest.model_copy(update={"relevance": curves}), bundle)
    print_json(dict(zip(map(str, folders), report, strict=True)))
    if not as_json:
        click.echo(f"Wrote the curves to {bundle / 'config.json'}.")


@click.command("import-scan")
@click.argument("checkpoints", nargs=-1, required=True, type=FILE)
@option(
    "--vocab",
    type=FILE,
    multiple=True,
    required=True,
    help="The run's own *_vocab.json: one, or one for each checkpoint.",
)
@option("--out", type=NEW_FOLDER, required=True, help="The bundle's folder.")
@detector_options
def import_scan(
    checkpoints: Sequence[Path],
    vocab: Sequence[Path],
    out: Path,
    detector: str | None,
    **files: Path | None,
) -> None:
    """Turn checkpoints of SCAN's authors' code into a bundle. Several make an ensemble."""
    from models.detectors.detectron import detector_config
    from models.scan_checkpoints import import_checkpoints

    import_checkpoints(checkpoints, vocab, detector_config(detector, **files), out)
    click.echo(f"Serve it with: crosslens serve --model {out.resolve()}")


COMMANDS = (extract, train, evaluate, calibrate, import_scan)
