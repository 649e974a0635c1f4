"""Commands that look after a collection."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import click

from crosslens.cli.output import one_line, print_json, print_table
from crosslens.cli.shared import (
    FILE,
    NEW_FOLDER,
    json_option,
    model_options,
    option,
    read_settings,
    runtime_options,
    server_storage_options,
    storage_options,
)

if TYPE_CHECKING:
    from crosslens.collection.backup_folder import BackupInfo
    from crosslens.maintenance.reindex import ReindexReport

_STREAM = Path("-")


def _total(info: "BackupInfo", field: str) -> int:
    return sum(getattr(each, field) for each in (info, *info.collections))


def _scope(info: "BackupInfo", name: str | None) -> str:
    if name is not None:
        return f", of the collection {name!r} alone"
    return f", in {len(info.collections) + 1} collections" if info.collections else ""


def _count_damaged(info: "BackupInfo") -> int:
    return len(info.damaged_uploads) + sum(each.damaged_uploads for each in info.collections)


@contextmanager
def _folder_to_write(folder: Path) -> Iterator[Path]:
    """For `-`, give a temporary folder, and then send that to standard output."""
    from crosslens.maintenance.backup_archive import pack

    if folder != _STREAM:
        yield folder
        return
    if sys.stdout.isatty():
        raise click.UsageError("Send the archive to a file, as in `backup - > backup.tar`.")
    with TemporaryDirectory() as temporary:
        yield (folder := Path(temporary, "backup"))
        try:
            pack(folder, sys.stdout.buffer)
        except OSError as error:
            raise click.ClickException(f"The archive isn't whole: {error.strerror}.") from error


@contextmanager
def _folder_to_read(folder: Path) -> Iterator[Path]:
    """For `-`, give a temporary folder with the archive from standard input."""
    from crosslens.maintenance.backup_archive import unpack

    if folder != _STREAM:
        yield folder
        return
    if sys.stdin.isatty():
        raise click.UsageError("Give the archive as input, as in `restore - < backup.tar`.")
    with TemporaryDirectory() as temporary:
        unpack(sys.stdin.buffer, Path(temporary))
        yield Path(temporary)


@click.command()
@click.argument("folder", type=NEW_FOLDER)
@storage_options
@json_option
def backup(folder: Path, as_json: bool, **flags: Any) -> None:
    """Copy every collection and the keys into a new FOLDER, even while serving.

    With --collection, copy only that one, with its model. With - as FOLDER, write a tar archive
    to standard output.
    """
    from crosslens.maintenance.backup import back_up, back_up_server, opened_for_backup

    settings, is_stream = read_settings(flags), folder == _STREAM
    if is_stream and as_json:
        raise click.UsageError("--json needs standard output, so give a FOLDER in place of -.")
    with _folder_to_write(folder) as target, opened_for_backup(settings, target) as root:
        if (name := settings.collection) is None:
            info = back_up_server(settings, root, target)
        else:
            with opened_for_backup(settings, target, (root, root.record_of(name))) as storage:
                info = back_up(storage, target)
    if as_json:
        print_json(info.model_dump())
    else:
        images, texts, uploads = (_total(info, field) for field in ("images", "texts", "uploads"))
        click.echo(
            f"Saved {images} images, {texts} texts and {uploads} uploads{_scope(info, name)}.",
            err=is_stream,
        )
    if info.faults:
        raise click.ClickException(
            one_line(
                "The backup is finished, but the data has faults, which it may share. Keep "
                f"older backups, and run `crosslens check`. The first is this: {info.faults[0]}"
            )
        )
    if damaged := _count_damaged(info):
        raise click.ClickException(
            f"{damaged} uploads were already missing or damaged, and aren't in "
            "the backup. `crosslens check` names them."
        )


@click.command()
@click.argument("folder", type=click.Path(exists=True, allow_dash=True, path_type=Path))
@storage_options
@json_option
def restore(folder: Path, as_json: bool, **flags: Any) -> None:
    """Restore the backup in FOLDER. Nothing is overwritten, and nothing is encoded again.

    With --collection, restore only the one of that name, or give that name to its only one.
    With - as FOLDER, read the archive of `backup -` from standard input.
    """
    from crosslens.collection.backup_folder import read_backup_info
    from crosslens.collection.storage import open_root
    from crosslens.maintenance.restore import restore_one, restore_server
    from crosslens_index.catalogue import api_keys

    if folder != _STREAM and not folder.is_dir():
        raise click.UsageError("FOLDER is a file. Give an archive as in `restore - < backup.tar`.")
    settings = read_settings(flags)
    folder = click.get_current_context().with_resource(_folder_to_read(folder))
    info = read_backup_info(folder)
    name = settings.collection
    with open_root(settings, restoring=name in (None, "default")) as root:
        if name is None:
            restore_server(folder, info, root)
        else:
            info = restore_one(folder, info, root, name)
        with root.read() as reader:
            if any(key.suspended and not key.revoked for key in api_keys.oldest_first(reader)):
                click.echo(
                    "The backup's keys are suspended, since some may have been revoked after it. "
                    "Revoke those again, and then run `crosslens keys resume --all`.",
                    err=True,
                )
    if info.faults or _count_damaged(info):
        click.echo("Warning: it had faults when it was saved. Run `crosslens check`.", err=True)
    if as_json:
        return print_json(info.model_dump())
    images, texts = _total(info, "images"), _total(info, "texts")
    click.echo(f"Restored {images} images and {texts} texts{_scope(info, name)}.")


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

    It checks every collection, unless --collection names one.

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
@click.option("--all-collections", is_flag=True, help="Move every collection, one after another.")
@storage_options
@runtime_options
@json_option
def reindex(
    model: str, drop_unreadable: bool, all_collections: bool, as_json: bool, **flags: Any
) -> None:
    """Move a collection to another model. It resumes, and a running service goes on serving."""
    from crosslens.collection.storage import Storage
    from crosslens.inference.engine import Engine
    from crosslens.maintenance import reindex as reindexing
    from crosslens_index.catalogue.collections import NoSuchCollectionError, live

    settings, reports = read_settings(flags), dict[str, "ReindexReport"]()
    if all_collections and settings.collection is not None:
        raise click.UsageError("Give either --collection or --all-collections.")
    with Storage(settings, must_exist=True) as storage, Engine(settings) as engine:
        storage.migrate()
        if not all_collections:
            report = reindexing.reindex(storage, engine, model, drop_unreadable)
            _print_reindex(reports.setdefault(storage.name, report), "The collection", as_json)
        with storage.read() as reader:
            records = live(reader) if all_collections else []
        for record in records:
            with suppress(NoSuchCollectionError), storage.open(record) as each:
                each.migrate()
                reports[each.name] = reindexing.reindex(each, engine, model, drop_unreadable)
                _print_reindex(reports[each.name], f"The collection {each.name!r}", as_json)
    if as_json:
        by_name = {name: asdict(report) for name, report in reports.items()}
        print_json({"collections": by_name} if all_collections else by_name[storage.name])
    if stuck := {name: report for name, report in reports.items() if not report.switched}:
        count = sum(len(report.unreadable) for report in stuck.values())
        where = f" in {', '.join(stuck)}" if all_collections else ""
        raise click.ClickException(
            f"{count} items can't be encoded again, so the old model stays{where}. "
            "Mend them and run this again, or add --drop-unreadable."
        )


def _print_reindex(report: "ReindexReport", subject: str, as_json: bool) -> None:
    outcome = "Deleted" if report.switched else "Unreadable"
    for image_id, cause in report.unreadable.items():
        click.echo(one_line(f"{outcome} {image_id}: {cause}"), err=True)
    if report.waiting:
        click.echo(
            f"{len(report.waiting)} photos are missing until their folders are indexed with their "
            "files there. They then come back whole.",
            err=True,
        )
    if report.switched and not as_json:
        click.echo(f"Encoded {report.encoded} items. {subject} now uses {report.model!r}.")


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
