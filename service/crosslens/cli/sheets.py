"""`crosslens import`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
from tqdm import tqdm

from crosslens.cli.index import run_ocr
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
@option("--images-dir", type=FOLDER, help="Look for the images here, and not beside SHEET.")
@option("--id-column", help="Take ids from this column, not from the first named like id or sku.")
@option(
    "--image-column", multiple=True, help="Take images from this column, not from image or photo 2."
)
@option("--caption-column", multiple=True, help="Take captions from this column, not from caption.")
@option("--text-column", multiple=True, help="Keep this column as text, even if it has numbers.")
@option("--sheet-name", help="Mark the items with this name, and not with SHEET's.")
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
    **flags: Any,
) -> None:
    """Add or update the items of a CSV file, with its columns as their metadata."""
    from crosslens.ingest.sheet_files import Columns, read_sheet
    from crosslens.ingest.tables import near_numeric_columns

    columns = Columns(*(flags.pop(f"{kind}_column") for kind in ("id", "image", "caption", "text")))
    rows, faults = read_sheet(sheet, columns)
    for column, cell in near_numeric_columns([row.metadata for row in rows]).items():
        if column not in (*columns.as_text, columns.id):
            cause = f"{column!r} is stored as text, so no range matches it: {cell!r} is no number."
            click.echo(one_line(cause), err=True)

    from crosslens.collection.collection import Collection
    from crosslens.inference.engine import Engine
    from crosslens.ingest.sheets import SheetImport, SheetReport
    from crosslens.validation import printable

    settings, name = read_settings(flags), printable(sheet_name or sheet.stem)
    report = SheetReport()
    report.faults += faults
    with Engine(settings) as engine, Collection(settings, engine) as collection:
        sheet_import = SheetImport(collection, engine, settings, name, images_dir or sheet.parent)
        sheet_import.run(tqdm(rows, "Importing", unit=" rows", mininterval=1), report, prune)
        if as_json:
            failures = [{"line": line, "error": error} for line, error in report.faults]
            print_json(asdict(report) | {"faults": failures})
        else:
            for line, fault in report.faults:
                click.echo(one_line(f"Line {line}: {fault}"), err=True)
            click.echo(
                f"{report.added} added, {report.updated} updated, {report.unchanged} unchanged, "
                f"{report.deleted} deleted, {len(report.faults)} failed"
            )
        if report.gone:
            remedy = "once every line can be read" if prune else "with --prune"
            click.echo(
                f"{report.gone} items are no longer in the sheet. They are deleted {remedy}.",
                err=True,
            )
        run_ocr(collection, settings)
    raise click.exceptions.Exit(int(bool(report.faults)))
