"""Measure how well the audit tells wrong captions from right ones, and blames the right word.

NEGATIVES pairs right captions of the photos in FOLDER with ones that have a word changed or added.
"""

import random
from pathlib import Path, PurePosixPath

import click
import numpy as np
from tqdm import tqdm

from benchmarks.shared import cache_option, plain_engine
from crosslens.cli.datasets import half_option
from crosslens.cli.output import print_json
from crosslens.cli.shared import FILE, FOLDER
from crosslens.curation.captions import fit_of, worst_word
from crosslens.folders.datasets import load_dataset
from crosslens_index.catalogue.keywords.words import words_in
from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.data.hard_negatives import read_hard_negatives
from crosslens_models.loading import load_bundle

_KINDS = ("replace_obj", "add_obj", "replace_att")


def _ranked_lower(values: np.ndarray) -> dict[str, float]:
    """Return how often a wrong caption scores under a right one of any photo (the AUC)."""
    right, changed, unrelated = values.T
    wrong = {"changed_word": changed, "another_photos": unrelated}
    return {name: round(100 * (fits[:, None] < right).mean(), 1) for name, fits in wrong.items()}


def _words(text: str) -> list[str]:
    return [text[word.start : word.end].casefold() for word in words_in(text)]


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.argument("negatives", type=FILE)
@half_option
@click.option("--blamed", default=150, show_default=True, help="Captions to blame a word in.")
@cache_option
def main(folder: Path, negatives: Path, half: str | None, blamed: int, cache: FeatureCache) -> None:
    dataset, bundle = load_dataset(folder).half(half), load_bundle("default", choose_runtime())
    names = (PurePosixPath(name).name for name in dataset.names)
    images = dict(zip(names, cache.encoded_images(dataset, bundle), strict=True))
    cases = [c for c in read_hard_negatives(negatives) if c.image in images and c.kind in _KINDS]
    random.Random(0).shuffle(cases)
    fits, cosines, is_blamed, by_chance = [], [], [], []
    with plain_engine() as engine:
        for row, (name, _, right, wrong) in enumerate(tqdm(cases)):
            other = next(case.caption for case in cases[row:] + cases if case.image != name)
            texts, image = cache.encoded_texts([right, wrong, other], bundle), images[name]
            fits.append(list(fit_of(engine, bundle, image, texts)))
            cosines.append([text.vector.astype(float) @ image.vector for text in texts])
            if row < blamed:
                worst = wrong[slice(*worst_word(engine, bundle, image, wrong))]
                is_blamed.append(worst.casefold() not in _words(right))
                by_chance.append(np.mean([word not in _words(right) for word in _words(wrong)]))
    print_json(
        {
            "captions": len(cases),
            "wrong_ranked_lower": _ranked_lower(np.array(fits)),
            "by_the_plain_cosine": _ranked_lower(np.array(cosines)),
            "new_word_blamed": round(100 * np.mean(is_blamed), 1),
            "by_chance": round(100 * np.mean(by_chance), 1),
        }
    )


if __name__ == "__main__":
    main()
