"""`crosslens tag` and `crosslens audit`."""

import heapq
from pathlib import Path
from typing import Any

import click
from tqdm import tqdm

from crosslens.cli.items.connection import filter_option
from crosslens.cli.output import print_json, print_table, print_tsv
from crosslens.cli.shared import FILE, data_options, json_option, option, read_settings, tsv_option
from crosslens.validation import parse_json


@click.command()
@click.argument("names", nargs=-1)
@option("--names-file", type=FILE, help="More names, one on each line.")
@option("--threshold", type=click.FloatRange(0, 1), default=0.5, help="The least relevance.")
@option("--most", type=click.IntRange(1), help="Keep only so many of an image's best names.")
@option("--into", default="auto_tags", help="The key of the metadata that the list replaces.")
@filter_option
@click.option("--dry-run", is_flag=True, help="Only count.")
@data_options
@json_option
def tag(
    names: tuple[str, ...],
    names_file: Path | None,
    threshold: float,
    most: int | None,
    into: str,
    where: str,
    dry_run: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Label every image with those of the NAMES that it shows."""
    from crosslens_index.catalogue.filters import compile_filter
    from crosslens_models.text_files import read_text

    lines = [*names, *(read_text(names_file).splitlines() if names_file else ())]
    if not (every := list(dict.fromkeys(filter(None, map(str.strip, lines))))):
        raise click.UsageError("Give NAMES, or a --names-file.")
    chosen, settings = compile_filter(parse_json(where, "filter"), "images"), read_settings(given)

    from crosslens.collection.collection import Collection
    from crosslens.collection.storage import Storage
    from crosslens.curation.tagging import Tagging, tag_images
    from crosslens.inference.engine import Engine

    Storage(settings, must_exist=True).close()
    asked = Tagging(every, into.removeprefix("metadata."), threshold, most, dry_run)
    with (
        Engine(settings) as engine,
        Collection(settings, engine, only_reads=dry_run) as collection,
        tqdm(desc="Tagging", unit=" images", delay=1, mininterval=1) as progress,
    ):
        for done, total, counts in tag_images(collection, engine, settings, chosen, asked):  # noqa: B007
            progress.total = total
            progress.update(done - progress.n)
    if as_json:
        return print_json({"images": done, "dry_run": dry_run, "names": counts})
    print_table([["images", "name"], *([count, name] for name, count in counts.most_common())])
    verb = "would get" if dry_run else "got"
    click.echo(f"{done:,} images {verb} a list in metadata.{asked.field}.", err=True)


@click.command()
@option("--limit", type=click.IntRange(1), default=50, help="How many of the worst.")
@filter_option
@data_options
@tsv_option
@json_option
def audit(limit: int, where: str, as_tsv: bool, as_json: bool, **given: Any) -> None:
    """List the stored captions that fit their images worst, each with its worst word."""
    from crosslens.collection.collection import Collection
    from crosslens.curation.captions import fits, worst_word
    from crosslens.inference.engine import Engine
    from crosslens_index.catalogue.filters import compile_filter
    from crosslens_models.encodings import ImageEncoding

    chosen, settings = compile_filter(parse_json(where, "filter"), "texts"), read_settings(given)
    with Engine(settings) as engine, Collection(settings, engine, only_reads=True) as collection:
        every = tqdm(fits(collection, engine, chosen), "Judging", delay=1, mininterval=1)
        worst, found = heapq.nsmallest(limit, every, lambda own: own.fit), []
        pictures = collection.encodings(ImageEncoding, [own.image.sha256 for own in worst])
        for fit, caption, image in tqdm(worst, "Finding the words", delay=1, mininterval=1):
            if picture := pictures.get(image.sha256):
                span = worst_word(engine, collection.bundle, picture, caption.text)
                about = {"fit": round(fit, 4), "id": caption.id, "image_id": image.id}
                word = {"word": caption.text[slice(*span)], "text": caption.text, "span": span}
                found.append(about | {"image": image.name} | word)
    if as_json:
        return print_json(found)
    columns = ["fit", "id", "image", "word", "text"]
    (print_tsv if as_tsv else print_table)([columns, *([own[c] for c in columns] for own in found)])
