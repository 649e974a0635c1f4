"""Commands that look after a collection."""

import asyncio
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from crosslens.cli.output import one_line, print_json, print_table
from crosslens.cli.shared import (
    FILE,
    FOLDER,
    NEW_FOLDER,
    json_option,
    model_options,
    option,
    read_settings,
    runtime_options,
    server_storage_options,
    storage_options,
)


@click.command()
@click.argument("folder", type=NEW_FOLDER)
@storage_options
@json_option
def backup(folder: Path, as_json: bool, **flags: Any) -> None:
    """Copy the catalogue, the model and the uploads into a new FOLDER, even while serving."""
    from crosslens.maintenance.backup import back_up, opened_for_backup

    with opened_for_backup(read_settings(flags), folder) as storage:
        info = back_up(storage, folder)
    if as_json:
        print_json(info.model_dump())
    else:
        click.echo(f"Saved {info.images} images, {info.texts} texts and {info.uploads} uploads.")
    if info.faults:
        raise click.ClickException(
            one_line(
                "The backup is finished, but the collection has faults, which it may share. Keep "
                f"older backups, and run `crosslens check`. The first is this: {info.faults[0]}"
            )
        )
    if info.damaged_uploads:
        raise click.ClickException(
            f"{len(info.damaged_uploads)} uploads were already missing or damaged, and aren't in "
            "the backup. `crosslens check` names them."
        )


@click.command()
@click.argument("folder", type=FOLDER)
@storage_options
@json_option
def restore(folder: Path, as_json: bool, **flags: Any) -> None:
    """Fill an empty collection from the backup in FOLDER. Nothing is encoded again."""
    from crosslens.collection.backup_folder import read_backup_info
    from crosslens.collection.storage import Storage
    from crosslens.maintenance import backup as backups

    info, settings = read_backup_info(folder), read_settings(flags)
    with Storage(settings, restoring=True) as storage:
        backups.restore(folder, info, storage, scratch=settings.data_dir)
    if info.faults or info.damaged_uploads:
        click.echo("Warning: it had faults when it was saved. Run `crosslens check`.", err=True)
    if as_json:
        return print_json(info.model_dump())
    click.echo(f"Restored {info.images} images and {info.texts} texts.")


def _check_detector(image: Path, weights: str, device: str, as_json: bool) -> bool:
    from crosslens.media.images import decode_image
    from crosslens_models.backbones.runtime import choose_runtime
    from crosslens_models.detectors.reference import check_against_published

    report = check_against_published(
        weights, image.read_bytes(), decode_image, choose_runtime(device)
    )
    if as_json:
        print_json(report.model_dump())
    else:
        rows = [
            [row.check, row.expected, row.found, "ok" if row.passed else "DIFFERS"]
            for row in report.rows
        ]
        print_table([["check", "published", "found", ""], *rows])
        click.echo(report.verdict)
    return report.passed


def _check_collection(flags: dict[str, Any], dry_run: bool, as_json: bool) -> bool:
    from crosslens.maintenance import check as checking

    settings = read_settings(flags).model_copy(update={"model": None})
    report = checking.check(settings, mend=not dry_run)
    if as_json:
        print_json({name: value for name, value in asdict(report).items() if value is not None})
        return report.is_sound
    for fault in report.faults:
        click.echo(one_line(f"{'Mended' if fault.mended else 'FAULT'}: {fault.what}"))
    if report.leftovers:
        action = " Originals among them were moved to unclaimed/, and the rest deleted."
        click.echo(f"{report.leftovers} files belong to no item.{'' if dry_run else action}")
    if (repair := report.repair) and dry_run:
        click.echo(
            f"{repair.total} pictures and texts may have inexact vectors. Without --dry-run, they "
            "are encoded again."
        )
    elif repair:
        click.echo(
            f"Encoded {repair.done} pictures and texts again, whose vectors may have been inexact."
        )
        if repair.waiting:
            click.echo(
                f"{repair.waiting} more wait for their files. Run this again once those are back."
            )
    if report.is_sound:
        click.echo("The catalogue, the files and the index agree.")
    return report.is_sound


@click.command()
@click.argument("image", type=FILE, required=False)
@option("--dry-run", is_flag=True, help="Report, and mend nothing.")
@option("--detector", help="Check these bottom-up weights on IMAGE, and not a collection.")
@storage_options
@runtime_options
@json_option
def check(
    image: Path | None, detector: str | None, dry_run: bool, as_json: bool, **flags: Any
) -> None:
    """Find and mend damage, and differences between the catalogue, the files and the index.

    With --detector WEIGHTS IMAGE, compare the bottom-up detector with its published boxes.
    """
    if image and not detector:
        raise click.UsageError("IMAGE goes with --detector. For a collection, give --data-dir.")
    if image and detector:
        passed = _check_detector(image, detector, flags["device"], as_json)
    elif detector:
        raise click.UsageError("--detector needs the IMAGE that the boxes were published for.")
    else:
        passed = _check_collection(flags, dry_run, as_json)
    raise click.exceptions.Exit(int(not passed))


@click.command()
@option("--model", required=True, help="default, scan, mmca, a bundle's folder or a hub id.")
@option("--drop-unreadable", is_flag=True, help="Delete the uploads whose files can't be read.")
@storage_options
@runtime_options
@json_option
def reindex(model: str, drop_unreadable: bool, as_json: bool, **flags: Any) -> None:
    """Move the collection to another model. It resumes, and a running service goes on serving."""
    from crosslens.collection.storage import Storage
    from crosslens.inference.engine import Engine
    from crosslens.maintenance import reindex as reindexing

    settings = read_settings(flags)
    with Storage(settings, must_exist=True) as storage, Engine(settings) as engine:
        storage.migrate()
        report = reindexing.reindex(storage, engine, model, drop_unreadable)
    if as_json:
        print_json(asdict(report))
    outcome = "Deleted" if report.switched else "Unreadable"
    for image_id, cause in report.unreadable.items():
        click.echo(one_line(f"{outcome} {image_id}: {cause}"), err=True)
    if report.waiting:
        click.echo(
            f"{len(report.waiting)} photos are missing until their folders are indexed with their "
            "files there. They then come back whole.",
            err=True,
        )
    if not report.switched:
        raise click.ClickException(
            f"{len(report.unreadable)} items can't be encoded again, so the old model stays. "
            "Mend them and run this again, or add --drop-unreadable."
        )
    if not as_json:
        click.echo(f"Encoded {report.encoded} items. The collection now uses {report.model!r}.")


@click.command()
@server_storage_options
@model_options
def worker(**flags: Any) -> None:
    """Run every collection's queued batches and background work. It needs PostgreSQL."""
    settings = read_settings(flags).model_copy(update={"collection": None})
    if not settings.database_url:
        raise click.ClickException("The queue is in PostgreSQL. Set CROSSLENS_DATABASE_URL.")
    from crosslens.collection.collections import Collections
    from crosslens.collection.reloader import warm_up
    from crosslens.inference.engine import Engine

    with Engine(settings) as engine, Collections(settings, engine) as collections:
        from crosslens.ingest.worker import work  # By now, a missing extra has been reported.
        from crosslens.maintenance import workers
        from crosslens.maintenance.background import in_background
        from crosslens.maintenance.upkeep import Upkeep

        warm_up(collections.default.current(), engine, needs_detector=True)
        upkeep = Upkeep(collections, settings, workers.of_a_worker(settings))
        with (
            in_background(upkeep.tasks(serves=False)),
            # psycopg can't use the loop that Windows has by default.
            asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner,
        ):
            runner.run(work(collections, settings))
