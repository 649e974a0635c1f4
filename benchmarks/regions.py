"""Measure how well the regions cover DETR's boxes, and how often `explain` finds the named object.

A caption's word counts if it names a class whose largest DETR box covers 1% to 50% of the photo.
A region is on the object if its IoU with a box of that class is at least 0.5.
"""

from pathlib import Path

import click
import numpy as np
import torch
from PIL import Image, ImageDraw
from torchvision.ops import box_area, box_iou

from benchmarks.shared import cache_option, plain_engine
from crosslens.cli.output import print_json
from crosslens.cli.shared import FOLDER
from crosslens.folders.datasets import load_dataset
from crosslens.search.explain import explain
from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.detectors.siglip_rcnn import SiglipRcnn
from crosslens_models.encodings import ImageEncoding
from crosslens_models.loading import load_bundle
from crosslens_models.training.detector import measure_coverage, teacher_boxes
from crosslens_models.training.teachers import Detr

_SIDE, _COLUMNS, _ROWS = 300, 5, 3


def _draw(dataset: Dataset, images: list[ImageEncoding], path: Path) -> None:
    sheet = Image.new("RGB", (_COLUMNS * _SIDE, _ROWS * _SIDE))
    for photo in range(min(len(dataset), _COLUMNS * _ROWS)):
        picture = dataset.image(photo, _SIDE).resize((_SIDE, _SIDE))
        boxes = np.asarray(images[photo].boxes)
        for rank, box in reversed(list(enumerate(boxes[1:11]))):
            colour = f"hsv({25 * rank}, 100%, 100%)"
            ImageDraw.Draw(picture).rectangle((box * _SIDE).tolist(), None, colour, 3 - rank // 4)
        sheet.paste(picture, (photo % _COLUMNS * _SIDE, photo // _COLUMNS * _SIDE))
    sheet.save(path)


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.option("--model", default="default", show_default=True)
@click.option(
    "--draw", type=click.Path(path_type=Path), help="Draw the best ten regions of some photos here."
)
@cache_option
def main(folder: Path, model: str, draw: Path | None, cache: FeatureCache) -> None:
    dataset, bundle = load_dataset(folder).first(captions=2), load_bundle(model, choose_runtime())
    assert isinstance(bundle.detector, SiglipRcnn)
    images = cache.encoded_images(dataset, bundle)
    truths = teacher_boxes(dataset, Detr, cache, bundle.runtime)
    engine = plain_engine()
    if draw:
        _draw(dataset, images, draw)
    labels, cases = {name: number for number, name in Detr.label_names().items()}, []
    texts = cache.encoded_texts(dataset.texts, bundle)
    for photo, caption, text in zip(dataset.owners, dataset.texts, texts, strict=True):
        for word in explain(engine, bundle, images[photo], text, caption).alignments or []:
            boxes = truths[photo][truths[photo][:, 5] == labels.get(word.text.lower(), -1), :4]
            if len(boxes) and 0.01 < box_area(boxes).max() < 0.5:
                regions = torch.from_numpy(images[photo].boxes).float()
                is_on = (box_iou(regions, boxes).amax(1) >= 0.5).numpy()
                cases.append([is_on[word.regions[0].index], is_on.mean(), is_on.any()])
    shares = (100 * np.mean(cases, 0)).round(1).tolist()
    on_object = dict(zip(("best_region", "random_region", "any_region"), shares, strict=True))
    coverage = measure_coverage(bundle.detector, dataset, cache)
    print_json({"coverage": coverage, "cases": len(cases), "on_the_object_percent": on_object})


if __name__ == "__main__":
    main()
