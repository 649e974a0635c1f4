"""How well the audit tells wrong captions from right ones, and whether it blames the right word.

NEGATIVES has, for photos of FOLDER, a right caption and one with a word changed or added.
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
    """In percent of all pairs of a wrong and a right caption, whatever their photos."""
    right, changed, strange = values.T
    wrong = {"changed_word": changed, "another_photos": strange}
    return {name: round(100 * (own[:, None] < right).mean(), 1) for name, own in wrong.items()}


def _words(text: str) -> list[str]:
    return [text[word.start : word.end].casefold() for word in words_in(text)]


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.argument("negatives", type=FILE)
@half_option
@click.option("--blamed", default=150, show_default=True, help="How many get their worst word.")
@cache_option
def main(folder: Path, negatives: Path, half: str | None, blamed: int, cache: FeatureCache) -> None:
    dataset, bundle = load_dataset(folder).half(half), load_bundle("default", choose_runtime())
    names = (PurePosixPath(name).name for name in dataset.names)
    images = dict(zip(names, cache.encoded_images(dataset, bundle), strict=True))
    cases = [c for c in read_hard_negatives(negatives) if c.image in images and c.kind in _KINDS]
    random.Random(0).shuffle(cases)
    fits, cosines, is_blamed, by_chance = [], [], [], []
    with plain_engine() as engine:
        for at, (name, _, right, wrong) in enumerate(tqdm(cases)):
            other = next(own.caption for own in cases[at:] + cases if own.image != name)
            texts, image = cache.encoded_texts([right, wrong, other], bundle), images[name]
            fits.append(list(fit_of(engine, bundle, image, texts)))
            cosines.append([own.vector.astype(float) @ image.vector for own in texts])
            if at < blamed:
                word = wrong[slice(*worst_word(engine, bundle, image, wrong))]
                is_blamed.append(word.casefold() not in _words(right))
                by_chance.append(np.mean([own not in _words(right) for own in _words(wrong)]))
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
