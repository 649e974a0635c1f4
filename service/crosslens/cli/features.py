"""`crosslens extract` and `crosslens import-scan`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from crosslens.cli.datasets import (
    detector_options,
    feature_options,
    load_data,
    model_option,
    open_model,
    split_option,
)
from crosslens.cli.output import print_json
from crosslens.cli.shared import EXISTING, FILE, NEW_FOLDER, captions_option, json_option, option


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
    **model_options: Any,
) -> None:
    """Run the frozen models over captioned photos, and cache their output. It resumes."""
    from crosslens.ingest.feature_files import write_precomp

    dataset, (bundle, cache) = load_data(folder, captions, split), open_model(**model_options)
    detections = cache.detections(dataset, bundle.detector)
    if out is None:
        cache.text_inputs(dataset.texts, bundle.text_encoder)
    else:
        write_precomp(dataset, detections, out, split or "train")
    written = str(out or cache.folder)
    if as_json:
        return print_json({"images": len(dataset), "texts": len(dataset.texts), "folder": written})
    click.echo(f"The features of {len(dataset)} photos are in {written}.")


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
    from crosslens_models.detectors.detectron import detector_config
    from crosslens_models.stacked_checkpoints import import_checkpoints

    import_checkpoints(checkpoints, vocab, detector_config(detector, **files), out)
    click.echo(f"Serve it with: crosslens serve --model {out.resolve()}")
