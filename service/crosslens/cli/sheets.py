"""`crosslens import`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import click
from tqdm import tqdm

from crosslens.cli.index import run_ocr
from crosslens.cli.output import one_line, print_json, print_tsv
from crosslens.cli.shared import (
    FILE,
    FOLDER,
    data_options,
    decimal_option,
    encoding_option,
    json_option,
    ocr_option,
    option,
    read_settings,
)
from crosslens.settings import Settings
from crosslens_errors import InputError

if TYPE_CHECKING:
    from crosslens.collection.collection import Collection
    from crosslens.inference.engine import Engine
    from crosslens.ingest.sheet_plans import SheetPlan
    from crosslens.ingest.sheets import SheetReport


@click.command("import")
@click.argument("path", metavar="SHEET", type=FILE)
@option("--images-dir", type=FOLDER, help="Look for the images here, and not beside SHEET.")
@option("--id-column", help="Take ids from this column, not from the first named like id or sku.")
@option(
    "--image-column", multiple=True, help="Take images from this column, not from image or photo 2."
)
@option("--caption-column", multiple=True, help="Take captions from this column, not from caption.")
@option("--text-column", multiple=True, help="Keep this column as text, even if it has numbers.")
@option("--sheet-name", help="Mark the items with this name, and not with SHEET's.")
@encoding_option
@decimal_option
@click.option("--prune", is_flag=True, help="Move this sheet's items that it lacks to the bin.")
@click.option("--yes", is_flag=True, help="Confirm that SHEET is whole, whatever it changes.")
@click.option("--dry-run", is_flag=True, help="Only say what would change.")
@ocr_option
@data_options
@json_option
def import_sheet(
    path: Path,
    images_dir: Path | None,
    sheet_name: str | None,
    prune: bool,
    yes: bool,
    dry_run: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Add or update the items of a CSV file, with its columns as their metadata."""
    from crosslens.ingest.sheet_files import Columns, read_sheet

    columns = Columns(*(flags.pop(f"{kind}_column") for kind in ("id", "image", "caption", "text")))
    settings = read_settings(flags)
    sheet = read_sheet(path, columns, settings.encoding, settings.decimal)
    if prune and sheet.is_export:
        raise click.UsageError(f"{path} is an export, which is no sheet's list. Leave out --prune.")
    for note in sheet.notes:
        click.echo(one_line(f"{path}, {note}"), err=True)

    from crosslens.inference.engine import Engine
    from crosslens.ingest.sheet_plans import plan_import
    from crosslens.ingest.sheets import SheetImport
    from crosslens.validation import printable

    name, folder = printable(sheet_name or path.stem), images_dir or path.parent
    with Engine(settings) as shared, _open(settings, shared, dry_run) as collection:
        engine = collection.engine
        with collection.read() as reader:
            plan = plan_import(reader, sheet, name)
        if yes:
            plan = plan._replace(sign_of_cut=None, has_unchecked_cell=False)
        is_refused = prune and plan.prunes_much and not yes
        if is_refused and not dry_run:
            _print_faults(sheet.faults)
            raise InputError(f"Nothing was imported. {_refusal(plan, name)}")
        if (cell := sheet.last_cell) and plan.has_unchecked_cell:
            place = f"{path}, line {cell.line}: the file ends with no line break"
            click.echo(one_line(f"{place}. Check that {cell.text[-80:]!r} is whole."), err=True)
        rows = tqdm(sheet.rows, "Checking" if dry_run else "Importing", unit=" rows", mininterval=1)
        sheet_import = SheetImport(collection, engine, settings, sheet, name, folder, dry_run)
        _print_report(report := sheet_import.run(rows, plan, prune), prune, dry_run, as_json)
        if is_refused:
            raise InputError(f"The import would be refused. {_refusal(plan, name)}")
        if not dry_run:
            run_ocr(collection, settings)
    raise click.exceptions.Exit(int(bool(report.faults)))


@contextmanager
def _open(settings: Settings, engine: "Engine", dry_run: bool) -> Iterator["Collection"]:
    """A dry run makes no data folder and no collection, so it may need temporary ones."""
    from crosslens.collection.backup_folder import CATALOGUE_FILE
    from crosslens.collection.collection import Collection
    from crosslens.collection.lifecycle import create_if_absent
    from crosslens.collection.storage import open_root
    from crosslens_index.catalogue import collections

    if not dry_run:
        create_if_absent(settings)
    exists = bool(settings.database_url) or (settings.data_dir / CATALOGUE_FILE).exists()
    if exists and settings.collection is not None:
        with open_root(settings) as root, root.read() as reader:
            exists = collections.find(reader, settings.collection) is not None
    with ExitStack() as opened:
        if dry_run and not exists:
            local = dict.fromkeys(
                ["collection", "database_url", "files_url", "milvus_uri", "redis_url"]
            )
            folder = Path(opened.enter_context(TemporaryDirectory()))
            settings = settings.model_copy(update={"data_dir": folder, **local})
        yield opened.enter_context(Collection(settings, engine, only_reads=dry_run and exists))


def _refusal(plan: "SheetPlan", name: str) -> str:
    return (
        f"--prune would take {len(plan.gone):,} of the {plan.stored:,} items of the sheet "
        f"{name!r}, such as {plan.gone[0]!r}. The file may be cut short. If it is another sheet, "
        "give it a --sheet-name of its own. If they should go, add --yes."
    )


def _print_faults(faults: list[tuple[int, str]]) -> None:
    for line, fault in faults:
        click.echo(one_line(f"Line {line}: {fault}"), err=True)


def _print_report(report: "SheetReport", prune: bool, dry_run: bool, as_json: bool) -> None:
    if as_json:
        failures = [{"line": line, "error": error} for line, error in report.faults]
        fields = asdict(report) | {"faults": failures, "dry_run": dry_run}
        print_json({key: fields[key] for key in fields if dry_run or key != "gone_ids"})
    else:
        _print_faults(report.faults)
        click.echo(
            f"{report.added} added, {report.updated} updated, {report.unchanged} unchanged, "
            f"{report.deleted} deleted, {len(report.faults)} failed"
        )
        if dry_run:
            print_tsv([item_id] for item_id in report.gone_ids)
    if dry_run:
        click.echo("This was a dry run, so nothing was changed.", err=True)
    elif report.deleted:
        click.echo("The deleted items are in the bin, which `crosslens bin` lists.", err=True)
    if report.gone:
        remedy = "once every line can be read" if prune else "with --prune"
        click.echo(
            f"{report.gone} items are no longer in the sheet. They go to the bin {remedy}.",
            err=True,
        )
