"""The options and loaders that the commands for data sets share."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from crosslens.cli.shared import FILE, NEW_FOLDER, option, options, runtime_options

if TYPE_CHECKING:
    from crosslens_models.bundle import Bundle
    from crosslens_models.data.datasets import Dataset
    from crosslens_models.data.feature_cache import FeatureCache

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
half_option = option(
    "--half",
    type=click.Choice(["even", "odd"]),
    help="Use every second photo of the dev data: one half to choose, and the other to report.",
)


def open_model(
    model: str | Path,
    device: str,
    precision: str,
    detector_weights: str | None,
    cache_dir: Path,
    **detector: Any,
) -> tuple["Bundle", "FeatureCache"]:
    """Load the model, with the detector that `detector_options` name, and open the cache."""
    from crosslens_models.backbones.runtime import choose_runtime
    from crosslens_models.data.feature_cache import FeatureCache
    from crosslens_models.detectors.detectron import detector_config
    from crosslens_models.loading import load_bundle
    from crosslens_models.part_kinds import build_part

    bundle = load_bundle(model, choose_runtime(device, precision))
    if any(detector.values()):
        bundle.detector = build_part("detector", detector_config(**detector), bundle.runtime)
    bundle.use_detector_weights(detector_weights)
    return bundle, FeatureCache(cache_dir.expanduser())


def load_data(path: Path, captions: Path | None, split: str | None) -> "Dataset":
    from crosslens.folders.datasets import load_dataset
    from crosslens.ingest.feature_files import is_precomputed, load_precomputed

    return (load_precomputed if is_precomputed(path) else load_dataset)(path, captions, split)
