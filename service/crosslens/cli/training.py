"""`crosslens train` and `crosslens calibrate`."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from crosslens.cli.datasets import (
    detector_options,
    feature_options,
    half_option,
    load_data,
    open_model,
    split_option,
)
from crosslens.cli.output import print_json
from crosslens.cli.shared import (
    EXISTING,
    FILE,
    FOLDER,
    NEW_FOLDER,
    captions_option,
    json_option,
    option,
)
from crosslens_errors import MissingSplitError


@click.command()
@click.argument("folders", nargs=-1, type=EXISTING)
@option(
    "--config",
    required=True,
    help="default goes on training the base, languages teaches it other languages, and known-words "
    "makes its searches faster. things, things-fine, detector, scan, mmca, a paper's setting such "
    "as scan-flickr30k, or a TOML file train from scratch.",
)
@option("--set", "overrides", multiple=True, help="Change one key of the config, as in epochs=5.")
@option("--out", type=NEW_FOLDER, required=True, help="The bundle's folder.")
@option(
    "--dev",
    type=EXISTING,
    multiple=True,
    help="Validation photos. Without them, the dev split or every tenth photo validates.",
)
@captions_option
@option(
    "--base",
    help="The bundle that gives every part that isn't trained. Without it, photos use default.",
)
@half_option
@option("--objects", type=FILE, multiple=True, help="A TSV of boxes, to train names and boxes.")
@option("--scene-graphs", type=FILE, help="A TSV with phrase and graph, to train the tagger.")
@option("--texts", type=FILE, multiple=True, help="Captions without photos, one on each line.")
@option(
    "--vocabulary",
    type=FILE,
    help="A TSV of more nouns to know, with the column english, and any such as chinese.",
)
@option("--wordnet", type=FOLDER, help="WordNet's database, which says how words are related.")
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
    half: str | None,
    objects: Sequence[Path],
    scene_graphs: Path | None,
    texts: Sequence[Path],
    vocabulary: Path | None,
    wordnet: Path | None,
    resume: bool,
    as_json: bool,
    **model_options: Any,
) -> None:
    """Train a model on captioned photos or precomputed features, and write its bundle."""
    from crosslens.folders.caption_matching import find_caption_file
    from crosslens_models.part_kinds import build_part
    from crosslens_models.training.recipes import load_recipe
    from crosslens_models.training.run import run
    from crosslens_models.training.things import LabelFiles

    recipe = load_recipe(config, overrides)
    datasets = [load_data(folder, captions, "train") for folder in folders]
    dev_sets = []
    for folder in dev:
        has_captions = folder.is_dir() and find_caption_file(folder)
        dev_sets.append(load_data(folder, None if has_captions else captions, "dev"))
    if not dev:
        split = [folder for folder, dataset in zip(folders, datasets, strict=True) if dataset.split]
        with suppress(MissingSplitError):
            dev_sets = [load_data(folder, captions, "dev") for folder in split]
    bundle, cache = open_model(base or "default", **model_options)
    if not (base or model_options["detector"]) and any(
        dataset.folder is None for dataset in datasets
    ):
        bundle.detector = build_part("detector", {"kind": "precomputed"}, bundle.runtime)
    dev_sets = [dataset.half(half) for dataset in dev_sets]
    labels = LabelFiles(objects, scene_graphs, texts, vocabulary, wordnet)
    report = run(recipe, datasets, dev_sets, labels, bundle, cache, out, resume)
    print_json({"bundle": str(out), **report})
    if not as_json:
        click.echo(f"Serve it with: crosslens serve --model {out.resolve()}")


@click.command()
@click.argument("bundle", type=FOLDER)
@click.argument("folders", nargs=-1, required=True, type=EXISTING)
@split_option
@half_option
@option(
    "--captions-per-photo", type=click.IntRange(1), help="Use only each photo's first captions."
)
@feature_options
@json_option
def calibrate(
    bundle: Path,
    folders: Sequence[Path],
    split: str | None,
    half: str | None,
    captions_per_photo: int | None,
    as_json: bool,
    **model_options: Any,
) -> None:
    """Give BUNDLE a relevance from 0 to 1, from captioned photos that it wasn't trained on."""
    from crosslens_models.bundle_files import parse_config, read_files, write_config
    from crosslens_models.training import calibration

    datasets = [
        load_data(folder, None, split).half(half).first(captions=captions_per_photo)
        for folder in folders
    ]
    loaded, cache = open_model(bundle, **model_options)
    curves, report = calibration.calibrate(loaded, datasets, cache)
    config = parse_config(read_files(bundle), bundle)
    write_config(config.model_copy(update={"relevance": curves}), bundle)
    print_json(dict(zip(map(str, folders), report, strict=True)))
    if not as_json:
        click.echo(f"Wrote the curves to {bundle / 'config.json'}.")
