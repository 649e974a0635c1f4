"""Scans every source when its files change, and periodically in case an event was missed."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from operator import attrgetter
from pathlib import Path

from crosslens.collection.reloader import CollectionReloader
from crosslens.folders.diff import FolderDiff
from crosslens.folders.events import TICK_SECONDS, FolderEvents, Tree
from crosslens.folders.pace import time_left
from crosslens.folders.report import ScanReport, combine_reports
from crosslens.folders.scan import FolderScan
from crosslens.folders.sources import open_source
from crosslens.inference.engine import Engine
from crosslens.settings import Settings
from crosslens.validation import printable
from crosslens_errors import CrosslensError, OutageError
from crosslens_index.catalogue import sources
from crosslens_index.catalogue.collections import NoSuchCollectionError
from crosslens_index.catalogue.records import Source

log = logging.getLogger(__name__)
_NEW_SOURCES_SECONDS, _PROGRESS_SECONDS = 3, 60
# By default, a watch rests so long that scanning takes a small share of one core.
_REST_PER_SCAN_SECOND, _MIN_REST_SECONDS, _MAX_REST_SECONDS = 500, 30, 3600
_problems = attrgetter("failures", "not_seen", "warnings", "bad_sidecars")


class SourceWatch:
    def __init__(
        self, reloader: CollectionReloader, engine: Engine, settings: Settings, source: Source
    ) -> None:
        self._reloader, self._settings, self._source = reloader, settings, source
        self.report, self.stop = ScanReport(), threading.Event()
        self._scan = FolderScan(
            engine, settings, stop=self.stop, on_progress=self._publish, on_listed=self._note_tree
        )
        self.tree: Tree | None = None
        self.warning: str | None = None
        self.thread = threading.Thread(target=self._run, name="watch")
        self._progress_due = 0.0

    def _note_tree(self, diff: FolderDiff) -> None:
        self.tree = Tree.of(diff)

    def _log_progress(self, report: ScanReport) -> None:
        if report.seconds_left and time.monotonic() >= self._progress_due:
            self._progress_due = time.monotonic() + _PROGRESS_SECONDS
            progress = report.done, report.total, time_left(report.seconds_left)
            log.info("Indexing the source %r: %d of %d files, %s.", self._source.name, *progress)

    def _publish(self, report: ScanReport) -> None:
        """Publish and log the report. A scan that finds nothing new leaves the last one up."""
        self._log_progress(report)
        changes, is_done = report.count_changes(), report.state == "done"
        has_new_problems = is_done and _problems(report) != _problems(self.report)
        is_news = changes or self.report.state != "done" or has_new_problems
        if is_done and is_news:
            name, total, service = self._source.name, report.total, self._settings.compose_service
            log.info("Indexed the source %r: %d files, %d changes.", name, total, changes)
            if report.not_seen:
                log.warning(
                    "%d of its photos are kept, but are offline. Plug their disk in%s.",
                    report.not_seen,
                    f", and run `docker compose restart {service}`" if service else "",
                )
            for failure in report.failures + report.bad_sidecars:
                log.warning("Skipped %r: %s", failure.path, failure.error)
            if service and any("Permission denied" in each.error for each in report.failures):
                log.warning("If those belong to another user, set CROSSLENS_USER to that user.")
            for warning in report.warnings:
                log.warning("No caption was deleted. %r", warning)
        if is_news or (is_done and report.skipped != self.report.skipped):
            self.report = report

    def scan_once(self) -> float:
        """Scan the source, and return when the next scan is due if no event comes."""
        began, changes = time.monotonic(), 0
        try:
            with self._reloader.use() as collection, collection.unless_deleted():
                with collection.read() as reader:
                    current = sources.list_sources(reader, pk=self._source.pk)
                for source in current:
                    changes = self._scan.run(collection, source).count_changes()
        except NoSuchCollectionError:
            self.stop.set()
        except Exception as error:
            if self.report.error != str(error) and not isinstance(error, OutageError):
                is_bug = not isinstance(error, CrosslensError)
                log.error("Indexing failed: %s", error, exc_info=is_bug)
            self.report = ScanReport(state="failed", error=str(error))
        rest = _REST_PER_SCAN_SECOND * (time.monotonic() - began)
        rest = min(rest, _MAX_REST_SECONDS) if not (changes or self.report.error) else 0
        return time.monotonic() + (self._settings.watch_seconds or max(rest, _MIN_REST_SECONDS))

    def warn(self, warning: str | None, is_bug: bool = False) -> None:
        if warning and warning != self.warning:
            log.warning("Watching the source %r: %s", self._source.name, warning, exc_info=is_bug)
        self.warning = warning and printable(warning)

    def _follow(self, tree: Tree) -> None:
        """Scan at each change, until the folders are no longer these."""
        with closing(FolderEvents([tree], self._settings.data_dir.resolve(), self.stop)) as events:
            self.warn(events.warning_of(tree))
            while not self.stop.is_set():
                due = self.scan_once()  # The first finds what changed before the watch began.
                if events.is_stale or self.tree != tree:
                    return
                while not (events.wait() or self.stop.is_set() or time.monotonic() >= due):
                    pass

    def _run(self) -> None:
        due = self.scan_once()
        while self._settings.watch_seconds != 0 and not self.stop.is_set():
            try:
                if self.tree:
                    self._follow(self.tree)
                    continue
            except Exception as error:
                self.warn(f"It failed, and starts again after the next full scan: {error}", True)
                due = self.scan_once()
            if not self.stop.wait(max(TICK_SECONDS, due - time.monotonic())):
                due = self.scan_once()


class Watch:
    """Watches one collection's sources.

    Each has a thread, so that a slow disk holds up no other, unless they go to `hand_over`.
    """

    def __init__(
        self,
        reloader: CollectionReloader,
        engine: Engine,
        settings: Settings,
        folders: Sequence[Path],
        captions: Path | None,
        excludes: Sequence[str] = (),
        hand_over: Callable[[SourceWatch], None] | None = None,
    ) -> None:
        self._start = hand_over or (lambda watch: watch.thread.start())
        self._reloader, self._engine, self._settings = reloader, engine, settings
        self._folders, self._captions, self._excludes = folders, captions, excludes
        self._served_pks: list[int] = []
        self._startup_report = ScanReport() if folders else None
        self._watches: dict[tuple[int, bytes], SourceWatch] = {}

    def report_of(self, source_pk: int | None) -> ScanReport | None:
        reports = (watch.report for (pk, _), watch in self._watches.items() if pk == source_pk)
        return next(reports, None)

    def warning_of(self, source_pk: int) -> str | None:
        warnings = (watch.warning for (pk, _), watch in self._watches.items() if pk == source_pk)
        return next(warnings, None)

    @property
    def report(self) -> ScanReport | None:
        """Return the combined report of all the sources."""
        reports = [watch.report for watch in self._watches.values()]
        return combine_reports(reports) if reports else self._startup_report

    def is_indexing(self) -> bool:
        reports = [self._startup_report, *(watch.report for watch in self._watches.values())]
        return any(report and report.state in ("listing", "indexing") for report in reports)

    def follow_sources(self) -> None:
        """Start watching the new sources, and stop watching those that were removed."""
        try:
            self._follow_sources()
        except Exception as error:
            if self._startup_report:
                self._startup_report = ScanReport(state="failed", error=str(error))
            raise

    def _follow_sources(self) -> None:
        collection = self._reloader.current()
        for folder in self._folders[len(self._served_pks) :]:
            source = open_source(collection, folder, None, self._captions, self._excludes)
            self._served_pks.append(source.pk)
        with collection.read() as reader:
            current = {(source.pk, source.root): source for source in sources.list_sources(reader)}
        old, watches, context = self._watches, {}, (self._reloader, self._engine, self._settings)
        for key, source in current.items():
            watches[key] = old.get(key) or SourceWatch(*context, source)
        self._watches, self._startup_report = watches, None
        _stop_all([watch for key, watch in old.items() if key not in watches])
        for key in watches.keys() - old.keys():
            self._start(watches[key])

    def run(self, stop: threading.Event) -> None:
        last_error = None
        while not stop.is_set():
            try:
                self.follow_sources()
                last_error = None
            except OutageError:
                pass  # The next round tries again.
            except Exception as error:
                if str(error) != last_error:
                    is_bug = not isinstance(error, CrosslensError)
                    log.error("New sources can't be watched: %s", error, exc_info=is_bug)
                last_error = str(error)
            stop.wait(_NEW_SOURCES_SECONDS)
        self.close()

    def close(self) -> None:
        _stop_all(list(self._watches.values()))


def _stop_all(watches: list[SourceWatch]) -> None:
    for watch in watches:
        watch.stop.set()
    for watch in watches:
        if watch.thread.is_alive():
            watch.thread.join()
