"""`crosslens tag` and `crosslens audit`."""

import heapq
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from tqdm import tqdm

from crosslens.cli.output import print_json, print_table, print_tsv
from crosslens.cli.shared import (
    FILE,
    data_options,
    encoding_option,
    filter_option,
    json_option,
    option,
    read_settings,
    tsv_option,
)
from crosslens.validation import parse_json


@click.command()
@click.argument("names", nargs=-1)
@option("--names-file", type=FILE, help="Read more names from this file, one on each line.")
@encoding_option
@option("--threshold", type=click.FloatRange(0, 1), default=0.5, help="Require this relevance.")
@option("--most", type=click.IntRange(1), help="Give an image at most this many names.")
@option("--into", default="auto_tags", help="Write the list to this key of the metadata.")
@filter_option
@click.option("--dry-run", is_flag=True, help="Only count the names, and change nothing.")
@data_options
@json_option
def tag(
    names: tuple[str, ...],
    names_file: Path | None,
    encoding: str,
    threshold: float,
    most: int | None,
    into: str,
    where: str,
    dry_run: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Tag each image with the NAMES of the things that it shows."""
    from crosslens_index.catalogue.filters import compile_filter
    from crosslens_models.text_files import read_text

    lines = [*names, *(read_text(names_file, encoding).splitlines() if names_file else ())]
    if not (tags := list(dict.fromkeys(filter(None, map(str.strip, lines))))):
        raise click.UsageError("Give NAMES, or a --names-file.")
    selection = compile_filter(parse_json(where, "filter"), "images")
    settings = read_settings(flags)

    from crosslens.collection.collection import Collection
    from crosslens.collection.storage import Storage
    from crosslens.curation.tagging import Tagging, tag_images
    from crosslens.inference.engine import Engine

    Storage(settings, must_exist=True).close()
    tagging = Tagging(tags, into.removeprefix("metadata."), threshold, most, dry_run)
    with (
        Engine(settings) as engine,
        Collection(settings, engine, only_reads=dry_run) as collection,
        tqdm(desc="Tagging", unit=" images", delay=1, mininterval=1) as progress,
    ):
        steps = tag_images(collection, engine, settings, selection, tagging)
        for done, total, counts in steps:  # noqa: B007
            progress.total = total
            progress.update(done - progress.n)
    if as_json:
        return print_json({"images": done, "dry_run": dry_run, "names": counts})
    print_table([["images", "name"], *([count, name] for name, count in counts.most_common())])
    verb = "would get" if dry_run else "got"
    click.echo(f"{done:,} images {verb} a list in metadata.{tagging.field}.", err=True)


@click.command()
@option("--limit", type=click.IntRange(1), default=50, help="List this many captions.")
@filter_option
@data_options
@tsv_option
@json_option
def audit(limit: int, where: str, as_tsv: bool, as_json: bool, **flags: Any) -> None:
    """List the stored captions that fit their images worst, each with its worst word."""
    from crosslens.collection.collection import Collection
    from crosslens.curation.captions import caption_fits, worst_word
    from crosslens.inference.engine import Engine
    from crosslens_index.catalogue.filters import compile_filter
    from crosslens_models.encodings import ImageEncoding

    selection, settings = compile_filter(parse_json(where, "filter"), "texts"), read_settings(flags)
    rows = []
    with Engine(settings) as engine, Collection(settings, engine, only_reads=True) as collection:
        fits = tqdm(caption_fits(collection, engine, selection), "Scoring", delay=1, mininterval=1)
        worst = heapq.nsmallest(limit, fits, lambda entry: entry.fit)
        encodings = collection.encodings(ImageEncoding, [entry.image.sha256 for entry in worst])
        for fit, caption, image in tqdm(worst, "Finding the words", delay=1, mininterval=1):
            if encoding := encodings.get(image.sha256):
                span = worst_word(engine, collection.bundle, encoding, caption.text)
                pair = {"id": caption.id, "image_id": image.id, "image": image.name}
                word = {"word": caption.text[slice(*span)], "text": caption.text, "span": span}
                rows.append({"fit": round(fit, 4), **pair, **word})
    if as_json:
        return print_json(rows)
    columns = ["fit", "id", "image", "word", "text"]
    table: list[Sequence[object]] = [columns, *([row[name] for name in columns] for row in rows)]
    (print_tsv if as_tsv else print_table)(table)
