"""Lists the work that a server or a worker does for each collection in the background."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from crosslens.collection.reloader import CollectionReloader
from crosslens.folders.shared_watch import SharedWatch
from crosslens.folders.watch import Watch
from crosslens.maintenance.backfill import BackfillWorker
from crosslens.maintenance.duplicates_backfill import DuplicatesBackfill
from crosslens.maintenance.facts_backfill import FactsBackfill
from crosslens.maintenance.ocr_backfill import OcrBackfill
from crosslens.maintenance.repair_backfill import RepairBackfill
from crosslens.maintenance.upgrade import UpgradeWorker
from crosslens.settings import Settings
from crosslens_index.catalogue.collections import DEFAULT


@dataclass(frozen=True)
class Workers:
    """One collection's workers. They hold their progress, and neither a thread nor the data."""

    watch: Watch | None = None
    backfills: Sequence[BackfillWorker] = ()
    upgrade: UpgradeWorker | None = None


MakeWorkers = Callable[[CollectionReloader, SharedWatch], Workers]


def _model_workers(
    reloader: CollectionReloader, settings: Settings, ocr: OcrBackfill, waits: Callable[[], bool]
) -> tuple[list[BackfillWorker], UpgradeWorker]:
    upgrade = UpgradeWorker(reloader, reloader.engine, settings, waits)
    backfills = [BackfillWorker(ocr, reloader, waits)] if settings.ocr else []
    if settings.repair:  # It waits for a move up, which may replace the same vectors.
        repair = RepairBackfill(reloader.engine, in_background=True)
        backfills.append(BackfillWorker(repair, reloader, upgrade.is_under_way))
    return backfills, upgrade


def of_a_worker(settings: Settings) -> MakeWorkers:
    ocr = OcrBackfill(settings)  # It holds a model, so all collections share it.
    return lambda reloader, _: Workers(None, *_model_workers(reloader, settings, ocr, bool))


def of_a_server(
    settings: Settings,
    folders: Sequence[Path] = (),
    captions: Path | None = None,
    excludes: Sequence[str] = (),
) -> MakeWorkers:
    """The folders go into the collection that the settings name."""
    ocr, unserved = OcrBackfill(settings), {settings.collection or DEFAULT.name: folders}

    def make(reloader: CollectionReloader, shared: SharedWatch) -> Workers:
        engine, record = reloader.engine, reloader.record
        served = unserved.pop(record.name, ())  # A later collection of that name gets none.
        hand_over = None if record.is_default else shared.add
        watch = Watch(reloader, engine, settings, served, captions, excludes, hand_over)
        # These wait while a folder is being indexed, so that its vectors come first.
        backfills = [
            BackfillWorker(FactsBackfill(engine), reloader, watch.is_indexing),
            BackfillWorker(DuplicatesBackfill(settings), reloader, watch.is_indexing),
        ]
        of_models, upgrade = _model_workers(reloader, settings, ocr, watch.is_indexing)
        return Workers(watch, backfills + of_models, upgrade)

    return make
