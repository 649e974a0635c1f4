"""Brings the catalogue in line with a folder. Each file is its own write, so a scan resumes."""

import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

from more_itertools import chunked

from crosslens.collection.collection import Collection
from crosslens.folders.changes import Changer, Outcome, shown
from crosslens.folders.folder_captions import FolderCaptions
from crosslens.folders.reconcile import Arrival, Known, Seen
from crosslens.folders.report import Failure, ScanReport
from crosslens.folders.sidecars import FolderSidecars
from crosslens.folders.survey import Survey, as_known, plan
from crosslens.inference.engine import Engine
from crosslens.settings import DAY, Settings
from crosslens.validation import printable
from crosslens_errors import InputError
from crosslens_index.catalogue import locations, missing, sources, tombstones
from crosslens_index.catalogue.records import Source


def _step_back() -> None:
    """Decoding gets only the processor time that searches leave. Linux sets this by thread."""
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
    # A bad file is read again only once it has changed.
    _bad_files: dict[bytes, tuple[str, str]] = field(default_factory=dict)

    def run(self, collection: Collection, source: Source) -> ScanReport:
        began, survey = time.time(), Survey(collection, source, self.prune_empty)
        captions = FolderCaptions(collection, survey, self.settings, self.prune_empty)
        arrivals, departures, is_another = plan(collection, survey)
        sidecars = FolderSidecars(survey.root, survey.listing)
        arrivals += _redescribed(collection, survey, captions, sidecars)
        report = _first_report(survey, captions, arrivals)
        changer = Changer(collection, self.engine, source, captions, sidecars)

        def depart(known: Sequence[Known]) -> None:
            for own in known:
                if not self.stop.is_set():
                    report.removed += changer.depart(own, "replaced" if is_another else "gone")

        # The others go last, so that a photo which is being moved by hand can still be found.
        first = {own for own in departures if is_another or own.path in survey.unsettled}
        depart([own for own in departures if own in first])
        # Known photos first, so that a scan which is cut short leaves no copy in one's stead.
        self._arrive(changer, [own for own in arrivals if own.was], report)
        self._arrive(changer, [own for own in arrivals if not own.was], report)
        depart([own for own in departures if own not in first])
        report.bad_sidecars = [
            Failure(shown(path), printable(why)) for path, why in sorted(sidecars.faults.items())
        ]
        if not self.stop.is_set():
            self._finish(collection, survey, began, report)
        self.on_progress(report)
        return report

    def _arrive(self, changer: Changer, arrivals: Sequence[Arrival], report: ScanReport) -> None:
        # Enough threads to decode the next batch while the model runs this one.
        with ThreadPoolExecutor(2 * self.engine.image_batch, "scan", _step_back) as pool:
            try:
                for some in chunked(arrivals, 256):
                    outcomes = pool.map(lambda own: self._try(changer, own), some)
                    for ((path, *_), _), outcome in zip(some, outcomes, strict=True):
                        if self.stop.is_set():
                            return
                        if outcome == "failed":
                            report.failures.append(Failure(shown(path), self._bad_files[path][1]))
                        setattr(report, outcome, getattr(report, outcome) + 1)
                        report.done += 1
                        self.on_progress(report)
            finally:
                pool.shutdown(cancel_futures=True)

    def _try(self, changer: Changer, arrival: Arrival) -> Outcome:
        path, stamp, _ = arrival.seen
        if self.stop.is_set():
            return "unchanged"
        if self._bad_files.get(path, ("", ""))[0] == stamp:
            return "failed"
        try:
            return changer.arrive(arrival)
        except InputError as error:
            self._bad_files[path] = (stamp, str(error))
        except OSError as error:  # Mending a permission doesn't change the stamp.
            self._bad_files[path] = ("", f"It can't be read: {error.strerror}.")
        return "failed"

    def _finish(
        self, collection: Collection, survey: Survey, began: float, report: ScanReport
    ) -> None:
        source, long_ago = survey.source, time.time() - self.settings.missing_days * DAY
        with collection.read() as reader:
            gone = missing.gone_before(reader, source.pk, long_ago)
            gone = [own for own in gone if not survey.is_offline(own.path)]
            gone += missing.gone_before(reader, None, long_ago)
        for some in chunked(gone, 256):
            with collection.write() as writer:
                for own in some:
                    if missing.get(writer, pk=own.pk) == own:
                        missing.forget(writer, own)
        with collection.write() as writer:
            for old in tombstones.left_before(writer, source.pk, long_ago):
                if not survey.is_offline(old.path):
                    tombstones.remove(writer, old)
            sources.note_scan(writer, source, began, report.not_seen)
        report.state = "done"


def _redescribed(
    collection: Collection, survey: Survey, captions: FolderCaptions, sidecars: FolderSidecars
) -> list[Arrival]:
    with collection.read() as reader:
        paths = {*captions.changed_paths(), *sidecars.changed_paths(reader, survey.source.pk)}
        rows = locations.at_paths(reader, survey.source.pk, sorted(paths - survey.unsettled))
    return [Arrival(Seen(own.path, own.stamp, own.sha256), as_known(own)) for own in rows]


def _first_report(
    survey: Survey, captions: FolderCaptions, arrivals: Sequence[Arrival]
) -> ScanReport:
    listing, found = (
        survey.listing,
        {own.was.pk for own in arrivals if own.was and not own.was.is_deleted},
    )
    failures = [
        Failure(shown(path) or ".", printable(why)) for path, why in listing.unreadable.items()
    ]
    done = len(listing.stamps) - len(arrivals)
    skipped = Counter[str]()
    for ending, count in sorted(listing.skipped.items()):
        skipped[shown(ending)] += count
    return ScanReport(
        state="indexing",
        total=len(listing.stamps),
        done=done,
        unchanged=done - len(listing.unreadable.keys() & listing.stamps.keys()),
        failed=len(failures),
        failures=failures,
        skipped=dict(skipped.most_common()),
        skipped_files=[
            Failure(shown(path), cause)
            for path, cause in sorted(listing.skipped_files.items())
            if survey.root / os.fsdecode(path) != captions.file
        ],
        uncounted=sorted(map(shown, listing.uncounted)),
        not_seen=survey.count_offline(found),
        captions_without_photo=captions.without_photo,
        warnings=list(map(printable, captions.warnings)),
    )
