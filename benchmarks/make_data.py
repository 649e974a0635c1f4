"""Make the folders that the figures and the shipped weights use, from public downloads."""

import ast
import csv
import io
import json
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

import click
from PIL import Image

from crosslens.cli.shared import FILE, FOLDER, NEW_FOLDER
from crosslens.folders.datasets import load_dataset
from crosslens.ingest.caption_files import Caption, read_captions
from crosslens_models.data.sequences import with_progress
from crosslens_models.text_files import read_text

SPLITS = Path(__file__).parent / "splits"
_CAPTIONS_A_PHOTO, _NEGATED_A_PHOTO, _COCO_TEXTS = 5, 2, 26_309
_LICENCE_COLUMNS = "image", "license", "license_url", "source"
# These licences allow both commercial use and adaptations.
_OPEN = "Attribution License", "Attribution-ShareAlike License", "No known copyright restrictions"
out_option = click.option("--out", type=NEW_FOLDER, required=True)


def _write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, "excel-tab", quoting=csv.QUOTE_NONE, quotechar=None)
        writer.writerows([" ".join(cell.split()) for cell in row] for row in (header, *rows))


def _write_photos(
    photos: Path,
    names: Iterable[str],
    out: Path,
    suffix: str,
    side: int | None = None,
    squashed: bool = False,
) -> dict[str, str]:
    """Write a split's photos, and return each one's new name by its old one."""
    out.mkdir(parents=True, exist_ok=True)
    renamed = {name: PurePosixPath(name).with_suffix(suffix).name for name in names}
    for name in with_progress(list(renamed), str(out)):
        with Image.open(photos / name) as file:
            image = file.convert("RGB")
        if side and squashed:
            image = image.resize((side, side), Image.Resampling.BILINEAR)
        elif side:
            image.thumbnail((side, side))
        image.save(out / renamed[name], quality=90 if suffix == ".jpg" else 80)
    return renamed


def _write_captions(captions: Sequence[Caption], renamed: Mapping[str, str], out: Path) -> None:
    grouped: dict[str, list[str]] = {name: [] for name in renamed}
    for caption in captions:
        grouped.get(caption.image, []).append(caption.text)
    rows = [(renamed[name], text) for name in grouped for text in grouped[name][:_CAPTIONS_A_PHOTO]]
    _write_table(out / "captions.tsv", ("image", "caption"), rows)


def _coco_names(split: str) -> list[str]:
    ids = " ".join(read_text(SPLITS / f"coco-{split}.txt").splitlines()[1:]).split()
    return [f"{int(number):012}.jpg" for number in ids]


def _csv_rows(path: Path) -> Iterator[dict[str, str]]:
    return csv.DictReader(io.StringIO(read_text(path), newline=""))


def _write_objects(instances: Path, splits: Mapping[str, Mapping[str, str]], out: Path) -> None:
    coco = json.loads(read_text(instances))
    photos = {photo["id"]: photo for photo in coco["images"]}
    classes = {category["id"]: category["name"] for category in coco["categories"]}
    for split, renamed in splits.items():
        rows = []
        for annotation in coco["annotations"]:
            photo, (x, y, width, height) = photos[annotation["image_id"]], annotation["bbox"]
            if name := renamed.get(photo["file_name"]):
                corners = zip((x, y, x + width, y + height), 2 * ("width", "height"), strict=True)
                box = [f"{min(1, place / photo[side]):.4f}" for place, side in corners]
                rows.append([name, classes[annotation["category_id"]], *box])
        _write_table(out / f"{split}-objects.tsv", "image class x1 y1 x2 y2".split(), rows)


def _write_stuff(stuff: Path, splits: Mapping[str, Mapping[str, str]], out: Path) -> None:
    coco = json.loads(read_text(stuff))
    photos = {photo["id"]: photo["file_name"] for photo in coco["images"]}
    classes = {category["id"]: category["name"] for category in coco["categories"]}
    labels = {(photos[row["image_id"]], classes[row["category_id"]]) for row in coco["annotations"]}
    for split, renamed in splits.items():
        # The class "other" stands for all the things that have boxes.
        rows = [(renamed[p], name) for p, name in labels if p in renamed and name != "other"]
        _write_table(out / f"{split}-stuff.tsv", ("image", "class"), sorted(rows))


def _write_licences(captions: Path, splits: Mapping[str, Mapping[str, str]], out: Path) -> None:
    coco = json.loads(read_text(captions))
    licences, rows = {licence["id"]: licence for licence in coco["licenses"]}, []
    for photo in coco["images"]:
        if any(photo["file_name"] in renamed for renamed in splits.values()):
            stem, licence = PurePosixPath(photo["file_name"]).stem, licences[photo["license"]]
            rows.append((stem, licence["name"], licence["url"], photo["flickr_url"]))
    _write_table(out / "licenses.tsv", _LICENCE_COLUMNS, sorted(rows))


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("photos", type=FOLDER)
@click.argument("captions", type=FILE)
@click.option("--sugarcrepe", type=FOLDER, help="The folder of SugarCrepe's seven JSON files.")
@click.option("--instances", type=FILE, help="COCO's instances_val2017.json.")
@click.option("--stuff", type=FILE, help="COCO-Stuff's stuff_val2017.json.")
@click.option(
    "--extra",
    type=(FOLDER, FILE),
    help="train2017 and instances_train2017.json, for the photos of extra-no-people.",
)
@click.option("--negbench", type=FILE, help="NegBench's CSV of negated COCO captions.")
@click.option("--dev-side", type=int, help="Shrink the dev photos to this long side.")
@out_option
def coco(
    photos: Path,
    captions: Path,
    sugarcrepe: Path | None,
    instances: Path | None,
    stuff: Path | None,
    extra: tuple[Path, Path] | None,
    negbench: Path | None,
    dev_side: int | None,
    out: Path,
) -> None:
    """Make the COCO folders. PHOTOS is val2017, and CAPTIONS is captions_val2017.json."""
    all_captions, splits = read_captions(captions), {}
    for split, side in (("train", 352), ("dev", dev_side), ("dev-no-people", dev_side)):
        splits[split] = _write_photos(photos, _coco_names(split), out / split, ".webp", side)
        _write_captions(all_captions, splits[split], out / split)
    _write_licences(captions, splits, out)
    if sugarcrepe:
        rows = [
            (splits["dev"][pair["filename"]], file.stem, pair["caption"], pair["negative_caption"])
            for file in sorted(sugarcrepe.glob("*.json"))
            for pair in json.loads(read_text(file)).values()
            if pair["filename"] in splits["dev"]
        ]
        _write_table(out / "dev-hard-negatives.tsv", ("image", "kind", "caption", "negative"), rows)
    if instances:
        _write_objects(instances, splits, out)
    if stuff:
        _write_stuff(stuff, splits, out)
    if extra:
        (extra_photos, extra_instances), split = extra, "extra-no-people"
        renamed = _write_photos(extra_photos, _coco_names(split), out / split, ".webp", 352)
        _write_objects(extra_instances, {split: renamed}, out)
    if negbench:
        negated = [
            (name, caption)
            for row in _csv_rows(negbench)
            if (name := splits["dev"].get(PurePosixPath(row["filepath"]).name))
            for caption in ast.literal_eval(row["captions"])[:_NEGATED_A_PHOTO]
        ]
        _write_table(out / "dev-negated.tsv", ("image", "caption"), negated)


@main.command("open")
@click.argument("folder", type=FOLDER)
@out_option
def open_photos(folder: Path, out: Path) -> None:
    """Copy the photos that a business may use, from the FOLDER that `coco` made.

    Only the even half of the dev photos is taken, so that the odd half stays held out for testing.
    """
    lines = read_text(folder / "licenses.tsv").splitlines()[1:]
    licences = {row[0]: row for row in (line.split("\t") for line in lines) if row[1] in _OPEN}
    credits = []
    for split, half in (("train", None), ("dev", "even")):
        dataset, rows = load_dataset(folder / split).half(half), []
        (out / split).mkdir(parents=True, exist_ok=True)
        for name, captions in zip(dataset.names, dataset.captions, strict=True):
            if credit := licences.get(PurePosixPath(name).stem):
                shutil.copyfile(folder / split / name, out / split / name)
                credits.append(credit)
                rows += [(name, text) for text in captions]
        _write_table(out / split / "captions.tsv", ("image", "caption"), rows)
    _write_table(out / "licenses.tsv", _LICENCE_COLUMNS, sorted(credits))


@main.command("texts")
@click.argument("factual", type=FILE)
@click.argument("captions", type=FILE)
@click.argument("conceptual", type=FILE)
@click.option("--tags", type=FILE, help="Recognize Anything's ram_tag_list.txt.")
@click.option("--chinese-tags", type=FILE, help="Its ram_tag_list_chinese.txt, to go with --tags.")
@out_option
def training_texts(
    factual: Path,
    captions: Path,
    conceptual: Path,
    tags: Path | None,
    chinese_tags: Path | None,
    out: Path,
) -> None:
    """Make the texts from factual_sg.csv, captions_train2017.json and Conceptual Captions' TSV."""
    out.mkdir(parents=True, exist_ok=True)
    graphs = [(row["caption"], row["scene_graph"]) for row in _csv_rows(factual)]
    _write_table(out / "scene-graphs.tsv", ("phrase", "graph"), graphs)
    if tags:
        files = {"english": tags} | ({"chinese": chinese_tags} if chinese_tags else {})
        columns = (read_text(file).splitlines() for file in files.values())
        _write_table(out / "tags.tsv", tuple(files), zip(*columns, strict=True))
    for name, lines in (
        ("coco.txt", [caption.text for caption in read_captions(captions)[:_COCO_TEXTS]]),
        ("conceptual.txt", [line.split("\t")[0] for line in read_text(conceptual).splitlines()]),
    ):
        (out / name).write_text("".join(f"{' '.join(line.split())}\n" for line in lines), "utf-8")


@main.command()
@click.argument("photos", type=FOLDER)
@click.argument("texts", type=FOLDER)
@click.option("--chinese", type=FILE, help="Flickr8k-CN's flickr8kzhmtest.captions.txt.")
@out_option
def flickr8k(photos: Path, texts: Path, chinese: Path | None, out: Path) -> None:
    """Make the Flickr8k folders from the unpacked Flickr8k_Dataset.zip and Flickr8k_text.zip."""
    all_captions = read_captions(texts / "Flickr8k.token.txt")
    for split, suffix in (("train", ".webp"), ("dev", ".webp"), ("test", ".jpg")):
        names = read_text(texts / f"Flickr_8k.{split}Images.txt").split()
        renamed = _write_photos(photos, names, out / split, suffix, 224, squashed=True)
        _write_captions(all_captions, renamed, out / split)
    if chinese:
        lines = (line.split(maxsplit=1) for line in read_text(chinese).strip().splitlines())
        rows = [(f"{PurePosixPath(key.split('#')[0]).stem}.jpg", text) for key, text in lines]
        _write_table(out / "test-captions-zh.tsv", ("image", "caption"), rows)


if __name__ == "__main__":
    main()
