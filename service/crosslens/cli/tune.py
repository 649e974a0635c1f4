"""`crosslens tune`."""

import shlex
from pathlib import Path
from typing import Any

import click

from crosslens.cli.datasets import feature_options, load_data
from crosslens.cli.output import interval, one_line, print_json, print_table
from crosslens.cli.shared import (
    EXISTING,
    NEW_FOLDER,
    captions_option,
    json_option,
    option,
    read_settings,
    storage_options,
)
from crosslens_errors import InputError

_OUTCOMES = {
    "helped": "Tuning helped.",
    "unsure": "Tuning seems to have helped, but with so few photos the gain may be luck.",
    "no gain": "Tuning didn't help. Keep the model that you have.",
}


def _print_report(report: dict[str, Any], out: Path) -> None:
    click.echo(f"Trained on {report['trained_on']} photos, and measured on {report['held_out']}.\n")
    rows = [["", "before", "after", "change (95%)"]]
    for direction in ("text_to_image", "image_to_text"):
        recalls, title = report[direction], direction.replace("_", " ")
        for k, change in ((1, recalls["r1_change"]), (5, None)):
            figures = (f"{recalls[when][f'r{k}']:.1f}" for when in ("before", "after"))
            rows.append([f"{title}, R@{k}", *figures, interval(change)])
    if relevance := report["relevance"]:
        for key, title in (("present_found", "finds its match"), ("absent_empty", "or is empty")):
            shares = relevance["before"][key], relevance["after"][key]
            rows.append([f"relevance 0.5 {title}", *shares, ""])
    print_table(rows)
    if not relevance:
        click.echo("\nThere were too few sentences to calibrate on, so the curves are the base's.")
    click.echo(f"\n{_OUTCOMES[report['verdict']]}")
    if report["verdict"] != "no gain":
        path = shlex.quote(str(out.resolve()))
        click.echo(one_line(f"Move a collection to it with: crosslens reindex --model {path}"))


@click.command()
@click.argument("source", required=False, type=EXISTING)
@option("--out", type=NEW_FOLDER, required=True, help="The new bundle's folder.")
@option("--field", help="Learn from this metadata field, such as title, and not from captions.")
@captions_option
@option("--base", help="The bundle to start from. The default is the collection's, or default.")
@option(
    "--max-photos", type=click.IntRange(1), default=10_000, help="Use an even sample of so many."
)
@storage_options
@feature_options
@json_option
def tune(
    source: Path | None,
    out: Path,
    field: str | None,
    captions: Path | None,
    base: str | None,
    max_photos: int,
    cache_dir: Path,
    as_json: bool,
    **flags: Any,
) -> None:
    """Tune a model on your own photos and their texts, and say whether that helped.

    SOURCE is a manifest, or a folder with captions. Without it, the collection is used.
    """
    is_folder = source is not None and source.is_dir()
    if (field and is_folder) or (captions and not is_folder):
        raise click.UsageError("--captions goes with a folder, and --field with anything else.")
    if (out / "config.json").exists():
        raise InputError(f"{out} already holds a bundle. Use a new --out.")
    from crosslens.collection.collection import Collection
    from crosslens.evaluation import tuning, tuning_data
    from crosslens.inference.engine import Engine
    from crosslens_models.bundle_files import read_files
    from crosslens_models.data.feature_cache import FeatureCache
    from crosslens_models.loading import save_bundle
    from crosslens_models.training.tuning import require_tunable

    settings = read_settings(flags).model_copy(update={"model": base})
    with Engine(settings) as engine:
        if source is None:
            with Collection(settings, engine, only_reads=True) as collection:
                require_tunable(bundle := collection.bundle)
                dataset = tuning_data.from_collection(collection, field, max_photos)
        else:
            require_tunable(bundle := engine.load(read_files(base or "default"), base or "default"))
            dataset = (
                load_data(source, captions, "train")
                if is_folder
                else tuning_data.from_manifest(source, field)
            )
        cache, name = FeatureCache(cache_dir.expanduser()), one_line(out.resolve().name)
        bundle, report = tuning.tune(engine, bundle, name, dataset, max_photos, cache)
    save_bundle(bundle, out)
    if as_json:
        return print_json({"bundle": str(out), **report})
    _print_report(report, out)
