"""`crosslens index`."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click
from tqdm import tqdm

from crosslens.cli.output import one_line, print_json
from crosslens.cli.shared import (
    EXISTING,
    FILE,
    captions_option,
    check_folders,
    data_options,
    decimal_option,
    encoding_option,
    exclude_option,
    json_option,
    ocr_option,
    option,
    read_settings,
)
from crosslens.cli.unused_options import refuse_options
from crosslens.settings import Settings
from crosslens_errors import InputError

if TYPE_CHECKING:
    from crosslens.collection.collection import Collection
    from crosslens.folders.report import ScanReport
    from crosslens.folders.scan import FolderScan
    from crosslens.inference.engine import Engine
    from crosslens_index.catalogue.records import Source

_UNCOUNTED_SHOWN = 5
_OF_A_SCAN = "--exclude", "--reset-excludes", "--source", "--prune-empty"


def run_ocr(collection: "Collection", settings: Settings) -> None:
    """Run OCR, if it is on. It may be interrupted, since a later run goes on."""
    from crosslens.maintenance.ocr_backfill import OcrBackfill

    if settings.ocr:
        OcrBackfill(settings).run_with_progress_bar(collection)


def _scan(collection: "Collection", scan: "FolderScan", source: "Source") -> "ScanReport":
    from crosslens.folders.pace import time_left

    # tqdm's own estimate would count the unchanged files, which take no time.
    layout = "{l_bar}{bar}| {n_fmt}/{total_fmt} files [{elapsed}{postfix}]"
    with tqdm(desc="Indexing", bar_format=layout, mininterval=1, miniters=1) as progress:

        def show(report: "ScanReport") -> None:
            progress.total, seconds = report.total, report.seconds_left
            progress.set_postfix_str(time_left(seconds) if seconds else "", refresh=False)
            progress.update(report.done - progress.n)

        return replace(scan, on_progress=show).run(collection, source)


def _print_reports(reports: dict[str, "ScanReport"], as_json: bool) -> None:
    from crosslens.folders.report import combine_reports

    total = combine_reports(list(reports.values()))
    for warning in total.warnings:
        click.echo(one_line(f"Warning: {warning} No caption was deleted."), err=True)
    if as_json:
        sources = {name: asdict(report) for name, report in reports.items()}
        return print_json(asdict(total) | ({"sources": sources} if len(sources) > 1 else {}))
    for name, report in reports.items():
        if len(reports) > 1:
            click.echo(one_line(f"{name}:"))
        _print_report(report)


def _print_report(report: "ScanReport") -> None:
    for failure in report.failures + report.bad_sidecars:
        click.echo(one_line(f"Skipped {failure.path}: {failure.error}"), err=True)
    counts = ("added", "updated", "renamed", "unchanged", "removed", "failed")
    click.echo(", ".join(f"{getattr(report, name)} {name}" for name in counts))
    if skipped := report.skipped:
        endings = ", ".join(
            f"{count} {ending or 'with no ending'}" for ending, count in skipped.items()
        )
        click.echo(one_line(f"{sum(skipped.values())} other files were skipped: {endings}"))
    for path in report.uncounted[:_UNCOUNTED_SHOWN]:
        click.echo(one_line(f"{path} was skipped, and not all of its files were counted."))
    if report.returned:
        click.echo(f"{report.returned} photos that were missing are back.")
    if report.removed:
        click.echo("Removed photos keep their ids, metadata and captions, in case they turn up.")
    if report.captions_without_photo:
        click.echo(
            f"{report.captions_without_photo} captions name a photo that isn't in the folder."
        )
    if report.not_seen:
        click.echo(
            f"{report.not_seen} images were kept, since their folder is unreadable or its disk is "
            "away. If a disk is gone for good, --prune-empty marks its photos as missing."
        )


def _index_manifest(
    collection: "Collection",
    engine: "Engine",
    settings: Settings,
    manifest: Path,
    folder: Path,
    as_json: bool,
) -> int:
    from crosslens.ingest.manifest_lines import manifest_lines
    from crosslens.ingest.manifests import run_manifest, summarise
    from crosslens_models.text_files import read_text

    def open_file(name: str) -> IO[bytes]:
        try:
            return (folder / name).open("rb")
        except (OSError, ValueError) as error:
            raise InputError(f"Can't read {name!r} in {folder}: {error}.") from error

    lines = manifest_lines(read_text(manifest, settings.encoding))
    results = run_manifest(collection, engine, settings, lines, open_file)
    report = summarise(list(tqdm(results, "Applying", len(lines), mininterval=1)))
    if as_json:
        print_json(report.model_dump())
    else:
        for result in report.results:
            if result.error:
                click.echo(one_line(f"Line {result.line}: {result.error.detail}"), err=True)
        click.echo(f"{report.succeeded} succeeded, {report.failed} failed")
    return int(report.failed > 0)


@click.command()
@click.argument("folders", nargs=-1, type=EXISTING)
@captions_option
@encoding_option
@decimal_option
@exclude_option
@option("--reset-excludes", is_flag=True, help="Forget the patterns that were given before.")
@option(
    "--manifest",
    type=FILE,
    help="JSON Lines of upserts, patches and deletes. Its files are in FOLDER, or beside it.",
)
@option(
    "--source",
    "source_name",
    help="The folder's name in the index. A known name moves that source here.",
)
@option(
    "--prune-empty",
    is_flag=True,
    help="Take a disk that is away, or a caption file with few captions, as meant.",
)
@option("--split", help="Which split of a *_precomp folder.")
@ocr_option
@data_options
@json_option
def index(
    folders: Sequence[Path],
    captions: Path | None,
    excludes: Sequence[str],
    reset_excludes: bool,
    manifest: Path | None,
    source_name: str | None,
    prune_empty: bool,
    split: str | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Index folders of photos and videos, incrementally. Also takes a manifest, or features."""
    check_folders(folders, excludes, captions=captions, manifest=manifest, source=source_name)
    folder = next(iter(folders), None)
    if (target := manifest or folder) is None:
        raise click.UsageError("Give a FOLDER, or a --manifest.")
    if target.is_file() and target.suffix.lower() in (".csv", ".xlsx"):
        raise click.UsageError("That is a spreadsheet. Give it to `crosslens import`.")
    from crosslens.collection.collection import Collection
    from crosslens.collection.lifecycle import create_if_absent
    from crosslens.folders.scan import FolderScan
    from crosslens.folders.sources import open_source
    from crosslens.inference.engine import Engine
    from crosslens.ingest.feature_files import is_precomputed
    from crosslens.ingest.precomputed import index_precomputed
    from crosslens.maintenance.duplicates_backfill import DuplicatesBackfill
    from crosslens.maintenance.facts_backfill import FactsBackfill

    has_features = not manifest and len(folders) == 1 and is_precomputed(target)
    if manifest:
        refuse_options("with --manifest", [*_OF_A_SCAN, "--captions", "--decimal", "--split"])
    elif has_features:
        refuse_options("with precomputed features", _OF_A_SCAN)
    else:
        refuse_options("with a folder of photos, which is indexed whole", ["--split"])
    settings = read_settings(flags)
    create_if_absent(settings)
    with Engine(settings) as shared, Collection(settings, shared) as collection:
        engine, status = collection.engine, 0
        if manifest is not None:
            status = _index_manifest(
                collection, engine, settings, manifest, folder or manifest.parent, as_json
            )
        elif folder is not None and has_features:
            counts = index_precomputed(collection, engine, settings, folder, captions, split)
            if as_json:
                print_json(counts)
            else:
                click.echo(", ".join(f"{count} {name}" for name, count in counts.items()))
        else:
            if stray := next((path for path in folders if not path.is_dir()), None):
                raise InputError(f"{stray} is neither a folder nor a file of precomputed features.")
            scan = FolderScan(engine, settings, prune_empty)
            # Open them all first, so that a photo which moved between two is followed.
            sources = [
                open_source(collection, path, source_name, captions, excludes, reset_excludes)
                for path in folders
            ]
            reports = {source.name: _scan(collection, scan, source) for source in sources}
            _print_reports(reports, as_json)
            status = int(any(report.failed or report.bad_sidecars for report in reports.values()))
        FactsBackfill(engine).run_with_progress_bar(collection)
        DuplicatesBackfill(settings).run_with_progress_bar(collection)
        run_ocr(collection, settings)
    raise click.exceptions.Exit(status)
