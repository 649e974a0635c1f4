"""Syncs the catalogue with a folder. Each file is a separate write, so a scan can resume."""

import logging
import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import islice

from more_itertools import chunked, partition

from crosslens.collection.collection import Collection
from crosslens.folders.changes import ChangeWriter, Outcome, printable_path
from crosslens.folders.diff import FolderDiff, as_known, plan_changes
from crosslens.folders.folder_captions import FolderCaptions
from crosslens.folders.mounts import as_json
from crosslens.folders.order import newest_first
from crosslens.folders.pace import Pace
from crosslens.folders.reconcile import Arrival, KnownPhoto, SeenFile
from crosslens.folders.report import Failure, ScanReport
from crosslens.inference.engine import Engine
from crosslens.inference.turns import behind_searches
from crosslens.settings import DAY, Settings
from crosslens.validation import printable
from crosslens_errors import EncodingError, InputError
from crosslens_index.catalogue import locations, missing, sources
from crosslens_index.catalogue.records import Source

log = logging.getLogger(__name__)


def _lower_priority() -> None:
    """Give decoding only the processor time that searches leave. Linux sets this per thread."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.nice(10)


@dataclass
class FolderScan:
    engine: Engine
    settings: Settings
    prune_empty: bool = False
    stop: threading.Event = field(default_factory=threading.Event)
    on_progress: Callable[[ScanReport], None] = lambda _: None
    on_listed: Callable[[FolderDiff], None] = lambda _: None
    # This holds each bad file's stamp and error, so that it is read again only once it has changed.
    _bad_files: dict[bytes, tuple[str, str]] = field(default_factory=dict)

    def run(self, collection: Collection, source: Source) -> ScanReport:
        began, diff = time.time(), FolderDiff(collection, source, self.prune_empty)
        self.on_listed(diff)
        if diff.have_mounts_changed:  # The disk may be unplugged before this scan ends.
            with collection.write() as writer:
                sources.set_mounts(writer, source, as_json(diff.mounts))
        captions = FolderCaptions(collection, diff, self.settings, self.prune_empty)
        arrivals, departures = plan_changes(collection, diff)
        arrivals += _with_changed_captions_or_sidecars(collection, diff, captions)
        report = _initial_report(diff, captions, arrivals)
        changes = ChangeWriter(collection, self.engine, source, diff.listing, captions)

        def depart(photos: Iterable[KnownPhoto]) -> None:
            for photo in photos:
                if not self.stop.is_set():
                    changes.depart(photo)
            report.removed = len(changes.removed)

        # A photo departs last unless its path is needed, so one that is being moved can be found.
        late, early = partition(lambda photo: photo.path in diff.changed_paths, departures)
        depart(early)
        # Known photos go first, so that a scan which is cut short leaves no copy in one's place.
        new, known = partition(lambda arrival: arrival.known, arrivals)
        self._arrive(changes, ([arrival] for arrival in known), report)
        if not self.stop.is_set():
            self._arrive(changes, newest_first(source, new), report, Pace())
        depart(late)
        report.bad_sidecars = [
            Failure(printable_path(path), printable(cause))
            for path, cause in sorted(changes.bad_sidecars.items())
        ]
        if not self.stop.is_set():
            self._finish(collection, diff, began, report)
        self.on_progress(report)
        return report

    def _arrive(
        self,
        changes: ChangeWriter,
        groups: Iterable[list[Arrival]],
        report: ScanReport,
        pace: Pace | None = None,  # Known photos need no model, so their pace would mislead.
    ) -> None:
        earlier_failures = len(report.failures)
        with closing(self._outcomes(changes, groups)) as outcomes:
            for path, outcome in outcomes:
                if self.stop.is_set():
                    break
                if outcome == "failed":
                    report.failures.append(Failure(printable_path(path), self._bad_files[path][1]))
                setattr(report, outcome, getattr(report, outcome) + 1)
                report.done += 1
                if pace:
                    pace.note_file(time.monotonic())
                    report.seconds_left = pace.seconds_for(report.total - report.done)
                self.on_progress(report)
        report.seconds_left = None
        failures = report.failures[earlier_failures:]
        report.failures[earlier_failures:] = sorted(failures, key=lambda failure: failure.path)

    def _outcomes(
        self, changes: ChangeWriter, groups: Iterable[list[Arrival]]
    ) -> Generator[tuple[bytes, Outcome], None, None]:
        """Work on several groups at once, and on the files of each in their order."""

        def work(group: list[Arrival]) -> list[tuple[bytes, Outcome]]:
            return [(arrival.file.path, self._try_arrival(changes, arrival)) for arrival in group]

        # While the model runs one batch, the last is being written and the next is being decoded.
        threads, waiting = 3 * self.engine.image_batch, iter(groups)
        running: set[Future[list[tuple[bytes, Outcome]]]] = set()
        with ThreadPoolExecutor(threads, "scan", _lower_priority) as pool:
            try:
                while True:
                    for group in islice(waiting, 2 * threads - len(running)):
                        running.add(pool.submit(work, group))
                    if not running:
                        return
                    ended, running = wait(running, return_when=FIRST_COMPLETED)
                    for future in ended:
                        yield from future.result()
            finally:
                pool.shutdown(cancel_futures=True)

    def _try_arrival(self, changes: ChangeWriter, arrival: Arrival) -> Outcome:
        path, stamp, _ = arrival.file
        if self.stop.is_set():
            return "unchanged"
        if self._bad_files.get(path, ("", ""))[0] == stamp:
            return "failed"
        try:
            with behind_searches():
                return changes.arrive(arrival)
        except EncodingError as error:  # The file is sound, so the next scan tries again.
            self._bad_files[path] = ("", str(error))
        except InputError as error:
            self._bad_files[path] = (stamp, str(error))
            changes.note_failure(arrival)
        except (RuntimeError, MemoryError) as error:  # CUDA's errors are of the first type.
            log.debug("%r failed.", printable_path(path), exc_info=True)
            cause = str(error).partition("\n")[0].rstrip(".") or "memory ran out"
            self._bad_files[path] = (
                "",
                f"It can't be encoded: {cause}. The next scan tries again.",
            )
        except OSError as error:  # Mending a permission doesn't change the stamp.
            self._bad_files[path] = ("", f"It can't be read: {error.strerror}.")
        return "failed"

    def _finish(
        self, collection: Collection, diff: FolderDiff, began: float, report: ScanReport
    ) -> None:
        """Drop the vectors of the photos that have long been missing, and record the scan."""
        with collection.read() as reader:
            expired = missing.gone_before(reader, time.time() - self.settings.missing_days * DAY)
        for batch in chunked(expired, 256):
            with collection.write() as writer:
                for row in batch:
                    if missing.get(writer, pk=row.pk) == row:
                        missing.expire(writer, row)
        with collection.write() as writer:
            sources.note_scan(writer, diff.source, began, report.not_seen)
        report.state = "done"


def _with_changed_captions_or_sidecars(
    collection: Collection, diff: FolderDiff, captions: FolderCaptions
) -> list[Arrival]:
    with collection.read() as reader:
        sidecars = diff.listing.with_changed_sidecars(locations.sidecars_in(reader, diff.source.pk))
        paths = {*captions.changed_paths(), *sidecars} - diff.changed_paths
        rows = locations.at_paths(reader, diff.source.pk, sorted(paths))
    return [Arrival(SeenFile(row.path, row.stamp, row.sha256), as_known(row)) for row in rows]


def _initial_report(
    diff: FolderDiff, captions: FolderCaptions, arrivals: Sequence[Arrival]
) -> ScanReport:
    listing = diff.listing
    moved_pks = {known.pk for _, known, _ in arrivals if known and not known.is_deleted}
    failures = [
        Failure(printable_path(path) or ".", printable(cause))
        for path, cause in listing.unreadable.items()
    ]
    done = len(listing.stamps) - len(arrivals)
    skipped = Counter[str]()
    for suffix, count in sorted(listing.skipped.items()):
        skipped[printable_path(suffix)] += count
    return ScanReport(
        state="indexing",
        total=len(listing.stamps),
        done=done,
        unchanged=done - len(listing.unreadable.keys() & listing.stamps.keys()),
        failed=len(failures),
        failures=failures,
        skipped=dict(skipped.most_common()),
        skipped_files=[
            Failure(printable_path(path), cause)
            for path, cause in sorted(listing.skipped_files.items())
            if diff.root / os.fsdecode(path) != captions.file
        ],
        uncounted=sorted(map(printable_path, listing.uncounted)),
        not_seen=diff.count_offline(moved_pks),
        captions_without_photo=captions.without_photo,
        warnings=list(map(printable, captions.warnings)),
    )
