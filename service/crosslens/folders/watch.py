"""Scans every source when its files change, and periodically in case an event was missed."""

import logging
import os
import threading
import time
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from operator import attrgetter
from pathlib import Path

import watchfiles

from crosslens.collection.reloader import CollectionReloader
from crosslens.folders.diff import root_of
from crosslens.folders.exclusion import IGNORE_FILE, is_hidden_or_system
from crosslens.folders.report import ScanReport, combine_reports
from crosslens.folders.scan import FolderScan
from crosslens.folders.sources import open_source
from crosslens.inference.engine import Engine
from crosslens.settings import Settings
from crosslens_errors import CrosslensError
from crosslens_index.catalogue import sources
from crosslens_index.catalogue.records import Source

log = logging.getLogger(__name__)
_TICK_SECONDS, _NEW_SOURCES_SECONDS = 0.5, 3
# By default, a watch rests so long that scanning takes a small share of one core.
_REST_PER_SCAN_SECOND, _MIN_REST_SECONDS, _MAX_REST_SECONDS = 500, 30, 3600
_problems = attrgetter("failures", "not_seen", "warnings", "bad_sidecars")


class _SourceWatch:
    def __init__(
        self, reloader: CollectionReloader, engine: Engine, settings: Settings, source: Source
    ) -> None:
        self._reloader, self._settings, self._source = reloader, settings, source
        self.report, self.stop = ScanReport(), threading.Event()
        self._scan = FolderScan(engine, settings, stop=self.stop, on_progress=self._publish)
        self.thread = threading.Thread(target=self._run, name="watch")

    def _publish(self, report: ScanReport) -> None:
        """Publish and log the report. A scan that finds nothing new leaves the last one up."""
        changes, is_done = report.count_changes(), report.state == "done"
        has_new_problems = is_done and _problems(report) != _problems(self.report)
        is_news = changes or self.report.state != "done" or has_new_problems
        if is_done and is_news:
            name, total = self._source.name, report.total
            log.info("Indexed the source %r: %d files, %d changes.", name, total, changes)
            if report.not_seen:
                log.warning("%d of its photos are kept, but are offline.", report.not_seen)
            for failure in report.failures + report.bad_sidecars:
                log.warning("Skipped %r: %s", failure.path, failure.error)
            for warning in report.warnings:
                log.warning("No caption was deleted. %r", warning)
        if is_news or (is_done and report.skipped != self.report.skipped):
            self.report = report

    def _scan_once(self) -> float:
        """Scan the source, and return when the next scan is due if no event comes."""
        began, changes = time.monotonic(), 0
        try:
            with (collection := self._reloader.current()).read() as reader:
                current = sources.list_sources(reader, pk=self._source.pk)
            for source in current:
                changes = self._scan.run(collection, source).count_changes()
        except Exception as error:
            if self.report.error != str(error):
                is_bug = not isinstance(error, CrosslensError)
                log.error("Indexing failed: %s", error, exc_info=is_bug)
            self.report = ScanReport(state="failed", error=str(error))
        rest = _REST_PER_SCAN_SECOND * (time.monotonic() - began)
        rest = min(rest, _MAX_REST_SECONDS) if not (changes or self.report.error) else 0
        return time.monotonic() + (self._settings.watch_seconds or max(rest, _MIN_REST_SECONDS))

    def _events(self) -> Generator[bool, None, None]:
        """Yield at each tick whether any file has changed. Network disks send no events."""
        root, data = root_of(self._source), self._settings.data_dir.resolve()

        def matters(_change: watchfiles.Change, name: str) -> bool:
            if Path(name).is_relative_to(data) and data != root:
                return False
            parts = map(os.fsencode, Path(os.path.relpath(name, root)).parts)
            return not any(is_hidden_or_system(part) and part != IGNORE_FILE for part in parts)

        tick = int(1000 * _TICK_SECONDS)
        # It fails for a root that is absent, and past the system's limit on watched folders.
        with suppress(OSError, RuntimeError, ValueError):
            for changes in watchfiles.watch(
                root,
                watch_filter=matters,
                step=tick,
                rust_timeout=tick,
                yield_on_timeout=True,
                force_polling=False,
                ignore_permission_denied=True,
                stop_event=self.stop,
            ):
                yield bool(changes)
        while not self.stop.wait(_TICK_SECONDS):
            yield False

    def _inode(self) -> tuple[int, int] | None:
        with suppress(OSError):
            return (status := root_of(self._source).stat()).st_dev, status.st_ino
        return None

    def _run(self) -> None:
        if self._settings.watch_seconds == 0:
            self._scan_once()
            return
        while not self.stop.is_set():
            due, inode = 0.0, self._inode()
            with closing(self._events()) as events:
                for has_changed in events:
                    if due and self._inode() != inode:  # A disk was mounted or unmounted.
                        break
                    if has_changed or time.monotonic() >= due:
                        due = self._scan_once()


class Watch:
    """Watches each source on a separate thread, so that a slow disk holds up no other."""

    def __init__(
        self,
        reloader: CollectionReloader,
        engine: Engine,
        settings: Settings,
        folders: Sequence[Path],
        captions: Path | None,
        excludes: Sequence[str] = (),
    ) -> None:
        self._reloader, self._engine, self._settings = reloader, engine, settings
        self._folders, self._captions, self._excludes = folders, captions, excludes
        self._served_pks: list[int] = []
        self._startup_report = ScanReport() if folders else None
        self._watches: dict[tuple[int, bytes], _SourceWatch] = {}

    def report_of(self, source_pk: int | None) -> ScanReport | None:
        reports = (watch.report for (pk, _), watch in self._watches.items() if pk == source_pk)
        return next(reports, None)

    @property
    def report(self) -> ScanReport | None:
        """Return the combined report of the folders that the server was started with."""
        reports = list(filter(None, map(self.report_of, self._served_pks)))
        return combine_reports(reports) if reports else self._startup_report

    def is_indexing(self) -> bool:
        reports = [self._startup_report, *(watch.report for watch in self._watches.values())]
        return any(report and report.state in ("listing", "indexing") for report in reports)

    def _follow_sources(self) -> None:
        collection = self._reloader.current()
        for folder in self._folders[len(self._served_pks) :]:
            source = open_source(collection, folder, None, self._captions, self._excludes)
            self._served_pks.append(source.pk)
        with collection.read() as reader:
            current = {(source.pk, source.root): source for source in sources.list_sources(reader)}
        old, watches, context = self._watches, {}, (self._reloader, self._engine, self._settings)
        for key, source in current.items():
            watches[key] = old.get(key) or _SourceWatch(*context, source)
        self._watches, self._startup_report = watches, None
        _stop_all([watch for key, watch in old.items() if key not in watches])
        for key in watches.keys() - old.keys():
            watches[key].thread.start()

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                self._follow_sources()
            except CrosslensError as error:
                if self._startup_report:
                    self._startup_report = ScanReport(state="failed", error=str(error))
            stop.wait(_NEW_SOURCES_SECONDS)
        _stop_all(list(self._watches.values()))


def _stop_all(watches: list[_SourceWatch]) -> None:
    for watch in watches:
        watch.stop.set()
    for watch in watches:
        watch.thread.join()
