"""`crosslens import`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
from tqdm import tqdm

from crosslens.cli.index import read_pictures
from crosslens.cli.output import one_line, print_json
from crosslens.cli.shared import (
    FILE,
    FOLDER,
    data_options,
    json_option,
    ocr_option,
    option,
    read_settings,
)


@click.command("import")
@click.argument("sheet", type=FILE)
@option("--images-dir", type=FOLDER, help="Where the images' paths start. Left out: beside SHEET.")
@option("--id-column", help="Left out: the first that is named id, sku or the like.")
@option("--image-column", multiple=True, help="Left out: those named image, photo 2 or the like.")
@option("--caption-column", multiple=True, help="Left out: those named caption.")
@option(
    "--text-column", multiple=True, help="Keep its cells as text, though they look like numbers."
)
@option("--sheet-name", help="What its items are marked with. Left out: SHEET's name.")
@click.option("--prune", is_flag=True, help="Delete this sheet's items that it no longer has.")
@ocr_option
@data_options
@json_option
def import_sheet(
    sheet: Path,
    images_dir: Path | None,
    sheet_name: str | None,
    prune: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Add or update the items of a CSV file, with its columns as their metadata."""
    from crosslens.ingest.cells import spoilt_columns
    from crosslens.ingest.sheet_files import Columns, read_sheet

    columns = Columns(*(given.pop(f"{own}_column") for own in ("id", "image", "caption", "text")))
    rows, faults = read_sheet(sheet, columns)
    for column, cell in spoilt_columns([row.metadata for row in rows]).items():
        if column not in (*columns.as_text, columns.id):
            warning = (
                f"{column!r} is stored as text, so no range matches it: {cell!r} is no number."
            )
            click.echo(one_line(warning), err=True)

    from crosslens.collection.collection import Collection
    from crosslens.inference.engine import Engine
    from crosslens.ingest.sheets import SheetImport, SheetReport
    from crosslens.validation import printable

    settings, report, name = (
        read_settings(given),
        SheetReport(),
        printable(sheet_name or sheet.stem),
    )
    report.faults += faults
    with Engine(settings) as engine, Collection(settings, engine) as collection:
        importing = SheetImport(collection, engine, settings, name, images_dir or sheet.parent)
        importing.run(tqdm(rows, "Importing", unit=" rows", mininterval=1), report, prune)
        if as_json:
            print_json(
                asdict(report) | {"faults": [{"line": n, "error": e} for n, e in report.faults]}
            )
        else:
            for line, fault in report.faults:
                click.echo(one_line(f"Line {line}: {fault}"), err=True)
            counts = [
                f"{getattr(report, own)} {own}"
                for own in ("added", "updated", "unchanged", "deleted")
            ]
            click.echo(", ".join([*counts, f"{len(report.faults)} failed"]))
        if report.gone:
            remedy = "once every line can be read" if prune else "with --prune"
            click.echo(
                f"{report.gone} items are no longer in the sheet. They are deleted {remedy}.",
                err=True,
            )
        read_pictures(collection, settings)
    raise click.exceptions.Exit(int(bool(report.faults)))
